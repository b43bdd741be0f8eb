//! A child with `escalate: false` keeps its failure to itself.

use crate::support::{Project, gated, statuses, until_status};

const CHILD: &str = "
    escalate: false
    steps:
      - {id: reserve, run: echo reserve >> log}
      - {id: charge, run: echo charge >> log; test -e fixed, retry: {count: 1, interval: 0}}
    ";

#[test]
fn nothing_above_reacts_and_a_restart_continues_inside_the_child() {
    let project = Project::new(
        "
        steps:
          - id: block
            retry: {count: 2, interval: 0}
            catch: [{id: c1, run: echo outer-catch >> log}]
            steps:
              - id: pay
                call: child.yaml
                retry: {count: 2, interval: 0}
                on_failure: continue
                catch: [{id: c2, run: echo catch >> log}]
                finally: [{id: f, run: echo finally >> log}]
          - {id: after, run: echo after >> log}
        finally: [{id: end, run: echo end >> log}]
        ",
    )
    .with("child.yaml", CHILD);
    let run = project.run(&["--json"]).exits(1);
    let run = run.says("flowrun restart r").json();
    assert_eq!(run["status"], "failed");
    assert_eq!(run["error"]["step"], "block/pay/charge");
    assert_eq!(statuses(&project, &["block/pay", "block/pay/charge"]), "waiting failed");
    assert_eq!(project.log(), "reserve charge charge");

    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "reserve charge charge charge finally after end");
    assert_eq!(project.step("block/pay")["attempts"], 1);
}

#[test]
fn work_that_does_not_depend_on_the_child_goes_on() {
    let project = gated(
        "
        steps:
          - {id: pay, call: child.yaml}
          - {id: ship, run: echo ship >> log}
          - {id: slow, needs: [], run: sh await go}
          - {id: free, needs: [slow], run: echo free >> log}
        ",
    )
    .with("child.yaml", CHILD);
    let runner = project.start(&[]);
    until_status(&project, "pay", "waiting");
    project.touch("go");
    runner.wait().exits(1);
    assert_eq!(project.log(), "reserve charge charge free");
}

#[test]
fn the_calls_timeout_does_not_react_to_the_incident() {
    let project = Project::new(
        "
        steps:
          - {id: pay, call: child.yaml, timeout: 2s, catch: [{id: c, run: echo catch >> log}]}
          - {id: outlast, needs: [], sleep: 2100ms}
        ",
    )
    .with("child.yaml", CHILD);
    project.run(&[]).exits(1);
    assert_eq!(statuses(&project, &["pay"]), "waiting");
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "reserve charge charge charge");
}

#[test]
fn the_failed_child_runs_its_own_finally() {
    let project = Project::new("steps: [{id: pay, call: child.yaml}]")
        .with("child.yaml", &format!("{CHILD}finally: [{{id: f, run: echo finally >> log}}]"));
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "reserve charge charge finally");
}

#[test]
fn an_operator_can_cancel_the_child_instead_of_repairing_it() {
    let project = Project::new(
        "
        steps:
          - {id: pay, call: child.yaml, on_cancel: [{id: invoice, run: echo invoice >> log}]}
          - {id: after, run: echo after >> log}
        ",
    )
    .with("child.yaml", CHILD);
    project.run(&[]).exits(1);
    project.cli(&["cancel", "r", "pay"]).ok();
    project.restart(&[]).ok();
    assert_eq!(project.log(), "reserve charge charge invoice after");
}

#[test]
fn an_abort_inside_the_child_still_aborts_the_run() {
    let project = Project::new("steps: [{id: pay, call: child.yaml}]").with("child.yaml", CHILD);
    project.run(&["--on-failure", "abort"]).exits(4);
    assert_eq!(project.state()["status"], "aborted");
}

#[test]
fn run_by_itself_such_a_process_simply_fails() {
    let project = Project::new(CHILD);
    project.run(&[]).exits(1);
    assert_eq!(statuses(&project, &["charge"]), "failed");
}
