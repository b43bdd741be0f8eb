//! What an operator asks of a run from outside: signals and cancels. Its runner polls for them.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::columns::{Json, ids, json, text};
use crate::record::{Key, Time, Values};

pub struct Signal {
    pub number: i64,
    pub sent: Time,
    /// Sealed.
    pub values: Values,
}

impl Store {
    /// Records a request, and makes a waiting run due. Gives nothing if the run has ended for good.
    /// What `record` reads cannot change before the request is stored.
    pub fn request<T>(&self, run: i64, record: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        self.write(|| {
            let sql =
                "SELECT 1 FROM runs WHERE number = ? AND status != 'succeeded' AND fate IS NULL";
            if self.one(sql, [run], |_| Ok(()))?.is_none() {
                return Ok(None);
            }
            let recorded = record()?;
            self.execute(
                "UPDATE runs SET wake = ?2, updated = ?2 WHERE number = ?1 AND status = 'waiting'",
                params![run, Time::now()],
            )?;
            Ok(Some(recorded))
        })
    }

    /// With `wait`, no other wait of that name can take it.
    pub fn add_signal(
        &self,
        run: i64,
        name: &str,
        values: &Values,
        wait: Option<&Key>,
    ) -> Result<()> {
        self.execute(
            "INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?)",
            params![run, name, wait.map(Key::as_str), Time::now(), Json(values)],
        )?;
        self.write_note(run, &format!("signal `{name}` was sent")).map(drop)
    }

    /// For each signal of that name that no wait has used: the wait that it was sent to, if any.
    pub fn unused_signals(&self, run: i64, name: &str) -> Result<Vec<Option<Key>>> {
        self.all("SELECT wait FROM signals WHERE run = ? AND name = ?", params![run, name], |row| {
            Ok(row.get_ref(0)?.as_str_or_null()?.map(Key::from))
        })
    }

    /// The oldest signal of that name that no wait has used, and that the one at `wait` may. One
    /// that was sent to this wait comes first.
    pub fn next_signal(&self, run: i64, name: &str, wait: &Key) -> Result<Option<Signal>> {
        let sql = "SELECT number, sent, data FROM signals WHERE run = ?1 AND name = ?2 AND \
            coalesce(wait, ?3) = ?3 ORDER BY wait IS NULL, number";
        let signals = self.all(sql, params![run, name, wait.as_str()], |row| {
            Ok(Signal { number: row.get(0)?, sent: row.get(1)?, values: json(row, 2)? })
        })?;
        Ok(signals.into_iter().find(|signal| !self.batch.borrow().uses_signal(signal.number)))
    }

    pub fn cancel_run(&self, run: i64) -> Result<()> {
        self.execute("DELETE FROM incidents WHERE id BETWEEN ? AND ?", ids(run))?;
        let sql = "UPDATE runs SET fate = 'cancelled', status = iif(status = 'running', status, \
            'cancelled') WHERE number = ?";
        self.execute(sql, [run])?;
        self.make_due(run)?;
        self.write_note(run, "an operator cancelled the run").map(drop)
    }

    /// So that a scheduler sees to it, if nobody else does.
    pub fn make_due(&self, run: i64) -> Result<()> {
        let sql = "UPDATE runs SET wake = ?2, updated = ?2 WHERE number = ?1";
        self.write(|| self.execute(sql, params![run, Time::now()])).map(drop)
    }

    pub fn cancel_child(&self, run: i64, call: &Key) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO cancels VALUES (?, ?)";
        self.execute(sql, params![run, call.as_str()]).map(drop)
    }

    pub fn is_cancelled(&self, run: i64) -> Result<bool> {
        Ok(self
            .one("SELECT 1 FROM runs WHERE number = ? AND fate = 'cancelled'", [run], |_| Ok(()))?
            .is_some())
    }

    /// The calls whose children are to be cancelled.
    pub fn cancels(&self, run: i64) -> Result<Vec<Key>> {
        let sql = "SELECT key FROM cancels WHERE run = ?";
        let mut calls = self.all(sql, [run], |row| Ok(text(row, 0)?.into()))?;
        calls.retain(|call| !self.batch.borrow().drops_cancel(run, call));
        Ok(calls)
    }
}
