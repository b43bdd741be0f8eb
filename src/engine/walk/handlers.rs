//! What happens once a node's own work has ended: `catch`, `on_cancel`, `on_failure`, `finally`.

use std::rc::Rc;

use futures_util::FutureExt;

use super::Context;
use crate::definition::{Block, Process, Step};
use crate::engine::outcome::Outcome;
use crate::engine::stop::StopRequest;
use crate::record::{
    Ending, Failure, FailureKind, Happening, Key, NodeKind, OnFailure, Reason, RunStatus, Slot,
    Status, Time, Transition,
};

/// How a walk of a node's own work came out.
pub enum Work {
    Ended(Ending),
    /// It waits or was stopped, so there is no ending to store.
    Open(Outcome),
    /// It was never let start.
    Unstarted,
}

impl Work {
    /// For a `for_each` as a whole or a process, which has no `catch` or `on_failure` of its own.
    pub fn unhandled(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Done => Self::Ended(Ending::Succeeded),
            Outcome::Failed(error) => Self::Ended(Ending::Failed(error)),
            other => Self::Open(other),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Handlers<'a> {
    /// Whose `env` and `working_dir` they have.
    step: Option<&'a Step>,
    catch: Option<&'a Block>,
    on_cancel: Option<&'a Block>,
    finally: Option<&'a Block>,
}

impl<'a> Handlers<'a> {
    /// Those that a node of this kind has, out of its step's.
    pub fn of(step: &'a Step, kind: NodeKind) -> Self {
        let own = |slot| step.block(slot).filter(|_| !kind.has_per_item(slot));
        Self {
            step: Some(step),
            catch: own(Slot::Catch),
            on_cancel: own(Slot::OnCancel),
            finally: own(Slot::Finally),
        }
    }

    pub fn of_round(step: &'a Step) -> Self {
        Self { step: Some(step), on_cancel: step.block(Slot::OnCancel), ..Self::default() }
    }

    pub fn of_process(process: &'a Process) -> Self {
        Self { finally: process.finally.as_ref(), ..Self::default() }
    }
}

fn decided(error: Reason, on_failure: OnFailure) -> Ending {
    match on_failure {
        OnFailure::Fail => Ending::Failed(error),
        OnFailure::Continue => Ending::Discarded(error),
        OnFailure::Abort => Ending::Aborted(error),
    }
}

impl<'a> Context<'a> {
    /// The ending of a failure that has no retry left. `directive` is what the program wrote to its control file.
    pub(super) fn give_up(
        &self,
        key: &Key,
        step: &Step,
        handlers: Handlers,
        error: Reason,
        directive: Option<OnFailure>,
    ) -> Ending {
        let default =
            self.instance.process.defaults.on_failure.or(self.runner.run.options.on_failure);
        let default = if step.action.kind().is_activity() && self.handling.is_empty() {
            default
        } else {
            None
        };
        let then = directive.or(step.on_failure).or(default).unwrap_or(OnFailure::Fail);
        match (handlers.catch, directive) {
            _ if then != OnFailure::Abort && self.holds_incident(key) => Ending::Failed(error),
            (Some(_), None | Some(OnFailure::Fail)) => Ending::Catching { error, then },
            _ => decided(error, then),
        }
    }

    /// Whether a child that does not escalate has failed in there. A failure beside it must not
    /// lead to a retry or a recovery, which would bury that incident.
    pub(super) fn holds_incident(&self, key: &Key) -> bool {
        let nodes = self.journal().nodes();
        let mut calls = nodes
            .within(key)
            .filter(|(_, node)| node.kind() == NodeKind::Call && node.status() == Status::Waiting);
        calls.any(|(call, node)| {
            node.retry_at().is_none()
                && node.ending().is_none()
                && nodes.status(&call.body()) == Status::Failed
        })
    }

    /// Takes a node from wherever it stands to its end: own work, error handling, `finally`.
    pub(super) async fn guard(
        &self,
        key: &Key,
        handlers: Handlers<'a>,
        work: impl Future<Output = Work>,
    ) -> Outcome {
        if let Some(outcome) = self.recorded(key) {
            return outcome;
        }
        let work = match self.journal().node(key).ending().cloned() {
            Some(ending) => Work::Ended(ending),
            None => work.await,
        };
        let outcome = match work {
            Work::Ended(ending) => self.handle(key, handlers, ending).await,
            Work::Open(outcome) => outcome,
            Work::Unstarted => return self.stop.outcome(key).unwrap_or(Outcome::Waiting),
        };
        let node = self.journal().node(key);
        let outcome = match handlers.finally {
            Some(finally) if !outcome.is_waiting() && node.started().is_some() => {
                let discarded =
                    node.ending().filter(|ending| matches!(ending, Ending::Discarded(_)));
                let error = outcome.error().or(discarded.and_then(Ending::error)).cloned();
                let cleanup =
                    Context { stop: self.stop.for_cleanup(), in_cleanup: true, ..self.clone() };
                let cleaned = cleanup.handler(key, handlers, Slot::Finally, finally, error).await;
                // No restart will come back to it, and the run may even succeed.
                if let (Outcome::Cancelled(_), Outcome::Failed(error)) = (&outcome, &cleaned) {
                    let warning = format!("its clean-up failed: {}", error.describe(""));
                    self.runner.emit(key, Happening::Warning(warning));
                }
                // A `finally` that fails does not hide an earlier error, since that ranks as high.
                outcome.or_worse(cleaned)
            }
            _ => outcome,
        };
        self.settle(key, &outcome);
        outcome
    }

    async fn handle(&self, key: &Key, handlers: Handlers<'a>, mut ending: Ending) -> Outcome {
        loop {
            self.journal().apply(key, Transition::EndWork(ending.clone()));
            ending = match (ending, handlers.catch, handlers.on_cancel) {
                (Ending::Catching { error, then }, Some(catch), _) => {
                    let notice = format!("{}; its `catch` is next", error.describe(&key.path()));
                    if self.stop.request().is_none() {
                        self.runner.emit(key, Happening::Notice(notice));
                    }
                    match self.handler(key, handlers, Slot::Catch, catch, Some(error.clone())).await
                    {
                        Outcome::Done => Ending::Recovered(error),
                        Outcome::Failed(later) => decided(
                            Failure { cause: Some(error), ..Failure::clone(&later) }.into(),
                            then,
                        ),
                        other => return other,
                    }
                }
                (Ending::Catching { error, then }, None, _) => decided(error, then),
                (Ending::ChildCancelled(error), _, Some(on_cancel)) => {
                    match self
                        .handler(key, handlers, Slot::OnCancel, on_cancel, Some(error.clone()))
                        .await
                    {
                        Outcome::Done => Ending::CancelHandled(error),
                        other => return other,
                    }
                }
                (Ending::ChildCancelled(error), _, None) => {
                    return self.cancel_instance(error).boxed_local().await;
                }
                (Ending::Aborted(error), ..) => {
                    let _busy = self.runner.idle.busy();
                    self.runner.store_final_status(RunStatus::Aborted, &error).boxed_local().await;
                    let why = format!("stopped, since {} aborted the run", key.path());
                    self.runner.aborted.fire(StopRequest::new(FailureKind::Cancelled, why));
                    return Outcome::Aborted(error);
                }
                (Ending::Failed(error), ..) => return Outcome::Failed(error),
                (Ending::Recovered(_) | Ending::Discarded(_) | Ending::CancelHandled(_), ..) => {
                    self.runner.give_up_waiting(key).boxed_local().await;
                    return Outcome::Done;
                }
                (Ending::Succeeded | Ending::Skipped, ..) => return Outcome::Done,
            };
        }
    }

    async fn handler(
        &self,
        key: &Key,
        handlers: Handlers<'a>,
        slot: Slot,
        block: &'a Block,
        error: Option<Reason>,
    ) -> Outcome {
        let inner = self.in_handler_of(key, handlers.step, error);
        async move { inner.block(&key.slot(slot), block, false).await }.boxed_local().await
    }

    pub(in crate::engine) fn in_handler_of(
        &self,
        key: &Key,
        step: Option<&Step>,
        error: Option<Reason>,
    ) -> Self {
        let attempt = self.journal().node(key).attempts().max(1);
        let mut outer = Context { error, attempt, ..self.clone() };
        Rc::make_mut(&mut outer.handling).push(key.clone());
        let Some(step) = step else { return outer };
        let inner = outer.around(step);
        // A missing directory may be why the step failed, and must not fail its handlers too.
        let has_own_dir = step.surroundings.value.working_dir.is_some()
            && inner.why_no_dir.is_none()
            && inner.dir.is_dir();
        if has_own_dir { inner } else { Context { env: inner.env, ..outer } }
    }

    /// Cancels the process that this place is in. That is stored before anything is stopped.
    pub(in crate::engine) async fn cancel_instance(&self, error: Reason) -> Outcome {
        let _busy = self.runner.idle.busy();
        let key = &self.instance.key;
        self.journal().apply(key, Transition::CancelInstance(error.clone()));
        if *key == Key::root() {
            self.runner.store_final_status(RunStatus::Cancelled, &error).await;
        } else {
            self.runtime().commit().await;
        }
        self.instance.cancel.fire(Failure::clone(&error).into());
        Outcome::Cancelled(error)
    }

    pub(super) fn settle(&self, key: &Key, outcome: &Outcome) {
        // A signal may have cut the clean-up after a cancel short, and a later walk must finish it.
        let is_cut_short = matches!(outcome, Outcome::Cancelled(_) | Outcome::Aborted(_))
            && self.runtime().stop().request().is_some();
        let status = match (outcome, self.journal().node(key).ending()) {
            (Outcome::Done, Some(ending)) => ending.status(),
            _ if is_cut_short => Status::Interrupted,
            _ => outcome.status(),
        };
        let node = self
            .journal()
            .apply(key, Transition::Settle { status, error: outcome.error().cloned() });
        let took = node.started().map(|started| Time::now().since(started)).unwrap_or_default();
        let (kind, error) = (node.kind(), node.error().cloned());
        self.runner.emit(key, Happening::Ended { kind, status, took, error });
    }
}
