//! Turns a plan into changes to the run's nodes, so that whoever makes them decides nothing.

use super::{Facts, Move, Plan, Purpose, Request, Why};
use crate::record::{
    Ending, FailureKind, Key, Node, NodeKind, Payload, Reopening, Slot, Status, Transition,
};

#[derive(Debug)]
pub enum Operation {
    Apply(Key, Transition),
    /// Resets the node, and forgets its values and all inside it.
    Reset(Key),
    /// Forgets the node at this key, if there is one, and all inside it.
    Remove(Key),
    SetPayload(Key, Payload),
}

impl Plan {
    pub fn operations(&self, facts: &Facts, request: &Request) -> Vec<Operation> {
        let apply = |key: &Key, transition| Operation::Apply(key.clone(), transition);
        let mut all: Vec<_> =
            self.applied_undos.iter().map(|key| apply(key, Transition::ApplyUndo)).collect();
        let stale = self.stale.iter().filter(|(key, _)| facts.nodes.get(key).is_some());
        all.extend(stale.map(|(key, stale)| apply(key, Transition::Outdate(stale.clone()))));
        all.extend(self.edited_sleeps.iter().map(|key| apply(key, Transition::ClearPause)));
        for (key, own) in &self.moves {
            let remove = |slot| Operation::Remove(key.slot(slot));
            match own {
                Move::Reopen { ends_wait } => {
                    let node = facts.nodes.get(key).expect("only nodes are reopened");
                    // One that only waits is walked on as it is.
                    if node.status() != Status::Waiting || node.ending().is_some() || *ends_wait {
                        all.extend(Slot::HANDLERS.map(remove));
                        let reopening = reopening(facts, request, key, node, *ends_wait);
                        all.push(apply(key, Transition::Reopen(reopening)));
                    }
                }
                &Move::Handlers { before_finally } => {
                    all.extend(before_finally.then(|| remove(Slot::Finally)));
                    all.push(apply(key, Transition::ResumeHandlers { before_finally }));
                }
                Move::Redo(why) => match key.as_item() {
                    Some((rounds, index)) if *why == Why::Dependant => {
                        all.push(Operation::Remove(key.clone()));
                        all.push(apply(&rounds, Transition::DropRounds { from: index as u32 }));
                    }
                    _ => all.push(Operation::Reset(key.clone())),
                },
                Move::Remove => all.push(Operation::Remove(key.clone())),
            }
        }
        all.extend(self.skipped.iter().flat_map(|(key, kind)| skip(facts, request, key, *kind)));
        all
    }
}

fn reopening(
    facts: &Facts,
    request: &Request,
    key: &Key,
    node: &Node,
    ends_wait: bool,
) -> Reopening {
    let has_timed_out = node.error().is_some_and(|error| error.kind == FailureKind::Timeout);
    // A `repeat` counts its `max` from its first unfinished round.
    let earlier_rounds = || {
        let last = key.item(node.total().saturating_sub(1) as usize);
        let is_last_kept = facts.nodes.status(&last).is_finished()
            && !request.from.iter().any(|from| key.holds(from));
        node.total().saturating_sub(u32::from(!is_last_kept))
    };
    let is_next_iteration = request.purpose == Purpose::Resume;
    Reopening {
        renews_count: (node.ending().is_some() || has_timed_out)
            .then(|| if node.kind() == NodeKind::Repeat { earlier_rounds() } else { 0 }),
        drops_retry: ends_wait && node.kind().has_body(),
        renews_attempts: is_next_iteration && node.kind().is_leaf(),
        is_restart: !is_next_iteration
            && matches!(node.status(), Status::Running | Status::Failed | Status::Interrupted),
        forgets_crashes: request.purpose == Purpose::Restart,
        overrules_dispute: request.force && node.kind() == NodeKind::Each,
    }
}

/// A step that had succeeded is only spared being done again, and keeps its result.
fn skip(facts: &Facts, request: &Request, key: &Key, kind: NodeKind) -> [Operation; 2] {
    let (ending, exit_code, mut payload) = match facts.nodes.get(key) {
        Some(node) if node.status() == Status::Succeeded => {
            (Ending::Succeeded, node.exit_code(), Payload::clone(&(facts.payload)(key)))
        }
        _ => (Ending::Skipped, None, Payload::default()),
    };
    payload.outputs.extend(request.outputs.clone());
    [
        Operation::Apply(key.clone(), Transition::MarkDone { kind, ending, exit_code }),
        Operation::SetPayload(key.clone(), payload),
    ]
}
