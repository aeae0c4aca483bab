//! The text of one rule in `policy.toml`.

use std::path::{Component, Path, PathBuf};

use mcpgate_text::Digest;
use serde::Deserialize;
use serde_json::Number;
use toml::{Table, Value};

use crate::{
    condition::Condition,
    effect::Effect,
    matcher::{Expression, Folder, HostPattern, Literal, Matcher},
    pattern::Pattern,
    place::{PathResolver, Place},
    rule::Rule,
};

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a rule, such as { server = \"db\", tool = \"query\" }"
)]
pub(crate) struct RuleEntry {
    server: Option<Value>,
    tool: Option<Value>,
    pub(crate) project: Option<String>,
    args: Option<Value>,
}

/// Something in a rule that parses, but cannot be what the author meant.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RuleMistake {
    #[error("an empty rule; write `tool = \"*\"` to match every tool")]
    Empty,
    #[error("`project` must be an absolute path, or start with ~/")]
    RelativeProject,
    #[error("`{0}` is an empty list, which matches nothing; give it an entry, or remove the rule")]
    EmptyList(String),
    #[error("`{0}` takes text in quotes or a list of such, as in `{0} = [\"a\", \"b\"]`")]
    NotText(String),
    #[error("`args` must name an argument, as in `args = {{ path = {{ under = \"./src\" }} }}`")]
    NoArguments,
    #[error(
        "the argument {0:?} needs a matcher, as in `{0:?} = {{ is = \"value\" }}`; the others are matches, under and host"
    )]
    NoMatcher(String),
    #[error(
        "{0:?} is not a matcher; write is, matches, under or host, or for a nested field `{0:?} = {{ is = \"value\" }}`"
    )]
    UnknownMatcher(String),
    #[error(
        "`is` takes text, a number, true or false, or a list of those; name a nested field with dots, as in \"a.b\""
    )]
    NotLiteral,
    #[error(
        "`matches` cannot use {0:?}: {1}; write a regular expression with no look-around or back-reference"
    )]
    Regex(String, regex_lite::Error),
    #[error(
        "`under` cannot use {0:?}; write a folder that starts with ./ for the project, with ~/ or with /, and has no *"
    )]
    NotFolder(String),
    #[error(
        "`host` cannot use {0:?}; write a host with no scheme, port or path, such as \"*.example.com\""
    )]
    NotHost(String),
}

/// What a rule's text is read against.
pub(crate) struct RuleContext<'a> {
    pub(crate) effect: Effect,
    pub(crate) line: usize,
    pub(crate) place: &'a Place,
    /// The folders through which the rule's `project` covers this one.
    pub(crate) named_projects: Vec<PathBuf>,
}

/// The entries of `value`, which is a list or stands for a list of one.
fn entries<'a>(key: &str, value: &'a Value) -> Result<&'a [Value], RuleMistake> {
    match value.as_array() {
        Some(list) if list.is_empty() => Err(RuleMistake::EmptyList(key.into())),
        Some(list) => Ok(list),
        None => Ok(std::slice::from_ref(value)),
    }
}

/// What `read` makes of each text in `value`.
fn read_texts<T>(
    key: &str,
    value: &Value,
    read: impl Fn(&str) -> Result<T, RuleMistake>,
) -> Result<Vec<T>, RuleMistake> {
    let read_entry = |entry: &Value| {
        read(
            entry
                .as_str()
                .ok_or_else(|| RuleMistake::NotText(key.into()))?,
        )
    };
    entries(key, value)?.iter().map(read_entry).collect()
}

fn names(key: &str, value: Option<&Value>) -> Result<Vec<Pattern>, RuleMistake> {
    match value {
        Some(value) => read_texts(key, value, |name| Ok(Pattern::new(name))),
        None => Ok(Vec::new()),
    }
}

fn literal(value: &Value) -> Result<Literal, RuleMistake> {
    let literal = match value {
        Value::String(text) => Some(Literal::Text(Pattern::new(text))),
        Value::Integer(number) => Some(Literal::Number((*number).into())),
        Value::Float(number) => Number::from_f64(*number).map(Literal::Number),
        Value::Boolean(flag) => Some(Literal::Flag(*flag)),
        Value::Datetime(_) | Value::Array(_) | Value::Table(_) => None,
    };
    literal.ok_or(RuleMistake::NotLiteral)
}

impl RuleEntry {
    pub(crate) fn check_project(&self) -> Result<(), RuleMistake> {
        match &self.project {
            Some(path) if !path.starts_with('/') && !path.starts_with("~/") => {
                Err(RuleMistake::RelativeProject)
            }
            None | Some(_) => Ok(()),
        }
    }

    pub(crate) fn into_rule(self, context: &RuleContext<'_>) -> Result<Rule, RuleMistake> {
        let mut conditions = Vec::new();
        if let Some(arguments) = &self.args {
            let fields = arguments.as_table().filter(|fields| !fields.is_empty());
            for (field, value) in fields.ok_or(RuleMistake::NoArguments)? {
                context.read_field(field, value, &mut conditions)?;
            }
        } else if self.server.is_none() && self.tool.is_none() && self.project.is_none() {
            return Err(RuleMistake::Empty);
        }
        let servers = names("server", self.server.as_ref())?;
        let tools = names("tool", self.tool.as_ref())?;
        Ok(Rule {
            effect: context.effect,
            line: context.line,
            coverage: Digest::of(format!("{:?}", (context.effect, &servers, &tools))),
            servers,
            tools,
            project: self.project,
            conditions,
            left_out: None,
            is_administrators: false,
        })
    }
}

impl RuleContext<'_> {
    /// TOML makes `a.b = { … }` a table in a table. No matcher takes a table, so one is always a nested field.
    fn read_field(
        &self,
        field: &str,
        value: &Value,
        conditions: &mut Vec<Condition>,
    ) -> Result<(), RuleMistake> {
        let table: Option<&Table> = value.as_table().filter(|table| !table.is_empty());
        let mut matchers = Vec::new();
        for (key, value) in table.ok_or_else(|| RuleMistake::NoMatcher(field.into()))? {
            if value.is_table() {
                self.read_field(&format!("{field}.{key}"), value, conditions)?;
            } else {
                matchers.push(self.matcher(key, value)?);
            }
        }
        if !matchers.is_empty() {
            let field = field.into();
            conditions.push(Condition { field, matchers });
        }
        Ok(())
    }

    fn matcher(&self, key: &str, value: &Value) -> Result<Matcher, RuleMistake> {
        let regex = |text: &str| {
            Expression::new(text, self.effect).map_err(|why| RuleMistake::Regex(text.into(), why))
        };
        let host =
            |text: &str| HostPattern::new(text).ok_or_else(|| RuleMistake::NotHost(text.into()));
        Ok(match key {
            "is" => Matcher::Is(
                entries(key, value)?
                    .iter()
                    .map(literal)
                    .collect::<Result<_, _>>()?,
            ),
            "matches" => Matcher::Matches(read_texts(key, value, regex)?),
            "under" => Matcher::Under(read_texts(key, value, |text| self.folders(text))?.concat()),
            "host" => Matcher::Host(read_texts(key, value, host)?),
            other => return Err(RuleMistake::UnknownMatcher(other.into())),
        })
    }

    /// The folders that `text` stands for. There are none if it starts from a project or home that is not known.
    fn folders(&self, text: &str) -> Result<Vec<Folder>, RuleMistake> {
        let (start, rest) = text.split_once('/').unwrap_or((text, ""));
        let mut starts: Vec<&Path> = Vec::new();
        match start {
            _ if text.is_empty() || text.contains(['*', '\0']) => {
                return Err(RuleMistake::NotFolder(text.into()));
            }
            "" => starts.push(Path::new("/")),
            "~" => {
                starts.extend(self.place.home.as_deref());
                if self.effect.restricts() {
                    starts.extend(self.place.other_home.as_deref());
                }
            }
            "." => {
                starts.extend(self.place.project.as_deref());
                // A subfolder that is a project of its own must not move what a restriction covers.
                if self.effect.restricts() {
                    starts.extend(self.named_projects.iter().map(PathBuf::as_path));
                    starts.extend(self.place.other_projects.iter().map(PathBuf::as_path));
                }
            }
            _ => return Err(RuleMistake::NotFolder(text.into())),
        }
        starts.dedup();
        let rest = rest.trim_start_matches('/');
        Ok(starts
            .iter()
            .map(|start| self.folder(start.join(rest)))
            .collect())
    }

    fn folder(&self, path: PathBuf) -> Folder {
        let climbs = path.components().any(|step| step == Component::ParentDir);
        let bounded = if self.effect.restricts() || climbs {
            None
        } else {
            self.folder_of_project(&path)
        };
        bounded.unwrap_or(Folder {
            path,
            bound: None,
            watched: None,
        })
    }

    /// `None` unless `path` goes through the project, which it may reach by a link such as a linked home folder.
    fn folder_of_project(&self, path: &Path) -> Option<Folder> {
        let project = self.place.project.as_ref()?;
        let inside = path.strip_prefix(project).ok().or_else(|| {
            let paths = PathResolver::new(self.place);
            let is_project = |start: &&Path| {
                paths
                    .resolve(start)
                    .is_some_and(|real| Path::new(&real) == project)
            };
            // The shortest counts, since a link in the project can lead back to it.
            let start = path.ancestors().filter(is_project).last()?;
            path.strip_prefix(start).ok()
        })?;
        Some(Folder {
            path: project.join(inside),
            bound: Some(project.clone()),
            watched: None,
        })
    }
}
