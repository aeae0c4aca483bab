//! What a rule can demand of one value in a call's arguments.

mod findings;
mod folder;
mod host;
mod verdict;

use regex_lite::{Regex, RegexBuilder};
use serde_json::Number;

pub(crate) use self::{findings::Findings, folder::Folder, host::HostPattern, verdict::Verdict};
use crate::{decoded::Decoded, effect::Effect, pattern::Pattern};

/// The longest text that a regular expression is run on. Its time is at most this times its own size.
const MAX_MATCHED_BYTES: usize = 1024 * 1024;

const MAX_COMPILED_REGEX_BYTES: usize = 256 * 1024;

const WHOLE_START: &str = "\\A(?:";
/// The line feed ends a last comment in the `x` mode, and is itself ignored.
const WHOLE_END: &str = "(?x)\n)\\z";

/// From here on, two integers can be the same floating-point number.
const FIRST_INEXACT_INTEGER: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// A value that `is` names.
#[derive(Clone, Debug)]
pub(crate) enum Literal {
    Text(Pattern),
    Number(Number),
    Flag(bool),
}

impl Literal {
    /// `None` for a value of another type, which a server may well convert.
    fn judge(&self, value: &Decoded<'_>) -> Option<Verdict> {
        match (self, value) {
            (Self::Text(pattern), Decoded::Text(text)) => Some(Verdict::of(pattern.matches(text))),
            (Self::Flag(wanted), Decoded::Flag(given)) => Some(Verdict::of(wanted == given)),
            (Self::Number(wanted), Decoded::Number(given)) => Some(compare_numbers(wanted, given)),
            (Self::Text(_) | Self::Flag(_) | Self::Number(_), _) => None,
        }
    }
}

fn compare_numbers(wanted: &Number, given: &Number) -> Verdict {
    if wanted == given {
        Verdict::Holds
    } else if wanted.as_f64() != given.as_f64() {
        Verdict::Fails
    } else if given
        .as_f64()
        .is_some_and(|given| given.abs() < FIRST_INEXACT_INTEGER)
    {
        Verdict::Holds
    } else {
        Verdict::CannotJudge
    }
}

/// One of the four matchers. Where it has a list, any entry will do.
#[derive(Clone, Debug)]
pub(crate) enum Matcher {
    Is(Vec<Literal>),
    Matches(Vec<Regex>),
    Under(Vec<Folder>),
    Host(Vec<HostPattern>),
}

impl Matcher {
    pub(crate) fn judge<'a>(&self, value: &'a Decoded<'_>, findings: &Findings<'a>) -> Verdict {
        match (self, value.as_text()) {
            (Self::Is(literals), _) => {
                Verdict::of_any(literals.iter().filter_map(|literal| literal.judge(value)))
            }
            (Self::Matches(patterns), Some(text)) if text.len() <= MAX_MATCHED_BYTES => {
                Verdict::of(patterns.iter().any(|pattern| pattern.is_match(text)))
            }
            (Self::Under(folders), Some(path)) => folder::judge(folders, path, findings),
            (Self::Host(patterns), Some(url)) => host::judge(patterns, url, findings),
            (Self::Matches(_) | Self::Under(_) | Self::Host(_), _) => Verdict::CannotJudge,
        }
    }
}

/// The expression that matches a text when `pattern` matches all of it.
pub(crate) fn whole_text_regex(pattern: &str, effect: Effect) -> Result<Regex, regex_lite::Error> {
    let compile = |pattern: &str| {
        RegexBuilder::new(pattern)
            .size_limit(MAX_COMPILED_REGEX_BYTES)
            // A line feed must neither get a text past a `deny`, nor add a second command to an `allow`.
            .dot_matches_new_line(effect.restricts())
            .build()
    };
    // `a)|(b` is valid only inside the group, where it would escape the anchors.
    compile(pattern)?;
    compile(&format!("{WHOLE_START}{pattern}{WHOLE_END}"))
}

/// The pattern that `whole_text_regex` made `regex` from.
pub(crate) fn as_written(regex: &Regex) -> &str {
    let whole = regex.as_str();
    &whole[WHOLE_START.len()..whole.len() - WHOLE_END.len()]
}
