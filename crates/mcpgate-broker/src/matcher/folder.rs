//! The `under` matcher.

use std::{
    ffi::OsStr,
    io,
    path::{Component, Path, PathBuf},
};

use super::{
    findings::{Findings, Places},
    verdict::Verdict,
};
use crate::place::{PathResolver, resolve_by_names};

/// Linux's `PATH_MAX`.
const MAX_PATH_BYTES: usize = 4096;

/// A folder that a rule names.
#[derive(Clone, Debug)]
pub(crate) struct Folder {
    pub(crate) path: PathBuf,
    /// The project that it is in, if it is for an `allow`. A repository can make its `src` a link to anywhere.
    pub(crate) bound: Option<PathBuf>,
    /// Where it leads, if the host watches the way.
    pub(crate) watched: Option<String>,
}

impl Folder {
    fn resolve(&self, paths: &PathResolver<'_>) -> Option<String> {
        self.within_bound(paths.resolve(&self.path)?)
    }

    /// Follows its links now, for all calls to come.
    pub(crate) fn watch(
        &mut self,
        read_link: &mut impl FnMut(&Path) -> io::Result<Option<PathBuf>>,
    ) {
        self.watched =
            resolve_by_names(&self.path, read_link).and_then(|real| self.within_bound(real));
    }

    fn within_bound(&self, real: String) -> Option<String> {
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
        && (is_plain_ascii(text) || !text.contains(|c: char| c == '\\' || c.is_control()))
        && !text.ends_with(|c: char| c.is_whitespace() || ['"', '\'', '\u{feff}'].contains(&c))
}

/// It has no early exit, so that the compiler tests many bytes at once.
fn is_plain_ascii(text: &str) -> bool {
    let is_plain = |byte| (b' '..=b'~').contains(&byte) & (byte != b'\\');
    text.bytes().fold(true, |all, byte| all & is_plain(byte))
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
fn places_meant(text: &str, paths: &PathResolver<'_>) -> Option<Places> {
    if !is_plain_path(text) {
        return None;
    }
    if paths.leads_to_itself(text) {
        return Some(Places::AsWritten);
    }
    let written = Path::new(text);
    let tidied = text.contains("/..").then(|| without_parent_steps(written));
    let mut places = Vec::new();
    for path in [Some(written), tidied.as_deref()].into_iter().flatten() {
        places.push(paths.resolve(path)?);
        // Moving or deleting a link acts on the link itself.
        if let (Some(parent), Some(name)) = (path.parent(), path.file_name()) {
            let link = Path::new(&paths.resolve(parent)?).join(name);
            places.push(link.to_str()?.to_owned());
        }
    }
    places.dedup();
    Some(Places::Resolved(places))
}

/// Whether a whole name of `place` ends where the resolved `folder` does.
fn ends_with_a_name(place: &str, folder: &str) -> bool {
    place.len() == folder.len()
        || place.as_bytes().get(folder.len()) == Some(&b'/')
        || folder == "/"
}

fn is_inside(place: &str, folder: &str) -> bool {
    ends_with_a_name(place, folder) && place.starts_with(folder)
}

fn is_inside_in_any_case(place: &str, folder: &str) -> bool {
    if !place.is_ascii() || !folder.is_ascii() {
        return is_inside(&place.to_lowercase(), &folder.to_lowercase());
    }
    ends_with_a_name(place, folder) && place[..folder.len()].eq_ignore_ascii_case(folder)
}

fn judge_place(place: &str, folder: Option<&str>) -> Verdict {
    match folder {
        Some(folder) if is_inside(place, folder) => Verdict::Holds,
        // Some file systems ignore case.
        Some(folder) if is_inside_in_any_case(place, folder) => Verdict::CannotJudge,
        Some(_) => Verdict::Fails,
        None => Verdict::CannotJudge,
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
    match &*places {
        Some(Places::AsWritten) => {
            Verdict::of_any(folders.iter().map(|folder| match &folder.watched {
                Some(real) => judge_place(text, Some(real)),
                None => judge_place(text, folder.resolve(paths).as_deref()),
            }))
        }
        Some(Places::Resolved(places)) => judge_resolved(folders, places, paths),
        None => Verdict::CannotJudge,
    }
}

/// The folders are resolved anew, so that they and the places come from one look at each link.
fn judge_resolved(folders: &[Folder], places: &[String], paths: &PathResolver<'_>) -> Verdict {
    let folders: Vec<_> = folders.iter().map(|folder| folder.resolve(paths)).collect();
    let verdicts = places.iter().map(|place| {
        Verdict::of_any(
            folders
                .iter()
                .map(|folder| judge_place(place, folder.as_deref())),
        )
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
