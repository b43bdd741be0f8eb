//! `flowrun cancel`.

use std::time::Instant;

use anyhow::Result;

use super::global::Global;
use super::session::Session;
use crate::engine::OnSignal;
use crate::engine::cancel::{Cancelled, Target, cancel};
use crate::report::{Look, summary};

/// Stop a run for good, or cancel the child of one call. `finally` steps run
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  flowrun cancel last\n  flowrun cancel last 'deploy[1]'")]
pub struct Args {
    /// A run's id, a unique start of one, or `last`
    run: String,
    /// The call whose child is cancelled
    path: Option<String>,
    /// Give up the clean-up that has failed or was cut short after an earlier cancel or abort
    #[arg(long, conflicts_with = "path")]
    force: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let (store, run) = global.find(&self.run)?;
        let session =
            Session::new(global, store, run.options.jobs(), OnSignal::Interrupt, Look::default());
        let what = self
            .path
            .as_ref()
            .map_or(format!("run {}", run.id), |path| format!("the child of {path}"));
        let whole = if self.force { Target::RestOfCleanup } else { Target::Run };
        let target = self.path.as_deref().map_or(whole, Target::Child);
        let began = Instant::now();
        session.drive(async {
            match cancel(&session.runtime, &run, target).await? {
                Cancelled::Passed => session
                    .say(&format!("{what} is cancelled; the run's runner sees to the clean-up")),
                Cancelled::Done(run) => {
                    let store = &session.runtime.store;
                    session.say(
                        summary::text(store, &run, began.elapsed(), &global.commands())?.trim(),
                    );
                }
            }
            Ok(())
        })
    }
}
