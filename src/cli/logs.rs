//! `flowrun logs`.

use anyhow::Result;

use super::global::Global;
use crate::definition::Definition;
use crate::record::{Problem, Run, StepPath};
use crate::report::logs;
use crate::store::Store;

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
        let path = self.path.as_deref().map(|typed| resolve(&store, &run, typed)).transpose()?;
        // `.` is the whole run, whose path is empty.
        let path = path.filter(|path| !path.is_empty());
        logs::print(&store, &run, path.as_deref(), self.follow, !global.quiet)
    }
}

/// The path as flowrun writes it.
fn resolve(store: &Store, run: &Run, typed: &str) -> Result<String> {
    let path = StepPath::typed(typed);
    match Definition::stored(&store.bundle(run)?)?.root.locate(path.0) {
        Ok(at) => Ok(at.key.path()),
        // A step that an edit has removed still has its logs.
        Err(_) if !store.attempts(run.number, 0, |key, _| path.holds(key))?.is_empty() => {
            Ok(path.0.into())
        }
        Err(why) => {
            Err(Problem::usage(format!("run {} has no step {typed}: {why}", run.id)).into())
        }
    }
}
