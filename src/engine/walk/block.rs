//! A list of steps: each starts once those it waits for are done.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::Context;
use crate::definition::Block;
use crate::engine::Mode;
use crate::engine::outcome::Outcome;
use crate::record::{Key, Status};

/// How the steps of a block, or the items of a loop, are doing together.
pub struct Group<'a> {
    pub inner: Context<'a>,
    keep_going: bool,
    outcome: Outcome,
    /// Whether something that could have started was not allowed to.
    held_back: bool,
}

impl<'a> Group<'a> {
    pub fn new(
        outer: &Context<'a>,
        keep_going: bool,
        mut members: impl Iterator<Item = Key>,
    ) -> Self {
        let keep_going = keep_going || outer.runner.run.options.keep_going;
        // A scheduler can come back to a group that has a failure, and something under way.
        let nodes = outer.journal().nodes();
        let may_have_failed = outer.runner.mode == Mode::Scheduler && !keep_going;
        let closed = may_have_failed && members.any(|key| nodes.status(&key) == Status::Failed);
        let inner = Context { closed: Rc::new(Cell::new(closed)), ..outer.clone() };
        Self { inner, keep_going, outcome: Outcome::Done, held_back: false }
    }

    /// What is under way is walked to its end whatever has happened; nothing new starts after a
    /// failure or a stop.
    pub fn admits(&mut self, key: &Key) -> bool {
        let is_stopped = self.inner.stop.request().is_some();
        if !is_stopped && !self.inner.closed.get() {
            return true;
        }
        let nodes = self.inner.journal().nodes();
        let admitted = nodes.get(key).is_some_and(|node| {
            node.status() != Status::Pending || node.is_restarting() && !is_stopped
        });
        self.held_back |= !admitted;
        admitted
    }

    pub fn note(&mut self, outcome: Outcome) {
        if !outcome.is_done() && !outcome.is_waiting() && !self.keep_going {
            self.inner.closed.set(true);
        }
        self.outcome = self.outcome.clone().or_worse(outcome);
    }

    pub fn outcome(self, key: &Key) -> Outcome {
        let is_cut_short = self.held_back || !self.outcome.is_done();
        match self.inner.stop.outcome(key).filter(|_| is_cut_short) {
            Some(stopped) => self.outcome.or_worse(stopped),
            // The failure that closed it lies behind a step that is to be done again.
            None if self.held_back => self.outcome.or_worse(Outcome::Waiting),
            None => self.outcome,
        }
    }
}

impl<'a> Context<'a> {
    /// Walks the steps whose keys start with `prefix`.
    pub(super) async fn block(&self, prefix: &Key, block: &'a Block, keep_going: bool) -> Outcome {
        let key = |position: usize| prefix.step(&block.steps[position].id);
        let mut group = Group::new(self, keep_going, (0..block.steps.len()).map(key));
        let inner = group.inner.clone();
        let mut unmet: Vec<_> = block.order.needs.iter().map(Vec::len).collect();
        let mut ready: VecDeque<_> =
            (0..unmet.len()).filter(|position| unmet[*position] == 0).collect();
        let mut running = FuturesUnordered::new();
        loop {
            while let Some(position) = ready.pop_front() {
                let key = key(position);
                if group.admits(&key) {
                    running.push(
                        inner
                            .step(key, &block.steps[position])
                            .map(move |outcome| (position, outcome)),
                    );
                }
            }
            let Some((position, outcome)) = running.next().await else {
                return group.outcome(prefix);
            };
            if outcome.is_done() {
                for &dependant in block.order.dependants[position].iter() {
                    unmet[dependant] -= 1;
                    ready.extend((unmet[dependant] == 0).then_some(dependant));
                }
            }
            group.note(outcome);
        }
    }
}
