//! The walk of a whole run: what comes before its first step, and after its last.

use anyhow::Result;

use super::Context;
use crate::activity::has_pipefail;
use crate::definition::Step;
use crate::engine::Runner;
use crate::engine::outcome::Outcome;
use crate::record::{Happening, Key, Run};

impl Runner<'_> {
    /// Walks the run as far as it goes, and records how it then stands.
    pub async fn walk(self) -> Result<Run> {
        let outcome = self.walk_steps().await?;
        self.finish(outcome).await
    }

    pub(in crate::engine) async fn walk_steps(&self) -> Result<Outcome> {
        self.turns.resume(&self.journal.nodes());
        // CI systems pass a secret that they withhold as an empty variable.
        let is_empty = |name: &&str| self.journal.secrets.borrow().get(name) == Some("");
        for name in self.definition.secrets().into_iter().filter(is_empty) {
            self.emit(&Key::root(), Happening::Warning(format!("the secret {name} is empty")));
        }
        if self.definition.steps().any(Step::pipes_in_default_shell) && !has_pipefail() {
            let warning = "there is no bash, and /bin/sh has no `pipefail`, so a pipeline fails \
                only if its last command does; install bash";
            self.emit(&Key::root(), Happening::Warning(warning.into()));
        }
        self.stop_leftovers(&Key::root(), |node| node.ending().is_none()).await;
        if self.run.final_status.is_some() {
            self.fetch_secrets().await;
        }
        let outcome = self.attend(Context::root(self).instance()).await;
        if let Some(request) = self.stuck.request() {
            // With no end recorded, the next runner takes it for a crash and looks for its
            // programs.
            self.journal.runtime.commit().await;
            anyhow::bail!("{}", request.failure.message);
        }
        if outcome.is_done() || self.final_status.borrow().is_some() {
            self.give_up_waiting(&Key::root()).await;
        }
        Ok(outcome)
    }
}
