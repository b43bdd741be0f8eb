//! `async`: a step that is committed as waiting and left to the scheduler.

use super::{once, until_run_is};
use crate::support::advice::command;
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    steps:
      - {id: before, run: sh work; echo 42}
      - {id: send, async: true, run: "sh work send:${{ steps.before.stdout }}; echo sent"}
      - {id: after, run: "sh work after:${{ steps.send.stdout }}"}
      - {id: beside, needs: [before], run: sh work}
    "#;

#[test]
fn run_does_all_else_that_it_can_and_the_scheduler_carries_on() {
    let p = project(PROCESS);
    let parked = p.run(&["--json"]).exits(3).says("send");
    assert_eq!(p.ran(), "before beside");
    assert_eq!(parked.json()["status"], "waiting");
    assert_eq!(p.step("send")["status"], "waiting");
    assert_eq!(p.step("send")["attempts"], 0);
    once(&p);
    assert_eq!(p.ran(), "send:42 after:sent");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn a_parked_run_names_the_command_that_moves_it_on() {
    let p = project(PROCESS);
    let parked = p.run(&["--state-dir", "my state"]).exits(3);
    let scheduler = command(&parked.stderr, "scheduler").replace(" --once", "");
    p.shell(&format!("{scheduler} --once")).ok();
    assert_eq!(p.ran(), "before beside send:42 after:sent");
}

#[test]
fn a_long_list_of_waiting_steps_is_cut_short_and_says_so() {
    let p = project(
        "steps: [{id: a, async: true, for_each: '${{ range(50) }}', concurrency: 50, run: x}]",
    );
    p.run(&[]).exits(3).says("a[0]").says("and 40 more");
}

#[test]
fn under_wait_and_in_a_restart_it_runs_in_the_foreground() {
    let p = project(PROCESS);
    p.run(&["--wait"]).ok().prints("sent");
    assert_eq!(p.ran_sorted(), "after:sent before beside send:42");

    let p = project(PROCESS);
    p.run(&[]).exits(3);
    p.restart(&[]).ok().prints("sent");
    assert_eq!(p.ran(), "before beside send:42 after:sent");

    let p = failed(PROCESS, "before");
    p.restart(&[]).ok().prints("sent");
}

#[test]
fn its_condition_is_settled_before_it_is_parked() {
    let process = "steps: [{id: send, async: true, if: size(glob('flag')) == 1, run: sh work}]";
    let p = project(process);
    p.run(&[]).ok();
    assert_eq!(p.step("send")["status"], "skipped");

    let p = project(process).with("flag", "");
    p.run(&[]).exits(3);
    std::fs::remove_file(p.path("flag")).unwrap();
    once(&p);
    assert_eq!(p.ran(), "send");
}

#[test]
fn any_step_may_be_asynchronous_at_any_depth() {
    for (step, ran) in [
        ("async: true, call: c.yaml", "it/a"),
        ("async: true, steps: [{id: a, run: sh work}]", "it/a"),
        ("async: true, for_each: [x, y], run: sh work", "it[0] it[1]"),
        ("async: true, repeat: {until: index == 1, max: 2}, run: sh work", "it[0] it[1]"),
        ("for_each: [x, y], steps: [{id: a, async: true, run: sh work}]", "it[0]/a it[1]/a"),
        ("fail: oops, catch: [{id: a, async: true, run: sh work}]", "it/@catch/a"),
    ] {
        let p = project(&format!("steps: [{{id: it, {step}}}]"))
            .with("c.yaml", "steps: [{id: a, run: sh work}]");
        p.run(&[]).exits(3);
        assert_eq!(p.ran(), "", "{step}");
        once(&p);
        assert_eq!(p.ran(), ran, "{step}");
        assert_eq!(p.state()["status"], "succeeded", "{step}");
    }
}

#[test]
fn with_feedback_the_first_attempt_runs_at_once_and_only_retries_are_left() {
    let process = r#"
        steps:
          - id: send
            async: {feedback: true}
            retry: {count: 2, interval: 0}
            run: echo trying; sh work $FLOWRUN_ATTEMPT
        "#;
    project(process).run(&[]).ok().prints("trying");

    let p = project(process).broken("1 2");
    p.run(&[]).exits(3).prints("trying").says("1 is broken");
    assert_eq!(p.ran(), "1");
    once(&p);
    assert_eq!(p.ran(), "2 3");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn with_feedback_and_no_retry_a_failure_is_final() {
    let p = project("steps: [{id: send, async: {feedback: true}, run: sh work}]");
    p.broken("send").run(&[]).exits(1);
}

#[test]
fn waiting_is_not_an_end_and_runs_no_handler() {
    let p = project(
        r#"
        steps:
          - id: block
            retry: {count: 2, interval: 0}
            steps: [{id: first, run: sh work}, {id: send, async: true, run: sh work}]
            catch: [{id: mend, run: sh work}]
            finally: [{id: inner, run: sh work inner}]
        finally: [{id: outer, run: sh work outer}]
        "#,
    );
    p.run(&[]).exits(3);
    assert_eq!(p.ran(), "block/first");
    once(&p);
    assert_eq!(p.ran(), "block/send inner outer");
}

#[test]
fn a_finally_cannot_hold_a_step_that_waits() {
    for (step, key) in [("async: true, run: x", "async"), ("wait_for: go", "wait_for")] {
        for handler in
            [format!("{{id: z, {step}}}"), format!("{{id: y, steps: [{{id: z, {step}}}]}}")]
        {
            let p = project(&format!("steps: [{{id: a, run: sh work}}]\nfinally: [{handler}]"));
            p.run(&[]).exits(2).says("finally").says(key);
        }
    }
}

#[test]
fn a_process_that_a_finally_calls_never_parks_the_run() {
    for (step, code) in [("async: true, run: sh work", 0), ("wait_for: go", 2)] {
        let p = project("{steps: [{id: a, run: sh work}], finally: [{id: y, call: c.yaml}]}")
            .with("c.yaml", &format!("steps: [{{id: z, {step}}}]"));
        p.run(&[]).exits(code);
    }
}

#[test]
fn a_failure_beside_a_waiting_step_fails_the_run() {
    let p = project(
        "steps: [{id: send, async: true, run: sh work}, {id: other, needs: [], run: sh work}]",
    )
    .failed_at("other");
    once(&p);
    assert_eq!(p.step("other")["attempts"], 1);
    assert_eq!(p.state()["status"], "failed");
    p.restart(&[]).ok();
    assert_eq!(p.ran_sorted(), "other send");
}

#[test]
fn the_scheduler_cuts_an_attempt_off_at_its_timeout_and_retries_it() {
    let p = project(
        r#"
        steps:
          - id: send
            async: true
            timeout: "${{ attempt == 1 ? '300ms' : '1m' }}"
            retry: {count: 1, interval: 10ms, when: error.kind == 'timeout'}
            run: sh work $FLOWRUN_ATTEMPT
        "#,
    );
    p.holds("1");
    p.run(&[]).exits(3);
    let _scheduler = p.background(&["scheduler"]);
    until_run_is(&p, "r", "succeeded");
    assert_eq!(p.step("send")["attempts"], 2);
}

#[test]
fn a_retried_call_is_retried_for_a_failure_under_the_scheduler() {
    let p = project("steps: [{id: c, call: c.yaml, retry: {count: 1, interval: 0}}]").with(
        "c.yaml",
        r#"
        steps:
          - {id: a, run: sh work a$FLOWRUN_INSTANCE_ITERATION}
          - {id: b, async: true, run: sh work b$FLOWRUN_INSTANCE_ITERATION}
        "#,
    );
    p.breaks("b1");
    p.run(&[]).exits(3);
    once(&p);
    assert_eq!(p.ran(), "a1 b1 a2 b2");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn a_cancelled_run_is_cleaned_up_and_its_waiting_step_never_runs() {
    let p = project(
        "{steps: [{id: send, async: true, run: sh work}], finally: [{id: z, run: sh work z}]}",
    );
    p.run(&[]).exits(3);
    p.cli(&["cancel", "r"]).ok();
    once(&p);
    assert_eq!(p.ran(), "z");
    assert_eq!(p.state()["status"], "cancelled");
}
