//! What a rule can demand of one value in a call's arguments.

mod expression;
mod findings;
mod folder;
mod host;
mod verdict;

use serde_json::Number;

pub(crate) use self::{
    expression::Expression, findings::Findings, folder::Folder, host::HostPattern, verdict::Verdict,
};
use crate::{decoded::Decoded, pattern::Pattern};

/// The longest text that a regular expression is run on. Its time is at most this times its own size.
const MAX_MATCHED_BYTES: usize = 1024 * 1024;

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
    Matches(Vec<Expression>),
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
                Verdict::of(patterns.iter().any(|pattern| pattern.matches(text)))
            }
            (Self::Under(folders), Some(path)) => folder::judge(folders, path, findings),
            (Self::Host(patterns), Some(url)) => host::judge(patterns, url, findings),
            (Self::Matches(_) | Self::Under(_) | Self::Host(_), _) => Verdict::CannotJudge,
        }
    }
}
