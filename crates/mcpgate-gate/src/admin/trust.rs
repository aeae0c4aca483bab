//! Whether root alone can have written the administrator's file.

use std::{
    fs,
    path::{Component, Path, PathBuf},
};

use mcpgate_config::{Context, ReadError, Reader};

use super::AdminError;

/// The kernel gives up on a path after this many symlinks.
const MAX_LINKS: u32 = 40;

/// Follows `target`, which is the file or its folder, as the kernel would, and checks each step.
pub(super) fn check(
    target: &Path,
    context: &Context,
    reader: &mut Reader,
) -> Result<(), AdminError> {
    let file = context.admin_file();
    let mut reached = PathBuf::new();
    let mut rest = target.to_owned();
    let mut links = 0;
    while let Some(first) = rest.components().next() {
        let mut after: PathBuf = rest.components().skip(1).collect();
        if first == Component::ParentDir {
            reached.pop();
        } else {
            reached.push(first);
        }
        let path = reached.clone();
        let lost = || ReadError::new(file, format!("{} cannot be reached", path.display()));
        let ownership = reader.ownership(&path).ok_or_else(lost)?;
        let is_of_host = context.has_hosts_admin_file() && ownership.is_this_users();
        // In a user namespace, as in a rootless container, the top folder may have no owner that can be named.
        if !ownership.is_roots() && !is_of_host && first != Component::RootDir {
            let file = file.into();
            return Err(AdminError::NotRoots { file, path });
        }
        if ownership.lets_others_write() {
            let file = file.into();
            return Err(AdminError::Writable { file, path });
        }
        if ownership.is_link() {
            links += 1;
            let target = fs::read_link(&path).ok().filter(|_| links <= MAX_LINKS);
            after = target.ok_or_else(lost)?.join(after);
            reached.pop();
        }
        rest = after;
    }
    Ok(())
}
