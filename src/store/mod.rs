//! The state directory: one SQLite file, the locks and the logs. All of the SQL is in this folder.

mod batch;
mod browse;
mod claims;
mod columns;
mod commit;
mod incidents;
mod lock;
mod logs;
mod migrations;
mod nodes;
mod open;
mod prune;
mod requests;
mod runs;

use std::cell::RefCell;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use rusqlite::{Connection, Params, Row};

use crate::record::Problem;

pub use batch::{Awaited, Change};
pub use claims::Claim;
pub use incidents::Troubled;
pub use logs::{Log, Removed};
pub use requests::Signal;
pub use runs::{Filter, NewRun};

pub struct Store {
    db: Connection,
    dir: PathBuf,
    /// In the names of its folders.
    token: String,
    /// After `db`, so that the database is closed before another host is let in.
    claims: Rc<claims::Claims>,
    /// The directory, and the inode of each of the database's files in it.
    opened: (File, Vec<(&'static str, u64)>),
    batch: RefCell<batch::Batch>,
}

impl Store {
    /// Gives nothing if the run has a runner.
    pub fn claim(&self, run: i64) -> Result<Option<Claim>> {
        self.claims.claim(run)
    }

    pub fn has_runner(&self, run: i64) -> Result<bool> {
        self.claims.is_claimed(run)
    }

    pub fn identity(&self) -> Result<(u64, u64)> {
        self.claims.identity()
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// One transaction, or a part of the one that is open. It takes the write lock at once, since
    /// a transaction that starts as a reader cannot wait for it.
    pub fn write<T>(&self, write: impl FnOnce() -> Result<T>) -> Result<T> {
        if !self.db.is_autocommit() {
            return write();
        }
        let attempt = || {
            self.check_present()?;
            self.execute("BEGIN IMMEDIATE", [])?;
            let written = write().and_then(|written| self.execute("COMMIT", []).map(|_| written));
            if !self.db.is_autocommit() {
                self.execute("ROLLBACK", [])?;
            }
            written
        };
        attempt().map_err(|error| {
            trouble(format!("cannot write the state in {}", self.dir.display()), error)
        })
    }

    /// Reads that see one moment, whatever a runner commits meanwhile.
    pub fn snapshot<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let _transaction = self.db.unchecked_transaction()?;
        read()
    }

    fn execute(&self, sql: &str, params: impl Params) -> Result<usize> {
        Ok(self.db.prepare_cached(sql)?.execute(params)?)
    }

    fn each(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(sql)?;
        let mut rows = statement.query(params)?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each(sql, params, |row| read(row).map(|one| all.push(one)))?;
        Ok(all)
    }

    fn one<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl Fn(&Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(sql, params, read)?.pop())
    }

    /// Changes whenever another connection commits.
    pub fn version(&self) -> Result<i64> {
        self.check_present()?;
        let version = self.one("PRAGMA data_version", [], |row| Ok(row.get(0)?))?;
        Ok(version.unwrap_or_default())
    }
}

/// SQLite's errors have their own words again as their source, so only the first are kept.
fn trouble(what: String, error: anyhow::Error) -> anyhow::Error {
    if error.is::<Problem>() { error } else { anyhow::anyhow!("{what}: {error}") }
}
