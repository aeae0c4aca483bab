//! The `matches` matcher.

use regex_lite::{Regex, RegexBuilder};

use crate::effect::Effect;

const MAX_COMPILED_BYTES: usize = 256 * 1024;

/// A regular expression that must match the whole of a text.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    pub(crate) as_written: String,
    /// A text that does not start so, in any case, is spared the slow engine.
    start: String,
    regex: Regex,
}

impl Expression {
    pub(crate) fn new(pattern: &str, effect: Effect) -> Result<Self, regex_lite::Error> {
        let compile = |pattern: &str| {
            RegexBuilder::new(pattern)
                .size_limit(MAX_COMPILED_BYTES)
                // A line feed must neither get a text past a `deny`, nor add a second command to an `allow`.
                .dot_matches_new_line(effect.restricts())
                .build()
        };
        // `a)|(b` is valid only inside the group, where it would escape the anchors.
        compile(pattern)?;
        Ok(Self {
            as_written: pattern.into(),
            start: certain_start(pattern).into(),
            // The line feed ends a last comment in the `x` mode, and is itself ignored.
            regex: compile(&format!("\\A(?:{pattern}(?x)\n)\\z"))?,
        })
    }

    pub(super) fn matches(&self, text: &str) -> bool {
        let start = text.get(..self.start.len());
        start.is_some_and(|start| start.eq_ignore_ascii_case(&self.start))
            && self.regex.is_match(text)
    }
}

/// Letters that every match of `pattern` starts with. The engine folds the case of ASCII only.
fn certain_start(pattern: &str) -> &str {
    if pattern.contains('|') {
        return "";
    }
    let pattern = pattern.strip_prefix("(?i)").unwrap_or(pattern);
    let letters = pattern.bytes().take_while(u8::is_ascii_alphabetic).count();
    // What follows may make the last letter optional.
    &pattern[..letters.saturating_sub(1)]
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    const PIECES: &[&str] = &[
        "k", "k", "s", "S", "ks", "(?i)", "(?x)", "(?-i)", "?", "*", "{0}", "|", "(", ")", ".",
        " ", "#", "\\b", "[k]",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_start_never_changes_the_answer(
            pieces in vec(select(PIECES), 1..6),
            texts in vec("[ksKSſ\u{212a} ]{0,3}", 30),
        ) {
            if let Ok(expression) = Expression::new(&pieces.concat(), Effect::Deny) {
                for text in texts {
                    prop_assert_eq!(expression.matches(&text), expression.regex.is_match(&text));
                }
            }
        }
    }
}
