//! A text in which `*` stands for any text, and `?` for one character.

use wildmatch::WildMatch;

const WILDCARDS: [char; 2] = ['*', '?'];

/// Every call is tried against many of these. Most are settled by comparing their plain parts.
#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Plain(String),
    Wild {
        /// What stands before the first wildcard.
        start: String,
        /// What stands after the last.
        end: String,
        whole: WildMatch,
    },
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        match (text.split_once(WILDCARDS), text.rsplit_once(WILDCARDS)) {
            (Some((start, _)), Some((_, end))) => Self::Wild {
                start: start.into(),
                end: end.into(),
                whole: WildMatch::new(text),
            },
            _ => Self::Plain(text.into()),
        }
    }

    #[inline(always)]
    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Plain(plain) => text == plain,
            Self::Wild { start, end, whole } => {
                text.starts_with(start) && text.ends_with(end) && whole.matches(text)
            }
        }
    }

    pub(crate) fn text(&self) -> String {
        match self {
            Self::Plain(plain) => plain.clone(),
            Self::Wild { whole, .. } => whole.pattern(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn the_plain_parts_never_change_the_answer(pattern in "[aé*?]{0,5}", text in "[aé*]{0,5}") {
            let whole = WildMatch::new(&pattern);
            prop_assert_eq!(Pattern::new(&pattern).matches(&text), whole.matches(&text));
            prop_assert_eq!(Pattern::new(&pattern).text(), whole.pattern());
        }
    }
}
