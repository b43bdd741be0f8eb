//! A `finally` is not cut short or forgotten, and one that fails is told.

use nix::sys::signal::Signal::{self, SIGINT, SIGKILL};

use crate::support::advice::command;
use crate::support::{Project, each, gated};

const SLOW: &str = "finally: [{id: dump, run: 'echo dump >> log; sh await go; echo dumped >> log'}, \
    {id: down, run: echo down >> log}]";
const FAILING: &str = "finally: [{id: down, run: exit 9}]";

#[test]
fn a_cancel_lets_a_finally_that_is_under_way_finish() {
    let failing = format!("steps: [{{id: test, run: exit 1}}]\n{SLOW}");
    let calling = "steps: [{id: c, call: c.yaml, on_cancel: [{id: k, run: 'true'}]}]";
    let rows = [(&*failing, &["cancel", "r"][..]), (calling, &["cancel", "r", "c"])];
    each(rows, |(process, cancel)| {
        // Nothing shows that a runner has seen a cancel, so the step gives it time to go wrong.
        let project = gated(process).with("c.yaml", &failing);
        project.write("await", &format!("trap 'sleep 0.5' EXIT\n{}", project.read("await")));
        let runner = project.start(&[]);
        project.until_logged("dump");
        project.cli(cancel).ok();
        project.touch("go");
        runner.wait();
        assert_eq!(project.log(), "dump dumped down");
    });
}

#[test]
fn a_timeout_around_a_finally_lets_it_finish() {
    let step = "{id: a, run: 'true', finally: [{id: f, run: 'sleep 1.2; echo f >> log'}, \
        {id: g, run: echo g >> log}]}";
    let block = format!("steps: [{{id: b, timeout: 1s, steps: [{step}]}}]");
    each([block, format!("timeout: 1s\nsteps: [{step}]")], |process| {
        let project = Project::new(&process);
        project.run(&[]);
        assert_eq!(project.log(), "f g");
    });
}

#[test]
fn a_clean_up_that_fails_after_a_cancel_is_told() {
    let project = Project::new(&format!("steps: [{{id: w, wait_for: go}}]\n{FAILING}"));
    project.run(&[]).exits(3);
    project.cli(&["cancel", "r"]).ok().says("error: @finally/down: exited with code 9");
}

#[test]
fn a_clean_up_that_fails_after_a_cancel_is_told_even_when_quiet() {
    let project = Project::new(&format!("steps: [{{id: w, wait_for: go}}]\n{FAILING}"));
    project.run(&[]).exits(3);
    project.cli(&["cancel", "r", "--quiet"]).ok().says("@finally/down: exited with code 9");
}

#[test]
fn a_clean_up_that_fails_after_a_signal_is_told() {
    let project =
        gated(&format!("steps: [{{id: a, run: echo a >> log; sh await never, {FAILING}}}]"));
    let runner = project.start(&["--quiet"]);
    project.until_logged("a");
    runner.stop(SIGINT).exits(130).says("a/@finally/down: exited with code 9");
}

#[test]
fn a_cancelled_childs_failed_clean_up_is_told() {
    let project = Project::new("steps: [{id: c, call: c.yaml, on_cancel: [{id: k, run: 'true'}]}]")
        .with("c.yaml", &format!("steps: [{{id: k, cancel: give up}}]\n{FAILING}"));
    project.run(&["--quiet"]).says("c/@finally/down: exited with code 9");
}

#[test]
fn a_finally_that_aborts_or_cancels_does_not_hide_the_earlier_error() {
    each(["run: exit 1, on_failure: abort", "call: c.yaml"], |keys| {
        let process = format!("steps: [{{id: a, run: exit 3}}]\nfinally: [{{id: c, {keys}}}]");
        let project = Project::new(&process).with("c.yaml", "steps: [{id: c, cancel: nothing}]");
        project.run(&["--quiet"]).says("a: exited with code 3");
    });
}

/// An aborted run whose runner got this signal during its `finally`.
fn cut_short(signal: Signal) -> Project {
    let project = gated(&format!("steps: [{{id: a, run: exit 1, on_failure: abort}}]\n{SLOW}"));
    let runner = project.start(&[]);
    project.until_logged("dump");
    runner.stop(signal);
    project
}

#[test]
fn status_gives_the_command_that_finishes_a_clean_up_that_was_cut_short() {
    each([SIGINT, SIGKILL], |signal| {
        let project = cut_short(signal);
        let cancel = command(&project.cli(&["status", "r"]).ok().stdout, "cancel");
        project.touch("go");
        project.shell(&cancel).ok();
        assert!(project.log().ends_with("dumped down"), "{}", project.log());
    });
}

#[test]
fn prune_keeps_a_run_whose_clean_up_was_cut_short() {
    let project = cut_short(SIGKILL);
    project.cli(&["prune", "--older-than", "0"]).ok();
    assert_eq!(project.state()["status"], "aborted");
}
