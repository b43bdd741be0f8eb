//! The runs that need an operator. A runner stores a run's incidents when it stops. One that has
//! died could not, so its run's are made up from the steps that were running.

use std::ops::ControlFlow;

use anyhow::Result;

use super::Store;
use super::columns::{ids, json};
use crate::record::{Failure, Incident, Run, Status};

/// The first of a run's incidents, and how many it has.
pub struct Troubled {
    pub run: Run,
    pub incidents: Vec<Incident>,
    pub total: usize,
}

impl Store {
    /// Shows the runs whose numbers are below `before`, the newest first, each with up to `most`
    /// of its incidents.
    pub fn troubled(
        &self,
        before: Option<i64>,
        most: usize,
        mut visit: impl FnMut(Troubled) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut before = before.unwrap_or(i64::MAX).min(i32::MAX.into());
        let mut abandoned = self.abandoned()?;
        abandoned.retain(|run| run.number < before);
        loop {
            let sql = "SELECT id >> 32 FROM incidents WHERE id < ? ORDER BY id DESC LIMIT 1";
            let stored: Option<i64> = self.one(sql, [ids(before).0], |row| Ok(row.get(0)?))?;
            let troubled = match (abandoned.pop_if(|run| Some(run.number) >= stored), stored) {
                (Some(run), _) => {
                    let mut incidents = self.interrupted_steps(&run)?;
                    let total = incidents.len();
                    incidents.truncate(most);
                    Troubled { run, incidents, total }
                }
                (None, Some(number)) => {
                    before = number;
                    // It may have been pruned just now.
                    let Some(run) = self.run(number)? else { continue };
                    let total = self.count_stored(ids(number), u32::MAX)?;
                    Troubled { incidents: self.incidents(number, most)?, run, total }
                }
                (None, None) => return Ok(()),
            };
            before = troubled.run.number;
            if visit(troubled)?.is_break() {
                return Ok(());
            }
        }
    }

    /// The first of those that the run's last runner stored.
    pub fn incidents(&self, run: i64, most: usize) -> Result<Vec<Incident>> {
        let sql = "SELECT data FROM incidents WHERE id BETWEEN ? AND ? ORDER BY id DESC LIMIT ?";
        let (first, last) = ids(run);
        self.all(sql, [first, last, most.try_into().unwrap_or(-1)], |row| json(row, 0))
    }

    /// Counts no further than about `most`, and one for each run whose runner has died.
    pub fn count_incidents(&self, most: u32) -> Result<usize> {
        Ok(self.count_stored((0, i64::MAX), most)? + self.abandoned()?.len())
    }

    fn count_stored(&self, (first, last): (i64, i64), most: u32) -> Result<usize> {
        let sql = "SELECT count(*) FROM (SELECT 1 FROM incidents WHERE id BETWEEN ? AND ? LIMIT ?)";
        let count = self.one(sql, [first, last, most.into()], |row| Ok(row.get::<_, u32>(0)?))?;
        Ok(count.unwrap_or(0) as usize)
    }

    /// The runs whose runner has died, oldest first, but for those that a scheduler will carry on.
    fn abandoned(&self) -> Result<Vec<Run>> {
        let sql = "SELECT number FROM runs WHERE status = 'running'
                   AND (wake IS NULL OR fate IS NOT NULL) ORDER BY number";
        let runs = self.all(sql, [], |row| self.run(row.get(0)?))?;
        Ok(runs.into_iter().flatten().filter(|run| run.crashed).collect())
    }

    fn interrupted_steps(&self, run: &Run) -> Result<Vec<Incident>> {
        let nodes = self.nodes_where(run.number, |_, status| status == Status::Running)?;
        let steps =
            nodes.0.iter().filter(|(_, node)| node.kind().is_leaf() && node.ending().is_none());
        let mut incidents: Vec<_> = steps
            .map(|(key, node)| Incident::at(key, node, Failure::runner_died().at(key)))
            .collect();
        if incidents.is_empty() {
            incidents.push(Incident::of_run(Failure::runner_died().into()));
        }
        Ok(incidents)
    }
}
