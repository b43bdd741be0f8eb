//! `flowrun incidents`.

use anyhow::Result;

use super::global::{Global, json_line, print};
use crate::report::incidents;
use crate::store::Store;

/// List the failed and interrupted steps that wait for an operator, with the ways to go on
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  flowrun incidents --json | jq -r '.[] | select(.reasons == []) | .command'"
)]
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
        let limit = self.limit.unwrap_or(usize::MAX);
        if self.json {
            let all = store.map(|store| incidents::json(&store, limit, &commands)).transpose()?;
            return print(&json_line(&all.unwrap_or_default())?);
        }
        let text = store.map(|store| incidents::text(&store, limit, &commands)).transpose()?;
        let text = text.unwrap_or_default();
        if text.is_empty() {
            global.say("no incidents");
        }
        print(&text)
    }
}
