//! State that an earlier version stored opens whole, and its runs go on.

mod changed_rules;

use serde_json::{Value, json};

use crate::support::Project;

/// A project for each stored format, with its process files gone and its secret changed.
fn stored_projects() -> Vec<Project> {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
    let states =
        std::fs::read_dir(fixtures).unwrap().map(|entry| entry.unwrap().path().join("state"));
    let projects: Vec<_> = states
        .filter(|state| state.is_dir())
        .map(|state| {
            let project = Project::empty().env("TOKEN", "token-of-today").with("ok", "");
            let copied = project.program("cp").arg("-r").arg(state).arg(".flowrun").status();
            assert!(copied.unwrap().success());
            project
        })
        .collect();
    assert!(!projects.is_empty());
    projects
}

fn status(project: &Project, run: &str) -> Value {
    project.cli(&["status", run, "--json"]).ok().json()
}

#[test]
fn every_run_is_there_as_it_was() {
    for project in stored_projects() {
        let runs = project.cli(&["status", "--json"]).ok().json();
        let runs: Vec<_> =
            runs.as_array().unwrap().iter().map(|run| json!([run["id"], run["status"]])).collect();
        let expected = json!([
            ["detached", "waiting"],
            ["cancel", "cancelled"],
            ["wait", "waiting"],
            ["crash", "interrupted"],
            ["fail", "failed"],
            ["never", "succeeded"],
        ]);
        assert_eq!(json!(runs), expected);
        assert_eq!(
            status(&project, "never")["outputs"]["all"],
            json!(["kept", 42, "whole", "half", "whole"])
        );
        let incidents = project.cli(&["incidents", "--json"]).ok().json();
        assert_eq!(incidents[0]["run"], "crash");
        assert_eq!(incidents[1]["step"], "each[1]/send");
        assert_eq!(incidents[1]["error"]["stderr"], "refused");
        project.cli(&["logs", "fail", "each[1]"]).ok().prints("refused\nrefused\n");
        project.cli(&["status", "cancel"]).ok().prints("an operator cancelled the run");
    }
}

#[test]
fn a_failed_or_crashed_run_restarts_inside_its_child() {
    for run in ["fail", "crash"] {
        for project in stored_projects() {
            let result = project.cli(&["restart", run, "--json"]).ok().json();
            assert_eq!(result["outputs"]["all"], json!(["kept", 42, "whole", "half", "whole"]));
            assert_eq!(
                project.log(),
                "send-b prepare-c prepare-c send-c Bearer token-of-today tidy"
            );
        }
    }
}

#[test]
fn a_scheduler_carries_the_waiting_runs_on() {
    for project in stored_projects() {
        project.cli(&["scheduler", "--once"]).ok();
        assert_eq!(status(&project, "detached")["status"], "succeeded");
        let released = status(&project, "wait");
        assert_eq!(released["status"], "succeeded");
        let gate = released["steps"].as_array().unwrap().iter().find(|step| step["path"] == "gate");
        assert_eq!(gate.unwrap()["outputs"], json!({"by": "ops"}));
        assert_eq!(project.log().matches("first").count(), 1);
    }
}
