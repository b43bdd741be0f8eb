//! Changes wait here until someone needs them durable, and then go to the disk in one synced
//! commit. So one commit ends a step and starts the next, and parallel steps and runs share
//! commits.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rusqlite::params;

use super::columns::{Json, id, ids};
use super::runs::digest;
use super::{Awaited, Store};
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

/// Rows are by id, so that one that changes twice before a commit is written once.
#[derive(Default)]
pub struct Batch {
    nodes: BTreeMap<i64, Option<(Key, Node)>>,
    payloads: BTreeMap<i64, Option<Rc<Payload>>>,
    attempts: BTreeMap<i64, Attempt>,
    others: Vec<(i64, Change)>,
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

    fn is_empty(&self) -> bool {
        self.nodes.is_empty()
            && self.payloads.is_empty()
            && self.attempts.is_empty()
            && self.others.is_empty()
    }
}

impl Store {
    pub fn queue(&self, run: i64, change: Change) {
        let batch = &mut *self.batch.borrow_mut();
        match change {
            Change::Node(key, node) => {
                drop(batch.nodes.insert(id(run, node.number()), Some((key, node))))
            }
            Change::NoNode(number) => {
                batch.nodes.insert(id(run, number), None);
                batch.payloads.insert(id(run, number), None);
            }
            Change::Payload(number, payload) => {
                drop(batch.payloads.insert(id(run, number), Some(payload)))
            }
            Change::Attempt(attempt) => drop(batch.attempts.insert(id(run, attempt.row), attempt)),
            Change::AttemptIs(AttemptUpdate { row, status, ended, error, trace })
                if batch.attempts.contains_key(&id(run, row)) =>
            {
                batch.attempts.entry(id(run, row)).and_modify(|attempt| {
                    (attempt.status, attempt.ended, attempt.error, attempt.trace) =
                        (status, ended, error, trace);
                });
            }
            Change::NoTrace(row) if batch.attempts.contains_key(&id(run, row)) => {
                batch.attempts.entry(id(run, row)).and_modify(|attempt| attempt.trace = None);
            }
            other => batch.others.push((run, other)),
        }
    }

    /// Writes and syncs all that is queued. If that fails, none of it is written.
    pub fn commit(&self) -> Result<()> {
        let batch = self.batch.take();
        if batch.is_empty() {
            return Ok(());
        }
        self.write(|| {
            for (id, node) in batch.nodes {
                match node {
                    Some((key, node)) => self.write_node(id >> 32, &key, node)?,
                    None => drop(self.execute("DELETE FROM nodes WHERE id = ?", [id])?),
                }
            }
            for (id, payload) in batch.payloads {
                match payload {
                    Some(payload) => self.write_payload(id >> 32, id as u32, &payload)?,
                    None => drop(self.execute("DELETE FROM payloads WHERE id = ?", [id])?),
                }
            }
            batch.others.iter().try_for_each(|(run, change)| self.apply(*run, change).map(drop))?;
            batch
                .attempts
                .iter()
                .try_for_each(|(id, attempt)| self.write_attempt(id >> 32, attempt))
        })
    }

    fn apply(&self, run: i64, change: &Change) -> Result<usize> {
        match change {
            Change::AttemptIs(AttemptUpdate { row, status, ended, error, trace }) => self.execute(
                "UPDATE attempts SET status = ?, ended = ?, error = ?, trace = ? WHERE id = ?",
                params![
                    status.name(),
                    ended,
                    error.as_ref().map(Json),
                    trace.as_ref().map(Json),
                    id(run, *row)
                ],
            ),
            Change::NoTrace(row) => {
                self.execute("UPDATE attempts SET trace = NULL WHERE id = ?", [id(run, *row)])
            }
            Change::AttemptMoved(row, key) => self.execute(
                "UPDATE attempts SET key = ? WHERE id = ?",
                params![key.as_str(), id(run, *row)],
            ),
            Change::Run { run, awaited } => self.write_run(run, awaited),
            Change::Bundle(bundle) => self.execute(
                "UPDATE runs SET definition = ? WHERE number = ?",
                params![self.insert_bundle(bundle)?, run],
            ),
            Change::Incidents(incidents) => {
                self.execute("DELETE FROM incidents WHERE id BETWEEN ? AND ?", ids(run))?;
                // They are listed by falling id, and a run's own should come in order.
                let rows = incidents.iter().rev().zip(0..);
                rows.map(|(incident, row)| {
                    self.execute(
                        "INSERT INTO incidents VALUES (?, ?)",
                        params![id(run, row), Json(incident)],
                    )
                })
                .sum()
            }
            Change::Note(text) => self.write_note(run, text),
            Change::SignalUsed(number) => {
                self.execute("DELETE FROM signals WHERE number = ?", [number])
            }
            Change::NoSignals => self.execute("DELETE FROM signals WHERE run = ?", [run]),
            Change::Unlock(None) => self.execute("DELETE FROM locks WHERE run = ?", [run]),
            Change::Unlock(Some(name)) => self.execute(
                "DELETE FROM locks WHERE digest = ? AND run = ?",
                params![digest(name), run],
            ),
            Change::NoCancel(key) => self.execute(
                "DELETE FROM cancels WHERE run = ? AND key = ?",
                params![run, key.as_str()],
            ),
            Change::Node(..) | Change::NoNode(_) | Change::Payload(..) | Change::Attempt(_) => {
                unreachable!("`queue` files these by id")
            }
        }
    }
}
