//! What flowrun says after a cancel, a crash or a program's own word is true.

use nix::sys::signal::Signal::SIGKILL;

use crate::support::{Project, each, gated};

const CALL: &str = "id: c, call: c.yaml, on_cancel: [{id: refund, run: echo refund >> log}]";
const FAILING: &str = "steps: [{id: two, run: exit 4}]";

/// A run that failed in its child, which was then cancelled.
fn with_cancelled_child(top: &str) -> Project {
    let project = Project::new(&format!("steps: [{{{CALL}}}, {{id: z, run: echo z >> log}}]"))
        .with("c.yaml", &format!("{top}\n{FAILING}"));
    project.run(&[]).exits(1);
    project.cli(&["cancel", "r", "c"]).ok();
    project
}

#[test]
fn a_cancelled_childs_failure_is_no_longer_an_incident() {
    each(["escalate: false", "escalate: true"], |top| {
        let project = with_cancelled_child(top);
        let incidents = project.cli(&["incidents"]).ok().stdout;
        assert!(!incidents.contains("c/two"), "{incidents}");
        assert_ne!(project.state()["error"]["step"], "c/two");
        project.restart(&[]).ok();
        assert_eq!(project.log(), "refund z");
    });
}

#[test]
fn fixing_the_failed_step_of_a_cancelled_child_does_not_block_a_restart() {
    let project = with_cancelled_child("");
    project.edit("c.yaml", "exit 4", "echo two >> log");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "refund z");
}

#[test]
fn a_child_cannot_be_cancelled_while_its_calls_catch_runs() {
    let catch = "catch: [{id: k, run: echo k >> log; sh await go}]";
    let project = gated(&format!("steps: [{{{CALL}, {catch}}}]")).with("c.yaml", FAILING);
    let runner = project.start(&[]);
    project.until_logged("k");
    project.cli(&["cancel", "r", "c"]).exits(5).says("ended");
    project.touch("go");
    runner.wait().ok();
    assert_eq!(project.step("c")["status"], "recovered");
}

#[test]
fn cancelling_a_run_that_stopped_in_a_catch_announces_no_catch() {
    let project = Project::new("steps: [{id: a, run: exit 1, catch: [{id: c, wait_for: go}]}]");
    project.run(&[]).exits(3);
    let said = project.cli(&["cancel", "r"]).ok().stderr;
    assert!(!said.contains("is next"), "{said}");
}

#[test]
fn status_says_that_the_runner_died() {
    let project = gated(&format!("steps: [{{{CALL}}}]"))
        .with("c.yaml", "steps: [{id: a, run: echo a >> log; sh await never}]");
    let runner = project.start(&[]);
    project.until_logged("a");
    runner.stop(SIGKILL);
    project.cli(&["status", "r"]).ok().prints("runner died");
    project.cli(&["cancel", "r", "c"]).ok();
    assert_eq!(project.state()["error"]["kind"], "interrupted");
}

#[test]
fn an_empty_message_leaves_the_reason_as_it_was() {
    let project = Project::new("steps: [{id: a, run: echo message= >> $FLOWRUN_CONTROL; exit 1}]");
    project.run(&[]).exits(1);
    assert_eq!(project.state()["error"]["message"], "exited with code 1");
}

#[test]
fn a_step_that_is_not_safe_to_repeat_is_told_why_it_gets_no_retry() {
    let script = "echo a >> log; echo on_failure=retry >> $FLOWRUN_CONTROL; exit 1";
    let project = Project::new(&format!("steps: [{{id: a, restartable: false, run: {script}}}]"));
    project.run(&[]).exits(1).says("not retried, since");
    assert_eq!(project.log(), "a");
}
