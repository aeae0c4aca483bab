//! What this process has extracted from the clients' settings, so that each version of such a file is read once.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use mcpgate_os::Stamp;

use crate::{
    members::{Member, chosen_text},
    syntax::is_about_servers,
    text_file,
};

/// A file, and the key under which it has a block for each project.
type Origin = (PathBuf, Option<&'static str>);

static KNOWN: Mutex<BTreeMap<Origin, (Stamp, String)>> = Mutex::new(BTreeMap::new());

/// As little of a file as holds all that it says about servers.
pub(crate) enum Extract {
    /// A JSON object with only those members.
    Members(String),
    /// The whole text, since it is not plain JSON.
    Text(String),
}

fn known() -> MutexGuard<'static, BTreeMap<Origin, (Stamp, String)>> {
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn choose(keys: &[String], blocks_key: Option<&str>) -> Member {
    match keys {
        [key] if Some(key.as_str()) == blocks_key => Member::Enter,
        [_, _project] => Member::Enter,
        [.., key] if is_about_servers(key) || key.contains("Mcp") => Member::Keep,
        _ => Member::Skip,
    }
}

/// The extract of the regular file at `path`.
pub(crate) fn of_file(path: &Path, blocks_key: Option<&'static str>) -> io::Result<Extract> {
    let file = mcpgate_os::open_regular(path)?;
    let stamp = Stamp::from(&file.metadata()?);
    let origin = (path.to_owned(), blocks_key);
    if let Some((known_stamp, members)) = known().get(&origin)
        && *known_stamp == stamp
    {
        return Ok(Extract::Members(members.clone()));
    }
    // This is asked before reading: only then must every edit that the read misses change the stamp.
    let was_settled = !stamp.is_unsettled();
    let text = text_file::read(&file)?;
    let Some(members) = chosen_text(&text, &|keys| choose(keys, blocks_key)) else {
        return Ok(Extract::Text(text));
    };
    if was_settled && Stamp::from(&file.metadata()?) == stamp {
        known().insert(origin, (stamp, members.clone()));
    }
    Ok(Extract::Members(members))
}
