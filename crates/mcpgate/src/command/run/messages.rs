//! Getting what `run` has to say to the user, whose terminal the client has taken over.

use std::io::{self, IsTerminal, Write};

use mcpgate_os::is_held_by_ui;
use mcpgate_text::visible;

use crate::output;

/// Whether the client's terminal UI is on the screen now.
pub(super) fn has_ui() -> bool {
    is_held_by_ui(io::stdin()) || is_held_by_ui(io::stderr())
}

/// Each notice is said once in a session. On a terminal it is said again when the client has left, unless the
/// client's UI has shown it.
pub(super) struct Messages {
    /// Whether the client has run the hook that shows messages. It may have none, or have hooks switched off.
    has_hook: bool,
    /// Whether the client has had a UI. Without one it shows no hook's message.
    has_had_ui: bool,
    is_terminal: bool,
    /// Every notice so far.
    known: Vec<String>,
    /// Those that were written to stderr.
    printed: Vec<String>,
    /// Those that the client's hook has yet to show.
    for_hook: Vec<String>,
}

impl Messages {
    pub(super) fn new() -> Self {
        Self {
            has_hook: false,
            has_had_ui: false,
            is_terminal: io::stderr().is_terminal(),
            known: Vec::new(),
            printed: Vec::new(),
            for_hook: Vec::new(),
        }
    }

    /// Keeps `notice` for the client's hook, and says whether it is new.
    pub(super) fn queue(&mut self, notice: &str) -> bool {
        if self.known.iter().any(|known| known == notice) {
            return false;
        }
        self.known.push(notice.into());
        self.for_hook.push(notice.into());
        true
    }

    /// Writes `notice` while the terminal is still ours, unless it is on the screen already.
    pub(super) fn print_once(&mut self, notice: &str) {
        if !self.printed.iter().any(|printed| printed == notice) {
            output::warn(notice);
            self.printed.push(notice.into());
        }
    }

    /// Says `notice` through the hook if there is one and it can wait, and else over the client's screen.
    pub(super) fn alert(&mut self, notice: &str, is_urgent: bool) {
        let can_wait = self.is_terminal && !is_urgent && self.has_hook;
        if !self.queue(notice) || can_wait {
            return;
        }
        if self.is_terminal {
            // The client has the terminal in raw mode, and may draw over the line, so the bell rings too.
            _ = write!(io::stderr(), "\r\n\x07mcpgate: {}\r\n", visible(notice));
        } else {
            output::warn(notice);
        }
        self.printed.push(notice.into());
    }

    /// The hook of a session's start can run before the UI is up, so every check looks too.
    pub(super) fn look_for_ui(&mut self) {
        self.has_had_ui |= has_ui();
    }

    pub(super) fn take_for_hook(&mut self) -> Vec<String> {
        self.look_for_ui();
        self.has_hook = true;
        std::mem::take(&mut self.for_hook)
    }

    /// Takes back what the hook could not show.
    pub(super) fn put_back(&mut self, unshown: &[String]) {
        self.for_hook.splice(..0, unshown.iter().cloned());
    }

    fn was_shown_in_ui(&self, notice: &String) -> bool {
        self.has_had_ui && self.known.contains(notice) && !self.for_hook.contains(notice)
    }

    /// Says what still holds, unless the UI has shown it or it is in a log already.
    pub(super) fn say_at_exit(&self, notices: &[String]) {
        for notice in notices {
            let is_told = if self.is_terminal {
                self.was_shown_in_ui(notice)
            } else {
                self.printed.contains(notice)
            };
            if !is_told {
                output::warn(notice);
            }
        }
    }
}
