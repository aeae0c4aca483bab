//! Making a stand-in for the user's home, and carrying back what the client changes in it.

mod settings;

use std::{
    ffi::OsStr,
    fs, io,
    path::{Path, PathBuf},
    sync::mpsc,
    thread::{self, JoinHandle},
    time::Duration,
};

use mcpgate_clients::MirrorPlan;
use mcpgate_os::Access;

use crate::output;

/// A session that is killed loses only what changed in this last stretch.
const CARRY_BACK_INTERVAL: Duration = Duration::from_secs(1);

/// A stand-in that is in use. Dropping it carries back the last changes.
pub(super) struct OpenMirror {
    stop: Option<mpsc::Sender<()>>,
    carrier: Option<JoinHandle<()>>,
}

struct Mirror {
    plan: MirrorPlan,
    original_client_folder: PathBuf,
    stand_in_client_folder: PathBuf,
    /// The removable files that the stand-in has had.
    seen_removable: Vec<&'static str>,
}

/// Links all in `original` but `left_out` into `stand_in`.
fn link_entries(original: &Path, stand_in: &Path, left_out: &str) -> io::Result<()> {
    mcpgate_os::private_folder(stand_in)?;
    for entry in fs::read_dir(original)? {
        let entry = entry?;
        if entry.file_name() != left_out {
            mcpgate_os::symlink(entry.path(), stand_in.join(entry.file_name()))?;
        }
    }
    Ok(())
}

/// Whether the client is about to rename or remove it.
fn is_temporary(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.ends_with(".lock") || name.contains(".tmp")
}

/// What the client has put in `folder`, in place of a link or beside them.
fn written_entries(folder: &Path, left_out: &str) -> io::Result<Vec<fs::DirEntry>> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.retain(|entry| {
        let name = entry.file_name();
        name != left_out && !is_temporary(&name) && !entry.path().is_symlink()
    });
    Ok(entries)
}

/// Gives `original` the content of `written`, which becomes a link to it again.
fn carry_file(written: &Path, original: &Path) -> io::Result<()> {
    let content = fs::read(written)?;
    // The user's file may itself be a link, as into a folder of dotfiles.
    let target = original.canonicalize().unwrap_or(original.into());
    mcpgate_os::write_atomically(&target, &content, Access::Kept(0o600))?;
    let link = written.with_added_extension("link.tmp");
    mcpgate_os::symlink(original, &link)?;
    if fs::read(written)? == content {
        fs::rename(link, written)
    } else {
        fs::remove_file(link)
    }
}

/// Copies what `original` lacks. The two may be on different file systems.
fn copy_missing(written: &Path, original: &Path) -> io::Result<()> {
    if written.is_dir() && !written.is_symlink() {
        fs::create_dir_all(original)?;
        for entry in fs::read_dir(written)? {
            let name = entry?.file_name();
            copy_missing(&written.join(&name), &original.join(&name))?;
        }
        return Ok(());
    }
    if original.symlink_metadata().is_ok() {
        Ok(())
    } else if written.is_symlink() {
        mcpgate_os::symlink(fs::read_link(written)?, original)
    } else {
        fs::copy(written, original).map(drop)
    }
}

impl Mirror {
    fn create(plan: MirrorPlan) -> io::Result<Self> {
        let mut mirror = Self {
            original_client_folder: plan.original.join(plan.client_folder),
            stand_in_client_folder: plan.stand_in.join(plan.client_folder),
            seen_removable: Vec::new(),
            plan,
        };
        if mirror.plan.stand_in.exists() {
            fs::remove_dir_all(&mirror.plan.stand_in)?;
        }
        for name in mirror.plan.shared_folders {
            fs::create_dir_all(mirror.original_client_folder.join(name))?;
        }
        for (original, stand_in, left_out) in mirror.levels() {
            link_entries(original, stand_in, left_out)?;
        }
        let file = mirror
            .stand_in_client_folder
            .join(mirror.plan.settings_file);
        let text = format!("{:#}\n", mirror.plan.settings);
        mcpgate_os::write_unsynced(&file, text.as_bytes(), Access::Private)?;
        mirror.carry_removals()?;
        Ok(mirror)
    }

    /// The home and the client's folder, each with its stand-in and the one name there that is no link.
    fn levels(&self) -> [(&Path, &Path, &'static str); 2] {
        let plan = &self.plan;
        [
            (&plan.original, &plan.stand_in, plan.client_folder),
            (
                &self.original_client_folder,
                &self.stand_in_client_folder,
                plan.settings_file,
            ),
        ]
    }

    fn carry_removals(&mut self) -> io::Result<()> {
        // Without the settings, it is the stand-in that is being removed.
        if !self
            .stand_in_client_folder
            .join(self.plan.settings_file)
            .exists()
        {
            return Ok(());
        }
        for name in self.plan.removable_files {
            let is_there = self
                .stand_in_client_folder
                .join(name)
                .symlink_metadata()
                .is_ok();
            let was_there = self.seen_removable.contains(name);
            let original = self.original_client_folder.join(name);
            if is_there && !was_there {
                self.seen_removable.push(name);
            } else if was_there && !is_there {
                if original.exists() {
                    fs::remove_file(original)?;
                }
                self.seen_removable.retain(|seen| seen != name);
            }
        }
        Ok(())
    }

    fn carry_files(&mut self) -> io::Result<()> {
        for (original, stand_in, left_out) in self.levels() {
            for entry in written_entries(stand_in, left_out)? {
                if entry.file_type()?.is_file() {
                    carry_file(&entry.path(), &original.join(entry.file_name()))?;
                }
            }
        }
        self.carry_removals()?;
        let name = self.plan.settings_file;
        settings::carry_back(
            &self.stand_in_client_folder.join(name),
            &self.original_client_folder.join(name),
            &mut self.plan.settings,
            self.plan.server_table,
        )
    }

    /// A new folder is carried back only at the end, since the client may still be filling it.
    fn carry_folders(&self) -> io::Result<()> {
        for (original, stand_in, left_out) in self.levels() {
            for entry in written_entries(stand_in, left_out)? {
                if entry.file_type()?.is_dir() {
                    copy_missing(&entry.path(), &original.join(entry.file_name()))?;
                }
            }
        }
        Ok(())
    }

    fn carry_until_stopped(mut self, stop: &mpsc::Receiver<()>) {
        while stop.recv_timeout(CARRY_BACK_INTERVAL) == Err(mpsc::RecvTimeoutError::Timeout) {
            // The client has the terminal now. A failure that lasts is reported by the last round.
            let _ = self.carry_files();
        }
        for result in [self.carry_files(), self.carry_folders()] {
            if let Err(error) = result {
                output::warn(format!(
                    "some of what this session changed could not be saved in {}: {error}",
                    self.original_client_folder.display()
                ));
            }
        }
    }
}

impl OpenMirror {
    pub(super) fn create(plan: MirrorPlan) -> io::Result<Self> {
        let mirror = Mirror::create(plan)?;
        let (stop, stopped) = mpsc::channel();
        let carrier = thread::Builder::new().spawn(move || mirror.carry_until_stopped(&stopped))?;
        Ok(Self {
            stop: Some(stop),
            carrier: Some(carrier),
        })
    }
}

impl Drop for OpenMirror {
    fn drop(&mut self) {
        drop(self.stop.take());
        if let Some(carrier) = self.carrier.take() {
            // A thread that panicked has said so already.
            let _ = carrier.join();
        }
    }
}
