//! Deletes old runs, and gives their disk space back.

use std::time::Duration;

use anyhow::Result;

use super::columns::ids;
use super::{Removed, Store};
use crate::record::{Run, RunStatus, Time};

/// Runs deleted in one transaction: few enough that runners beside it are not held up.
const AT_ONCE: usize = 100;

#[derive(Default)]
pub struct Pruned {
    pub runs: usize,
    pub removed: Removed,
}

impl Store {
    /// `let_go` sees each run while it is claimed, and tells whether it may go.
    pub async fn prune(
        &self,
        before: Time,
        unfinished: bool,
        let_go: impl AsyncFn(&Run, &mut Removed) -> Result<bool>,
    ) -> Result<Pruned> {
        let may_go = |run: &Run| {
            let is_stuck = matches!(run.status, RunStatus::Failed | RunStatus::Interrupted);
            // A cancelled run may still have clean-up to do.
            let has_incidents =
                || self.incidents(run.number, 1).map_or(true, |all| !all.is_empty());
            let is_over =
                run.status.is_for_good() && (unfinished || !run.crashed && !has_incidents());
            // With a wake time, a scheduler is going to pick it up.
            run.updated <= before && run.wake.is_none() && (is_over || unfinished && is_stuck)
        };
        let (mut pruned, size) = (Pruned::default(), self.size()?);
        let old = self
            .all("SELECT number FROM runs WHERE updated <= ?", [before], |row| Ok(row.get(0)?))?;
        for numbers in old.chunks(AT_ONCE) {
            let mut doomed = Vec::new();
            for &number in numbers {
                // Look before claiming, so that a restart of a run that stays is never refused.
                if self.run(number)?.is_some_and(|run| may_go(&run))
                    && let Some(claim) = self.claim(number)?
                    && let Some(run) = self.claimed(number, &claim)?.filter(may_go)
                    && let_go(&run, &mut pruned.removed).await?
                {
                    pruned.removed.remove(&self.logs_dir(number));
                    pruned.removed.remove(&self.checkpoints_dir(number));
                    doomed.push((number, claim));
                }
            }
            if !doomed.is_empty() {
                self.write(|| doomed.iter().try_for_each(|(number, _)| self.delete(*number)))?;
            }
            pruned.runs += doomed.len();
        }
        if pruned.runs > 0 {
            self.write(|| {
                self.execute(
                    "DELETE FROM definitions WHERE digest NOT IN (SELECT definition FROM runs)",
                    [],
                )
            })?;
            self.write(|| self.each("PRAGMA incremental_vacuum", [], |_| Ok(())))?;
            // Emptying the log waits for readers and holds writers up, so it is not waited for
            // long.
            self.db.busy_timeout(Duration::from_millis(500))?;
            self.each("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
        }
        pruned.removed.bytes += size.saturating_sub(self.size()?);
        Ok(pruned)
    }

    fn delete(&self, run: i64) -> Result<()> {
        for table in ["nodes", "payloads", "attempts", "incidents"] {
            self.execute(&format!("DELETE FROM {table} WHERE id BETWEEN ? AND ?"), ids(run))?;
        }
        for table in ["notes", "signals", "cancels", "locks"] {
            self.execute(&format!("DELETE FROM {table} WHERE run = ?"), [run])?;
        }
        self.execute("DELETE FROM runs WHERE number = ?", [run]).map(drop)
    }

    fn size(&self) -> Result<u64> {
        let sql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.one(sql, [], |row| Ok(row.get::<_, i64>(0)?))?.unwrap_or(0) as u64)
    }
}
