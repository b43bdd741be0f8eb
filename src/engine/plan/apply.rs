//! Carries a plan out. All of it goes into one commit.

use std::collections::HashMap;

use super::{Move, Plan, Purpose, Request};
use crate::engine::journal::Journal;
use crate::record::{
    Dispute, Ending, FailureKind, Key, Node, NodeKind, OnFailure, Payload, Slot, Status, Time,
};

impl Plan {
    pub fn apply(&self, journal: &Journal, request: &Request) {
        let has_succeeded = |key: &Key| journal.nodes().status(key) == Status::Succeeded;
        let kept = request.skip.iter().filter(|key| has_succeeded(key));
        let kept: HashMap<_, _> =
            kept.map(|key| (key, (journal.node(key).exit_code, journal.payload(key)))).collect();
        for key in &self.heeded {
            journal.update(key, |node| node.heeded = true);
        }
        for (key, stale) in self.stale.iter().filter(|(key, _)| journal.nodes().get(key).is_some())
        {
            journal.update(key, |node| {
                let own = node.stale.get_or_insert_default();
                own.condition |= stale.condition;
                own.items |= stale.items;
                own.inputs.extend(stale.inputs.clone());
            });
        }
        for key in &self.rewound {
            journal.update(key, |node| node.wake = None);
        }
        // Outer nodes sort first, so a loop still sees how its items stood.
        for (key, own) in &self.moves {
            match own {
                Move::Reopen { ends_wait } => reopen(journal, key, *ends_wait, request),
                Move::Handlers { before_finally } => go_on_handling(journal, key, *before_finally),
                Move::Redo(super::Why::Dependant) if key.index().is_some() => {
                    journal.remove_within(key);
                    let (rounds, index) =
                        (Key::from(key.ancestors().next().unwrap_or_default()), key.index());
                    journal.update(&rounds, |node| {
                        node.total = node.total.min(index.unwrap_or_default() as u32);
                        (node.spent, node.wake) = (node.total.saturating_sub(1), None);
                    });
                }
                Move::Redo(_) => journal.reset(key),
                Move::Remove => journal.remove_within(key),
            }
        }
        for (key, kind) in &self.skipped {
            // One that had succeeded is only spared being done again, and keeps its result.
            let (exit_code, payload) = kept.get(key).cloned().unwrap_or_default();
            let ending = if kept.contains_key(key) { Ending::Succeeded } else { Ending::Skipped };
            let open = journal.update(key, |node| {
                (node.status, node.ended) = (ending.status(), Some(Time::now()));
                (node.ending, node.exit_code) = (Some(ending), exit_code);
                (node.error, node.retry_at, node.signal) = (None, None, None);
                // It was done by hand, so what must not be repeated now has been done.
                (node.kind, node.began) = (*kind, true);
                node.open.take()
            });
            journal.mark(open, Status::Skipped, None);
            let mut payload = Payload::clone(&payload);
            payload.outputs.extend(request.outputs.clone());
            journal.set_payload(key, payload);
        }
    }
}

fn reopen(journal: &Journal, key: &Key, ends_wait: bool, request: &Request) {
    let before = journal.node(key);
    if before.status == Status::Waiting && before.ending.is_none() && !ends_wait {
        return;
    }
    Slot::HANDLERS.into_iter().for_each(|slot| journal.remove_within(&key.slot(slot)));
    let has_timed_out =
        before.error.as_ref().is_some_and(|error| error.kind == FailureKind::Timeout);
    let renews_count = before.ending.is_some() || has_timed_out;
    // A `repeat` counts its `max` from its first unfinished round.
    let is_last_finished =
        journal.nodes().status(&key.item(before.total.saturating_sub(1) as usize)).is_finished();
    let is_redone = request.from.iter().any(|from| key.holds(from));
    let spent = before.total.saturating_sub(u32::from(!is_last_finished || is_redone));
    journal.update(key, |node: &mut Node| {
        if renews_count {
            node.spent = if node.kind == NodeKind::Repeat { spent } else { 0 };
        }
        if ends_wait && node.kind.has_body() {
            (node.retry_at, node.carries_on) = (None, true);
        }
        match request.purpose {
            Purpose::Resume if node.kind.is_leaf() => (node.attempts, node.carries_on) = (0, false),
            Purpose::Resume => {}
            _ => {
                node.restarting |= !node.status.is_finished()
                    && !matches!(node.status, Status::Waiting | Status::Pending)
            }
        }
        if request.force && node.kind == NodeKind::Each {
            node.stale.iter_mut().for_each(|stale| stale.dispute = Dispute::Overruled);
        }
        if request.purpose == Purpose::Restart {
            node.crashes = 0;
        }
        (node.status, node.ending, node.error) = (Status::Pending, None, None);
        (node.deadline, node.ended) = (None, None);
    });
}

fn go_on_handling(journal: &Journal, key: &Key, before_finally: bool) {
    if before_finally {
        journal.remove_within(&key.slot(Slot::Finally));
    }
    journal.update(key, |node| {
        node.ending = match node.ending.take() {
            Some(Ending::Recovered(error)) if before_finally => {
                Some(Ending::Catching { error, then: OnFailure::Fail })
            }
            Some(Ending::Discarded(error)) if before_finally => {
                Some(Ending::Catching { error, then: OnFailure::Continue })
            }
            Some(Ending::CancelHandled(error)) if before_finally => {
                Some(Ending::ChildCancelled(error))
            }
            other => other,
        };
        (node.status, node.error, node.ended) = (Status::Interrupted, None, None);
    });
}
