//! `flowrun init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;

use super::global::Global;
use crate::record::Problem;

/// Write a small working process to start from
#[derive(clap::Args)]
#[command(after_help = "Example:\n  flowrun init && flowrun run process.yaml")]
pub struct Args {
    #[arg(default_value = "process.yaml")]
    file: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let name = self.file.to_string_lossy();
        let written = File::create_new(&self.file)
            .and_then(|mut file| file.write_all(include_bytes!("init.yaml")));
        written.map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Problem::usage(format!("{name} already exists"))
                .hint("it is left as it is; give another name: flowrun init NAME.yaml"),
            _ => Problem::usage(format!("cannot write {name}: {error}")),
        })?;
        global.say(&format!(
            "wrote {name}; run it:\n    {}",
            global.commands().line(&["run", &name], &[])
        ));
        Ok(())
    }
}
