//! `flowrun validate` and `flowrun graph`, which only read process files.

use std::path::PathBuf;

use anyhow::Result;

use super::error;
use super::global::{Global, current_dir, print};
use crate::definition::Definition;
use crate::report::mermaid;

/// Check process files, and all that they call
#[derive(clap::Args)]
#[command(after_help = "Example:\n  flowrun validate processes/*.yaml")]
pub struct Validate {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

/// Draw a process as a Mermaid flowchart
#[derive(clap::Args)]
#[command(after_help = "Example:\n  flowrun graph release.yaml > release.mmd")]
pub struct Graph {
    file: PathBuf,
}

impl Validate {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (dir, mut code) = (current_dir()?, 0);
        for file in &self.files {
            match Definition::read(&dir, file, None) {
                Ok(_) => global.say(&format!("{} is valid", file.display())),
                Err(error) => code = error::tell(&error),
            }
        }
        Ok(code)
    }
}

impl Graph {
    pub fn run(self) -> Result<()> {
        print(&mermaid(&Definition::read(&current_dir()?, &self.file, None)?.root))
    }
}
