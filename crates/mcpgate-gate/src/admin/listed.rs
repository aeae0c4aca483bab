//! One entry of the administrator's `approved`.

use std::path::Path;

use mcpgate_config::{Context, Reader};
use mcpgate_text::Digest;
use serde_json::Value;
use wildmatch::WildMatchPattern;

use super::error::KeyFault;

/// A review that needs no asking, anywhere or in one project.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Listed {
    pub(crate) digest: Digest,
    pub(crate) project: Option<String>,
}

impl Listed {
    /// Whether it holds in the project `root`. A `*` stands for any part of one folder's name.
    pub(crate) fn covers(&self, root: &Path, context: &Context, reader: &mut Reader) -> bool {
        let Some(project) = &self.project else {
            return true;
        };
        let star = project.find('*');
        let slash = star.and_then(|star| project[..star].rfind('/'));
        let (start, names) = project.split_at(slash.map_or(project.len(), |slash| slash + 1));
        let start = start
            .strip_prefix("~/")
            .map_or(start.into(), |rest| context.home().join(rest));
        let names = Path::new(names);
        let inside = reader
            .canonical(&start)
            .and_then(|start| root.strip_prefix(start).ok());
        inside.is_some_and(|inside| {
            inside.iter().count() == names.iter().count()
                && names.iter().zip(inside).all(|(pattern, name)| {
                    WildMatchPattern::<'*', '\0'>::new(&pattern.to_string_lossy())
                        .matches(&name.to_string_lossy())
                })
        })
    }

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
