//! The programs, packages and hosts that an entry names, also behind wrappers, shells and runners.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
};

use mcpgate_config::{Reader, Target, Values, WrittenValue};
use mcpgate_text::shell::{self, KEYWORDS, Part, Step, Word};

use crate::{
    code::command_words,
    dotenv,
    programs::{
        ProgramKind, SUBCOMMANDS, assignment, is_inline_flag, is_script_flag, last_part,
        program_name, takes_value,
    },
    runners::is_managers_value_flag,
};

const MAX_NESTING: usize = 16;
/// How many bytes of words and paths are read before the entry counts as too involved.
const MAX_BYTES: usize = 4 << 20;
const MAX_LINKS: usize = 40;
const OTHER_WRAPPERS: [&str; 12] = [
    "busybox",
    "caffeinate",
    "chrt",
    "doas",
    "flock",
    "ionice",
    "runuser",
    "strace",
    "su",
    "taskset",
    "unshare",
    "watch",
];
const PACKAGE_RUNNERS: [&str; 19] = [
    "bun", "bunx", "corepack", "deno", "dotenv", "go", "hatch", "npm", "npx", "pdm", "pipenv",
    "pipx", "pnpm", "pnpx", "poetry", "rye", "uv", "uvx", "yarn",
];
/// These start the containers that a file in their folder describes.
const COMPOSERS: [&str; 2] = ["docker-compose", "podman-compose"];
const PACKAGE_FLAGS: [&str; 6] = ["--from", "--package", "--spec", "--with", "-p", "-w"];
/// After any other flag, the next word may be its value or the operand, so it is tried as both.
const FLAGS_WITHOUT_VALUE: [&str; 13] = [
    "--",
    "--bun",
    "--frozen",
    "--isolated",
    "--no-install",
    "--offline",
    "--quiet",
    "--refresh",
    "--silent",
    "--yes",
    "-A",
    "-q",
    "-y",
];

/// What an entry names. It errs on the side of naming too much.
#[derive(Default)]
pub(crate) struct Reached {
    /// Each program as it is written, as it is found, and as each link on the way calls it.
    pub(super) programs: BTreeSet<PathBuf>,
    /// Packages as they are written.
    pub(super) packages: BTreeSet<String>,
    /// The words of its commands, which may be hosts or hold URLs.
    pub(super) words: BTreeSet<String>,
    /// Other values, which may hold URLs.
    pub(super) values: Vec<String>,
    /// Whether a runner or an interpreter looks for code in the folder in which it starts.
    pub(crate) searches_its_folder: bool,
    pub(super) is_too_involved: bool,
}

struct Walk<'a> {
    values: Values<'a>,
    reader: &'a mut Reader,
    variables: BTreeMap<String, String>,
    /// Every folder that a command may start in.
    folders: BTreeSet<PathBuf>,
    nesting: usize,
    bytes: usize,
    reached: Reached,
}

impl Reached {
    pub(crate) fn by(values: Values<'_>, reader: &mut Reader) -> Self {
        let expander = values.expander;
        let project = expander.project.unwrap_or(expander.context.cwd());
        let cwd = values.definition.cwd.as_ref();
        let cwd = cwd.and_then(|cwd| values.path_of(cwd).ok());
        let mut walk = Walk {
            values,
            reader,
            variables: BTreeMap::new(),
            folders: [project.join(cwd.unwrap_or_default().text)].into(),
            nesting: 0,
            bytes: 0,
            reached: Self::default(),
        };
        walk.env_file(project);
        walk.settings();
        walk.target();
        walk.reached
    }
}

/// The positions of the words that may be the operand of `program`.
fn operands(program: &str, words: &[String], is_runner: bool) -> Vec<usize> {
    let mut found = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let flag = position.checked_sub(1).map(|before| words[before].as_str());
        let flag = flag.filter(|flag| {
            flag.starts_with('-') && !flag.contains('=') && !FLAGS_WITHOUT_VALUE.contains(flag)
        });
        let is_skipped = if is_runner {
            SUBCOMMANDS.contains(&word.as_str())
                || flag.is_some_and(|flag| is_managers_value_flag(program, flag))
        } else {
            assignment(word).is_some()
        };
        if word.starts_with('-') || is_skipped {
            continue;
        }
        found.push(position);
        let is_setting = !is_runner
            && (word.starts_with(|c: char| c.is_ascii_digit() || c == '.') && !word.contains('/')
                || (program == "flock" && found.len() == 1));
        let is_known = ProgramKind::of(program_name(word)).is_some();
        if is_known || (flag.is_none() && !is_setting) {
            break;
        }
    }
    found
}

impl Walk<'_> {
    fn has_room_for(&mut self, bytes: usize) -> bool {
        self.bytes += bytes + size_of::<String>();
        self.reached.is_too_involved |= self.bytes > MAX_BYTES || self.nesting > MAX_NESTING;
        !self.reached.is_too_involved
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        self.nesting += 1;
        read(self);
        self.nesting -= 1;
    }

    fn env_file(&mut self, project: &Path) {
        let file = self.values.definition.env_file.as_ref();
        if let Some(file) = file.and_then(|file| self.values.path_of(file).ok())
            && let Ok(Some(text)) = self.reader.text(&project.join(file.text))
        {
            for (name, value) in dotenv::assignments(&text) {
                self.variables.insert(name.to_owned(), value.into());
            }
        }
    }

    /// Reads the entry's variables, and the commands that make its variables and headers.
    fn settings(&mut self) {
        let definition = self.values.definition;
        let mut commands = Vec::new();
        for field in [&definition.env, &definition.headers].into_iter().flatten() {
            for (name, written) in &field.value {
                match field.source.read_value(written) {
                    WrittenValue::Command(command) => commands.push(command),
                    WrittenValue::Text(text) if definition.command().is_some() => {
                        let value = self.values.variable(&field.source, text);
                        let value = value.map_or(text.into(), |value| value.text);
                        self.reached.values.push(value.clone());
                        self.variables.insert(name.clone(), value);
                    }
                    WrittenValue::Text(_) => {}
                }
            }
        }
        if let Some(token) = &definition.bearer_token
            && let WrittenValue::Command(command) = token.source.read_value(&token.value)
        {
            commands.push(command);
        }
        commands.extend(definition.headers_helper.iter().map(|it| it.value.as_str()));
        for command in commands {
            self.shell_text(command, &[]);
        }
    }

    fn target(&mut self) {
        let definition = self.values.definition;
        let Some(target) = &definition.target else {
            return;
        };
        let mut addresses = Vec::new();
        match &target.value {
            Target::Http(url) | Target::Sse(url) => addresses.push((&target.source, url)),
            Target::Command(_) => {
                // A word that does not expand here may in a client, so it counts as it is written.
                let words = command_words(self.values).into_iter();
                let words = words.zip(definition.command_line());
                let words: Vec<_> = words
                    .map(|(word, written)| {
                        if word.text.is_empty() {
                            written.into()
                        } else {
                            word.text
                        }
                    })
                    .collect();
                self.command(&words);
            }
        }
        if let Some(oauth) = &definition.oauth {
            addresses.extend(
                oauth
                    .value
                    .metadata_url
                    .iter()
                    .map(|url| (&oauth.source, url)),
            );
        }
        for (source, written) in addresses {
            let url = self.values.address(source, written);
            let url = url.map_or(written.clone(), |url| url.text);
            self.reached.values.push(url);
        }
    }

    fn variable(&self, name: &str) -> Option<&str> {
        let own = self.variables.get(name).map(String::as_str);
        own.or_else(|| self.values.expander.context.var(name))
    }

    /// The value of `${parameter}`, where `arguments` are `$0` and those after it.
    fn parameter(&self, parameter: &str, arguments: &[String]) -> String {
        let (name, default) = parameter.split_once('-').unwrap_or((parameter, ""));
        let name = name.trim_end_matches(':');
        if matches!(name, "@" | "*") {
            return arguments.get(1..).unwrap_or_default().join(" ");
        }
        let value = match name.parse::<usize>() {
            Ok(number) => arguments.get(number).map(String::as_str),
            Err(_) => self.variable(name),
        };
        value.filter(|it| !it.is_empty()).unwrap_or(default).into()
    }

    fn expand(&mut self, word: &Word, arguments: &[String]) -> Vec<String> {
        let mut text = String::new();
        for part in &word.parts {
            let value = match part {
                Part::Text(literal) => literal.clone(),
                Part::Parameter(parameter) => self.parameter(parameter, arguments),
                Part::Substitution(inner) => {
                    self.nested(|walk| walk.shell_text(inner, arguments));
                    let mut words = shell::first_command(inner);
                    let finds_program = words
                        .first()
                        .is_some_and(|it| it == "which" || it == "command");
                    words.pop().filter(|_| finds_program).unwrap_or_default()
                }
            };
            if !self.has_room_for(value.len()) {
                break;
            }
            text += &value;
        }
        match word.parts[..] {
            [Part::Parameter(_)] => text.split_whitespace().map(String::from).collect(),
            _ => vec![text],
        }
    }

    fn shell_text(&mut self, text: &str, arguments: &[String]) {
        if !self.has_room_for(text.len()) {
            return;
        }
        for step in shell::split(text) {
            let Step::Command(command) = step else {
                continue;
            };
            for word in command.inputs.iter().chain(&command.outputs) {
                self.expand(word, arguments);
            }
            let words = command.words.iter();
            let words: Vec<_> = words
                .flat_map(|word| self.expand(word, arguments))
                .collect();
            self.command(&words);
        }
    }

    fn command(&mut self, mut words: &[String]) {
        if !words.iter().all(|word| self.has_room_for(word.len())) {
            return;
        }
        self.reached.words.extend(words.iter().cloned());
        while let Some(word) = words.split_off_first() {
            if !self.assign(word) && !KEYWORDS.contains(&word.as_str()) && word != "export" {
                for name in self.program(word) {
                    self.nested(|walk| walk.arguments_of(&name, words));
                }
                return;
            }
        }
    }

    fn assign(&mut self, word: &str) -> bool {
        let Some((name, value)) = assignment(word) else {
            return false;
        };
        self.variables.insert(name.into(), value.into());
        true
    }

    /// Notes the program `word`, and gives the names under which it may act.
    fn program(&mut self, word: &str) -> BTreeSet<String> {
        let context = self.values.expander.context;
        let written = match word.strip_prefix("~/") {
            Some(rest) => context.home().join(rest),
            None => word.into(),
        };
        let search_path = match self.variable("PATH") {
            _ if word.contains('/') => String::new(),
            path => path.unwrap_or("/usr/bin:/bin").into(),
        };
        let mut paths = vec![written.clone()];
        for folder in self.folders.clone() {
            for searched in search_path.split(':') {
                let mut path = folder.join(searched).join(&written);
                if !self.has_room_for(path.as_os_str().len()) || !self.reader.exists(&path) {
                    continue;
                }
                paths.extend(self.reader.canonical(&path).map(PathBuf::from));
                for _ in 0..MAX_LINKS {
                    paths.push(path.clone());
                    let Ok(target) = fs::read_link(&path) else {
                        break;
                    };
                    path.pop();
                    path.push(target);
                }
            }
        }
        let mut names = BTreeSet::new();
        for path in paths {
            let text = path.to_string_lossy();
            names.insert(program_name(&text).to_owned());
            let installed = text.rsplit_once("node_modules/");
            self.reached
                .packages
                .extend(installed.map(|(_, rest)| rest.into()));
            self.reached.programs.insert(path);
        }
        names
    }

    fn arguments_of(&mut self, program: &str, words: &[String]) {
        let kind = ProgramKind::of(program);
        self.reached.searches_its_folder |=
            kind == Some(ProgramKind::Runner) || COMPOSERS.contains(&program);
        if PACKAGE_RUNNERS.contains(&program) {
            self.reached.searches_its_folder = true;
            return self.runner(program, words);
        } else if kind == Some(ProgramKind::Wrapper) || OTHER_WRAPPERS.contains(&program) {
            return self.wrapper(program, words);
        } else if let Some(kind @ (ProgramKind::Shell | ProgramKind::Interpreter)) = kind {
            self.interpreter(program, kind, words);
        } else if program == "cd" {
            let folder = self.folders.last().zip(words.last());
            self.folders.extend(folder.map(|(from, to)| from.join(to)));
        }
        // A program that we do not know, such as `op run`, takes its command there.
        if let Some(dashes) = words.iter().position(|word| word == "--") {
            self.command(&words[dashes + 1..]);
        }
    }

    fn wrapper(&mut self, program: &str, words: &[String]) {
        let operands = operands(program, words, false);
        let last = operands.last().copied().unwrap_or(words.len());
        for (position, word) in words.iter().enumerate().take(last + 1) {
            // `env -S`, `eval` and `su -c` take a whole command as one word.
            let glued = word
                .strip_prefix("--split-string=")
                .or(word.strip_prefix("-S"));
            let text = glued.unwrap_or(word);
            if !self.assign(text) && (glued.is_some() || text.contains(char::is_whitespace)) {
                self.shell_text(&format!("{text} \"$@\""), &words[position..]);
            }
        }
        if program == "eval" {
            self.shell_text(&words.join(" "), &[]);
        }
        for position in operands {
            self.command(&words[position..]);
        }
    }

    fn interpreter(&mut self, program: &str, kind: ProgramKind, words: &[String]) {
        let mut rest = words;
        let mut has_text = false;
        while let Some(word) = rest.split_off_first() {
            if kind == ProgramKind::Shell && is_script_flag(word) {
                has_text = true;
            } else if is_inline_flag(program, word) {
                self.reached.searches_its_folder = true;
                return;
            } else if let Some(glued) = word
                .strip_prefix("-m")
                .filter(|_| matches!(program, "python" | "pypy"))
            {
                let module = if glued.is_empty() {
                    rest.split_off_first().map_or("", String::as_str)
                } else {
                    glued
                };
                self.reached.searches_its_folder = true;
                self.reached.packages.insert(module.replace('.', "/"));
                if PACKAGE_RUNNERS.contains(&module) {
                    self.runner(module, rest);
                }
                return;
            } else if !word.starts_with(['-', '+']) {
                if has_text {
                    self.shell_text(word, rest);
                } else {
                    self.program(&Path::new(".").join(word).to_string_lossy());
                }
                return;
            }
            if takes_value(program, kind, word) {
                rest.split_off_first();
            }
        }
    }

    fn runner(&mut self, program: &str, words: &[String]) {
        let operands = operands(program, words, true);
        // npm reads its flags after the operand too.
        let last = operands.last().copied().filter(|_| program != "npm");
        for (position, word) in words.iter().enumerate().take(last.unwrap_or(words.len())) {
            let next = words.get(position + 1).map_or("", String::as_str);
            let (flag, value) = word.split_once('=').unwrap_or((word, next));
            if PACKAGE_FLAGS.contains(&flag) {
                self.reached
                    .packages
                    .extend(value.split(',').map(String::from));
            } else if matches!(flag, "--call" | "-c") {
                self.shell_text(value, &[]);
            }
        }
        if program == "npm" && words.first().is_some_and(|word| word == "run") {
            return;
        }
        for position in operands {
            let mut command = words[position..].to_vec();
            self.reached.packages.insert(command[0].clone());
            if !command[0].starts_with(['.', '/']) {
                let program = last_part(&command[0]).split(['@', '=']).next();
                command[0] = program.unwrap_or_default().into();
            }
            self.command(&command);
        }
    }
}
