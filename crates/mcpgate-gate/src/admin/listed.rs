//! One entry of the administrator's `approved`.

use mcpgate_text::Digest;
use serde_json::Value;

use super::error::KeyFault;

/// A review that needs no asking, anywhere or in one project.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Listed {
    pub(crate) digest: Digest,
    pub(crate) project: Option<String>,
}

impl Listed {
    pub(super) fn parse(value: &Value) -> Result<Self, KeyFault> {
        let fault = || KeyFault::Approved(value.to_string());
        let (digest, project) = match value.as_object() {
            None => (value, None),
            Some(keys) if keys.len() == 1 => (&value["digest"], None),
            Some(keys) if keys.len() == 2 => {
                let project = value["project"].as_str().ok_or_else(fault)?;
                (&value["digest"], Some(project))
            }
            Some(_) => return Err(fault()),
        };
        if let Some(project) = project
            && (!(project.starts_with('/') || project.starts_with("~/"))
                || project.split('/').any(|part| part == ".."))
        {
            return Err(KeyFault::Project(project.into()));
        }
        let digest = digest.as_str().and_then(|digest| digest.parse().ok());
        Ok(Self {
            digest: digest.ok_or_else(fault)?,
            project: project.map(String::from),
        })
    }
}
