//! `flowrun incidents`: failed steps that wait for an operator.

use serde_json::json;

use super::{detach, incidents, once};
use crate::support::Project;
use crate::support::advice::command;
use crate::support::work::{Work, failed, project};

const SEND: &str = "steps: [{id: send, async: true, retry: {count: 2, interval: 0}, run: sh work}]";

/// Each incident as `run step`, sorted.
fn listed(p: &Project) -> Vec<String> {
    let mut lines: Vec<_> = (incidents(p).iter())
        .map(|it| format!("{} {}", it["run"], it["step"]).replace('"', ""))
        .collect();
    lines.sort();
    lines
}

#[test]
fn with_no_state_there_are_none() {
    let p = Project::empty();
    assert_eq!(p.cli(&["incidents", "--json"]).ok().json(), json!([]));
    p.cli(&["incidents"]).ok();
}

#[test]
fn a_step_whose_retries_are_used_up_waits_for_an_operator() {
    let p = project(SEND).broken("send");
    p.run(&[]).exits(3);
    once(&p);
    once(&p);
    assert_eq!(p.ran(), "send send send");
    assert_eq!(p.state()["status"], "failed");
    assert_eq!(listed(&p), ["r send"]);
    assert_eq!(incidents(&p)[0]["error"]["exit_code"], 7);

    p.restart(&["--detach"]).ok();
    assert_eq!(listed(&p), [""; 0]);
    once(&p);
    assert_eq!(p.ran(), "send send send");
    assert_eq!(listed(&p), ["r send"]);
}

#[test]
fn each_comes_with_its_error_and_a_command_that_retries_it() {
    for keys in ["", "restartable: false"] {
        let p = failed(&format!("steps: [{{id: send, run: sh work, {keys}}}]"), "send");
        let shown = p.cli(&["incidents"]).ok().prints("send").prints("7");
        p.shell(&command(&shown.stdout, "restart")).ok();
        once(&p);
        assert_eq!(p.state()["status"], "succeeded");
        assert_eq!(listed(&p), [""; 0]);
    }
}

#[test]
fn they_are_the_steps_where_failures_began_across_all_runs() {
    let p = project("steps: [{id: each, for_each: [a, b, c], keep_going: true, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: x, run: sh work}]")
        .failed_at("each[0]/x each[2]/x")
        .broken("x");
    detach(&p, "c.yaml", "other");
    once(&p);
    assert_eq!(listed(&p), ["other x", "r each[0]/x", "r each[2]/x"]);
    p.cli(&["cancel", "r"]).ok();
    assert_eq!(listed(&p), ["other x"]);
}

#[test]
fn a_failure_that_needs_no_operator_is_none() {
    for keys in [
        "on_failure: continue",
        "on_failure: abort",
        "catch: [{id: mend, run: 'true'}]",
        "retry: {count: 1, interval: 1h}",
    ] {
        let p = project(&format!("steps: [{{id: a, run: sh work, {keys}}}]")).broken("a");
        detach(&p, "p.yaml", "r");
        once(&p);
        assert_eq!(p.ran(), "a");
        assert_eq!(listed(&p), [""; 0], "{keys}");
    }
}

#[test]
fn a_failure_that_a_child_keeps_to_itself_is_one() {
    let p = project(
        r#"
        steps:
          - {id: c, call: c.yaml, retry: {count: 3, interval: 0}}
          - {id: beside, needs: [], run: sh work}
        "#,
    )
    .with("c.yaml", "{escalate: false, steps: [{id: x, run: sh work}]}")
    .broken("c/x");
    detach(&p, "p.yaml", "r");
    once(&p);
    once(&p);
    assert_eq!(p.ran_sorted(), "beside c/x");
    assert_eq!(listed(&p), ["r c/x"]);
}

#[test]
fn a_failed_iteration_that_was_retried_is_none() {
    let p =
        project("steps: [{id: b, retry: {count: 2, interval: 0}, steps: [{id: x, run: sh work}]}]");
    assert_eq!(listed(&p.failed_at("b/x")), ["r b/x"]);
}
