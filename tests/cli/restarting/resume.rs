//! `run --id ID --resume`: the one command that a CI job repeats.

use nix::sys::signal::Signal;

use crate::support::advice::harmless;
use crate::support::work::{Work, project};
use crate::support::{Finished, Project};

const PROCESS: &str = r#"
    inputs: {version: {}, host: {default: old}}
    steps:
      - {id: build, run: "sh work ${{ inputs.version }}"}
      - {id: ship, call: c.yaml, with: {host: "${{ inputs.host }}"}}
    outputs: {version: "${{ inputs.version }}"}
    "#;
const JOB: &[&str] = &["--resume", "--set", "version=v1"];

fn release() -> Project {
    project(PROCESS).with(
        "c.yaml",
        "{inputs: {host: {}}, steps: [{id: up, run: 'sh work ${{ inputs.host }}'}]}",
    )
}

/// A release whose job has run once, with these steps broken.
fn after_a_job(broken: &str) -> Project {
    let p = release().broken(broken);
    p.run(JOB).exits(if broken.is_empty() { 0 } else { 1 });
    p.mend();
    p.ran();
    p
}

#[track_caller]
fn harmless_run(p: &Project, args: &[&str]) -> Finished {
    harmless(p, &[&["run", "p.yaml", "--id", "r"], args].concat())
}

#[test]
fn one_command_starts_continues_and_then_leaves_alone() {
    let p = release().broken("old");
    p.run(JOB).exits(1);
    assert_eq!(p.ran(), "v1 old");
    p.mend();
    p.run(JOB).ok();
    assert_eq!(p.ran(), "old");
    let run = harmless_run(&p, &[JOB, &["--json"]].concat()).ok().json();
    assert_eq!(run["status"], "succeeded");
    assert_eq!(run["outputs"]["version"], "v1");
}

#[test]
fn without_it_an_id_in_use_is_refused() {
    for broken in ["", "old"] {
        let refusal = harmless_run(&after_a_job(broken), &["--set", "version=v1"]);
        refusal.exits(5).says("--resume");
    }
}

#[test]
fn it_needs_an_id() {
    let p = release();
    let finished = p.cli(&[&["run", "p.yaml"], JOB].concat());
    finished.exits(2).says("--id");
}

#[test]
fn inputs_that_are_not_given_again_are_kept() {
    let p = after_a_job("old").broken("new");
    p.run(&["--resume", "--set", "host=new"]).exits(1);
    p.mend();
    p.run(&["--resume"]).ok();
    assert_eq!(p.ran(), "new new");
    harmless_run(&p, &["--resume"]).ok();
}

#[test]
fn an_unfinished_run_adopts_a_fix_and_refuses_a_change_to_finished_work() {
    let p = after_a_job("old");
    let refusal = harmless_run(&p, &["--resume", "--set", "version=v2"]);
    refusal.exits(5).says("build");
    p.edit("c.yaml", "sh work ", "sh work fixed-");
    p.run(JOB).ok();
    assert_eq!(p.ran(), "fixed-old");
}

#[test]
fn a_succeeded_run_is_refused_if_its_inputs_or_files_differ() {
    let p = after_a_job("");
    let refusal = harmless_run(&p, &["--resume", "--set", "host=new"]);
    refusal.exits(5).says("host");
    for file in ["p.yaml", "c.yaml"] {
        let p = after_a_job("");
        p.edit(file, "sh work ", "sh work new-");
        harmless_run(&p, JOB).exits(5).says(file);
    }
}

#[test]
fn another_process_does_not_pass_for_the_one_that_succeeded() {
    let p = after_a_job("").with("other.yaml", "steps: [{id: other, run: sh work}]");
    harmless(&p, &["run", "other.yaml", "--id", "r", "--resume"]).exits(5);
}

#[test]
fn the_id_is_never_taken_for_a_prefix() {
    let p = release();
    p.cli(&[&["run", "p.yaml", "--id", "r2"], JOB].concat()).ok();
    p.run(JOB).ok();
    assert_eq!(p.ran(), "v1 old v1 old");
}

#[test]
fn a_live_run_is_refused_and_a_killed_one_is_continued() {
    let p = release().held("old");
    let runner = p.start(JOB);
    p.until_logged("old");
    p.run(JOB).exits(5);
    runner.stop(Signal::SIGKILL);
    p.release();
    p.run(JOB).ok();
    assert_eq!(p.ran(), "v1 old old");
}

#[test]
fn a_cancelled_run_is_refused() {
    let p = after_a_job("old");
    p.cli(&["cancel", "r"]).ok();
    harmless_run(&p, JOB).exits(5).says("cancelled");
}

#[test]
fn jobs_that_race_do_the_work_once() {
    let p = release();
    let runners: Vec<_> = (0..6).map(|_| p.start(JOB)).collect();
    for finished in runners.into_iter().map(|runner| runner.wait()) {
        assert!([0, 5].contains(&finished.code), "{finished:?}");
    }
    assert_eq!(p.ran(), "v1 old");
}
