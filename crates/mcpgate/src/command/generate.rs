//! `mcpgate completions` and `mcpgate man`, both made from the command line's own definition.

use std::{io::Write, path::PathBuf};

use clap::{Args, CommandFactory};

use crate::{cli::Cli, exit::Outcome};

#[derive(Args)]
pub(crate) struct Completions {
    /// The shell to complete for
    shell: clap_complete::Shell,
}

impl Completions {
    pub(crate) fn run(self) -> Outcome {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "mcpgate", &mut script);
        Ok(std::io::stdout().write_all(&script)?)
    }
}

#[derive(Args)]
pub(crate) struct Man {
    /// The folder to write the pages in
    folder: PathBuf,
}

impl Man {
    pub(crate) fn run(self) -> Outcome {
        std::fs::create_dir_all(&self.folder)?;
        Ok(clap_mangen::generate_to(Cli::command(), &self.folder)?)
    }
}
