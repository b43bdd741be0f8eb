//! What a restart adds to the run's history.

use super::Restart;
use crate::record::wording::{first_of, listed};

const MOST_LINES: usize = 50;

impl Restart {
    /// What the restart does besides going on.
    pub fn actions(&self) -> Vec<String> {
        let names: Vec<_> = self.request.outputs.keys().collect();
        let with = match names.is_empty() {
            true => String::new(),
            false => format!(", with the outputs {}", listed(&names, 8)),
        };
        let skipped = self
            .request
            .skip
            .iter()
            .map(|key| format!("{} is skipped by an operator{with}", key.path()));
        let forced = self.plan.refusals.iter().filter(|_| self.request.force);
        let forced = forced.map(|refusal| format!("forced, though {refusal}"));
        first_of(skipped.chain(self.plan.redone()).chain(forced).collect(), MOST_LINES)
    }

    pub(super) fn history(&self) -> Vec<String> {
        let first = format!("restarted when {}", self.run.status);
        [vec![first], self.changes.clone(), self.actions()].concat()
    }
}
