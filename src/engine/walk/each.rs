//! `for_each`: the step once for each item of a stored list.

use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value;

use super::Context;
use super::block::Group;
use super::handlers::Work;
use super::step::Role;
use crate::definition::{Setting, Step};
use crate::engine::outcome::Outcome;
use crate::expr::{Dynamic, type_of};
use crate::record::{Dispute, Failure, Happening, Key, NodeKind, Payload, Transition, limits};

const PROGRESS_EVERY: Duration = Duration::from_millis(50);

impl<'a> Context<'a> {
    pub(super) async fn each(
        &self,
        key: &Key,
        step: &'a Step,
        items: &Dynamic,
        concurrency: Option<&Setting<u32>>,
    ) -> Work {
        if self.is_too_late(key) {
            return Work::Unstarted;
        }
        self.begin(key, NodeKind::Each);
        self.journal().apply(key, Transition::EnterLoop);
        self.runner.emit(key, Happening::Started { kind: NodeKind::Each, attempt: 1 });
        let scope = self.around(step);
        let prepared = scope
            .list(key, step, items)
            .and_then(|list| Ok((list, Setting::of(concurrency, &scope)?)));
        let outcome = match prepared {
            Ok((list, concurrency)) => {
                self.items(key, step, list, concurrency.unwrap_or(1) as usize).await
            }
            Err(failure) => self.failed(key, failure),
        };
        Work::unhandled(outcome)
    }

    /// The stored list, unless there is none yet or an edit has outdated it.
    fn list(&self, key: &Key, step: &Step, items: &Dynamic) -> Result<Rc<Payload>, Failure> {
        let (journal, node) = (self.journal(), self.journal().node(key));
        let stored = journal.payload(key);
        let stale = node.stale().cloned().unwrap_or_default();
        if node.has_payload() && !stale.items || self.stop.request().is_some() {
            return Ok(stored);
        }
        let items = match journal.seal(items.value(self)?) {
            Value::Array(items) if items.len() <= limits::ITEMS.most => items,
            Value::Array(items) => {
                return Err(Failure::limit(format!(
                    "a list of {} is past {}",
                    items.len(),
                    limits::ITEMS
                )));
            }
            other => {
                let message = format!(
                    "`for_each` needs a list, and got {}; lines() and from_json() make one \
                     from text",
                    type_of(&other)
                );
                return Err(Failure::expression(message));
            }
        };
        let indexes = new_indexes(&stored.items, &items);
        // An item that was edited looks like one that went and one that came, and would be
        // repeated.
        let has_new = indexes.iter().flatten().count() < items.len();
        let is_done = |old: &usize| {
            let node = journal.node(&key.item(*old));
            node.status().is_finished() || node.may_have_acted() && !step.restartable
        };
        let dropped = (0..indexes.len()).filter(|old| indexes[*old].is_none()).find(is_done);
        if let Some(old) = dropped
            && has_new
            && stale.dispute != Dispute::Overruled
        {
            journal.apply(key, Transition::DisputeList);
            let item = key.item(old).path();
            return Err(Failure::expression(format!(
                "the new list lacks the value of {item}, which has been done"
            )));
        }
        let is_moved = |(old, new): (usize, &Option<usize>)| {
            new.is_some_and(|new| new != old)
                && journal.nodes().status(&key.item(old)).is_finished()
        };
        if indexes.iter().enumerate().any(is_moved) {
            let warning =
                "finished items have other indexes in the new list, and are not done again";
            self.runner.emit(key, Happening::Warning(warning.into()));
        }
        journal.renumber(key, &indexes);
        journal.apply(key, Transition::StoreList { total: items.len() as u32 });
        journal.set_payload(key, Payload { items, ..Payload::default() });
        Ok(journal.payload(key))
    }

    async fn items(
        &self,
        key: &Key,
        step: &'a Step,
        list: Rc<Payload>,
        concurrency: usize,
    ) -> Outcome {
        let total = list.items.len();
        let mut group = Group::new(self, step.keep_going, (0..total).map(|index| key.item(index)));
        let (mut indexes, mut running) = (0..total, FuturesUnordered::new());
        let (mut done, mut failed, mut waiting, mut last_report) = (0, 0, 0, Instant::now());
        let progress = |done, failed| {
            self.runner.emit(key, Happening::Progress { done, failed, total: Some(total) })
        };
        progress(0, 0);
        loop {
            let mut ended = None;
            // A waiting item keeps its place; but once nothing new may start, all that wait are
            // seen to.
            let is_closed = self.stop.request().is_some() || group.inner.closed.get();
            if let Some(index) = (running.len() + if is_closed { 0 } else { waiting } < concurrency)
                .then(|| indexes.next())
                .flatten()
            {
                let item = key.item(index);
                ended = self.recorded(&item);
                if ended.is_none() {
                    if group.admits(&item) {
                        let inner = group.inner.in_turn(step, key, index, Some(list.clone()));
                        running.push(async move {
                            inner.runner.idle.yield_sometimes().await;
                            inner.unit(item, step, Role::Unit).await
                        });
                    }
                    continue;
                }
            }
            let was_recorded = ended.is_some();
            let Some(outcome) = (if was_recorded { ended } else { running.next().await }) else {
                break;
            };
            done += usize::from(outcome.is_done());
            failed += usize::from(matches!(outcome, Outcome::Failed(_) | Outcome::Held(_)));
            waiting += usize::from(outcome.is_waiting());
            group.note(outcome);
            if last_report.elapsed() > PROGRESS_EVERY || running.is_empty() && total <= 1000 {
                last_report = Instant::now();
                progress(done, failed);
            }
        }
        progress(done, failed);
        group.outcome(key)
    }
}

/// Where each item of an old list is in a new one, going by its value.
fn new_indexes(old: &[Value], new: &[Value]) -> Vec<Option<usize>> {
    let mut places: HashMap<_, VecDeque<_>> = HashMap::new();
    if !old.is_empty() {
        for (index, item) in new.iter().enumerate() {
            places.entry(item).or_default().push_back(index);
        }
    }
    old.iter().map(|item| places.get_mut(item)?.pop_front()).collect()
}
