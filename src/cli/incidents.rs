//! `flowrun incidents`.

use anyhow::Result;

use super::{Global, json_line, print};
use crate::report::{json, tables};
use crate::store::Store;

/// List the failed steps that wait for an operator, with the command that retries each
#[derive(clap::Args)]
#[command(after_help = "Example:\n  flowrun incidents --json | jq -r '.[].command'")]
pub struct Args {
    /// Only the newest N [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let (store, commands) = (Store::open_existing(&global.state_dir())?, global.commands());
        let found =
            store.map(|store| store.incidents(None, None, self.limit.unwrap_or(usize::MAX)));
        let found = found.transpose()?.unwrap_or_default();
        if self.json {
            let all: Vec<_> = found
                .iter()
                .map(|(_, run, incident)| json::incident(run, incident, &commands))
                .collect();
            return print(&json_line(&all)?);
        }
        if found.is_empty() {
            global.say("no incidents");
        }
        let all: Vec<_> = found
            .iter()
            .map(|(_, run, incident)| tables::incident(run, incident, &commands))
            .collect();
        print(&all.join("\n"))
    }
}
