//! Goes straight to single steps, past all else, where a walk would not: for clean-up.

use super::Context;
use super::step::Role;
use crate::definition::{Action, Step};
use crate::engine::Runner;
use crate::engine::outcome::Outcome;
use crate::engine::plan::{Purpose, Request};
use crate::engine::stop::{StopRequest, StopTrigger};
use crate::record::{FailureKind, Key, NodeKind, Segment, Slot, Status, Transition};

impl Runner<'_> {
    /// Runs the secret steps again, since the clean-up may need their values.
    pub(in crate::engine) async fn fetch_secrets(&self) {
        if !self.definition.has_cleanup() {
            return;
        }
        let plan =
            self.plan(&Request { purpose: Purpose::Continue, ..Request::default() }, &Key::root());
        let mut lost: Vec<_> = plan.lost_secrets().cloned().collect();
        lost.sort_by_key(|key| self.journal.node(key).number());
        for key in lost {
            let Some((context, step)) = Context::root(self).descend(&key) else { continue };
            self.journal.reset(&key);
            context.step_or_item(key, step).await;
        }
    }

    /// Cancels the branches that were left waiting beside a failure, once nothing will come back for
    /// them, so that their `finally` steps run.
    pub(in crate::engine) async fn give_up_waiting(&self, within: &Key) {
        let left: Vec<_> = {
            let nodes = self.journal.nodes();
            let is_outermost = |key: &Key| {
                nodes.around(key).next().is_some_and(|(_, outer)| outer.status() != Status::Waiting)
            };
            let waiting = nodes
                .within(within)
                .filter(|(key, node)| node.status() == Status::Waiting && *key != within);
            waiting.map(|(key, _)| key.clone()).filter(is_outermost).collect()
        };
        for key in left {
            let Some((context, step)) = Context::root(self).descend(&key) else { continue };
            let trigger = StopTrigger::sparing_cleanup();
            trigger.fire(StopRequest::new(
                FailureKind::Cancelled,
                "given up, after a failure beside it",
            ));
            context.stopped_by(&trigger).step_or_item(key, step).await;
        }
    }

    /// Runs the child's clean-up and the call's handlers. Without `on_cancel`, the calling process is
    /// cancelled in turn, and so on up; the outcome is that of the last.
    pub(in crate::engine) async fn cancel_child(&self, mut key: Key) -> Outcome {
        loop {
            let Some((context, step)) = Context::root(self).descend(&key) else {
                return Outcome::Waiting;
            };
            let journal = context.journal();
            // A call that had failed is now cancelled instead. Its `finally` has run, and stands.
            if journal.nodes().status(&key) == Status::Failed {
                journal.apply(&key, Transition::Revisit { keeps_ending: false });
            }
            let outcome = context.step_or_item(key.clone(), step).await;
            if !matches!(outcome, Outcome::Cancelled(_)) {
                return outcome;
            }
            match context.instance.key.ancestors().next() {
                Some(caller) => key = caller.into(),
                None => return Context::root(self).instance().await,
            }
        }
    }
}

impl<'a> Context<'a> {
    async fn step_or_item(&self, key: Key, step: &'a Step) -> Outcome {
        match (key.index(), step.kind()) {
            (None, _) => self.step(key, step).await,
            (_, NodeKind::Repeat) => self.unit(key, step, Role::Round(&Default::default())).await,
            _ => self.unit(key, step, Role::Unit).await,
        }
    }

    /// The context that a walk has on coming to `target`, and the step there.
    fn descend(self, target: &Key) -> Option<(Self, &'a Step)> {
        let mut context = self.with_env(&self.instance.process.env.value).0;
        let (mut key, mut step) = (Key::root(), None::<&'a Step>);
        for segment in Segment::split(target.as_str()).skip(1) {
            match segment {
                Segment::Step { id, index } => {
                    let next = context.instance.process.step(id)?;
                    key = key.step(id);
                    step = Some(next);
                    if let Some(index) = index {
                        let items = (next.kind() == NodeKind::Each)
                            .then(|| context.journal().payload(&key));
                        context = context.in_turn(next, &key, index, items);
                        key = key.item(index);
                    }
                }
                Segment::Slot(Slot::Body) => {
                    let owner = step.take()?;
                    context.attempt = context.journal().node(&key).attempts();
                    context = context.around(owner);
                    if let Action::Call { child, .. } = &owner.action {
                        context = context.in_child(&key, child);
                        context = context.with_env(&child.env.value).0;
                    }
                    key = key.body();
                }
                Segment::Slot(handler) => {
                    let error = context
                        .journal()
                        .node(&key)
                        .ending()
                        .and_then(|ending| ending.error().cloned());
                    context = context.in_handler_of(&key, step.take(), error);
                    key = key.slot(handler);
                }
            }
        }
        Some((context, step?))
    }
}
