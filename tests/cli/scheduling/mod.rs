//! Asynchronous work: the scheduler, incidents, signals and web services.

mod answers;
mod asynchronous;
mod clock;
mod crashes;
mod detach;
mod http;
mod incidents;
mod neighbours;
mod remedies;
mod repeated_signals;
mod scheduler;
mod signals;
mod turns;

use serde_json::Value;

use crate::support::{Finished, Project, until};

/// `flowrun scheduler --once`, which exits 0 whatever becomes of the runs.
#[track_caller]
fn once(project: &Project) -> Finished {
    project.cli(&["scheduler", "--once"]).ok()
}

/// Leaves a run of `file` to the scheduler.
#[track_caller]
fn detach(project: &Project, file: &str, id: &str) {
    project.cli(&["run", file, "--id", id, "--detach"]).ok();
}

#[track_caller]
fn until_run_is(project: &Project, id: &str, status: &str) {
    until(&format!("run {id} to be {status}"), || {
        project.cli(&["status", id, "--json"]).ok().json()["status"] == status
    });
}

#[track_caller]
fn incidents(project: &Project) -> Vec<Value> {
    serde_json::from_value(project.cli(&["incidents", "--json"]).ok().json()).unwrap()
}
