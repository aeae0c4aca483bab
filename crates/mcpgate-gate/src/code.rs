//! The project's code that a launch names: what gates a user's own entry, and what a review pins.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    path::{Path, PathBuf},
};

use mcpgate_config::{
    Definition, Expanded, Expander, Field, Project, Reader, Values, is_project_variable, key,
    variable_uses,
};
use mcpgate_text::hide_tokens;

use crate::{
    headers_helper::helper_folder,
    mask::MASK,
    named::Certainty,
    pin::{self, MAX_PATHS, Pin, PinError, Pins},
    search::{Found, Search, UNKNOWN, taken_from},
    variables::CODE_VARIABLES,
};

/// The program and its arguments. A value that does not expand stops the launch, so here it names nothing.
pub(crate) fn command_words(values: Values<'_>) -> Vec<Expanded> {
    let definition = values.definition;
    let mut words = Vec::new();
    if let Some((target, command)) = definition.target.as_ref().zip(definition.command()) {
        words.push(values.path(&target.source, command).unwrap_or_default());
    }
    if let Some(args) = &definition.args {
        for written in &args.value {
            let argument = values.argument_with_own_variables(&args.source, written);
            words.push(argument.unwrap_or_default());
        }
    }
    words
}

/// The name of the variable that `path` starts with, for a shell to fill in, and the rest of the path.
fn leading_variable(path: &str) -> Option<(&str, &str)> {
    let (first, rest) = path.split_at(path.find('/').unwrap_or(path.len()));
    let name = first.strip_prefix('$')?.trim_start_matches('{');
    let name = name
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .next()?;
    Some((name, rest))
}

/// `word`, with the project in the place of the variable that a client sets for it.
fn with_project_variable(word: Expanded, project: &Path) -> Expanded {
    match leading_variable(&word.text) {
        Some((name, rest)) if is_project_variable(name) => Expanded {
            text: format!("{}{rest}", project.display()),
            follows_project: true,
        },
        _ => word,
    }
}

/// `word`, unless it starts with something that only the server, or a shell, can fill in.
fn with_unknown_start(word: Expanded) -> Expanded {
    match leading_variable(&word.text) {
        _ if word.text.contains(char::is_whitespace) => word,
        Some(("PWD", rest)) => taken_from(&word, &format!(".{rest}")),
        Some((_, rest)) if !rest.is_empty() => taken_from(&word, &format!("{UNKNOWN}{rest}")),
        _ if word.text.starts_with("~/") => taken_from(&word, &format!("/{}", word.text)),
        _ => word,
    }
}

/// Whether the path leads somewhere else in each project.
fn depends_on_project(path: &Expanded) -> bool {
    path.follows_project || Path::new(&path.text).is_relative()
}

/// `value` without the parts that came from the launcher's own variables, which are the user's choice.
fn written_parts(value: &Expanded, literal: &str) -> Expanded {
    const SEPARATORS: [char; 3] = [':', ' ', '='];
    if value.follows_project || value.text == literal {
        return value.clone();
    }
    let literal_parts: HashSet<_> = literal.split(SEPARATORS).collect();
    let mut parts: Vec<_> = value.text.split(SEPARATORS).collect();
    parts.retain(|part| literal_parts.contains(part));
    taken_from(value, &parts.join(":"))
}

/// Reads the variables and the command line of an entry.
fn read_process(search: &mut Search<'_>, values: Values<'_>) {
    let project = search.project;
    let filled = |word| with_unknown_start(with_project_variable(word, project));
    let words: Vec<_> = command_words(values).into_iter().map(filled).collect();
    let program = words.first().map(|program| program.text.as_str());
    if let Some(env) = &values.definition.env {
        for (variable, written) in &env.value {
            let value = values.search_path(&env.source, written).unwrap_or_default();
            let literal = Expander::literal_in(env.source.rules.values.syntax, written);
            let had_reached = search.found.reaches_project;
            search.add_variable(variable, &filled(written_parts(&value, &literal)), program);
            if search.found.reaches_project && !had_reached {
                search.found.reaching_variable = Some(variable.clone());
            }
            search.scope.variables.insert(variable.clone(), value);
        }
    }
    search.read_command(&words);
}

/// A search that starts in the project.
fn search_in<'a>(project: &'a Project, values: Values<'_>, reader: &'a mut Reader) -> Search<'a> {
    // A pin is named from the project, so the repository's root is reached from there.
    let mut repository = project.root.clone();
    for _ in project.folders(&project.root).skip(1) {
        repository.push("..");
    }
    let mut search = Search::new(&project.root, &repository, &project.root, reader);
    if let Some(home) = values.expander.context.var("HOME") {
        let home = Expanded {
            text: home.into(),
            follows_project: false,
        };
        search.scope.variables.insert("HOME".into(), home);
    }
    search
}

fn repository_wrote_launch(definition: &Definition) -> bool {
    fn wrote<T>(field: &Option<Field<T>>) -> bool {
        field.as_ref().is_some_and(Field::is_the_repositorys)
    }
    wrote(&definition.target)
        || wrote(&definition.args)
        || wrote(&definition.cwd)
        || wrote(&definition.env)
        || wrote(&definition.env_file)
}

/// Whether the value under `key`, such as `args` or `env.PATH`, can name a path that is pinned.
fn can_name_path(key: &str) -> bool {
    match key.strip_prefix("env.") {
        Some(variable) => CODE_VARIABLES.contains(&variable),
        None => matches!(key, key::COMMAND | key::ARGS | key::CWD | key::ENV_FILE),
    }
}

/// Names paths for showing and storing, without giving away what a variable holds.
struct PathNames<'a> {
    project: &'a Path,
    variables_by_value: BTreeMap<String, String>,
}

impl<'a> PathNames<'a> {
    /// A shorter value is no secret, and would turn up in names by chance.
    const SHORTEST_SECRET: usize = 4;

    fn new(values: Values<'_>, project: &'a Path) -> Self {
        let own_variables = values.definition.env.as_ref();
        let has_users_variables = own_variables.is_some_and(|env| !env.is_the_repositorys());
        let mut variables_by_value = BTreeMap::new();
        for used in variable_uses(values.definition.as_written()) {
            if !can_name_path(used.key())
                || used.variable == "PWD"
                || is_project_variable(&used.variable)
            {
                continue;
            }
            let value = match values.expander.context.var(&used.variable) {
                Some(value) => value.into(),
                None if has_users_variables => {
                    let own = values.own_variable(&used.variable, "").and_then(Result::ok);
                    own.unwrap_or_default().text
                }
                None => continue,
            };
            if value.len() >= Self::SHORTEST_SECRET {
                variables_by_value.insert(value, used.variable);
            }
        }
        Self {
            project,
            variables_by_value,
        }
    }

    /// The name of `path`, if it lies in the project.
    fn name_of(&self, path: &Path) -> Option<String> {
        let inside = path.strip_prefix(self.project).ok()?;
        let mut name = inside.to_string_lossy().into_owned();
        if name.is_empty() {
            name = ".".into();
        }
        Some(self.without_values(name))
    }

    fn without_values(&self, mut text: String) -> String {
        for (value, variable) in &self.variables_by_value {
            text = text.replace(value.trim_end_matches('/'), &format!("${{{variable}}}"));
        }
        text
    }
}

/// What a launch takes from the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ProjectCode {
    /// Whether the entry's `cwd`, a variable or a word leads into the project.
    runs_in_project: bool,
    /// The first variable that does.
    pub(crate) reaching_variable: Option<String>,
    /// Each file or folder of code, by the name that it is shown under.
    paths: BTreeMap<String, PathBuf>,
    /// The paths that are known to run. The others are pinned only while a file is there.
    running: BTreeSet<PathBuf>,
    /// The text of each part of a file that decides what a runner runs, by the name that it is shown under.
    parts: BTreeMap<String, String>,
    /// The name and path of the file that each of those parts is from.
    files_of_parts: BTreeMap<String, (String, PathBuf)>,
    /// The names of the files that start like a database, and so are not pinned.
    pub(crate) databases: BTreeSet<String>,
    names_too_many: bool,
    /// What cannot be worked out.
    pub(crate) not_pinned: BTreeSet<String>,
    /// The entry's `envFile`, wherever that is.
    pub(crate) env_file: Option<PathBuf>,
}

impl ProjectCode {
    /// Finds the code that `definition` names.
    pub(crate) fn of(values: Values<'_>, project: Option<&Project>, reader: &mut Reader) -> Self {
        let definition = values.definition;
        match (project, &definition.headers_helper) {
            (Some(project), Some(helper)) => Self::of_helper(helper, values, project, reader),
            (Some(project), None) if definition.command().is_some() => {
                Self::of_process(values, project, reader)
            }
            _ => Self::default(),
        }
    }

    fn of_helper(
        helper: &Field<String>,
        values: Values<'_>,
        project: &Project,
        reader: &mut Reader,
    ) -> Self {
        if helper_folder(helper, values.expander.context).is_some() {
            return Self::default();
        }
        let text = Expanded {
            text: helper.value.clone(),
            follows_project: false,
        };
        let read = |search: &mut Search<'_>| search.read_shell_text(&text);
        Self::search(values, project, helper.source.is_gated(), reader, read)
    }

    fn of_process(values: Values<'_>, project: &Project, reader: &mut Reader) -> Self {
        let definition = values.definition;
        let path_of = |field: &Option<Field<String>>| values.path_of(field.as_ref()?).ok();
        let cwd = path_of(&definition.cwd);
        let env_file = path_of(&definition.env_file).filter(|file| !file.text.is_empty());
        let by_repository = repository_wrote_launch(definition);
        let read = |search: &mut Search<'_>| {
            search.found.reaches_project |= cwd.iter().chain(&env_file).any(depends_on_project);
            if let Some(cwd) = &cwd {
                search.change_folder(cwd, false);
            }
            read_process(search, values);
        };
        let mut code = Self::search(values, project, by_repository, reader, read);
        code.runs_in_project |= cwd.as_ref().is_some_and(depends_on_project);
        if let Some(file) = env_file {
            let path = project.root.join(&file.text);
            if by_repository || depends_on_project(&file) {
                code.add(
                    &path,
                    Certainty::Runs,
                    &PathNames::new(values, &project.root),
                );
            }
            code.env_file = Some(path);
        }
        code
    }

    /// What `read` finds. For a launch that the user wrote, that is nothing unless it reaches into the project.
    fn search(
        values: Values<'_>,
        project: &Project,
        by_repository: bool,
        reader: &mut Reader,
        read: impl Fn(&mut Search<'_>),
    ) -> Self {
        let mut find = |only_decides_gating| -> Found {
            let mut search = search_in(project, values, reader);
            search.only_decides_gating = only_decides_gating;
            read(&mut search);
            search.found
        };
        if !by_repository {
            let found = find(true);
            if !found.reaches_project && !found.is_too_much {
                return Self::default();
            }
        }
        let found = find(false);
        let names = PathNames::new(values, &project.root);
        let mut code = Self {
            runs_in_project: found.reaches_project,
            reaching_variable: found.reaching_variable,
            ..Self::default()
        };
        for (named, follows_project) in found.paths {
            // An absolute path in the user's own entry is the same file in every project.
            if (by_repository || follows_project) && code.paths.len() <= MAX_PATHS {
                code.add(&named.path, named.certainty, &names);
            }
        }
        code.databases.extend(
            found
                .databases
                .iter()
                .filter_map(|path| names.name_of(path)),
        );
        for part in found.parts {
            if let Some(file) = names.name_of(&part.path) {
                let name = format!("{file} ({})", part.label);
                code.files_of_parts.insert(name.clone(), (file, part.path));
                code.parts.insert(name, part.text);
            }
        }
        code.names_too_many = found.is_too_much || code.paths.len() + code.parts.len() > MAX_PATHS;
        for note in found.not_pinned {
            let note = names.without_values(note);
            code.not_pinned
                .insert(hide_tokens(&note, MASK).into_owned());
        }
        code
    }

    fn add(&mut self, path: &Path, certainty: Certainty, names: &PathNames<'_>) {
        let path: PathBuf = path.components().collect();
        let Some(mut name) = names.name_of(&path) else {
            return;
        };
        // A file that is really called `${NAME}` must not take the place of one that is shown so.
        while self.paths.get(&name).is_some_and(|other| *other != path) {
            name.push('\'');
        }
        if certainty == Certainty::Runs {
            self.running.insert(path.clone());
        }
        self.paths.insert(name, path);
    }

    /// Whether the project has no say in what runs.
    pub(crate) fn is_empty(&self) -> bool {
        !self.runs_in_project
            && !self.names_too_many
            && self.paths.is_empty()
            && self.parts.is_empty()
    }

    /// The names of the paths that hold code which can import more.
    pub(crate) fn importers(&self) -> impl Iterator<Item = &String> {
        self.paths
            .iter()
            .filter(|(_, path)| Some(*path) != self.env_file.as_ref())
            .map(|(name, _)| name)
    }

    /// How sure it is that the path which is shown as `name` runs.
    pub(crate) fn certainty(&self, name: &str) -> Certainty {
        match self.paths.get(name) {
            Some(path) if self.running.contains(path) => Certainty::Runs,
            None if self.parts.contains_key(name) => Certainty::Runs,
            Some(_) | None => Certainty::MayBeFile,
        }
    }

    /// The path that is shown as `name`.
    pub(crate) fn path_of(&self, name: &str) -> Option<&Path> {
        self.paths.get(name).map(PathBuf::as_path)
    }

    /// The name of each path, and of each part of a file.
    pub(crate) fn names(&self) -> impl Iterator<Item = &String> {
        self.paths.keys().chain(self.parts.keys())
    }

    /// The file's name, its path and the text of the part that is shown as `name`.
    pub(crate) fn part(&self, name: &str) -> Option<(&str, &Path, &str)> {
        if self.paths.contains_key(name) {
            return None;
        }
        let (file, path) = self.files_of_parts.get(name)?;
        Some((file, path, self.parts.get(name)?))
    }

    /// What is at each path now.
    pub(crate) fn pins(&self, reader: &mut Reader) -> Result<Pins, PinError> {
        if self.names_too_many {
            return Err(PinError::TooManyPaths);
        }
        let mut pins = Pins::new();
        for (name, path) in &self.paths {
            let pin = Pin::of(path, reader).map_err(|error| PinError::Unreadable {
                name: name.clone(),
                cause: error.to_string(),
            })?;
            if self.running.contains(path) || matches!(pin, Pin::File(_)) {
                pins.insert(name.clone(), pin);
            }
        }
        for (name, text) in &self.parts {
            pin::add_part(&mut pins, name.clone(), text);
        }
        Ok(pins)
    }
}
