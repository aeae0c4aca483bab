//! A home and a clone in a temporary folder, for parsers that read files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use mcpgate_config::Context;
use tempfile::TempDir;

pub struct Machine {
    pub context: Context,
    _root: TempDir,
}

impl Machine {
    pub fn new() -> Self {
        let root = TempDir::new().expect("a temporary folder");
        let home = root.path().join("home");
        let project = root.path().join("project");
        fs::create_dir(&home).expect("a home");
        write(&project.join(".git/HEAD"), "ref: refs/heads/main\n");
        let context = Context::new([("HOME".into(), home.into())].into(), &project);
        let context = context.expect("a context");
        Self {
            context: context.with_admin_file(&root.path().join("policy.toml")),
            _root: root,
        }
    }

    /// Writes the file `name` of the clone.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.context.cwd().join(name);
        write(&file, content);
        file
    }
}

pub fn write(file: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(file.parent().expect("a parent")).expect("a folder");
    fs::write(file, content).expect("a file");
}

/// Holds that `line` cannot steer a terminal.
pub fn assert_plain(line: &str) {
    assert!(!line.contains(char::is_control), "{line:?}");
}
