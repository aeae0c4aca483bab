//! Whether a rule's pattern could match a name that a client has rewritten.

use mcpgate_gate::TracedName;
use wildmatch::WildMatch;

/// `text` with `_` for each character that some client replaces. Those in `kept` stay.
fn simplified(text: &str, kept: &str) -> String {
    text.replace(
        |c: char| !c.is_ascii_alphanumeric() && !kept.contains(c),
        "_",
    )
}

/// Clients differ in how many `_` they write for one character.
fn with_single_underscores(text: &str) -> String {
    let mut characters: Vec<_> = text.chars().collect();
    characters.dedup_by(|next, previous| (*previous, *next) == ('_', '_'));
    characters.into_iter().collect()
}

fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new(pattern).matches(name)
}

/// Whether `pattern` matches some name that begins with `start`.
fn matches_start(pattern: &str, start: &str) -> bool {
    let (head, has_star) = match pattern.split_once('*') {
        Some((head, _)) => (head, true),
        None => (pattern, false),
    };
    let mut pairs = head.chars().zip(start.chars());
    (has_star || head.len() >= start.len())
        && pairs.all(|(wanted, found)| wanted == '?' || wanted == found)
}

/// Whether `pattern` could match the real name. `is_trimmed` if the client drops underscores at a name's ends.
pub(super) fn could_match(pattern: &str, name: &TracedName, is_trimmed: bool) -> bool {
    let test = match name {
        TracedName::Exact(name) => return matches(pattern, name),
        TracedName::Simplified(_) => matches,
        TracedName::Start(_) => matches_start,
    };
    let pattern = simplified(pattern, "*?");
    let name = simplified(name.text(), "");
    let loose_pattern = with_single_underscores(&pattern);
    let loose_name = with_single_underscores(&name);
    test(&pattern, &name)
        || test(&loose_pattern, &loose_name)
        || is_trimmed
            && test(
                loose_pattern.trim_matches('_'),
                loose_name.trim_matches('_'),
            )
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_pattern_that_matches_a_name_matches_it_rewritten_and_cut(
            name in "[ab._/é-]{1,8}",
            edits in proptest::collection::vec(0..6u8, 8),
            kept in 0..8usize,
        ) {
            let edited = name.chars().zip(edits).map(|(character, edit)| match edit {
                0 => '*',
                1 => '?',
                _ => character,
            });
            let pattern: String = edited.collect();
            let written = name.replace(['.', '/', 'é'], "_");
            let start = TracedName::Start(written[..kept.min(written.len())].into());
            prop_assert!(could_match(&pattern, &start, false));
            prop_assert!(could_match(&pattern, &TracedName::Simplified(written), false));
            let other = format!("x{pattern}");
            prop_assert!(!could_match(&other, &TracedName::Simplified(name), true));
        }
    }
}
