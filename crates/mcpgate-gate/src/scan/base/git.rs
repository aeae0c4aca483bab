//! The system's git, run on a folder of our own with none of the caller's variables.

use std::{
    env,
    ffi::{OsStr, OsString},
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, ChildStdin, ChildStdout, Command, Stdio},
};

use mcpgate_config::{Context, Project};
use mcpgate_text::shell_word;
use tempfile::TempDir;

use super::{BaseError, error::git_in, git_folder::GitFolders};

/// A few small trees that name each other can list more files than any memory holds.
const MAX_LISTING_BYTES: u64 = 256 * 1024 * 1024;

/// A git that the clone has no say in.
#[derive(Clone)]
pub(super) struct GitProgram {
    program: PathBuf,
    /// `PATH` without the clone's folders, for a git that is a script.
    path: OsString,
}

impl GitProgram {
    pub(super) fn find(context: &Context, project: &Project) -> Result<Self, BaseError> {
        let path = context.env().get(OsStr::new("PATH"));
        let folders: Vec<_> = env::split_paths(path.map_or(OsStr::new(""), |path| path))
            .filter(|folder| folder.is_absolute() && !project.controls(folder))
            .collect();
        let program = folders
            .iter()
            .map(|folder| folder.join("git"))
            .find(|git| mcpgate_os::is_executable(git) && !project.controls(git));
        Ok(Self {
            program: program.ok_or(BaseError::NoGit)?,
            path: env::join_paths(folders).map_err(io::Error::other)?,
        })
    }
}

/// A running `git cat-file --batch`.
struct Batch {
    child: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Drop for Batch {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The objects and refs of one checkout.
pub(super) struct Repository {
    git: GitProgram,
    checkout: PathBuf,
    is_shallow: bool,
    batch: Option<Batch>,
    git_folder: PathBuf,
    scratch: TempDir,
}

fn no_pipe() -> io::Error {
    io::Error::other("git has no pipe")
}

impl Repository {
    /// `None` if `checkout` is not the top of one.
    pub(super) fn open(git: &GitProgram, checkout: &Path) -> Result<Option<Self>, BaseError> {
        let Some(folders) = GitFolders::of(checkout) else {
            return Ok(None);
        };
        let scratch = tempfile::tempdir()?;
        Ok(Some(Self {
            git: git.clone(),
            checkout: checkout.into(),
            is_shallow: folders.is_shallow(),
            batch: None,
            git_folder: folders.borrow_into(&scratch.path().canonicalize()?)?,
            scratch,
        }))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.git.program);
        command
            .args(arguments)
            .current_dir(self.scratch.path())
            .env_clear()
            .env("PATH", &self.git.path)
            .env("GIT_DIR", &self.git_folder)
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_NO_REPLACE_OBJECTS", "1")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        command
    }

    /// The line that git prints, if it succeeds.
    fn answer(&self, arguments: &[&str]) -> io::Result<Option<String>> {
        let output = self.command(arguments).output()?;
        let line = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(output.status.success().then_some(line))
    }

    fn object(&self, name: &str) -> io::Result<Option<String>> {
        if name.starts_with('-') {
            return Ok(None);
        }
        let id = self.answer(&["rev-parse", "--quiet", "--verify", name])?;
        Ok(id.filter(|id| id.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }

    /// The id of the commit that `revision` names. `HEAD` names none before the first commit.
    pub(super) fn commit(&self, revision: &str) -> Result<Option<String>, BaseError> {
        let commit = match self.object(revision)? {
            Some(id) => self.object(&format!("{id}^{{commit}}"))?,
            None if revision == "HEAD" && self.answer(&["symbolic-ref", "HEAD"])?.is_some() => {
                return Ok(None);
            }
            None => None,
        };
        if commit.is_some() {
            return Ok(commit);
        }
        // A git that cannot read the folder at all finds no revision either.
        let check = self
            .command(&["rev-parse", "--git-dir"])
            .stderr(Stdio::piped())
            .output()?;
        if !check.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&check.stderr).trim()).into());
        }
        Err(BaseError::UnknownRevision {
            revision: revision.into(),
            checkout: self.checkout.clone(),
            remedy: self.remedy_for(revision),
        })
    }

    fn remedy_for(&self, revision: &str) -> String {
        if let Some((start, _)) = revision.split_once("..") {
            let start = shell_word(if start.is_empty() { "HEAD" } else { start });
            return format!(
                "name one commit and not a range, as in `--base \"$(git merge-base {start} HEAD)\"`"
            );
        }
        let name = revision.split(['~', '^']).next().unwrap_or(revision);
        let is_id = name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let source = match name.strip_prefix("origin/") {
            Some(branch) => format!("+refs/heads/{branch}:refs/remotes/{name}"),
            None if is_id => name.into(),
            None => "+refs/heads/*:refs/remotes/origin/*".into(),
        };
        let deepen = if self.is_shallow { " --unshallow" } else { "" };
        let fetch = format!("fetch{deepen} --tags origin {}", shell_word(&source));
        let fetch = git_in(&self.checkout, &fetch);
        if self.is_shallow {
            format!("the clone is shallow; fetch the rest with `{fetch}`")
        } else {
            format!(
                "name a branch, a tag or a commit, such as origin/main, or fetch it with `{fetch}`"
            )
        }
    }

    fn lacks(&self, what: String) -> BaseError {
        let checkout = self.checkout.clone();
        BaseError::Incomplete { what, checkout }
    }

    /// What `git ls-tree -r -t -z` prints for `commit`.
    pub(super) fn listing(&self, commit: &str) -> Result<Vec<u8>, BaseError> {
        let mut child = self
            .command(&["ls-tree", "-r", "-t", "-z", commit])
            .spawn()?;
        let mut listing = Vec::new();
        let output = child.stdout.take().ok_or_else(no_pipe)?;
        // The pipe closes after this, which ends a git that has more to say.
        output.take(MAX_LISTING_BYTES).read_to_end(&mut listing)?;
        let status = child.wait()?;
        if listing.len() as u64 == MAX_LISTING_BYTES {
            Err(BaseError::TooLarge("256 MiB of file names"))
        } else if status.success() {
            Ok(listing)
        } else {
            Err(self.lacks(format!("a folder of the commit {commit}")))
        }
    }

    fn batch(&mut self) -> io::Result<&mut Batch> {
        let batch = match self.batch.take() {
            Some(batch) => batch,
            None => {
                let mut command = self.command(&["cat-file", "--batch"]);
                let mut child = command.stdin(Stdio::piped()).spawn()?;
                Batch {
                    requests: child.stdin.take().ok_or_else(no_pipe)?,
                    answers: BufReader::new(child.stdout.take().ok_or_else(no_pipe)?),
                    child,
                }
            }
        };
        Ok(self.batch.insert(batch))
    }

    /// Copies the blob `id`, which is the file `name`, and takes its size from `bytes_left`.
    pub(super) fn copy_blob(
        &mut self,
        id: &str,
        name: &Path,
        to: &mut impl Write,
        bytes_left: &mut u64,
    ) -> Result<(), BaseError> {
        let batch = self.batch()?;
        batch.requests.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        batch.answers.read_line(&mut header)?;
        let size = header.split_once(" blob ");
        let Some(size) = size.and_then(|(_, size)| size.trim().parse::<u64>().ok()) else {
            return Err(self.lacks(format!("the earlier content of {name:?}")));
        };
        *bytes_left = bytes_left
            .checked_sub(size)
            .ok_or(BaseError::TooLarge("2 GiB of config and scripts"))?;
        io::copy(&mut (&mut batch.answers).take(size), to)?;
        Ok(batch.answers.read_exact(&mut [0])?)
    }
}
