//! The user that this process runs as.

use std::path::PathBuf;

use nix::{
    sys::utsname::uname,
    unistd::{User, geteuid},
};

/// The home folder that the system's account database names, whatever `HOME` says.
pub fn account_home() -> Option<PathBuf> {
    let user = User::from_uid(geteuid()).ok().flatten()?;
    Some(user.dir)
}

/// The name that the account database gives the user, or else their number.
pub fn account_name() -> String {
    let user = User::from_uid(geteuid()).ok().flatten();
    user.map_or_else(|| user_id().to_string(), |user| user.name)
}

/// The name of this machine.
pub fn host_name() -> Option<String> {
    Some(uname().ok()?.nodename().to_string_lossy().into())
}

/// The user that this process runs as.
pub(crate) fn user_id() -> u32 {
    geteuid().as_raw()
}
