//! Timeouts of attempts, blocks, calls and processes.

use crate::support::{Project, alive, each, statuses, until};

#[test]
fn a_timeout_ends_the_whole_process_group_even_if_it_ignores_term() {
    let scripts = [
        "sleep 100 & echo $! > pid; wait",
        "trap '' TERM; sleep 100 & echo $! > pid; wait",
        "(trap '' TERM; exec sleep 100) & echo $! > pid; wait",
        "trap 'exit 0' TERM; sleep 100 & echo $! > pid; wait",
        "echo $$ > pid; kill -STOP $$",
    ];
    each(scripts, |script| {
        let project =
            Project::new(&format!("steps:\n  - id: a\n    timeout: 1s\n    run: {script}"));
        let run = project.run(&["--grace", "200ms", "--json"]).exits(1);
        assert_eq!(run.json()["error"]["kind"], "timeout");
        until("the group to end", || !alive(&project.read("pid")));
    });
}

#[test]
fn a_timed_out_attempt_may_clean_up_and_is_then_retried() {
    let project = Project::new(
        "
        steps:
          - id: a
            timeout: 1s
            retry: {count: 1, interval: 0}
            run: |
              trap 'sleep 0.1; echo cleaned >> log; exit' TERM
              echo $FLOWRUN_ATTEMPT >> log
              test $FLOWRUN_ATTEMPT = 2 || sleep 100
        ",
    );
    project.run(&["--grace", "1h"]).ok();
    assert_eq!(project.log(), "1 cleaned 2");
}

#[test]
fn a_timeout_around_steps_fails_the_run_and_begins_again_on_restart() {
    const STEPS: &str =
        "[{id: a, run: echo a >> log}, {id: b, run: test -e fixed || sleep 100; echo b >> log}]";
    let processes = [
        "{timeout: 1500ms, steps: STEPS}",
        "steps: [{id: block, timeout: 1500ms, steps: STEPS}]",
        "steps: [{id: child, timeout: 1500ms, call: plain.yaml}]",
        "steps: [{id: child, call: bounded.yaml}]",
        "{defaults: {timeout: 1500ms}, steps: STEPS}",
    ];
    each(processes, |process| {
        let project = Project::new(&process.replace("STEPS", STEPS))
            .with("plain.yaml", &format!("steps: {STEPS}"))
            .with("bounded.yaml", &processes[0].replace("STEPS", STEPS));
        let run = project.run(&["--json"]).exits(1).json();
        assert_eq!(run["status"], "failed");
        assert_eq!(run["error"]["kind"], "timeout");
        project.touch("fixed");
        project.restart(&[]).ok();
        assert_eq!(project.log(), "a b");
    });
}

#[test]
fn a_timeout_runs_on_while_a_step_waits() {
    let steps = [
        "{id: a, sleep: 1h, timeout: 200ms}",
        "{id: a, timeout: 200ms, steps: [{id: b, sleep: 1h}]}",
        "{id: a, timeout: 200ms, steps: [{id: b, run: false, retry: {count: 1, interval: 1h}}]}",
    ];
    each(steps, |step| {
        let project = Project::new(&format!("steps: [{step}]"));
        let run = project.run(&["--json"]).exits(1).json();
        assert_eq!(run["error"]["kind"], "timeout");
        assert_eq!(statuses(&project, &["a"]), "failed");
    });
}

#[test]
fn a_timed_out_call_is_retried() {
    let project =
        Project::new("steps: [{id: a, call: c.yaml, timeout: 1s, retry: {count: 1, interval: 0}}]")
            .with(
                "c.yaml",
                "steps: [{id: b, run: test $FLOWRUN_INSTANCE_ITERATION = 2 || sleep 100}]",
            );
    project.run(&[]).ok();
    assert_eq!(project.step("a")["attempts"], 2);
}

#[test]
fn time_spent_queueing_for_a_slot_is_not_part_of_an_attempt() {
    let project = Project::new(
        "
        steps:
          - {id: hog, run: sleep 1.5}
          - {id: nap, needs: [], sleep: 100ms}
          - {id: queued, needs: [nap], timeout: 1s, run: echo queued >> log}
        ",
    );
    project.run(&["--jobs", "1"]).ok();
    assert_eq!(project.log(), "queued");
}

#[test]
fn a_process_that_times_out_runs_its_finally() {
    let project = Project::new(
        "
        timeout: 200ms
        steps: [{id: a, sleep: 1h}]
        finally: [{id: report, run: 'echo ${{ error.kind }} >> log'}]
        ",
    );
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "timeout");
}
