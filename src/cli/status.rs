//! `flowrun status`.

use anyhow::Result;

use super::global::{Global, json_line, print};
use crate::record::RunStatus;
use crate::report::{json, status, tables};
use crate::store::{Filter, Store};

/// List the newest runs, or show one run's steps, attempts and errors
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  flowrun status --state failed\n  flowrun status last --json")]
pub struct Args {
    /// A run's id, a unique start of one, or `last`
    #[arg(conflicts_with_all = ["limit", "state", "process"])]
    run: Option<String>,
    /// How many runs to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    limit: usize,
    /// Only runs that are running, waiting, succeeded, failed, interrupted, cancelled or aborted
    #[arg(long, value_name = "STATUS")]
    state: Option<RunStatus>,
    /// Only runs of the process with this name
    #[arg(long, value_name = "NAME")]
    process: Option<String>,
    /// Show every item of a long loop
    #[arg(long, requires = "run")]
    all: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        if let Some(name) = &self.run {
            let (store, run) = global.find(name)?;
            return print(&match self.json {
                true => json_line(&json::document(&store, &run, &global.commands())?)?,
                false => status::text(&store, &run, &global.commands(), !self.all)?,
            });
        }
        let filter =
            Filter { status: self.state, process: self.process, before: None, limit: self.limit };
        let store = Store::open_existing(&global.state_dir())?;
        let runs = store.map(|store| store.runs(&filter)).transpose()?.unwrap_or_default();
        if self.json {
            return print(&json_line(&runs.iter().map(json::brief).collect::<Vec<_>>())?);
        }
        if runs.is_empty() {
            global.say(&format!(
                "no such runs in {}; `flowrun run FILE` starts one",
                global.state_dir().display()
            ));
            return Ok(());
        }
        print(&tables::runs(&runs))
    }
}
