//! Takes a run over from its last runner, which may have died with programs still running.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use futures_util::FutureExt;

use super::journal::Journal;
use super::survivors::{is_original, orphaned};
use super::{Runner, Runtime};
use crate::activity::{collect_orphans, stop_leftovers, stop_orphans};
use crate::definition::Definition;
use crate::platform::processes::check_visible;
use crate::record::wording::counted;
use crate::record::{
    Failure, Happening, Key, Node, Payload, Problem, Run, RunStatus, Status, Time, Transition,
    Values,
};
use crate::store::{Change, Claim, Store};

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

impl Runtime {
    /// Stops whatever the run's dead runner has left running, and gives the outputs that each of
    /// those steps had written.
    pub async fn stop_survivors(&self, run: &Run) -> Result<Vec<(Key, Values)>> {
        let Some((keys, traces)) = orphaned(&self.store, run)? else { return Ok(Vec::new()) };
        check_visible()?;
        let scratch = run.home.scratch.as_deref();
        let hurry = self.stopped().boxed_local();
        let stopped = stop_orphans(&traces, scratch, run.options.grace(), hurry).await;
        let stopped = stopped.context("cannot stop the steps that the last runner left running")?;
        if stopped > 0 {
            let notice =
                format!("stopped {} that the last runner left running", counted(stopped, "step"));
            self.events.send(&run.id.as_str().into(), &Key::root(), Happening::Notice(notice));
        }
        Ok(keys.into_iter().zip(collect_orphans(&traces, scratch)).collect())
    }
}

impl Runner<'_> {
    /// Stops what failed attempts at or inside `key` left in the background, for the nodes that
    /// are `redone`.
    pub(super) async fn stop_leftovers(&self, key: &Key, redone: impl Fn(&Node) -> bool) {
        let (rows, traces): (Vec<_>, Vec<_>) =
            self.journal.take_leftovers(key, redone).into_iter().unzip();
        if traces.is_empty() {
            return;
        }
        let _busy = self.idle.busy();
        self.journal.runtime.commit().await;
        let hurry = self.journal.runtime.second_signal.wait().boxed_local();
        match stop_leftovers(&traces, self.run.options.grace(), hurry).await {
            Ok(had_any) => {
                rows.into_iter().for_each(|row| self.journal.queue(Change::NoTrace(row)));
                if had_any {
                    let notice = "stopped what a failed attempt had left in the background";
                    self.emit(key, Happening::Notice(notice.into()));
                }
            }
            Err(error) => self.give_up_stopping(key, &error),
        }
    }
}

/// If the clock has been set back since the run last changed, its waits must not grow by that.
fn follow_clock(journal: &Journal, run: &Run) {
    let setback = run.updated.since(Time::now());
    if setback.is_zero() {
        return;
    }
    let has_times =
        |node: &Node| node.deadline().or(node.retry_at()).or(node.paused_until()).is_some();
    let keys: Vec<_> = {
        let nodes = journal.nodes();
        nodes.0.iter().filter(|(_, node)| has_times(node)).map(|(key, _)| key.clone()).collect()
    };
    for key in keys {
        journal.apply(&key, Transition::FollowClock(setback));
    }
}

/// Makes the run this process's own: nothing of it runs, and what was running is `interrupted`.
pub(super) async fn take_over(
    journal: &Journal<'_>,
    definition: &Definition,
    run: &mut Run,
    dir: &Path,
) -> Result<()> {
    let runtime = journal.runtime;
    for (key, outputs) in runtime.stop_survivors(run).await? {
        let at = definition.root.locate(key.as_str());
        // They are for the step's clean-up. The dead runner may have known secrets in them.
        if at.is_ok_and(|at| at.step().is_some_and(|step| !step.secret)) {
            journal.conceal(
                &key,
                Payload { partial_outputs: journal.seal_all(outputs), ..Payload::default() },
            );
        }
    }
    let is_original = is_original(&runtime.store, run)?;
    for attempt in runtime.store.traced_attempts(run.number)? {
        match attempt.trace {
            _ if attempt.status == Status::Running => {}
            Some(trace) if is_original => journal.add_leftover(attempt.key, attempt.row, trace),
            _ => journal.queue(Change::NoTrace(attempt.row)),
        }
    }
    follow_clock(journal, run);
    run.home = runtime.home(dir)?;
    let running = journal
        .nodes()
        .0
        .iter()
        .filter(|(_, node)| node.status() == Status::Running)
        .map(|(key, _)| key.clone())
        .collect::<Vec<_>>();
    for key in running {
        journal.apply(&key, Transition::RunnerDied(Failure::runner_died().at(&key)));
    }
    Ok(())
}
