//! Finding the rules that can never apply. It starts nothing.

mod check;

use std::{cell::OnceCell, collections::BTreeMap, io};

use mcpgate_gate::{Context, GateState, Reader};
use mcpgate_host::{load_policy, policy_file};

use self::check::RuleCheck;
pub(crate) use self::check::UnusedRule;
use super::known::KnownNames;
use crate::{
    options::PolicyOptions,
    output::{Output, WARNING},
};

pub(crate) fn print(out: &mut Output, rules: &[UnusedRule]) -> io::Result<()> {
    for rule in rules {
        let label = format!(
            "The {} rule on line {} cannot apply:",
            rule.effect, rule.line
        );
        out.finding(WARNING, &label, &rule.detail, Some(&rule.remedy))?;
    }
    Ok(())
}

/// The rules that apply for none of the agents that have them, or with an agent in `options`, not for that one.
pub(crate) fn find(
    context: &Context,
    state: &GateState,
    options: &PolicyOptions,
) -> Vec<UnusedRule> {
    let mut agents = vec![options.agent.clone()];
    if options.agent.is_none() {
        agents.extend(agent_names(context).into_iter().map(Some));
    }
    let known = OnceCell::new();
    let mut by_rule = BTreeMap::<_, Vec<UnusedRule>>::new();
    for agent in agents {
        let options = PolicyOptions {
            agent,
            ..options.clone()
        }
        .host_options(context.clone());
        let Ok(policy) = load_policy(&options, state.checkout(), &mut Reader::default()) else {
            return Vec::new();
        };
        // The administrator's rules are for many people, so one that finds nothing here is no mistake.
        for rule in policy
            .rules()
            .iter()
            .filter(|rule| !rule.is_administrators())
        {
            let known = known.get_or_init(|| KnownNames::read(context));
            let Some(found) = (RuleCheck {
                policy: &policy,
                rule,
                known,
                project: state.project(),
            })
            .findings() else {
                continue;
            };
            let key = (
                rule.line(),
                rule.effect().as_str(),
                rule.servers(),
                rule.tools(),
                rule.project().map(str::to_owned),
            );
            let earlier = by_rule.entry(key).or_insert(found.clone());
            if found.is_empty() {
                earlier.clear();
            }
        }
    }
    by_rule.into_values().flatten().collect()
}

fn agent_names(context: &Context) -> Vec<String> {
    let file = policy_file(context);
    let text = Reader::default()
        .text(&file)
        .unwrap_or_default()
        .unwrap_or_default();
    let content = mcpgate_files::parse_settings(&file, &text).unwrap_or_default();
    let agents = content.get("agents").and_then(|agents| agents.as_object());
    agents
        .into_iter()
        .flatten()
        .map(|(name, _)| name.clone())
        .collect()
}
