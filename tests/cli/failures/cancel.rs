//! The `cancel` step, and `flowrun cancel` with and without a runner.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};

use crate::support::{Project, alive, each, gated, statuses};

/// A retried call, whose `on_cancel` is `handler`, of a child whose one step has these keys.
fn calling(keys: &str, handler: &str) -> Project {
    gated(&format!(
        "
        steps:
          - id: order
            call: order.yaml
            retry: {{count: 2, interval: 0, when: error.kind != 'exit'}}
            {handler}
          - {{id: after, run: echo after >> log}}
        finally: [{{id: end, run: echo end >> log, undoes: []}}]
        "
    ))
    .with(
        "order.yaml",
        &format!(
            "steps: [{{id: work, {keys}}}]\n\
             finally: [{{id: tidy, run: echo tidy >> log, undoes: []}}]"
        ),
    )
}

const ON_CANCEL: &str = "on_cancel: [{id: refund, run: 'echo ${{ error.kind }} >> log'}]";
const STUCK: &str = "run: echo $$ > pid; echo work >> log; sh await never";

#[test]
fn a_cancelled_child_is_not_retried_and_on_cancel_is_told_why() {
    let handler = "on_cancel: [{id: refund, run: 'echo ${{ error.message }} >> log'}]";
    let project = calling("cancel: withdrawn", handler);
    project.run(&[]).ok();
    assert_eq!(project.log(), "tidy withdrawn after end");
    assert_eq!(statuses(&project, &["order", "order/@on_cancel/refund"]), "cancelled succeeded");
    assert_eq!(project.step("order")["attempts"], 1);
}

#[test]
fn a_cancellation_climbs_until_a_call_has_on_cancel() {
    let project = calling("call: deep.yaml", ON_CANCEL)
        .with("deep.yaml", "steps: [{id: stop, cancel: withdrawn}]");
    project.run(&[]).ok();
    assert_eq!(project.log(), "tidy cancelled after end");

    let project = calling("cancel: withdrawn", "");
    project.run(&[]).exits(4).says("withdrawn");
    assert_eq!(project.log(), "tidy end");
    assert_eq!(project.state()["error"]["step"], "order/work");
}

#[test]
fn a_cancel_step_stops_the_other_steps_of_its_own_process_only() {
    let project = gated(
        "
        steps:
          - {id: child, call: child.yaml, on_cancel: [{id: noted, run: touch noted}]}
          - {id: outside, needs: [], run: sh await noted; echo outside >> log}
        ",
    )
    .with(
        "child.yaml",
        "
        steps:
          - {id: inside, run: touch started; sleep 100}
          - {id: gate, needs: [], run: sh await started}
          - {id: stop, needs: [gate], cancel: withdrawn}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "outside");
    assert_eq!(statuses(&project, &["child/inside"]), "cancelled");
}

#[test]
fn a_failing_on_cancel_fails_the_run_and_a_restart_does_not_revive_the_child() {
    let handler = "on_cancel: [{id: refund, run: echo refund >> log; test -e fixed, undoes: []}]";
    let project = calling("cancel: withdrawn", handler);
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "tidy refund end refund after end");
    assert_eq!(statuses(&project, &["order"]), "cancelled");
}

#[test]
fn a_cancelled_call_is_kept_by_a_restart() {
    let project = calling("cancel: withdrawn", ON_CANCEL);
    project.edit("p.yaml", "echo after", "test -e fixed; echo after");
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "tidy cancelled end after end");
}

#[test]
fn cancelling_a_live_child_lets_its_parent_decide() {
    let rows = [(ON_CANCEL, 0, "work tidy cancelled after end"), ("", 4, "work tidy end")];
    each(rows, |(handler, code, log)| {
        let project = calling(STUCK, handler);
        let runner = project.start(&[]);
        project.until_logged("work");
        project.cli(&["cancel", "r", "order"]).ok();
        runner.wait().exits(code);
        assert_eq!(project.log(), log);
        assert!(!alive(&project.read("pid")));
    });
}

#[test]
fn cancelling_a_run_cuts_its_waits_short() {
    let project = Project::new(
        "
        steps:
          - {id: nap, sleep: 1h}
          - {id: a, needs: [], run: echo a >> log; false, retry: {count: 1, interval: 1h}}
        finally: [{id: end, run: 'echo ${{ error.kind }} >> log'}]
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("a");
    project.cli(&["cancel", "r"]).ok();
    runner.wait().exits(4);
    assert_eq!(project.log(), "a cancelled");
}

#[test]
fn without_a_runner_cancel_does_the_clean_up_that_is_still_owed() {
    // After TERM the runner has cleaned up already, and nothing may run twice.
    each([SIGKILL, SIGTERM], |signal| {
        let project = calling(STUCK, ON_CANCEL);
        let runner = project.start(&[]);
        project.until_logged("work");
        runner.stop(signal);
        project.cli(&["cancel", "r"]).ok();
        assert!(!alive(&project.read("pid")));
        assert_eq!(project.state()["status"], "cancelled");
        project.restart(&[]).exits(5).says("cancelled");
        assert_eq!(project.log(), "work tidy end");
    });
}

#[test]
fn cancelling_a_failed_run_ends_it_for_good_without_repeating_its_handlers() {
    let project = calling("run: false", "");
    project.run(&[]).exits(1);
    project.cli(&["cancel", "r"]).ok();
    assert_eq!(project.state()["status"], "cancelled");
    project.restart(&[]).exits(5);
    assert_eq!(project.log(), "tidy end");
}

#[test]
fn a_child_cancelled_without_a_runner_stays_cancelled_when_the_run_goes_on() {
    let project = calling(STUCK, ON_CANCEL);
    let runner = project.start(&[]);
    project.until_logged("work");
    runner.stop(SIGKILL);
    project.cli(&["cancel", "r", "order"]).ok();
    project.restart(&[]).ok();
    assert_eq!(project.log(), "work tidy cancelled after end");
    assert_eq!(statuses(&project, &["order"]), "cancelled");
}

#[test]
fn only_an_unfinished_run_or_child_can_be_cancelled() {
    let project = calling("run: true", ON_CANCEL);
    project.edit("p.yaml", "echo after", "test -e fixed; echo after");
    project.run(&[]).exits(1);
    project.cli(&["cancel", "r", "nowhere"]).exits(2);
    project.cli(&["cancel", "r", "after"]).exits(2);
    project.cli(&["cancel", "r", "order"]).exits(5);
    project.touch("fixed");
    project.restart(&[]).ok();
    project.cli(&["cancel", "r"]).exits(5);
    assert_eq!(project.state()["status"], "succeeded");
}
