//! `flowrun logs`.

use anyhow::Result;

use super::global::Global;
use crate::definition::Definition;
use crate::record::{Problem, StepPath};
use crate::report::logs;

/// Print a run's stored output, of every attempt
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  flowrun logs last\n  flowrun logs last 'deploy[1]/upload' --follow"
)]
pub struct Args {
    /// A run's id, a unique start of one, or `last`
    run: String,
    /// Only this step, and the steps inside it
    path: Option<String>,
    /// Go on printing until the run stops
    #[arg(long, short)]
    follow: bool,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let (store, run) = global.find(&self.run)?;
        // A step that an edit has removed still has its logs.
        if let Some(path) = &self.path
            && let Err(why) = Definition::stored(&store.bundle(&run)?)?.root.locate(path)
            && store.attempts(run.number, 0, |key, _| StepPath(path).holds(key))?.is_empty()
        {
            return Err(Problem::usage(format!("run {} has no step {path}: {why}", run.id)).into());
        }
        logs::print(&store, &run, self.path.as_deref(), self.follow, !global.quiet)
    }
}
