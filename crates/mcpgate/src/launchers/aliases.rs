//! The aliases in the user's start-up files that start a client without its launcher.

use std::path::{Path, PathBuf};

use mcpgate_gate::{Client, Context, Reader};

use super::shells;

pub(crate) struct Alias {
    pub(crate) name: String,
    pub(crate) file: PathBuf,
    pub(crate) line: usize,
}

impl Alias {
    pub(crate) fn warning(&self, client: Client) -> String {
        format!(
            "the alias {} on line {} of {} bypasses the launcher: have it run plain `{client}`, or remove it, \
             and put the real program's folder on PATH",
            self.name,
            self.line,
            self.file.display()
        )
    }
}

pub(crate) fn bypassing(context: &Context, client: Client) -> Vec<Alias> {
    let mut aliases = Vec::new();
    for file in shells::alias_files(context) {
        let Ok(Some(text)) = Reader::default().text(&file) else {
            continue;
        };
        for (index, line) in text.lines().enumerate() {
            if let Some((name, value)) = definition(line)
                && bypasses(&name, &value, client.as_str())
            {
                aliases.push(Alias {
                    name,
                    file: file.clone(),
                    line: index + 1,
                });
            }
        }
    }
    aliases
}

/// The name and value in `alias NAME=VALUE`, or in fish's `alias NAME VALUE`.
fn definition(line: &str) -> Option<(String, String)> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let words = shlex::split(line.strip_prefix("alias ")?)?;
    let mut words = words.into_iter().skip_while(|word| word.starts_with('-'));
    let first = words.next()?;
    match first.split_once('=') {
        Some((name, value)) => Some((name.into(), value.into())),
        None => Some((first, words.next()?)),
    }
}

fn bypasses(name: &str, value: &str, command: &str) -> bool {
    let words = shlex::split(value).unwrap_or_default();
    let is_ours = |word: &String| Path::new(word).iter().any(|part| part == "mcpgate");
    if words.iter().any(|word| word == command || is_ours(word)) {
        return false;
    }
    let program = words.iter().find(|word| !word.contains('='));
    name == command || program.is_some_and(|program| Path::new(program).ends_with(command))
}
