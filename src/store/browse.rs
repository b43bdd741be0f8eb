//! What the console asks, each in a way that stays quick however much is stored.

use std::ops::ControlFlow;

use anyhow::Result;

use super::Store;
use super::columns::{ids, number, text};
use crate::record::{Incident, Run};

/// The first of a run's incidents, and how many it has.
pub struct Troubled {
    pub run: Run,
    pub incidents: Vec<Incident>,
    pub total: usize,
}

impl Store {
    /// Counts no further than `most`.
    pub fn count_incidents(&self, run: Option<i64>, most: u32) -> Result<usize> {
        let (first, last) = run.map_or((0, i64::MAX), ids);
        let sql = "SELECT count(*) FROM (SELECT 1 FROM incidents CROSS JOIN runs ON number = incidents.id >> 32
                   WHERE incidents.id BETWEEN ? AND ? AND fate IS NULL LIMIT ?)";
        let count = self.one(sql, [first, last, most.into()], |row| Ok(row.get::<_, u32>(0)?))?;
        Ok(count.unwrap_or(0) as usize)
    }

    /// The newest run with incidents whose number is below `before`.
    pub fn troubled(&self, before: Option<u32>, most: usize) -> Result<Option<Troubled>> {
        let before = before.map(|number| ids(number.min(i32::MAX as u32).into()).0);
        let Some((_, run, _)) = self.incidents(None, before, 1)?.pop() else {
            return Ok(None);
        };
        let found = self.incidents(Some(run.number), None, most)?;
        Ok(Some(Troubled {
            incidents: found.into_iter().map(|(.., incident)| incident).collect(),
            total: self.count_incidents(Some(run.number), u32::MAX)?,
            run,
        }))
    }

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
