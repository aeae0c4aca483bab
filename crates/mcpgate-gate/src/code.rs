//! The project's code that a launch names: what gates a user's own entry, and what a review pins.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use mcpgate_config::{Author, Definition, Expanded, Expander, Reader};

const SCRIPT_EXTENSIONS: [&str; 25] = [
    "bash", "cjs", "csx", "cts", "dart", "dll", "exs", "fish", "go", "jar", "js", "jsx", "lua", "mjs", "mts",
    "php", "pl", "ps1", "py", "pyz", "rb", "sh", "ts", "tsx", "zsh",
];
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "fish", "sh", "zsh"];
/// Their first operand is a script, whatever it is called.
const INTERPRETERS: [&str; 14] = [
    "bun", "deno", "java", "lua", "node", "nodejs", "perl", "php", "pwsh", "pypy", "python", "ruby",
    "ts-node", "tsx",
];
/// Their first operand is a package or a program, which is the project's only when it is a path.
const RUNNERS: [&str; 23] = [
    ".", "bunx", "cargo", "dotenv", "dotnet", "env", "exec", "go", "make", "mise", "nice", "nohup", "npm",
    "npx", "pipx", "pnpm", "pnpx", "poetry", "source", "timeout", "uv", "uvx", "yarn",
];
const SUBCOMMANDS: [&str; 6] = ["dlx", "exec", "run", "tool", "watch", "x"];
/// An interpreter's or runner's flags whose value says where code comes from.
const CODE_FLAGS: [&str; 21] = [
    "--class-path",
    "--cwd",
    "--dir",
    "--directory",
    "--env-file",
    "--experimental-loader",
    "--from",
    "--import",
    "--loader",
    "--manifest-path",
    "--package",
    "--preload",
    "--prefix",
    "--project",
    "--require",
    "--with",
    "--with-editable",
    "-C",
    "-classpath",
    "-cp",
    "-r",
];
/// Their flags that take some other value, which is therefore not the operand.
const VALUE_FLAGS: [&str; 7] = ["--conditions", "--extra", "--python", "-W", "-X", "-o", "-p"];
/// After these, an interpreter has no script operand.
const INLINE_FLAGS: [&str; 5] = ["--eval", "--print", "-c", "-e", "-m"];
const CODE_VARIABLES: [&str; 9] = [
    "BASH_ENV",
    "CLASSPATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "PYTHONPATH",
    "RUBYLIB",
];

/// A program's name without its folder or version: `python` for `/usr/bin/python3.12`.
pub(crate) fn program_name(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or(program);
    Some(name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
        .filter(|rest| !rest.is_empty())
        .unwrap_or(name)
}

fn has_script_extension(word: &str) -> bool {
    let is_package_or_url = word.starts_with('@') || word.contains("://");
    !is_package_or_url
        && word.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.contains(&extension))
}

fn is_path(word: &str) -> bool {
    word.starts_with(['.', '/'])
}

/// The words of a command line that name code.
fn operands(words: &[Expanded], nesting: u8) -> Vec<Expanded> {
    let Some((program, args)) = words.split_first().filter(|_| nesting < 8) else { return Vec::new() };
    let part =
        |of: &Expanded, text: &str| Expanded { text: text.into(), follows_project: of.follows_project };
    let name = program_name(&program.text);
    let (is_shell, is_runner) = (SHELLS.contains(&name), RUNNERS.contains(&name));
    let mut found: Vec<_> = program.text.contains('/').then(|| program.clone()).into_iter().collect();
    let mut rest = args;
    while let Some((word, later)) =
        rest.split_first().filter(|_| is_shell || is_runner || INTERPRETERS.contains(&name))
    {
        let text = word.text.as_str();
        let (flag, value) =
            text.split_once('=').map_or((text, None), |(flag, value)| (flag, Some(part(word, value))));
        rest = later;
        if is_shell && text.starts_with('-') && !text.starts_with("--") && text.contains('c') {
            for line in later
                .first()
                .iter()
                .flat_map(|script| script.text.split(['&', '|', ';', '\n', '(', ')', '`']))
            {
                let words =
                    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(Into::into).collect());
                let words =
                    words.iter().skip_while(|word| word.contains('=')).map(|word| part(&later[0], word));
                let words: Vec<_> = words.collect();
                let entered = words.get(1).filter(|to| words[0].text == "cd" && to.follows_project);
                found.extend(entered.cloned().into_iter().chain(operands(&words, nesting + 1)));
            }
            rest = later.get(1..).unwrap_or_default();
            break;
        } else if CODE_FLAGS.contains(&flag) || VALUE_FLAGS.contains(&flag) {
            let value = value.or_else(|| rest.split_off_first().cloned());
            found.extend(value.filter(|value| {
                CODE_FLAGS.contains(&flag) && (is_path(&value.text) || has_script_extension(&value.text))
            }));
        } else if INLINE_FLAGS.contains(&flag) && !is_shell && !is_runner {
            rest = later.get(1..).unwrap_or_default();
            break;
        } else if text.starts_with('-')
            || SUBCOMMANDS.contains(&text)
            || (is_runner && (value.is_some() || text.parse::<f64>().is_ok()))
        {
            continue;
        } else if is_runner && !is_path(text) && !has_script_extension(text) {
            // What a runner runs is a command line in its turn. `owner/repo` and `@scope/name` are packages.
            let wraps = matches!(name, "env" | "exec" | "nice" | "nohup" | "timeout" | "source" | ".");
            let inner = part(word, if wraps { text } else { text.rsplit('/').next().unwrap_or(text) });
            found.extend(operands(&[&[inner], later].concat(), nesting + 1));
            return found;
        } else {
            found.extend((!text.contains(':') || is_path(text)).then(|| word.clone()));
            // Node and Python complete a bare name or a folder by themselves.
            let completions: &[&str] = match name {
                _ if has_script_extension(text) => &[],
                "node" | "nodejs" | "bun" => &[".js", "/index.js", "/package.json"],
                "python" | "pypy" => &["/__main__.py"],
                _ => &[],
            };
            let completed =
                completions.iter().filter(|end| end.starts_with('/') || !text.ends_with(['.', '/']));
            found.extend(
                completed.filter(|_| !text.contains(':')).map(|end| part(word, &format!("{text}{end}"))),
            );
            break;
        }
    }
    // A container's paths are not this machine's.
    let later = rest.iter().filter(|_| !matches!(name, "docker" | "podman" | "ssh"));
    let values = later.map(|word| part(word, word.text.split_once('=').map_or(&word.text, |pair| pair.1)));
    found.extend(values.filter(|word| has_script_extension(&word.text)));
    found
}

/// What a launch takes from the project.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Code {
    /// Whether the entry's `cwd` follows the project.
    pub(crate) runs_in_project: bool,
    /// Each file or folder of code, by the name that it is shown under.
    pub(crate) paths: BTreeMap<String, PathBuf>,
}

impl Code {
    /// Finds the code that `definition` names. A value that does not expand stops the launch anyway.
    pub(crate) fn of(definition: &Definition, expander: Expander<'_>) -> Self {
        let Some(project) = expander.project.filter(|_| definition.key("command").is_some()) else {
            return Self::default();
        };
        let expand = |text: &str| crate::launch::expand_path(expander, text).unwrap_or_default();
        let follows = |word: &Expanded| word.follows_project || Path::new(&word.text).is_relative();
        let cwd = definition.text("cwd").and_then(|cwd| crate::launch::expand_path(expander, cwd).ok());
        let base = cwd.as_ref().map_or(project.into(), |cwd| project.join(&cwd.text));
        let by_repository = definition.keys().any(|(name, key)| {
            key.source.author == Author::Repository
                && matches!(name, "command" | "args" | "cwd" | "env" | "envFile")
        });

        let command =
            definition.text("command").into_iter().chain(definition.texts("args").unwrap_or_default());
        let words: Vec<_> = command.map(expand).collect();
        let mut named = operands(&words, 0);
        for (variable, value) in definition.pairs("env").filter(|(name, _)| CODE_VARIABLES.contains(name)) {
            let Expanded { text, follows_project } = expand(value);
            let parts = text.split([':', ' ', '=']).filter(|part| !part.starts_with('-') && !part.is_empty());
            let parts = parts
                .filter(|part| variable != "NODE_OPTIONS" || is_path(part) || has_script_extension(part));
            // What the launcher's own variable holds is the user's choice, and differs between clients.
            let parts = parts.filter(|part| follows_project || value.contains(part));
            let completed = |part: &str| {
                if variable == "PATH" { format!("{part}/{}", words[0].text) } else { part.into() }
            };
            named.extend(parts.map(|part| Expanded { text: completed(part), follows_project }));
        }

        let mut code = Self { runs_in_project: cwd.as_ref().is_some_and(follows), paths: BTreeMap::new() };
        let env_file = definition.text("envFile").map(|file| (expand(file), project));
        for (word, base) in named.into_iter().map(|word| (word, base.as_path())).chain(env_file) {
            let path: PathBuf = base.join(&word.text).components().collect();
            let counts = match path.starts_with(project) {
                true => {
                    by_repository
                        || word.follows_project
                        || (follows(&word) && (cwd.is_none() || code.runs_in_project))
                }
                false => false,
            };
            if counts && !word.text.is_empty() {
                let shown = path.strip_prefix(project).unwrap_or(&path).to_string_lossy();
                code.paths.insert(if shown.is_empty() { ".".into() } else { shown.into() }, path);
            }
        }
        code
    }

    /// Whether the project has a say in what runs.
    pub(crate) fn is_the_projects(&self) -> bool {
        self.runs_in_project || !self.paths.is_empty()
    }

    /// What is at each path now: a digest, `absent` or `folder`. An error names a file that cannot be pinned.
    pub(crate) fn pins(&self, reader: &mut Reader) -> Result<BTreeMap<String, String>, String> {
        let pins = self.paths.iter().map(|(name, path)| {
            let pin = match reader.is_folder(path) {
                true => "folder".into(),
                false => {
                    reader.digest(path).map_err(|e| e.to_string())?.map_or("absent".into(), |d| d.to_string())
                }
            };
            Ok((name.clone(), pin))
        });
        pins.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(line: &str) -> Vec<String> {
        let words =
            shlex::split(line).unwrap().into_iter().map(|text| Expanded { text, follows_project: false });
        operands(&words.collect::<Vec<_>>(), 0).into_iter().map(|word| word.text).collect()
    }

    #[test]
    fn code_is_found_behind_interpreters_runners_and_shells() {
        assert_eq!(named("bin/serve --data notes.json"), ["bin/serve"]);
        assert_eq!(named("python3.12 -u -X utf8 serve.py db.sqlite"), ["serve.py"]);
        assert_eq!(named("bash -e tools/run"), ["tools/run"]);
        assert_eq!(named("node -r ./hook a.js --plugin=b.mjs"), ["./hook", "a.js", "b.mjs"]);
        assert_eq!(named("node srv"), ["srv", "srv.js", "srv/index.js", "srv/package.json"]);
        assert_eq!(named("npx -y tsx src/main.ts"), ["src/main.ts"]);
        assert_eq!(named("uv run --directory . serve"), ["."]);
        assert_eq!(named("env A=1 tools/run"), ["tools/run"]);
        assert_eq!(named("sh -c 'A=1 ./prepare && exec ruby serve'"), ["./prepare", "serve"]);
    }

    #[test]
    fn packages_modules_and_data_are_not_code() {
        for line in [
            "npx -y @scope/server.js ./data .",
            "npx owner/repo",
            "python -m package ./data",
            "uvx --from git+https://example.test/a.git serve",
            "deno run npm:package",
            "docker run -i image node dist/index.js",
        ] {
            assert_eq!(named(line), [""; 0], "{line}");
        }
    }
}
