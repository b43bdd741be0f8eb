//! Which run has a process `lock`.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::survivors::has_survivors;
use crate::record::secret::Secrets;
use crate::record::{Problem, Run, RunStatus, Sealed};
use crate::store::Store;

const DYING: Duration = Duration::from_millis(500);

/// A run keeps a lock while it has a runner, is due to get one, or has programs running.
pub fn holder(store: &Store, name: &str) -> Result<Option<Run>> {
    let Some(run) = store.lock_taker(name)? else { return Ok(None) };
    let keeps = run.wake.is_some() || store.has_runner(run.number)? || has_survivors(store, &run)?;
    Ok(keeps.then_some(run))
}

/// Takes the lock for a run, or gives the run that holds it.
pub fn take(store: &Store, name: &str, run: i64) -> Result<Result<(), Box<Run>>> {
    store.write(|| match holder(store, name)? {
        Some(holder) if holder.number != run => Ok(Err(holder.into())),
        _ => store.set_lock_taker(name, run).map(Ok),
    })
}

/// Gives the steps of a dead holder a moment to end, as they do if they were killed with it.
pub fn let_survivors_end(store: &Store, name: &str) -> Result<()> {
    let (began, is_dead) = (Instant::now(), |run: Run| run.crashed && run.wake.is_none());
    while began.elapsed() < DYING && holder(store, name)?.is_some_and(is_dead) {
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

/// For a command, which does not wait.
pub fn require(store: &Store, name: &str, run: i64, secrets: &Secrets) -> Result<()> {
    Ok(take(store, name, run)?.map_err(|holder| refusal(&holder, &secrets.hide(name)))?)
}

pub fn refusal(holder: &Run, shown_name: &str) -> Problem {
    let id = &holder.id;
    let remedies = format!("`flowrun restart {id}` or `flowrun cancel {id}`");
    let hint = match holder.status {
        RunStatus::Running => "try again once that run has ended".into(),
        _ if holder.wake.is_some() => format!("that run waits for a scheduler, or for {remedies}"),
        _ => format!("that run's runner has died, and its steps run on until {remedies}"),
    };
    Problem::refused(format!("run {id} holds the lock `{shown_name}`"))
        .hint(format!("nothing was recorded; {hint}"))
}

/// Whether the holder of the lock `wanted` waits in its turn, however indirectly, for one of those
/// that are `held`.
pub fn is_deadlocked(
    store: &Store,
    secrets: &Secrets,
    wanted: &Sealed,
    held: &[Sealed],
) -> Result<bool> {
    let (mut queue, mut seen) = (vec![wanted.to_owned()], HashSet::new());
    while let Some(name) = queue.pop() {
        if held.contains(&name) {
            return Ok(true);
        }
        let Ok(plain) = name.unseal(secrets) else { continue };
        let Some(run) = holder(store, &plain)? else { continue };
        let nodes = store
            .nodes_where(run.number, |key, status| key.ends_with('.') && !status.is_finished())?;
        let uses = || nodes.0.iter().filter_map(|(key, node)| Some((key, node.lock()?)));
        // If no child has it, the root has.
        let inside = uses().find(|(_, lock)| lock.is_held && lock.name == name).map(|(key, _)| key);
        let waiting =
            uses().filter(|(key, lock)| !lock.is_held && inside.is_none_or(|it| it.holds(key)));
        let wanted = waiting.map(|(_, lock)| lock.name.clone());
        queue.extend(wanted.filter(|next| *next != name && seen.insert(next.clone())));
    }
    Ok(false)
}
