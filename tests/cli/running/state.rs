//! The state directory, sound and unsound.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rusqlite::Connection;

use crate::support::{Project, each};

const DATABASE: &str = ".flowrun/state.db";

fn failed_run() -> Project {
    let project = Project::new(
        "steps: [{id: a, run: echo a >> log}, {id: b, run: test -e fixed; echo b >> log}]",
    );
    project.run(&[]).exits(1);
    project
}

#[test]
fn state_is_private_versioned_and_ignored_by_git() {
    let project = failed_run();
    let folder = project.path(".flowrun").metadata().unwrap();
    assert_eq!(folder.permissions().mode() & 0o077, 0);
    assert_eq!(project.read(".flowrun/.gitignore").trim(), "*");
    let version: u32 = (Connection::open(project.path(DATABASE)).unwrap())
        .pragma_query_value(None, "user_version", |row| row.get(0))
        .unwrap();
    assert!(version > 0);
}

#[test]
fn the_flag_wins_over_the_variable_for_the_state_directory() {
    let project = Project::new("steps: [{id: a, run: true}]").env("FLOWRUN_STATE_DIR", "by/name");
    project.run(&["--state-dir", "by flag"]).ok();
    assert!(project.path("by flag/state.db").exists());
    assert!(!project.path("by").exists());
    project.run(&[]).ok();
    assert!(project.path("by/name/state.db").exists());
    assert!(!project.path(".flowrun").exists());
}

#[test]
fn looking_creates_no_state() {
    let project = Project::new("steps: [{id: a, run: true}]");
    project.cli(&["validate", "p.yaml"]).ok();
    assert_eq!(project.cli(&["status", "--json"]).ok().stdout.trim(), "[]");
    project.restart(&[]).exits(2);
    assert!(!project.path(".flowrun").exists());
}

/// Every command must say this, exit 70, and leave the file as it is.
#[track_caller]
fn is_left_untouched(project: &Project, hint: &str) {
    let before = fs::read(project.path(DATABASE)).unwrap();
    for command in ["run p.yaml", "restart r", "status", "logs r", "cancel r"] {
        let args: Vec<_> = command.split(' ').collect();
        project.cli(&args).exits(70).says("state.db").says(hint);
        assert!(fs::read(project.path(DATABASE)).unwrap() == before);
    }
    assert_eq!(project.log(), "a");
}

#[test]
fn state_from_a_newer_flowrun_is_left_untouched() {
    each(["WAL", "DELETE"], |journal| {
        let project = failed_run();
        let change = format!("PRAGMA journal_mode = {journal}; PRAGMA user_version = 9999");
        (Connection::open(project.path(DATABASE)).unwrap()).execute_batch(&change).unwrap();
        is_left_untouched(&project, "newer");
    });
}

#[test]
fn a_file_that_is_not_a_database_is_left_untouched() {
    let project = failed_run();
    project.shell("rm .flowrun/state.db*").ok();
    project.write(DATABASE, &"These are somebody's notes.\n".repeat(100));
    is_left_untouched(&project, "database");
}

#[test]
fn nothing_runs_if_the_state_directory_cannot_be_made() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}]").with("file", "");
    let run = project.run(&["--state-dir", "file/state"]);
    run.exits(70).says("file/state");
    assert_eq!(project.log(), "");
}

#[test]
fn a_run_whose_state_cannot_be_written_stops_and_restarts_later() {
    let project = Project::new(
        r#"
        steps:
          - {id: a, run: echo a >> log}
          - {id: small, run: true}
          - {id: big, set: {list: "${{ range(500000) }}"}}
          - {id: b, run: echo b >> log}
        "#,
    );
    // With a limit on file sizes, writes fail as they do on a full disk.
    let line = "trap '' XFSZ; ulimit -f 1024; flowrun run p.yaml --id r";
    project.shell(line).exits(70);
    assert_eq!(project.log(), "a");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a b");
}

#[test]
fn a_moved_project_restarts_in_its_new_place() {
    let project = failed_run();
    let line = "mkdir new; mv p.yaml log .flowrun new; cd new; touch fixed; flowrun restart r";
    project.shell(line).ok();
    assert_eq!(project.read("new/log"), "a\nb\n");
}

#[test]
fn runs_may_race_to_create_the_state() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}]");
    for runner in [(); 12].map(|()| project.background(&["run", "p.yaml"])) {
        runner.wait().ok();
    }
    let runs = project.cli(&["status", "--json"]).ok().json();
    assert_eq!(runs.as_array().unwrap().len(), 12);
}
