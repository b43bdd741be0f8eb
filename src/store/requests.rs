//! What an operator asks of a run from outside: signals and cancels. Its runner polls for them.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::columns::{Json, json, text};
use crate::record::{Key, Time, Values};

pub struct Signal {
    pub number: i64,
    pub sent: Time,
    /// Sealed.
    pub values: Values,
}

impl Store {
    /// Records a request with its line of history, unless the run has just ended for good.
    fn request(
        &self,
        run: i64,
        note: &str,
        record: impl FnOnce() -> Result<usize>,
    ) -> Result<bool> {
        self.write(|| {
            let sql =
                "SELECT 1 FROM runs WHERE number = ? AND status != 'succeeded' AND fate IS NULL";
            if self.one(sql, [run], |_| Ok(()))?.is_none() {
                return Ok(false);
            }
            record()?;
            self.write_note(run, note)?;
            self.execute(
                "UPDATE runs SET wake = ?2, updated = ?2 WHERE number = ?1 AND status = 'waiting'",
                params![run, Time::now()],
            )?;
            Ok(true)
        })
    }

    pub fn send_signal(
        &self,
        run: i64,
        name: &str,
        values: &Values,
        wait: Option<&Key>,
    ) -> Result<bool> {
        self.request(run, &format!("signal `{name}` was sent"), || {
            self.execute(
                "INSERT INTO signals VALUES (NULL, ?, ?, ?, ?, ?)",
                params![run, name, wait.map(Key::as_str), Time::now(), Json(values)],
            )
        })
    }

    /// The oldest signal of that name that no wait has used, and that the one at `wait` may.
    pub fn next_signal(&self, run: i64, name: &str, wait: &Key) -> Result<Option<Signal>> {
        let sql = "SELECT number, sent, data FROM signals WHERE run = ?1 AND name = ?2 AND \
            coalesce(wait, ?3) = ?3 ORDER BY number";
        let signals = self.all(sql, params![run, name, wait.as_str()], |row| {
            Ok(Signal { number: row.get(0)?, sent: row.get(1)?, values: json(row, 2)? })
        })?;
        Ok(signals.into_iter().find(|signal| !self.batch.borrow().uses_signal(signal.number)))
    }

    pub fn ask_to_cancel(&self, run: i64, child: Option<&Key>) -> Result<bool> {
        match child {
            None => self.request(run, "an operator cancelled the run", || {
                // It is due, so that a scheduler cleans up if nobody else does.
                let sql = "UPDATE runs SET fate = 'cancelled', status = iif(status = 'running', \
                    status, 'cancelled'), wake = ? WHERE number = ?";
                self.execute(sql, params![Time::now(), run])
            }),
            Some(key) => self.request(
                run,
                &format!("an operator cancelled the child of {}", key.path()),
                || {
                    self.execute(
                        "INSERT OR IGNORE INTO cancels VALUES (?, ?)",
                        params![run, key.as_str()],
                    )
                },
            ),
        }
    }

    pub fn is_cancelled(&self, run: i64) -> Result<bool> {
        Ok(self
            .one("SELECT 1 FROM runs WHERE number = ? AND fate = 'cancelled'", [run], |_| Ok(()))?
            .is_some())
    }

    /// The calls whose children are to be cancelled.
    pub fn cancels(&self, run: i64) -> Result<Vec<Key>> {
        self.all("SELECT key FROM cancels WHERE run = ?", [run], |row| Ok(text(row, 0)?.into()))
    }
}
