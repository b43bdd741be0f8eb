//! Records how a run stands when a walk of it has ended, with the incidents that it leaves.

use anyhow::Result;

use super::outcome::Outcome;
use super::stop::StopRequest;
use super::{Mode, Runner, walk};
use crate::record::{Ending, Incident, Key, Node, Reason, Run, RunStatus, Status, Time};
use crate::store::Change;

impl Runner<'_> {
    /// Leaves the run to the scheduler.
    pub async fn detach(self) -> Result<Run> {
        self.wakeups.at(Time::now());
        // If it was put down with a lock, it is still in the middle of its turn.
        self.finish(Outcome::Parked).await
    }

    pub(super) async fn finish(self, outcome: Outcome) -> Result<Run> {
        let runtime = self.journal.runtime;
        let (status, error) = match self.final_status.borrow().clone() {
            Some((final_status, error)) => {
                (final_status, error.or_else(|| Some(StopRequest::by_operator().failure.into())))
            }
            None => (self.status_after(&outcome), outcome.error().cloned()),
        };
        let is_cut_short = status == RunStatus::Interrupted
            || self.journal.node(&Key::root()).status() == Status::Interrupted;
        let wake = match status {
            RunStatus::Waiting => self.wakeups.earliest(),
            // A scheduler that is stopping puts its runs down, for the next one to pick up.
            _ if self.mode == Mode::Scheduler
                && is_cut_short
                && runtime.stop().request().is_some() =>
            {
                Some(Time::now())
            }
            _ => None,
        };
        let incidents = match status {
            RunStatus::Waiting => self.incidents(None),
            RunStatus::Succeeded => Vec::new(),
            _ if wake.is_some() => Vec::new(),
            RunStatus::Cancelled | RunStatus::Aborted => self.unfinished_cleanup(),
            _ => self.incidents(error.as_ref()),
        };
        self.journal.queue(Change::Incidents(incidents));
        if !self.keeps_locks(&outcome, status, wake) {
            self.journal.queue(Change::Unlock(None));
        }
        self.save(|run| (run.status, run.wake, run.error) = (status, wake, error));
        walk::sweep_checkpoints(&self, status.is_for_good());
        runtime.commit().await;
        let run = runtime.store.claimed(self.run.number, &self.claim)?;
        Ok(run.unwrap_or(self.run))
    }

    /// A run that is only put aside keeps its locks. One that waits for a person, who may take
    /// days, does not.
    fn keeps_locks(&self, outcome: &Outcome, status: RunStatus, wake: Option<Time>) -> bool {
        let is_between_attempts =
            |node: &Node| node.status() == Status::Waiting && node.retry_at().is_some();
        match status {
            RunStatus::Waiting => {
                matches!(outcome, Outcome::Parked)
                    || self.journal.nodes().0.values().any(is_between_attempts)
            }
            _ => wake.is_some(),
        }
    }

    fn status_after(&self, outcome: &Outcome) -> RunStatus {
        match outcome {
            Outcome::Done => RunStatus::Succeeded,
            // What does not depend on a held failure goes on first.
            Outcome::Held(_) if self.wakeups.earliest().is_none() => RunStatus::Failed,
            Outcome::Waiting | Outcome::Held(_) | Outcome::Parked => RunStatus::Waiting,
            Outcome::Failed(_) => RunStatus::Failed,
            Outcome::Interrupted(_) => RunStatus::Interrupted,
            Outcome::Cancelled(_) => RunStatus::Cancelled,
            Outcome::Aborted(_) => RunStatus::Aborted,
        }
    }

    /// The failures that nothing has dealt with or is about to, or else the run's own.
    fn incidents(&self, own: Option<&Reason>) -> Vec<Incident> {
        let nodes = self.journal.nodes();
        let is_dealing = |outer: &Node| {
            outer.status().is_finished()
                || outer.retry_at().is_some()
                || matches!(outer.ending(), Some(Ending::Catching { .. })) && own.is_none()
        };
        let open = nodes
            .failures()
            .filter(|(key, ..)| !nodes.around(key).any(|(_, outer)| is_dealing(outer)));
        let mut found: Vec<_> =
            open.map(|(key, node, error)| Incident::at(key, node, error.clone())).collect();
        if found.is_empty() {
            found.extend(own.cloned().map(Incident::of_run));
        }
        found
    }
}
