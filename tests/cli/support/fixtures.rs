//! Tables of cases, and steps that wait for the test.

use std::fmt::Debug;
use std::thread;

use super::{Project, until};

/// Checks every row, a few at a time, and names all those that fail.
#[track_caller]
pub fn each<T: Debug + Send>(rows: impl IntoIterator<Item = T>, check: impl Fn(T) + Sync) {
    let mut rows = rows.into_iter().peekable();
    let mut failed = Vec::new();
    while rows.peek().is_some() {
        thread::scope(|scope| {
            let batch: Vec<_> = (rows.by_ref().take(8))
                .map(|row| (format!("{row:?}"), scope.spawn(|| check(row))))
                .collect();
            failed.extend(
                (batch.into_iter()).filter_map(|(row, check)| check.join().is_err().then_some(row)),
            );
        });
    }
    assert!(failed.is_empty(), "failed rows:\n{}", failed.join("\n"));
}

/// A project whose steps can wait for a file with `sh await FILE`. The wait gives up after a
/// minute, or when the project is deleted.
pub fn gated(process: &str) -> Project {
    Project::new(process).with(
        "await",
        r#"
        for _ in $(seq 3000); do
          test -e "$1" && exit
          test -e await || break
          sleep 0.02
        done
        exit 1
        "#,
    )
}

/// The status of each of these steps, joined by spaces.
#[track_caller]
pub fn statuses(project: &Project, paths: &[&str]) -> String {
    let status = |path: &&str| project.step(path)["status"].as_str().unwrap().to_owned();
    paths.iter().map(status).collect::<Vec<_>>().join(" ")
}

/// Waits until a step of the run, which may not be recorded yet, has this status.
#[track_caller]
pub fn until_status(project: &Project, path: &str, status: &str) {
    until(&format!("{path} to be {status}"), || {
        let state = project.cli(&["status", "r", "--json"]);
        state.code == 0
            && (state.json()["steps"].as_array().unwrap().iter())
                .any(|step| step["path"] == path && step["status"] == status)
    });
}
