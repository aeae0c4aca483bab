//! The commands of a client that open no project, and so pass a launcher without a start.

use std::ffi::OsString;

/// A client's harmless commands. Each is given by its first words, which nothing may precede.
pub struct PassingCommands {
    /// Those that edit the working folder's files, and run nothing that those files name.
    pub in_place: &'static [&'static str],
    /// Those that need no project. The client may still load the `.env` or settings of the folder that it is in.
    pub in_home: &'static [&'static str],
    /// The arguments with which one of `in_home`, or what looks like a call for help, needs the project after all.
    pub project_words: &'static [&'static str],
}

/// Where a harmless command runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passage {
    /// In the working folder.
    InPlace,
    /// In the user's home folder, out of the repository's reach.
    InHome,
}

/// Help is asked for a subcommand that is at most this deep.
const DEEPEST_SUBCOMMAND: usize = 3;

fn begins_with_any(args: &[OsString], commands: &[&str]) -> bool {
    commands.iter().any(|command| {
        let mut given = args.iter();
        let mut words = command.split(' ');
        words.all(|word| given.next().is_some_and(|arg| arg == word))
    })
}

/// Whether `args` are plain words and then `--help`. After another flag it could be that flag's value.
fn asks_for_help(args: &[OsString]) -> bool {
    args.split_last().is_some_and(|(last, words)| {
        let is_flag = |word: &OsString| word.to_string_lossy().starts_with('-');
        (last == "--help" || last == "-h")
            && words.len() <= DEEPEST_SUBCOMMAND
            && !words.iter().any(is_flag)
    })
}

impl PassingCommands {
    /// Where the client runs with `args`, unless they make a start.
    pub fn passage(&self, args: &[OsString]) -> Option<Passage> {
        if begins_with_any(args, self.in_place) {
            return Some(Passage::InPlace);
        }
        let needs_project = |arg: &OsString| self.project_words.iter().any(|word| arg == word);
        let needs_none = begins_with_any(args, self.in_home) || asks_for_help(args);
        (needs_none && !args.iter().any(needs_project)).then_some(Passage::InHome)
    }
}
