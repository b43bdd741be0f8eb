//! Secrets are masked in all output and never stored, yet steps get their values.

mod declared;
mod fetched;
mod forms;
mod leaks;
mod restored;

use std::fs;

use super::{assert_lacks, files_under};
use crate::support::{Finished, Project};

/// Every secret in these tests holds this, and no process file does.
const MARK: &str = "hunter2";
const TOKEN: &str = "hunter2-first";

/// A project with `$TOKEN`, and with `. ./mint`, which prints `hunter2-1`, then `hunter2-2`, and so on.
fn guarded(process: &str) -> Project {
    Project::new(process)
        .env("TOKEN", TOKEN)
        .with("mint", "echo >> minted; echo hunter2-$(wc -l < minted)")
}

/// Looks for a secret in what a command said, and in everything that is kept or shown of the run.
#[track_caller]
fn assert_no_leak(project: &Project, finished: &Finished) {
    assert_lacks(&format!("{}{}", finished.stdout, finished.stderr), MARK);
    for file in files_under(&project.path(".flowrun")) {
        let bytes = fs::read(&file).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(MARK), "a secret in {file:?}");
    }
    let views = "status, status r, status r --json, logs r, incidents, incidents --json";
    for view in views.split(", ") {
        let shown = project.cli(&view.split(' ').collect::<Vec<_>>()).ok();
        assert_lacks(&(shown.stdout + &shown.stderr), MARK);
    }
}
