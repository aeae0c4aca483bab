//! One entry of a rule's `args`: a field's name, and what its values must be.

use std::borrow::Cow;

use crate::{
    decoded::Decoded,
    effect::Effect,
    matcher::{Findings, Matcher, Verdict},
};

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    /// The name, with a dot before each nested one.
    pub(crate) field: String,
    /// All of them must hold.
    pub(crate) matchers: Vec<Matcher>,
}

impl Condition {
    /// Whether a rule with `effect` takes `arguments` to meet the condition.
    pub(crate) fn is_met(
        &self,
        arguments: &Decoded<'_>,
        effect: Effect,
        findings: &Findings<'_>,
    ) -> bool {
        let check = Check {
            matchers: &self.matchers,
            effect,
            findings,
        };
        check.value(arguments, Some(&self.field))
    }
}

struct Check<'a> {
    matchers: &'a [Matcher],
    effect: Effect,
    findings: &'a Findings<'a>,
}

impl Check<'_> {
    /// Checks `field` inside `value`, or with no `field` the value itself.
    fn value(&self, value: &Decoded<'_>, field: Option<&str>) -> bool {
        match (value, field) {
            (Decoded::List(elements), _) => {
                self.combine(elements.iter().map(|element| self.value(element, field)))
            }
            (Decoded::Object(members), Some(field)) => self.members(members, field),
            (_, Some(_)) => Verdict::CannotJudge.triggers(self.effect),
            (_, None) => self
                .matchers
                .iter()
                .all(|matcher| matcher.judge(value, self.findings).triggers(self.effect)),
        }
    }

    /// A key can have dots of its own, and Go's decoder ignores a key's case, so several members can be the field.
    fn members(&self, members: &[(Cow<'_, str>, Decoded<'_>)], field: &str) -> bool {
        let nested = field
            .match_indices('.')
            .map(|(at, _)| (&field[..at], Some(&field[at + 1..])));
        let mut is_present = false;
        let mut is_met_by_any = false;
        let mut is_met_by_all = true;
        for (name, rest) in nested.chain([(field, None)]) {
            for (key, value) in members {
                if is_same_in_any_case(key, name) {
                    is_present |= key == name;
                    let is_met = self.value(value, rest);
                    is_met_by_any |= is_met;
                    is_met_by_all &= is_met;
                }
            }
        }
        if self.effect.restricts() {
            is_met_by_any
        } else {
            is_present && is_met_by_all
        }
    }

    /// `allow` needs every value and at least one. `deny` and `ask` need any.
    fn combine(&self, results: impl Iterator<Item = bool>) -> bool {
        let mut results = results.peekable();
        if self.effect.restricts() {
            results.any(|is_met| is_met)
        } else {
            results.peek().is_some() && results.all(|is_met| is_met)
        }
    }
}

fn is_same_in_any_case(key: &str, name: &str) -> bool {
    if key.is_ascii() && name.is_ascii() {
        key.eq_ignore_ascii_case(name)
    } else {
        folded(key).eq(folded(name))
    }
}

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().map(|c| match c {
        'ſ' => 's',
        '\u{212a}' => 'k',
        other => other.to_ascii_lowercase(),
    })
}
