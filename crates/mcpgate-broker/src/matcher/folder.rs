//! The `under` matcher.

use std::{
    borrow::Cow,
    ffi::OsStr,
    path::{Component, Path, PathBuf},
};

use super::{findings::Findings, verdict::Verdict};
use crate::place::PathResolver;

/// Linux's `PATH_MAX`.
const MAX_PATH_BYTES: usize = 4096;

/// A folder that a rule names.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// The project that it is in, if it is for an `allow`. A repository can make its `src` a link to anywhere.
    pub(crate) bound: Option<PathBuf>,
    /// Where it leads, if the host watches the way. Otherwise its links are followed for each call.
    pub(crate) real: Option<String>,
}

impl Folder {
    fn resolve(&self, paths: &PathResolver<'_>) -> Option<Cow<'_, str>> {
        let real = match &self.real {
            Some(real) => Cow::Borrowed(real.as_str()),
            None => Cow::Owned(paths.resolve(&self.path)?),
        };
        match &self.bound {
            Some(project)
                if self.path != Path::new(&*real)
                    && !is_ordinary_folder(Path::new(&*real), project) =>
            {
                None
            }
            Some(_) | None => Some(real),
        }
    }
}

/// Whether `folder` is below `project`, and not in a hidden folder such as `.git`, where a write can run code.
fn is_ordinary_folder(folder: &Path, project: &Path) -> bool {
    let is_hidden = |name: &OsStr| name.as_encoded_bytes().starts_with(b".");
    folder != project
        && folder
            .strip_prefix(project)
            .is_ok_and(|inside| !inside.iter().any(is_hidden))
}

/// Whether every server takes `text` for the same path.
///
/// A server resolves a relative path or `~` in its own way. Some also trim a path, strip its quotes, or turn its
/// backslashes into slashes.
fn is_plain_path(text: &str) -> bool {
    text.starts_with('/')
        && text.len() <= MAX_PATH_BYTES
        && !text.contains(|c: char| c == '\\' || c.is_control())
        && !text.ends_with(|c: char| c.is_whitespace() || ['"', '\'', '\u{feff}'].contains(&c))
}

/// `path` with each `..` taking away the name before it, as Node's `path.resolve` does.
fn without_parent_steps(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(component);
        }
    }
    plain
}

/// Each place that a server could act on when it is given `text`.
fn places_meant<'a>(text: &'a str, paths: &PathResolver<'_>) -> Option<Vec<Cow<'a, str>>> {
    if !is_plain_path(text) {
        return None;
    }
    if paths.leads_to_itself(text) {
        return Some(vec![text.into()]);
    }
    let written = Path::new(text);
    let tidied = text.contains("/..").then(|| without_parent_steps(written));
    let mut places = Vec::new();
    for path in [Some(written), tidied.as_deref()].into_iter().flatten() {
        places.push(paths.resolve(path)?.into());
        // Moving or deleting a link acts on the link itself.
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            let link = Path::new(&paths.resolve(parent)?).join(name);
            places.push(link.to_str()?.to_owned().into());
        }
    }
    places.dedup();
    Some(places)
}

fn is_inside(place: &str, folder: &str) -> bool {
    let rest = place.strip_prefix(folder.trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn is_inside_in_any_case(place: &str, folder: &str) -> bool {
    if !place.is_ascii() || !folder.is_ascii() {
        return is_inside(&place.to_lowercase(), &folder.to_lowercase());
    }
    let start = place.get(..folder.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(folder) && is_inside(place, start))
}

fn judge_place(place: &str, folder: &str) -> Verdict {
    if is_inside(place, folder) {
        Verdict::Holds
    } else if is_inside_in_any_case(place, folder) {
        // Some file systems ignore case.
        Verdict::CannotJudge
    } else {
        Verdict::Fails
    }
}

pub(super) fn judge<'a>(folders: &[Folder], text: &'a str, findings: &Findings<'a>) -> Verdict {
    if !text.starts_with('/') {
        findings.met_relative_path.set(true);
    }
    let paths = &findings.paths;
    let places = findings
        .places
        .get_or_make(text, || places_meant(text, paths));
    let Some(places) = &*places else {
        return Verdict::CannotJudge;
    };
    let verdicts = places.iter().map(|place| {
        Verdict::of_any(folders.iter().map(|folder| match folder.resolve(paths) {
            Some(folder) => judge_place(place, &folder),
            None => Verdict::CannotJudge,
        }))
    });
    let agreed = |one, other| {
        if one == other {
            one
        } else {
            Verdict::CannotJudge
        }
    };
    verdicts.reduce(agreed).unwrap_or(Verdict::CannotJudge)
}
