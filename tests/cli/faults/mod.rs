//! Crashes and faults: however a run stops, it can be continued, and its finished work is kept.

mod crowd;
mod descriptors;
mod full_disk;
mod kills;
mod limits;
mod lost_state;
mod permissions;
mod trace;

use std::path::Path;

use rusqlite::Connection;

use crate::support::Project;

/// Starts the run `r`, or continues it if it got as far as being stored.
const RESUME: &str = "flowrun run p.yaml --id r --resume";

/// A chain of steps that log their numbers and then run `script`.
fn numbered_chain(steps: usize, script: &str) -> Project {
    let steps: String = (0..steps)
        .map(|step| format!("  - id: s{step}\n    run: echo {step} >> log; {script}\n"))
        .collect();
    Project::new(&format!("steps:\n{steps}"))
}

/// Asserts that a numbered chain ran whole and in order, and repeated at most the one step that
/// was in flight when it stopped.
#[track_caller]
fn assert_chain_ran(project: &Project, steps: usize) {
    let log = project.read("log");
    let mut ran: Vec<usize> = log.lines().map(|line| line.parse().unwrap()).collect();
    assert!(ran.len() <= steps + 1, "finished steps ran again: {ran:?}");
    ran.dedup();
    assert_eq!(ran, Vec::from_iter(0..steps));
}

#[track_caller]
fn assert_intact(state_dir: &Path) {
    let database = Connection::open(state_dir.join("state.db")).unwrap();
    let verdict: String =
        database.query_row("PRAGMA integrity_check", [], |row| row.get(0)).unwrap();
    assert_eq!(verdict, "ok");
    let mut orphans = database.prepare("PRAGMA foreign_key_check").unwrap();
    assert!(!orphans.exists([]).unwrap(), "a row has lost its parent");
}
