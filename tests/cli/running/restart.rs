//! Continuing a failed or interrupted run.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::json;

use crate::support::{Project, each, gated, until, until_status};

#[test]
fn a_restart_goes_on_inside_a_child_with_earlier_results_restored() {
    let project = Project::new(
        r#"
        inputs: {who: {}}
        steps:
          - {id: build, run: 'echo build >> log; echo said; echo n=7 > "$FLOWRUN_OUTPUT"'}
          - {id: child, call: child.yaml}
          - {id: last, run: echo last >> log}
        outputs:
          all: ${{ [inputs.who, steps.build.stdout, steps.build.outputs.n, steps.child.outputs.n] }}
        "#,
    )
    .with(
        "child.yaml",
        "
        steps:
          - {id: done, run: echo done >> log}
          - {id: kept, set: {n: 1.5}}
          - {id: flaky, run: echo flaky >> log; test -e fixed}
        outputs: {n: '${{ steps.kept.outputs.n }}'}
        ",
    );
    project.run(&["--set", "who=me"]).exits(1);
    project.restart(&[]).exits(1);
    project.touch("fixed");
    let run = project.restart(&["--json"]).ok().json();
    assert_eq!(project.log(), "build done flaky flaky flaky last");
    assert_eq!(run["id"], "r");
    assert_eq!(run["outputs"]["all"], json!(["me", "said", "7", 1.5]));
    assert!(run["error"].is_null(), "{run}");
}

#[test]
fn each_parallel_branch_goes_on_from_its_own_place() {
    let project = gated(
        "
        steps:
          - id: fan
            parallel:
              - id: left
                steps:
                  - {id: a, run: echo a >> left}
                  - {id: b, run: echo b >> left; touch b; sh await c; test -e fixed}
              - id: right
                steps:
                  - {id: c, run: echo c >> right; touch c; sh await b; test -e fixed}
                  - {id: d, run: echo d >> right}
        ",
    );
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.read("left"), "a\nb\nb\n");
    assert_eq!(project.read("right"), "c\nc\nd\n");
}

#[test]
fn decisions_and_input_defaults_stand_while_the_environment_is_the_new_runners() {
    let project = Project::new(
        "
        inputs: {mode: {default: '${{ env.MODE }}'}}
        steps:
          - {id: off, if: env.MODE == 'new', run: echo off >> log}
          - id: entered
            if: env.MODE == 'old'
            steps:
              - id: flaky
                run: echo ${{ inputs.mode }}-$MODE >> log; test $MODE = new
        ",
    );
    project.shell("MODE=old flowrun run p.yaml --id r").exits(1);
    project.shell("MODE=new flowrun restart r").ok();
    assert_eq!(project.log(), "old-old old-new");
}

#[test]
fn a_restart_from_elsewhere_uses_the_first_directory() {
    let project = Project::new("steps: [{id: a, run: echo a >> log; test -e fixed}]");
    project.run(&[]).exits(1);
    project.touch("fixed");
    let line = "mkdir other; cd other; flowrun restart r --state-dir ../.flowrun";
    project.shell(line).ok();
    assert_eq!(project.log(), "a a");
}

#[test]
fn a_restart_needs_no_process_files() {
    let project = Project::new("steps: [{id: a, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: b, run: test ! -e p.yaml}]");
    project.run(&[]).exits(1);
    project.shell("rm p.yaml c.yaml; flowrun restart r").ok();
}

#[test]
fn a_restart_keeps_the_runs_options() {
    let project = Project::new(
        "
        x-alone: &alone {needs: [gate], run: mkdir busy; sleep 0.1; rmdir busy}
        steps:
          - {id: gate, run: test -e fixed}
          - {<<: *alone, id: a}
          - {<<: *alone, id: b}
        ",
    );
    project.run(&["--jobs", "1"]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
}

#[test]
fn a_failed_step_gets_a_full_count_under_the_same_key() {
    let project = Project::new(
        "
        steps:
          - id: a
            retry: {count: 1, interval: 0}
            run: |
              echo $FLOWRUN_ATTEMPT:${FLOWRUN_RESTARTING-no} >> log
              echo $FLOWRUN_IDEMPOTENCY_KEY >> keys
              test $FLOWRUN_ATTEMPT = 4
          - id: b
            run: echo b:${FLOWRUN_RESTARTING-no} >> log; sort -u keys | wc -l
        ",
    );
    project.run(&[]).exits(1);
    assert_eq!(project.restart(&[]).ok().stdout, "1\n");
    assert_eq!(project.log(), "1:no 2:no 3:1 4:no b:no");
}

#[test]
fn an_interrupted_attempt_neither_uses_up_a_retry_nor_renews_the_count() {
    each([SIGTERM, SIGKILL], |signal| {
        let project = gated(
            "
            steps:
              - id: a
                retry: {count: 2, interval: 0}
                run: |
                  echo $FLOWRUN_ATTEMPT:${FLOWRUN_RESTARTING-no} >> log
                  test $FLOWRUN_ATTEMPT != 2 || sh await never
                  false
            ",
        );
        let runner = project.start(&[]);
        project.until_logged("2:no");
        runner.stop(signal);
        project.restart(&[]).exits(1);
        assert_eq!(project.log(), "1:no 2:no 3:1 4:no");
    });
}

#[test]
fn a_retry_wait_that_was_cut_short_is_waited_out() {
    each([SIGTERM, SIGKILL], |signal| {
        let project = Project::new("steps: [{id: a, run: false, retry: {count: 1, interval: 2s}}]");
        let started = Instant::now();
        let runner = project.start(&[]);
        until("the retry wait", || runner.stderr().contains("retry"));
        runner.stop(signal);
        project.restart(&[]).exits(1);
        assert!(started.elapsed() >= Duration::from_secs(2));
        assert_eq!(project.step("a")["attempts"], 2);
    });
}

#[test]
fn a_sleep_keeps_its_wake_time() {
    each([SIGTERM, SIGKILL], |signal| {
        // Working the duration out again would make the restart outlast the test's patience.
        let project = Project::new("steps: [{id: nap, sleep: '${{ env.NAP }}'}]").env("NAP", "2s");
        let started = Instant::now();
        let runner = project.start(&[]);
        until_status(&project, "nap", "running");
        runner.stop(signal);
        project.env("NAP", "1h").restart(&[]).ok();
        assert!(started.elapsed() >= Duration::from_secs(2));
    });
}

#[test]
fn a_run_that_has_a_runner_or_has_succeeded_is_refused() {
    let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]");
    let runner = project.start(&[]);
    project.until_logged("a");
    assert_eq!(project.state()["status"], "running");
    project.restart(&[]).exits(5);
    project.touch("go");
    runner.wait().ok();
    project.restart(&[]).exits(5).says("succeeded");
    assert_eq!(project.log(), "a");
}

#[test]
fn of_racing_restarts_only_one_runs() {
    let project = gated("steps: [{id: a, run: test -e fixed; echo a >> log; sh await go}]");
    project.run(&[]).exits(1);
    project.touch("fixed");
    let mut runners = [(); 5].map(|()| project.background(&["restart", "r"]));
    until("the others to be refused", || {
        let ended = runners.iter_mut().map(|runner| runner.has_ended());
        ended.filter(|ended| *ended).count() >= 4
    });
    project.touch("go");
    let mut codes = runners.map(|runner| runner.wait().code);
    codes.sort();
    assert_eq!(codes, [0, 5, 5, 5, 5]);
    assert_eq!(project.log(), "a");
}
