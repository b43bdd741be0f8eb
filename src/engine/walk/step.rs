//! One step: its `if`, and then its loop or its own work.

use std::cell::Cell;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::Context;
use super::handlers::{Handlers, Work};
use crate::definition::{Iteration, Step};
use crate::engine::outcome::Outcome;
use crate::expr::Read;
use crate::record::{Failure, Happening, Key, Node, NodeKind, OnFailure, Status, Transition};

/// What a node is to the step that it comes from.
#[derive(Clone, Copy)]
pub enum Role<'r> {
    /// A whole step, or an item: it has all of the step's handlers.
    Unit,
    /// A round leaves its failure, and the program's directive for it, to the `repeat` as a whole.
    Round(&'r Cell<Option<OnFailure>>),
}

impl<'a> Context<'a> {
    pub(super) fn step(&self, key: Key, step: &'a Step) -> LocalBoxFuture<'_, Outcome> {
        async move {
            self.runner.idle.yield_sometimes().await;
            if let Some(outcome) = self.recorded(&key) {
                return outcome;
            }
            match self.condition(&key, step) {
                Ok(true) => {}
                Ok(false) => return self.skip(&key, step),
                Err(failure) => return self.fail_early(&key, step, failure).boxed_local().await,
            }
            match step.iteration.as_deref() {
                None => self.unit(key, step, Role::Unit).await,
                Some(Iteration::Each { items, concurrency }) => {
                    let work = self.each(&key, step, &items.value, concurrency.as_ref());
                    self.guard(&key, Handlers::of(step, NodeKind::Each), work).boxed_local().await
                }
                Some(Iteration::Repeat(repeat)) => {
                    let work = self.repeat(&key, step, repeat);
                    self.guard(&key, Handlers::of(step, NodeKind::Repeat), work).boxed_local().await
                }
            }
        }
        .boxed_local()
    }

    /// A step that does not iterate, or one item or round of one that does.
    pub(in crate::engine) fn unit<'s>(
        &'s self,
        key: Key,
        step: &'a Step,
        role: Role<'s>,
    ) -> LocalBoxFuture<'s, Outcome> {
        let handlers = match role {
            Role::Unit => Handlers::of(step, step.action.kind()),
            Role::Round(_) => Handlers::of_round(step),
        };
        async move { self.guard(&key, handlers, self.work(&key, step, role)).await }.boxed_local()
    }

    pub(super) fn recorded(&self, key: &Key) -> Option<Outcome> {
        Outcome::recorded(self.journal().nodes().get(key)?)
    }

    /// That a step has a node is the stored decision to run it.
    fn condition(&self, key: &Key, step: &Step) -> Result<bool, Failure> {
        let Some(condition) = step.condition.as_ref().filter(|_| self.stop.request().is_none())
        else {
            return Ok(true);
        };
        let is_stale = |node: &Node| {
            node.ending().is_none() && node.stale().is_some_and(|stale| stale.condition)
        };
        let was_stale = match self.journal().nodes().get(key) {
            Some(node) if !is_stale(node) => return Ok(true),
            node => node.is_some(),
        };
        let holds = match condition.value.reads().iter().any(Read::depends_on_surroundings) {
            true => condition.value.holds(&self.around(step))?,
            false => condition.value.holds(self)?,
        };
        if was_stale {
            self.journal().apply(key, Transition::ConditionIsStale(false));
        }
        Ok(holds)
    }

    fn skip(&self, key: &Key, step: &Step) -> Outcome {
        let kind = step.kind();
        self.journal().apply(key, Transition::Skip(kind));
        self.runner.emit(
            key,
            Happening::Ended { kind, status: Status::Skipped, took: Duration::ZERO, error: None },
        );
        Outcome::Done
    }

    /// The step's `if` could not be worked out, so a restart must try it again.
    async fn fail_early(&self, key: &Key, step: &'a Step, failure: Failure) -> Outcome {
        self.begin(key, step.kind());
        self.journal().apply(key, Transition::ConditionIsStale(true));
        let handlers = Handlers::of(step, step.kind());
        let ending = self.give_up(key, step, handlers, self.journal().reason(key, failure), None);
        self.guard(key, handlers, async { Work::Ended(ending) }).await
    }

    /// Marks a node as running.
    pub(super) fn begin(&self, key: &Key, kind: NodeKind) {
        self.journal().apply(key, Transition::Begin(kind));
    }

    /// Whether the work is stopped and the node has not begun, so that it is left as it is.
    pub(super) fn is_too_late(&self, key: &Key) -> bool {
        self.stop.request().is_some() && self.journal().nodes().status(key) == Status::Pending
    }
}
