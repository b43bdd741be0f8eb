//! What the console asks, each in a way that stays quick however much is stored.

use std::ops::ControlFlow;

use anyhow::Result;

use super::Store;
use super::columns::{ids, number, text};

impl Store {
    /// Shows the row and key of each failed attempt, the latest first.
    pub fn failed_attempts(
        &self,
        run: i64,
        mut visit: impl FnMut(u32, &str) -> ControlFlow<()>,
    ) -> Result<()> {
        let mut statement = self.db.prepare_cached(
            "SELECT id, key FROM attempts WHERE id BETWEEN ? AND ? AND status = 'failed' ORDER \
             BY id DESC",
        )?;
        let mut rows = statement.query(ids(run))?;
        while let Some(row) = rows.next()?
            && visit(number(row)?, text(row, 1)?).is_continue()
        {}
        Ok(())
    }

    /// The first names in order. It hops from one to the next in the index, and reads no run.
    pub fn processes(&self, most: u32) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE names (name) AS (
                       SELECT min(process) FROM runs
                       UNION ALL
                       SELECT (SELECT min(process) FROM runs WHERE process > name) FROM names WHERE name IS NOT NULL
                   ) SELECT name FROM names WHERE name IS NOT NULL LIMIT ?";
        self.all(sql, [most], |row| Ok(row.get(0)?))
    }
}
