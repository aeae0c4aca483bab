//! Telling the user of calls that were refused, which the client may tell only its model.

use std::io::{self, IsTerminal};

use super::messages::{Messages, has_ui};
use crate::output;

/// A model chooses the names, so only this many different refusals are told. The rest are counted.
const MAX_TOLD: usize = 20;

/// Whether the client's terminal UI shows a refusal's whole text by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum InClient {
    Shown,
    Hidden,
}

struct Refusal {
    text: String,
    count: usize,
    /// Whether it must still be said when the client has left.
    is_due: bool,
}

/// Each different refusal is told once, and its repeats are counted.
#[derive(Default)]
pub(super) struct Refusals {
    told: Vec<Refusal>,
    untold: usize,
}

impl Refusals {
    pub(super) fn tell(&mut self, text: String, in_client: InClient, messages: &mut Messages) {
        if let Some(known) = self.told.iter_mut().find(|known| known.text == text) {
            known.count += 1;
            return;
        }
        if self.told.len() == MAX_TOLD {
            self.untold += 1;
            return;
        }
        let has_ui = has_ui();
        let can_print = !has_ui || !io::stderr().is_terminal();
        let is_hidden = in_client == InClient::Hidden;
        if can_print {
            output::warn(&text);
        }
        if has_ui && is_hidden {
            messages.queue(&text);
        }
        self.told.push(Refusal {
            text,
            count: 1,
            // Nothing says whether the client has really shown its hook's message.
            is_due: is_hidden && !can_print,
        });
    }

    /// Says what could not be printed, and how much was left out. `program` runs mcpgate.
    pub(super) fn say_at_exit(&self, program: &str) {
        let mut left_out = self.untold;
        for refusal in &self.told {
            if refusal.is_due {
                output::warn(&refusal.text);
            }
            left_out += refusal.count - 1;
        }
        match left_out {
            0 => {}
            1 => output::warn(format!("1 more call was refused; see `{program} log`.")),
            _ => output::warn(format!(
                "{left_out} more calls were refused; see `{program} log`."
            )),
        }
    }
}
