//! Which run has taken each process `lock`. A name may hold a secret, so only its digest is stored.

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::runs::digest;
use crate::record::Run;

impl Store {
    /// The run that took the lock last, unless it has given it back.
    pub fn lock_taker(&self, name: &str) -> Result<Option<Run>> {
        let sql = "SELECT run FROM locks WHERE digest = ?";
        let number = self.one(sql, [digest(name)], |row| Ok(row.get(0)?))?;
        Ok(number.map(|number| self.run(number)).transpose()?.flatten())
    }

    pub fn set_lock_taker(&self, name: &str, run: i64) -> Result<()> {
        self.batch.borrow_mut().keep_lock(run, name);
        let sql =
            "INSERT INTO locks VALUES (?1, ?2) ON CONFLICT DO UPDATE SET run = ?2 WHERE run != ?2";
        self.execute(sql, params![digest(name), run]).map(drop)
    }
}
