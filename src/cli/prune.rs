//! `flowrun prune`.

use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;

use super::global::Global;
use super::session::Session;
use crate::engine::{OnSignal, shared_checkpoints};
use crate::record::wording::{counted, first_of};
use crate::record::{Run, Stream, Time, parse_duration};
use crate::report::Look;
use crate::store::{Removed, Store};

/// Delete old runs with their logs, and give the disk space back
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  flowrun prune --older-than 30d\n  flowrun prune --older-than 90d --unfinished"
)]
pub struct Args {
    /// Only runs that have not changed for this long
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    older_than: Duration,
    /// Also delete failed and interrupted runs, which could still be restarted
    #[arg(long)]
    unfinished: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let Some(store) = Store::open_existing(&global.state_dir())? else {
            global.say("deleted 0 runs");
            return Ok(());
        };
        let session = Session::new(global, store, 1, OnSignal::Interrupt, Look::default());
        let runtime = &session.runtime;
        // Once the run is gone, nothing could find what it has left behind.
        let let_go = async |run: &Run, removed: &mut Removed| {
            tokio::task::consume_budget().await;
            anyhow::ensure!(runtime.signal().is_none(), "interrupted");
            if let Err(error) = runtime.stop_survivors(run).await {
                removed.left.push(format!("run {}: {error:#}", run.id));
                return Ok(false);
            }
            removed.remove(&shared_checkpoints(run, &run.home.dir_beside(runtime.store.dir())));
            Ok(true)
        };
        session.drive(async {
            let pruned =
                runtime.store.prune(Time::ago(self.older_than), self.unfinished, let_go).await?;
            session.say(&format!(
                "deleted {}, and freed {}",
                counted(pruned.runs, "run"),
                HumanBytes(pruned.removed.bytes)
            ));
            for left in first_of(pruned.removed.left, 20) {
                session.print(Stream::Stderr, format!("warning: could not remove {left}\n"));
            }
            Ok(())
        })
    }
}
