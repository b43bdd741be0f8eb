//! `flowrun signal`.

use anyhow::Result;

use super::flags::{self, Assignment};
use super::global::Global;
use crate::engine::{Addressee, send_signal};
use crate::record::RunStatus;
use crate::report::Advice;

/// Release a `wait_for` step
#[derive(clap::Args)]
#[command(after_help = "Example:\n  flowrun signal last approve --set by=ops")]
pub struct Args {
    /// A run's id, a unique start of one, or `last`
    run: String,
    /// The name that the step waits for
    name: String,
    /// Give the step an output
    #[arg(long, value_name = "NAME=VALUE", value_parser = flags::assignment)]
    set: Vec<Assignment>,
    /// If no wait of that name is open, keep it for the next, though an earlier one has had its own
    #[arg(long)]
    early: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let (store, run) = global.find(&self.run)?;
        let addressee = if self.early { Addressee::Next } else { Addressee::Open };
        let missed = send_signal(&store, &run, &self.name, flags::values(&self.set), addressee)?;
        if let Some(deadline) = missed {
            global.say(&format!(
                "the wait timed out at {}, so the signal is only kept for a retry or a restart",
                deadline.local()
            ));
            return Ok(());
        }
        // The rest is only advice, for which a whole restart is planned.
        if global.quiet {
            return Ok(());
        }
        let next = || match Advice::to_go_on(&store, &run, &global.commands()) {
            Ok(advice) if advice.restartable => advice.remedies[0].command.clone(),
            // The operator has something to decide first.
            _ => global.commands().line(&["status", &run.id], &[]),
        };
        global.say(&match run.status {
            RunStatus::Running => {
                format!("signal `{}` is recorded, and the run's runner goes on", self.name)
            }
            RunStatus::Waiting => format!(
                "signal `{}` is recorded; a scheduler goes on from here, or:\n    {}",
                self.name,
                next()
            ),
            status => format!(
                "signal `{}` is kept until the run, which is {status}, comes to it:\n    {}",
                self.name,
                next()
            ),
        });
        Ok(())
    }
}
