//! The input is a policy, a NUL, and a call's arguments. No rule may give more than the policy's design allows.
#![no_main]

use std::path::Path;

use mcpgate_broker::{
    AdministratorRules, Arguments, Effect, Place, Policy, Source, Standing, Target,
};
use mcpgate_gate::AdminPolicy;
use serde_json::Value;

/// It has `/p/link`, which leads out of the project, and `/p/loop`, which leads to itself.
fn place() -> Place {
    let mut place = Place::default();
    place.home = Some("/h".into());
    place.project = Some("/p".into());
    place.read_link = Some(|path| {
        Ok(match path.to_str() {
            Some("/p/link") => Some("../h/.ssh".into()),
            Some("/p/loop") => Some("loop".into()),
            _ => None,
        })
    });
    place
}

fn strictness(policy: &Policy, source: Source, arguments: &str) -> u8 {
    let target = Target::new("db".into(), 1, "query".into(), Standing::Own);
    match policy.rule_on_arguments(&target, source, arguments).effect {
        Effect::Allow => 0,
        Effect::Ask => 1,
        Effect::Deny => 2,
    }
}

fn check_policy(policy: &Policy, arguments: &str) {
    let found = strictness(policy, Source::Model, arguments);
    // Spacing and escapes decide nothing. A number may not survive being written again.
    if let Ok(value) = serde_json::from_str::<Value>(arguments)
        && !value.to_string().contains(|c: char| c.is_ascii_digit())
    {
        assert_eq!(
            strictness(policy, Source::Model, &format!("{value:#}")),
            found
        );
    }
}

/// The administrator's rules only ever make a ruling stricter.
fn check_administrator(rules: &AdministratorRules, arguments: &str) {
    for mode in ["default", "auto_approve", "full_access", "client"] {
        let text = format!("mode = {mode:?}\nallow = [{{ server = \"db\" }}]");
        let user = Policy::parse_at(&text, None, place(), |_, _| None).expect("a policy");
        let restricted = user.clone().restricted_by(rules.clone());
        for source in [Source::Model, Source::McpApp] {
            assert!(
                strictness(&restricted, source, arguments) >= strictness(&user, source, arguments)
            );
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (text, arguments) = input.split_once('\0').unwrap_or((input, "{}"));
    let arguments = Arguments::parse(arguments).unwrap_or_default();
    match Policy::parse_at(text, Some("claude"), place(), |_, _| Some(Vec::new())) {
        Ok(policy) => check_policy(&policy, arguments.as_str()),
        Err(error) => {
            let lines = 1..=text.split('\n').count();
            assert!(error.line.is_none_or(|line| lines.contains(&line)));
        }
    }
    if let Ok(rules) = AdministratorRules::parse_at(text, &place(), |_, _| Some(Vec::new())) {
        check_administrator(&rules, arguments.as_str());
    }
    if let Ok(admin) = AdminPolicy::parse(Path::new("/policy.toml"), text) {
        // No ban is dropped in silence.
        let table = mcpgate_config::parse(Path::new("policy.toml"), text).unwrap_or_default();
        if let Some(Value::Array(banned)) = table.get("banned") {
            assert_eq!(admin.banned_count(), banned.len());
        }
    }
});
