//! The lines of policy that would give a call another effect.

use mcpgate_broker::{
    ADMINISTRATOR_FILE, Effect, Ground, Mode, Policy, Ruling, Source, Standing, Target,
};
use serde::Serialize;

use crate::{policy::edit::allow_command, spelling::has_wildcard};

/// A way to give the call another effect.
#[derive(Serialize)]
pub(super) struct PolicyChange {
    /// A sentence on what it does.
    pub(super) what: String,
    /// The lines to put in the policy.
    pub(super) lines: Vec<String>,
    /// A command that has the same effect.
    pub(super) command: Option<String>,
}

/// The line of policy that gives `target` this effect.
fn rule_line(effect: Effect, target: &Target, project: Option<&str>) -> String {
    let quoted = |text: &str| toml_edit::Value::from(text).to_string();
    let mut fields = format!(
        "server = {}, tool = {}",
        quoted(&target.server),
        quoted(&target.tool)
    );
    // Any repository can use this server's name, so a rule that allows it must name the project.
    if let Some(project) = project
        && effect == Effect::Allow
        && target.standing == Standing::Gated
    {
        fields += &format!(", project = {}", quoted(project));
    }
    format!("{} = [{{ {fields} }}]", effect.as_str())
}

pub(super) fn possible_changes(
    policy: &Policy,
    ruling: Ruling,
    target: &Target,
    project: Option<&str>,
    agent: Option<&str>,
) -> Vec<PolicyChange> {
    let allowed_modes = policy.allowed_modes().as_slice();
    let mode_for_allow = allowed_modes.iter().find(|mode| mode.honours_allow_rules());
    let mut changes = Vec::new();
    if let Ground::Rule(Effect::Deny | Effect::Ask, line) = ruling.ground {
        changes.push(PolicyChange {
            what: format!("To loosen it, remove or narrow the rule on line {line}."),
            lines: Vec::new(),
            command: None,
        });
    } else if let Ground::ClientRule(Effect::Deny | Effect::Ask) = ruling.ground {
        changes.push(PolicyChange {
            what: "To loosen it, remove or narrow that rule in the client's own settings.".into(),
            lines: Vec::new(),
            command: None,
        });
    } else if let Ground::AdministratorRule(..) = ruling.ground {
        changes.push(PolicyChange {
            what: "Only an administrator can loosen it. No rule, mode or flag of yours does."
                .into(),
            lines: Vec::new(),
            command: None,
        });
    } else if ruling.effect == Effect::Ask && mode_for_allow.is_none() {
        changes.push(PolicyChange {
            what: format!("No `allow` rule can loosen it: {ADMINISTRATOR_FILE} allows no mode in which those count."),
            lines: Vec::new(),
            command: None,
        });
    } else if ruling.effect == Effect::Ask {
        let mut lines = Vec::new();
        if let Some(mode) = mode_for_allow
            && policy.mode() == Mode::Default
        {
            lines.push(format!("mode = \"{}\"", mode.as_str()));
        }
        lines.push(rule_line(Effect::Allow, target, project));
        let argument_rules = policy.argument_rules(target, Source::Model);
        let is_limited = argument_rules
            .iter()
            .any(|rule| rule.effect() == Effect::Allow);
        let what = if is_limited {
            "To let it pass with any arguments, which ends the limit above:"
        } else {
            "To let it pass without asking:"
        };
        let is_editable = !policy.names_mode() || policy.mode() != Mode::Default;
        let has_pattern = has_wildcard(&target.server) || has_wildcard(&target.tool);
        changes.push(PolicyChange {
            what: what.into(),
            lines,
            command: (is_editable && !has_pattern)
                .then(|| allow_command(&target.server, &target.tool, &[], agent)),
        });
    } else {
        changes.push(PolicyChange {
            what: "To be asked first:".into(),
            lines: vec![rule_line(Effect::Ask, target, project)],
            command: None,
        });
    }
    if ruling.effect != Effect::Deny {
        changes.push(PolicyChange {
            what: "To deny it:".into(),
            lines: vec![rule_line(Effect::Deny, target, project)],
            command: None,
        });
    }
    changes
}
