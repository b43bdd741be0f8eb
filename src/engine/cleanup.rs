//! The clean-up of a run that has ended for good, where that has failed or was cut short.

use std::collections::HashSet;

use anyhow::Result;

use super::Runner;
use super::outcome::Outcome;
use super::stop::StopRequest;
use crate::definition::Definition;
use crate::record::{
    Failure, FailureKind, Incident, Key, Node, Problem, Run, RunStatus, Slot, Status, StepPath,
    Transition,
};
use crate::store::{Change, Store};

/// Whether the run has ended for good, and its `finally` steps have not all succeeded.
pub fn has_cleanup_left(store: &Store, run: &Run) -> Result<bool> {
    Ok(run.final_status.is_some()
        && (run.crashed
            || run.wake.is_some()
            || run.status == RunStatus::Running
            || !store.incidents(run.number, 1)?.is_empty()))
}

/// Refuses if finishing the clean-up would repeat a step that is not safe to repeat.
pub fn check_cleanup_repeatable(store: &Store, run: &Run) -> Result<Result<(), Problem>> {
    let definition = Definition::stored(&store.bundle(run)?)?;
    let is_unsafe = |incident: &Incident| {
        let step = definition.root.locate(&incident.path).ok().and_then(|at| at.step());
        step.is_some_and(|step| !step.restartable)
    };
    let refusal = |incident: Incident| {
        let message = format!(
            "{} has started, and is not safe to repeat (`restartable: false`)",
            incident.path
        );
        Err(Problem::refused(message)
            .hint(format!("finish by hand, then run `flowrun cancel {} --force`", run.id)))
    };
    Ok(store.incidents(run.number, usize::MAX)?.into_iter().find(is_unsafe).map_or(Ok(()), refusal))
}

impl Runner<'_> {
    /// What is left for an operator. Clean-up that had failed before the cancel is not, since the
    /// cancel was the answer to that.
    pub(super) fn unfinished_cleanup(&self) -> Vec<Incident> {
        let nodes = self.journal.nodes();
        let is_dealt_with =
            |outer: &Node| outer.status().is_finished() && outer.status() != Status::Cancelled;
        let failed = nodes.failures().filter(|(key, node, _)| {
            StepPath(key.as_str()).is_in_finally()
                && (self.run.crashed || node.ended() >= Some(self.began))
                && !nodes.around(key).any(|(_, outer)| is_dealt_with(outer))
        });
        let mut incidents: Vec<_> =
            failed.map(|(key, node, error)| Incident::at(key, node, error.clone())).collect();
        if nodes.status(&Key::root()) == Status::Interrupted {
            let cut_short = Failure::new(FailureKind::Interrupted, "its clean-up was cut short");
            incidents.push(Incident::of_run(cut_short.into()));
        }
        incidents
    }

    /// Opens the way down to each step that is an incident, so that the walk tries it again.
    pub(super) fn reopen_failed_cleanup(&self) {
        let (journal, runtime) = (&self.journal, self.journal.runtime);
        let incidents = runtime.or_fail(runtime.store.incidents(self.run.number, usize::MAX));
        let paths: HashSet<_> = incidents.into_iter().flatten().map(|it| it.path).collect();
        let failed: Vec<_> = journal.nodes().failures().map(|(key, ..)| key.clone()).collect();
        for key in failed.iter().filter(|key| paths.contains(&key.path())) {
            Slot::HANDLERS.into_iter().for_each(|slot| journal.remove_within(&key.slot(slot)));
            let around: Vec<_> =
                journal.nodes().around(key).map(|(outer, _)| outer.clone()).collect();
            for outer in around.iter().chain([key]) {
                let is_in_handler = key.handler_of(outer.as_str()).is_some();
                journal.apply(outer, Transition::Revisit { keeps_ending: is_in_handler });
            }
        }
    }

    /// Ends the run as it stands.
    pub(super) async fn give_up_cleanup(mut self) -> Result<Run> {
        self.run.crashed = false;
        self.journal
            .apply(&Key::root(), Transition::Settle { status: Status::Cancelled, error: None });
        self.journal.queue(Change::Note("an operator gave up the rest of the clean-up".into()));
        self.finish(Outcome::Cancelled(StopRequest::by_operator().failure.into())).await
    }
}
