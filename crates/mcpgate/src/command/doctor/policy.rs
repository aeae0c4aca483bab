//! What `doctor` says of the policy.

use std::{io, path::PathBuf};

use mcpgate_broker::{AllowedModes, Mode, Policy};
use mcpgate_gate::{Context, GateState, Reader};
use mcpgate_host::{PolicyLoadError, load_policy, mode_names, mode_notice, policy_file};
use serde_json::{Value, json};

use crate::{
    options::PolicyOptions,
    output::{BAD, Output, WARNING},
    policy::unused::{self, UnusedRule},
};

pub(super) struct PolicyReport {
    file: PathBuf,
    /// The administrator's file, if there is one.
    administrators_file: Option<PathBuf>,
    policy: Result<Policy, PolicyLoadError>,
    is_in_project: bool,
    unused_rules: Vec<UnusedRule>,
}

impl PolicyReport {
    pub(super) fn read(context: &Context, state: &GateState) -> Self {
        let whose = PolicyOptions::default();
        let options = whose.host_options(context.clone());
        let policy = load_policy(&options, state.checkout(), &mut Reader::default());
        let file = policy_file(context);
        Self {
            policy,
            administrators_file: context
                .admin_file()
                .exists()
                .then(|| context.admin_file().into()),
            is_in_project: state
                .checkout()
                .is_some_and(|project| project.controls(&file)),
            unused_rules: unused::find(context, state, &whose),
            file,
        }
    }

    pub(super) fn refuses_every_call(&self) -> bool {
        // The gate's own report has a file that is not trusted.
        self.policy
            .as_ref()
            .is_err_and(|error| !matches!(error, PolicyLoadError::Administrator(_)))
    }

    pub(super) fn has_unused_rules(&self) -> bool {
        !self.unused_rules.is_empty()
    }

    pub(super) fn to_json(&self) -> Value {
        let policy = self.policy.as_ref().ok();
        json!({
            "file": self.file.to_string_lossy(),
            "mode": policy.map(|policy| policy.mode().as_str()),
            "overruledMode": policy.and_then(Policy::overruled_mode).map(Mode::as_str),
            "administratorFile": self.administrators_file.as_ref().map(|file| file.to_string_lossy()),
            "error": self.policy.as_ref().err().map(ToString::to_string),
            "unusedRules": self.unused_rules,
        })
    }

    fn print_administrators(&self, out: &mut Output, policy: &Policy) -> io::Result<()> {
        let Some(file) = &self.administrators_file else {
            return Ok(());
        };
        let rules = policy
            .rules()
            .iter()
            .filter(|rule| rule.is_administrators())
            .count();
        let plural = if rules == 1 { "" } else { "s" };
        let modes = if *policy.allowed_modes() == AllowedModes::default() {
            "every mode".into()
        } else {
            format!("only {}", mode_names(policy.allowed_modes()))
        };
        out.line(format!(
            "Administrator's policy: has {rules} rule{plural}, and allows {modes} ({})",
            file.display()
        ))?;
        match mode_notice(policy) {
            Some(notice) => out.finding(WARNING, "Mode:", &notice, None),
            None => Ok(()),
        }
    }

    pub(super) fn print(&self, out: &mut Output) -> io::Result<()> {
        let policy = match &self.policy {
            Ok(policy) => policy,
            Err(PolicyLoadError::Administrator(_)) => return Ok(()),
            Err(error) => {
                return out.finding(
                    BAD,
                    "Every tool call is refused:",
                    &error.to_string(),
                    Some(&error.remedy()),
                );
            }
        };
        self.print_administrators(out, policy)?;
        let mode = policy.mode().as_str();
        let path = self.file.display();
        if !self.file.exists() {
            return out.line(format!("Policy: mode {mode} (there is no {path})"));
        }
        if self.is_in_project {
            let detail = format!(
                "{path} lies inside the project, so it is not believed, and every call asks"
            );
            out.finding(
                WARNING,
                "Policy:",
                &detail,
                Some("move it out of the project"),
            )?;
        } else {
            out.line(format!("Policy: mode {mode} ({path})"))?;
        }
        unused::print(out, &self.unused_rules)
    }
}
