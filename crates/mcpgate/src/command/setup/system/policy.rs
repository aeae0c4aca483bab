//! Merging a policy into the administrator's, so that every restriction of either holds.

use std::path::Path;

use mcpgate_broker::{AdministratorRules, Place};
use mcpgate_gate::{AdminPolicy, Reader};
use serde_json::Value;

use super::error::SystemSetupError;
use crate::{command::setup::plan::Plan, error::CommandResult};

const MODES: &str = "modes";
const APPROVED: &str = "approved";

/// Reads `text` as the gate and the broker will.
fn validate(file: &Path, text: &str) -> Result<(), SystemSetupError> {
    let bad = |cause: String| SystemSetupError::BadPolicy {
        file: file.into(),
        cause,
    };
    let policy = AdminPolicy::parse(file, text).map_err(|error| bad(error.to_string()))?;
    let rules = policy.text().unwrap_or_default();
    AdministratorRules::parse_at(rules, &Place::default(), |_, _| None)
        .map_err(|error| bad(error.to_string()))?;
    Ok(())
}

/// Plans the merge of `source` into `admin_file`, and gives what the administrator should know.
pub(super) fn merge(
    plan: &mut Plan,
    source: &Path,
    admin_file: &Path,
) -> CommandResult<Vec<String>> {
    let Some(text) = Reader::default().text(source)? else {
        return Err(SystemSetupError::NoPolicy(source.into()).into());
    };
    validate(source, &text)?;
    let present = plan.draft(admin_file)?.text()?.clone();
    if let Some(present) = &present {
        validate(admin_file, present)?;
    }

    let mut notes = Vec::new();
    let mut has_new_approvals = false;
    // Only the name tells the parser that this is TOML, and the source may have any name.
    let keys = mcpgate_files::parse(admin_file, &text)?;
    if keys.is_empty() {
        return Err(SystemSetupError::EmptyPolicy(source.into()).into());
    }
    for (key, value) in keys {
        let path = [key.as_str()];
        match (plan.value(admin_file, &path)?.cloned(), value) {
            (Some(Value::Array(allowed)), Value::Array(wanted)) if key == MODES => {
                let mut common = allowed;
                common.retain(|mode| wanted.contains(mode));
                if common.is_empty() {
                    let (source, admin_file) = (source.into(), admin_file.into());
                    return Err(SystemSetupError::NoCommonMode(source, admin_file).into());
                }
                if wanted.iter().any(|mode| !common.contains(mode)) {
                    notes.push("`modes` keeps only the modes that both files allow.".into());
                }
                plan.set(admin_file, &path, common.into())?;
            }
            (listed, Value::Array(items)) if key != MODES => {
                for item in items {
                    plan.push(admin_file, &path, item)?;
                }
                has_new_approvals |=
                    key == APPROVED && plan.value(admin_file, &path)? != listed.as_ref();
            }
            (Some(Value::Bool(true)), Value::Bool(false)) => {
                notes.push(format!("`{key}` stays true, as it is already."));
            }
            (_, value) => plan.set(admin_file, &path, value)?,
        }
    }
    if has_new_approvals {
        notes.push(
            "The new entries of `approved` start without a review, unless they are banned or rejected."
                .into(),
        );
    }
    if let Some(merged) = plan.draft(admin_file)?.text()? {
        validate(admin_file, merged)?;
    }
    Ok(notes)
}
