//! The programs that a run's dead runner may have left running.

use anyhow::Result;

use crate::activity::has_orphans;
use crate::record::{Key, Run, Status, Trace};
use crate::store::Store;

/// Whether the run's programs are ours to look for. In a copy of the state directory, the
/// traces lead to the original's.
pub fn is_original(store: &Store, run: &Run) -> Result<bool> {
    Ok(run.home.identity == store.identity()?)
}

/// The attempts that were running when the run's runner died.
pub fn orphaned(store: &Store, run: &Run) -> Result<Option<(Vec<Key>, Vec<Trace>)>> {
    if !run.crashed || !is_original(store, run)? {
        return Ok(None);
    }
    let attempts = store.traced_attempts(run.number)?.into_iter();
    let open = attempts.filter(|attempt| attempt.status == Status::Running);
    Ok(Some(open.filter_map(|attempt| Some((attempt.key, attempt.trace?))).unzip()))
}

/// Whether the run's runner has died, and left steps running.
pub fn has_survivors(store: &Store, run: &Run) -> Result<bool> {
    let scratch = run.home.scratch.as_deref();
    Ok(orphaned(store, run)?.is_some_and(|(_, traces)| has_orphans(&traces, scratch)))
}
