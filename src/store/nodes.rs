//! A run's nodes, with their values and attempts.

use std::rc::Rc;

use anyhow::Result;
use rusqlite::{Row, params};

use super::Store;
use super::columns::{Json, id, ids, json, name, number, text};
use crate::record::{Attempt, Key, Node, Nodes, Payload, Sealed, Status, StoredNode};

const ATTEMPT: &str =
    "SELECT id, key, status, number, iteration, started, ended, error, trace FROM attempts";

fn attempt(row: &Row) -> Result<Attempt> {
    Ok(Attempt {
        row: number(row)?,
        key: text(row, 1)?.into(),
        status: name(text(row, 2)?)?,
        number: row.get(3)?,
        iteration: row.get(4)?,
        started: row.get(5)?,
        ended: row.get(6)?,
        error: json(row, 7)?,
        trace: json(row, 8)?,
    })
}

impl Store {
    pub fn nodes(&self, run: i64) -> Result<Nodes> {
        self.nodes_where(run, |_, _| true)
    }

    /// Shows each node's key and status to `wanted`, in the order they began, and reads only those.
    pub fn nodes_where(
        &self,
        run: i64,
        mut wanted: impl FnMut(&str, Status) -> bool,
    ) -> Result<Nodes> {
        let mut nodes = Nodes::default();
        self.each(
            "SELECT id, key, status, state FROM nodes WHERE id BETWEEN ? AND ?",
            ids(run),
            |row| {
                let (key, status) = (text(row, 1)?, name(text(row, 2)?)?);
                if wanted(key, status) {
                    let stored: StoredNode = json(row, 3)?;
                    nodes.0.insert(key.into(), stored.into_node(number(row)?, status));
                }
                Ok(())
            },
        )?;
        Ok(nodes)
    }

    pub fn payload(&self, run: i64, node: &Node) -> Result<Rc<Payload>> {
        self.payload_with(run, node, "stdout")
    }

    pub fn payload_less_stdout(&self, run: i64, node: &Node) -> Result<Rc<Payload>> {
        self.payload_with(run, node, "''")
    }

    fn payload_with(&self, run: i64, node: &Node, stdout: &str) -> Result<Rc<Payload>> {
        let id = id(run, node.number());
        if !node.has_payload() {
            return Ok(Rc::default());
        }
        if let Some(unwritten) = self.batch.borrow().payload(id) {
            return Ok(unwritten);
        }
        let payload =
            self.one(&format!("SELECT data, {stdout} FROM payloads WHERE id = ?"), [id], |row| {
                Ok(Payload { stdout: Sealed::from_stored(row.get(1)?), ..json(row, 0)? })
            })?;
        Ok(Rc::new(payload.unwrap_or_default()))
    }

    /// The attempts from row `first` on whose keys are wanted, in the order they began.
    pub fn attempts(
        &self,
        run: i64,
        first: u32,
        wanted: impl Fn(&str, Status) -> bool,
    ) -> Result<Vec<Attempt>> {
        let mut attempts = Vec::new();
        self.each(
            &format!("{ATTEMPT} WHERE id BETWEEN ? AND ?"),
            (id(run, first), ids(run).1),
            |row| {
                if wanted(text(row, 1)?, name(text(row, 2)?)?) {
                    attempts.push(attempt(row)?);
                }
                Ok(())
            },
        )?;
        Ok(attempts)
    }

    /// The attempts whose programs may still be running.
    pub fn traced_attempts(&self, run: i64) -> Result<Vec<Attempt>> {
        self.all(
            &format!("{ATTEMPT} WHERE id BETWEEN ? AND ? AND trace IS NOT NULL"),
            ids(run),
            attempt,
        )
    }

    pub fn attempt(&self, run: i64, row: u32) -> Result<Option<Attempt>> {
        self.one(&format!("{ATTEMPT} WHERE id = ?"), [id(run, row)], attempt)
    }

    /// The row of the run's latest attempt, or 0.
    pub fn last_attempt(&self, run: i64) -> Result<u32> {
        let sql = "SELECT id FROM attempts WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT 1";
        Ok(self.one(sql, ids(run), number)?.unwrap_or(0))
    }

    pub(super) fn write_node(&self, run: i64, key: &Key, node: Node) -> Result<()> {
        let (id, status) = (id(run, node.number()), node.status().name());
        let values = params![id, key.as_str(), status, Json(StoredNode::from(node))];
        self.execute("INSERT OR REPLACE INTO nodes VALUES (?, ?, ?, ?)", values).map(drop)
    }

    pub(super) fn write_payload(&self, run: i64, number: u32, payload: &Payload) -> Result<()> {
        let values = params![id(run, number), Json(payload), payload.stdout.as_stored()];
        self.execute("INSERT OR REPLACE INTO payloads VALUES (?, ?, ?)", values).map(drop)
    }

    pub(super) fn write_attempt(&self, run: i64, attempt: &Attempt) -> Result<()> {
        let Attempt { row, key, status, number, iteration, started, ended, error, trace } = attempt;
        let (error, trace) = (error.as_ref().map(Json), trace.as_ref().map(Json));
        let values = params![
            id(run, *row),
            key.as_str(),
            status.name(),
            number,
            iteration,
            started,
            ended,
            error,
            trace
        ];
        self.execute("INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            .map(drop)
    }
}
