//! What becomes of a branch that waits, when something else fails.

use crate::support::{Project, each, statuses};

const ENV: &str = "{id: env, steps: [{id: up, run: echo up >> log}, {id: approve, wait_for: go}], \
    finally: [{id: down, run: echo down >> log}]}";

/// A block with these keys, in which `x` fails beside `branch`.
fn beside_a_failure(branch: &str, keys: &str) -> Project {
    Project::new(&format!(
        "steps: [{{id: b, keep_going: true, parallel: [{branch}, {{id: x, run: exit 1}}], {keys}}}]"
    ))
}

#[test]
fn cancelling_the_failed_run_cleans_the_branch_up() {
    let project = beside_a_failure(ENV, "");
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "up");
    project.cli(&["cancel", "r"]).ok();
    assert_eq!(project.log(), "up down");
    assert_eq!(statuses(&project, &["b/env", "b/env/approve"]), "cancelled cancelled");
}

#[test]
fn going_on_past_the_failure_cleans_the_branch_up() {
    each(["catch: [{id: k, run: 'true'}]", "on_failure: continue"], |keys| {
        let project = beside_a_failure(ENV, keys);
        project.run(&[]).ok();
        assert_eq!(project.log(), "up down");
        assert_eq!(project.step("b/env")["status"], "cancelled");
    });
}

#[test]
fn a_retry_from_the_top_cleans_the_branch_up_first() {
    let project = beside_a_failure(ENV, "retry: {count: 1, interval: 0}");
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "up down up");
}

#[test]
fn a_child_that_keeps_its_failure_is_not_buried_by_a_retry_or_catch() {
    let keys = "retry: {count: 1, interval: 0}, catch: [{id: k, run: echo caught >> log}]";
    let project = beside_a_failure("{id: c, call: c.yaml}", keys).with(
        "c.yaml",
        "escalate: false\nsteps: [{id: one, run: echo one >> log}, {id: two, run: exit 4}]",
    );
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "one");
    project.cli(&["incidents"]).ok().prints("b/c/two");
}

#[test]
fn a_cancel_reaches_a_branch_behind_a_set_up_step_that_has_failed() {
    let login = "{id: login, rerun_on_restart: true, run: test ! -e expired}";
    let project = Project::new(&format!("steps: [{login}, {ENV}]"));
    project.run(&[]).exits(3);
    project.touch("expired");
    project.restart(&[]).exits(1);
    project.cli(&["cancel", "r"]).ok();
    assert_eq!(project.log(), "up down");
    assert_eq!(project.step("env")["status"], "cancelled");
}
