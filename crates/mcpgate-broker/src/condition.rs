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
    pub(crate) fn is_met<'a>(
        &self,
        arguments: &'a Decoded<'_>,
        effect: Effect,
        findings: &Findings<'a>,
    ) -> bool {
        let check = Check {
            matchers: &self.matchers,
            effect,
            findings,
        };
        check.value(arguments, Some(&self.field))
    }
}

struct Check<'rule, 'a> {
    matchers: &'rule [Matcher],
    effect: Effect,
    findings: &'rule Findings<'a>,
}

impl<'a> Check<'_, 'a> {
    /// Checks `field` inside `value`, or with no `field` the value itself.
    fn value(&self, value: &'a Decoded<'_>, field: Option<&str>) -> bool {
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
    fn members(&self, members: &'a [(Cow<'_, str>, Decoded<'_>)], field: &str) -> bool {
        let mut is_present = false;
        let mut is_met_by_any = false;
        let mut is_met_by_all = true;
        for (key, value) in members {
            let Some((name, rest)) = split_after_key(field, key) else {
                continue;
            };
            is_present |= key == name;
            let is_met = self.value(value, rest);
            is_met_by_any |= is_met;
            is_met_by_all &= is_met;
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

/// The whole names at the start of `field` that are `key` in any case, and the nested field after them.
#[inline]
fn split_after_key<'f>(field: &'f str, key: &str) -> Option<(&'f str, Option<&'f str>)> {
    // Most keys are settled by their first letter, or are the field itself.
    if let ([one, ..], [other, ..]) = (field.as_bytes(), key.as_bytes())
        && (one | other).is_ascii()
        && !one.eq_ignore_ascii_case(other)
    {
        return None;
    }
    if key == field {
        return Some((field, None));
    }
    let mut rest = field.chars();
    if !key
        .chars()
        .all(|c| rest.next().map(folded) == Some(folded(c)))
    {
        return None;
    }
    let rest = rest.as_str();
    let name = &field[..field.len() - rest.len()];
    match rest {
        "" => Some((name, None)),
        _ => Some((name, Some(rest.strip_prefix('.')?))),
    }
}

fn folded(c: char) -> char {
    match c {
        'ſ' => 's',
        '\u{212a}' => 'k',
        other => other.to_ascii_lowercase(),
    }
}
