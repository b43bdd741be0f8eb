//! The options of every command, and what the commands share.

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::platform::signals::Interrupt;
use crate::record::{Problem, Run};
use crate::report::Commands;
use crate::store::Store;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Where runs are kept [default: $FLOWRUN_STATE_DIR, or .flowrun]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Say nothing but failures. Steps' own output still comes through
    #[arg(long, short, global = true)]
    pub quiet: bool,
    #[arg(skip)]
    pub interrupt: Cell<Option<Interrupt>>,
}

pub fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write to stdout")
}

pub fn json_line(document: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(document)? + "\n")
}

pub fn current_dir() -> Result<PathBuf, Problem> {
    let dir = std::env::current_dir()
        .map_err(|error| Problem::usage(format!("cannot tell the current directory: {error}")))?;
    match dir.to_str() {
        Some(_) => Ok(dir),
        None => Err(Problem::usage(format!(
            "the path of the current directory is not UTF-8: {}",
            dir.display()
        ))),
    }
}

impl Global {
    pub fn state_dir(&self) -> PathBuf {
        let inherited = || {
            std::env::var_os("FLOWRUN_STATE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from)
        };
        self.state_dir.clone().or_else(inherited).unwrap_or(".flowrun".into())
    }

    pub fn commands(&self) -> Commands {
        Commands { state_dir: self.state_dir.as_ref().map(|dir| dir.to_string_lossy().into()) }
    }

    pub fn find(&self, name: &str) -> Result<(Store, Run)> {
        let dir = self.state_dir();
        let none = || {
            Problem::usage(format!("there is no run `{name}`: {} holds no runs", dir.display()))
                .hint("run this where the run was started, or give --state-dir")
        };
        let store = Store::open_existing(&dir)?.ok_or_else(none)?;
        let run = store.find(name)?;
        Ok((store, run))
    }

    /// A line for the user, on stderr. There is nobody to tell if that is closed.
    pub fn say(&self, text: &str) {
        if !self.quiet {
            let _ = writeln!(std::io::stderr(), "{text}");
        }
    }
}
