//! `run`, `status`, `logs` and `validate`: what they print and how they exit.

use serde_json::{Value, json};

use crate::support::{Project, each, gated, until};

const RELEASE: &str = r#"
    name: release
    inputs: {n: {type: int, default: 2}}
    steps:
      - {id: build, run: 'echo built; echo warned >&2; echo size=9 > "$FLOWRUN_OUTPUT"'}
      - id: deploy
        steps:
          - id: upload
            retry: {count: 1, interval: 0}
            run: echo try-$FLOWRUN_ATTEMPT; test -e fixed || exit 7
      - {id: deploy-docs, run: echo documented}
    "#;

fn failed_release() -> Project {
    let project = Project::new(RELEASE);
    project.run(&[]).exits(1);
    project
}

#[test]
fn a_failure_ends_with_the_step_the_cause_and_a_command_that_works() {
    each(["", "--id r", "--state-dir 'my state'"], |options| {
        let project = Project::new(RELEASE);
        let run = project.shell(&format!("flowrun run p.yaml {options}"));
        let run = run.exits(1).says("deploy/upload").says("7").says("warned");
        assert_eq!(run.stdout, "built\ntry-1\ntry-2\n");
        assert!(!run.stderr.contains(['\x1b', '\r']), "{run:?}");

        let last = run.stderr.lines().last().unwrap();
        project.touch("fixed");
        let restart = project.shell(&last[last.find("flowrun ").unwrap()..]).ok();
        assert_eq!(restart.stdout, "try-3\ndocumented\n");
    });
}

#[test]
fn with_json_stdout_is_one_document_that_status_repeats() {
    let project = Project::new(RELEASE);
    let run = project.run(&["--json"]).exits(1).says("built").json();
    let expected = [
        ("/id", json!("r")),
        ("/process", json!("release")),
        ("/status", json!("failed")),
        ("/inputs", json!({"n": 2})),
        ("/outputs", json!({})),
        ("/error/kind", json!("exit")),
        ("/error/step", json!("deploy/upload")),
        ("/error/exit_code", json!(7)),
        ("/steps/0/outputs", json!({"size": "9"})),
        ("/steps/1/path", json!("deploy")),
        ("/steps/2/path", json!("deploy/upload")),
        ("/steps/2/status", json!("failed")),
        ("/steps/2/attempts", json!(2)),
    ];
    for (pointer, value) in expected {
        assert_eq!(run.pointer(pointer), Some(&value), "{pointer} in {run:#}");
    }
    assert_eq!(project.state(), run);
}

#[test]
fn quiet_prints_only_failures() {
    let project = Project::new("steps: [{id: first, run: true}, {id: gate, run: test -e fixed}]");
    let run = project.run(&["--quiet"]).exits(1).says("gate");
    assert!(!run.stderr.contains("first"), "{run:?}");
    project.touch("fixed");
    assert_eq!(project.restart(&["--quiet"]).ok().stderr, "");
}

#[test]
fn bad_usage_and_unknown_runs_exit_2() {
    let project = failed_release();
    let rows: [(&[_], _); _] = [
        (&["run"], "FILE"),
        (&["run", "missing.yaml"], "missing.yaml"),
        (&["run", ".flowrun"], ".flowrun"),
        (&["run", "p.yaml", "--id", ""], "id"),
        (&["run", "p.yaml", "--id", "../up"], "id"),
        (&["run", "p.yaml", "--id", "last"], "last"),
        (&["run", "p.yaml", "--grace", "5"], "--grace"),
        (&["restart", "nobody"], "nobody"),
        (&["status", "nobody"], "nobody"),
        (&["status", "%"], "%"),
        (&["status", "--state", "sleepy"], "failed"),
        (&["logs", "nobody"], "nobody"),
        (&["logs", "r", "biuld"], "biuld"),
        (&["cancel", "nobody"], "nobody"),
    ];
    each(rows, |(args, hint)| {
        assert_eq!(project.cli(args).exits(2).says(hint).stdout, "");
    });
}

#[test]
fn an_id_in_use_is_refused() {
    let project = failed_release();
    let before = project.state();
    assert_eq!(project.run(&[]).exits(5).stdout, "");
    assert_eq!(project.state(), before);
}

#[test]
fn a_run_is_named_by_its_id_a_unique_prefix_or_last() {
    let project = Project::new("steps: [{id: a, run: true}]");
    for id in ["night-10", "night-1", "noon"] {
        project.cli(&["run", "p.yaml", "--id", id]).ok();
    }
    for (name, id) in [("night-1", "night-1"), ("no", "noon"), ("last", "noon")] {
        assert_eq!(project.cli(&["status", name, "--json"]).json()["id"], id);
    }
    project.cli(&["status", "ni"]).exits(2).says("night-10");
}

#[test]
fn status_lists_the_newest_runs_and_filters_them() {
    let project =
        Project::new("steps: [{id: a, set: {}}]").with("bad.yaml", "steps: [{id: a, fail: no}]");
    project.cli(&["run", "bad.yaml", "--id", "old"]).exits(1);
    for n in 1..=21 {
        project.cli(&["run", "p.yaml", "--id", &n.to_string()]).ok();
    }
    let ids = |options: &[&str]| -> Vec<Value> {
        let runs = project.cli(&[&["status", "--json"], options].concat());
        let runs = runs.ok().json();
        let runs = runs.as_array().unwrap().iter();
        runs.map(|run| run["id"].clone()).collect()
    };
    assert_eq!(ids(&[]).len(), 20);
    assert_eq!(ids(&["--limit", "2"]), ["21", "20"]);
    assert_eq!(ids(&["--state", "failed"]), ["old"]);
    assert_eq!(ids(&["--process", "bad"]), ["old"]);
    let table = project.cli(&["status", "--state", "failed"]).ok();
    table.prints("old").prints("bad").prints("failed");
}

#[test]
fn logs_hold_every_attempt_of_a_run_a_block_or_a_step() {
    let project = failed_release();
    project.touch("fixed");
    project.restart(&[]).ok();
    let rows: [(&[_], _); _] = [
        (&[], "built\ntry-1\ntry-2\ntry-3\ndocumented\n"),
        (&["build"], "built\n"),
        (&["deploy"], "try-1\ntry-2\ntry-3\n"),
        (&["deploy/upload", "--follow"], "try-1\ntry-2\ntry-3\n"),
    ];
    each(rows, |(args, stdout)| {
        let logs = project.cli(&[&["logs", "r"], args].concat()).ok();
        // A step's two streams are stored in the order in which they were read.
        assert_eq!(logs.stdout.replace("warned\n", ""), stdout);
    });
    project.cli(&["logs", "r", "build"]).prints("warned");
}

#[test]
fn logs_can_follow_a_run_to_its_end() {
    let project =
        gated("steps: [{id: a, run: echo one; sh await go; echo two}, {id: b, run: echo three}]");
    let runner = project.start(&[]);
    until("the first line", || runner.stdout() == "one\n");
    let follower = project.background(&["logs", "r", "--follow"]);
    until("the follower", || follower.stdout() == "one\n");
    project.touch("go");
    runner.wait().ok();
    assert_eq!(follower.wait().ok().stdout, "one\ntwo\nthree\n");
}

#[test]
fn a_reader_that_leaves_early_harms_neither_the_run_nor_its_logs() {
    let project = Project::new("steps: [{id: a, run: seq 200000}, {id: b, run: echo b >> log}]");
    project.shell("flowrun run p.yaml --id r 2>&1 | head -1").ok();
    assert_eq!(project.log(), "b");
    project.shell("flowrun logs r | tail -1").prints("200000");
    let logs = project.shell("flowrun logs r | head -1");
    assert!(!logs.stderr.contains("pipe"), "{logs:?}");
}

#[test]
fn validate_reports_on_every_file_and_runs_nothing() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}]")
        .with("one.yaml", "stpes: []")
        .with("two.yaml", "steps: [{id: a}]");
    project.cli(&["validate", "p.yaml"]).ok();
    let all = project.cli(&["validate", "one.yaml", "p.yaml", "two.yaml"]);
    all.exits(2).says("one.yaml:1:").says("two.yaml:1:");
    assert_eq!(project.log(), "");
}
