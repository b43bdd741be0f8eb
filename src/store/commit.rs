//! Queues changes, and writes the batch of them.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::batch::Change;
use super::columns::{Json, id, ids};
use super::runs::digest;
use crate::record::AttemptUpdate;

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
                    attempt.status = status;
                    attempt.ended = ended;
                    attempt.error = error;
                    attempt.trace = trace;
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
