//! A signal answers the wait that it was meant for, and no later one.

use super::until_run_is;
use crate::support::{Project, each, until};

const GATES: &str = "
    steps:
      - {id: a, wait_for: go}
      - {id: staging, run: echo staging >> log; test -e ok}
      - {id: b, wait_for: go}
      - {id: production, run: echo production >> log}
    ";

const GO: [&str; 3] = ["signal", "r", "go"];

#[test]
fn a_second_signal_is_refused_until_the_next_wait_is_open() {
    each([(&[][..], 3), (&["--detach"], 0)], |(flags, code)| {
        let project = Project::new(GATES);
        project.run(flags).exits(code);
        project.cli(&GO).ok();
        project.cli(&GO).exits(5).says("--early");
        project.restart(&[]).exits(1);
        project.cli(&GO).exits(5);
        project.touch("ok");
        project.restart(&[]).exits(3);
        project.cli(&GO).ok();
        project.restart(&[]).ok();
        assert_eq!(project.log(), "staging staging production");
    });
}

#[test]
fn early_answers_the_next_wait() {
    let project = Project::new(GATES).with("ok", "");
    project.run(&[]).exits(3);
    project.cli(&GO).ok();
    project.cli(&["signal", "r", "go", "--early"]).ok();
    project.restart(&[]).ok();
}

#[test]
fn each_open_wait_takes_one() {
    let project = Project::new("steps: [{id: a, for_each: [1, 2], concurrency: 2, wait_for: go}]");
    project.run(&[]).exits(3);
    for code in [0, 0, 5] {
        project.cli(&GO).exits(code);
    }
    project.restart(&[]).ok();
}

#[test]
fn a_late_signal_does_not_pass_to_the_next_wait() {
    let late = "a, wait_for: go, timeout: 300ms, on_failure: continue";
    let project = Project::new(&GATES.replace("a, wait_for: go", late)).with("ok", "");
    project.run(&[]).exits(3);
    until("the deadline", || project.cli(&["status", "r"]).stdout.contains("now due"));
    project.cli(&GO).ok().says("timed out");
    project.cli(&["scheduler", "--once"]).ok();
    until_run_is(&project, "r", "waiting");
    assert_eq!(project.log(), "staging");
}
