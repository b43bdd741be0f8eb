//! Changes wait here until someone needs them durable, and then go to the disk in one synced
//! commit. So one commit ends a step and starts the next, and parallel steps and runs share
//! commits.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::Serialize;

use crate::definition::Bundle;
use crate::record::{Attempt, AttemptUpdate, Incident, Key, Node, Payload, Run};

pub enum Change {
    Node(Key, Node),
    /// Removes the node of this number, with its payload.
    NoNode(u32),
    Payload(u32, Rc<Payload>),
    Attempt(Attempt),
    AttemptIs(AttemptUpdate),
    /// What the attempt in this row left running has been stopped.
    NoTrace(u32),
    /// The item that it was at has another index now.
    AttemptMoved(u32, Key),
    /// `awaited` are the signals that it waits for, in case one has just come.
    Run {
        run: Box<Run>,
        awaited: Vec<Awaited>,
    },
    /// The run's files are now these.
    Bundle(Box<Bundle>),
    Incidents(Vec<Incident>),
    Note(String),
    SignalUsed(i64),
    NoSignals,
    /// The call has ended, so a request to cancel its child is spent, or has come too late.
    NoCancel(Key),
    /// Gives back the run's `lock` of this name, or all of them.
    Unlock(Option<String>),
}

/// A wait that a run has parked at.
#[derive(Serialize)]
pub struct Awaited {
    pub name: String,
    /// Its key.
    pub wait: String,
}

/// Rows are by id, so that one that changes twice before a commit is written once.
#[derive(Default)]
pub struct Batch {
    pub nodes: BTreeMap<i64, Option<(Key, Node)>>,
    pub payloads: BTreeMap<i64, Option<Rc<Payload>>>,
    pub attempts: BTreeMap<i64, Attempt>,
    pub others: Vec<(i64, Change)>,
}

impl Batch {
    pub fn payload(&self, id: i64) -> Option<Rc<Payload>> {
        self.payloads.get(&id).cloned().map(Option::unwrap_or_default)
    }

    pub fn uses_signal(&self, number: i64) -> bool {
        self.others
            .iter()
            .any(|(_, change)| matches!(change, Change::SignalUsed(used) if *used == number))
    }

    pub fn drops_cancel(&self, run: i64, call: &Key) -> bool {
        let drops = |change: &Change| matches!(change, Change::NoCancel(key) if key == call);
        self.others.iter().any(|(own, change)| *own == run && drops(change))
    }

    /// The run has taken the lock again before it was given back.
    pub fn keep_lock(&mut self, run: i64, name: &str) {
        let unlocks = |change: &Change| matches!(change, Change::Unlock(Some(own)) if own == name);
        self.others.retain(|(own, change)| *own != run || !unlocks(change));
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
            && self.payloads.is_empty()
            && self.attempts.is_empty()
            && self.others.is_empty()
    }
}
