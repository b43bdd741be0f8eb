//! Takes a run over from its last runner, which may have died with programs still running.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::FutureExt;

use super::Host;
use super::journal::Journal;
use crate::activity::stop_orphans;
use crate::record::wording::counted;
use crate::record::{Failure, Happening, Key, Problem, Run, RunStatus, Status};
use crate::store::{Claim, Store};

/// A runner lets go of its claim just after it has recorded the end.
const LETTING_GO: Duration = Duration::from_millis(500);

/// Claims a run, and reads it again now that it cannot change.
pub fn claim(store: &Store, run: &Run) -> Result<(Run, Claim)> {
    let began = Instant::now();
    loop {
        if let Some(claim) = store.claim(run.number)? {
            let pruned = || Problem::usage(format!("run {} has just been pruned", run.id));
            return Ok((store.claimed(run.number, &claim)?.ok_or_else(pruned)?, claim));
        }
        if began.elapsed() > LETTING_GO
            || store.run(run.number)?.is_some_and(|run| run.status == RunStatus::Running)
        {
            let problem =
                Problem::refused(format!("run {} is running, and a run has one runner", run.id));
            return Err(problem
                .hint(format!("wait for it, or stop it for good with `flowrun cancel {}`", run.id))
                .into());
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}

impl Host {
    /// Stops whatever the run's dead runner has left running.
    pub async fn stop_survivors(&self, run: &Run) -> Result<()> {
        // In a copy of the state directory, the traces lead to the original's programs.
        if !run.crashed || run.home.identity != self.store.identity()? {
            return Ok(());
        }
        let open = self.store.attempts(run.number, 0, |_, status| status == Status::Running)?;
        let traces: Vec<_> = open.into_iter().filter_map(|attempt| attempt.trace).collect();
        let hurry = self.stopped().boxed_local();
        let stopped =
            stop_orphans(&traces, run.home.scratch.as_deref(), run.options.grace(), hurry).await;
        let stopped = stopped.context("cannot stop the steps that the last runner left running")?;
        if stopped > 0 {
            let notice =
                format!("stopped {} that the last runner left running", counted(stopped, "step"));
            self.events.send(&run.id.as_str().into(), &Key::root(), Happening::Notice(notice));
        }
        Ok(())
    }
}

/// Makes the run this process's own: nothing of it runs, and what was running is `interrupted`.
pub(super) async fn take_over(journal: &Journal<'_>, run: &mut Run, dir: &Path) -> Result<()> {
    let host = journal.host;
    host.stop_survivors(run).await?;
    run.home = host.home(dir)?;
    let running = journal
        .nodes()
        .0
        .iter()
        .filter(|(_, node)| node.status == Status::Running)
        .map(|(key, _)| key.clone())
        .collect::<Vec<_>>();
    for key in running {
        let error = Failure::runner_died().at(&key);
        let open = journal.update(&key, |node| {
            node.crashes = node
                .crashes
                .saturating_add(u8::from(node.kind.is_activity() && node.open.is_some()));
            (node.status, node.error) = (Status::Interrupted, Some(error.clone()));
            node.open.take()
        });
        journal.mark(open, Status::Interrupted, Some(error));
    }
    Ok(())
}
