//! `flowrun scheduler`: it does what is due, for many runs at once, and nothing else.

use std::fs;

use nix::sys::signal::Signal;

use super::{detach, once, until_run_is};
use crate::support::work::{Work, failed, project};
use crate::support::{Project, until};

/// One step, which logs its run's id.
const NAMED: &str = "steps: [{id: a, run: sh work $FLOWRUN_RUN_ID}]";

#[test]
fn once_with_nothing_to_do_says_nothing() {
    let finished = once(&Project::empty());
    assert_eq!(finished.stdout + &finished.stderr, "");
}

#[test]
fn it_picks_up_runs_that_come_later_and_logs_what_it_does() {
    let p = project(NAMED).broken("second");
    let scheduler = p.background(&["scheduler"]);
    for (id, status) in [("first", "succeeded"), ("second", "failed")] {
        detach(&p, "p.yaml", id);
        until("a line about the run's end", || {
            (scheduler.stderr().lines()).any(|line| line.contains(id) && line.contains(status))
        });
    }
    scheduler.stop(Signal::SIGTERM).ok();
}

#[test]
fn it_gives_up_when_its_state_directory_is_deleted() {
    let p = project(NAMED);
    let scheduler = p.background(&["scheduler"]);
    detach(&p, "p.yaml", "r");
    until_run_is(&p, "r", "succeeded");
    fs::remove_dir_all(p.path(".flowrun")).unwrap();
    scheduler.wait().exits(70).says(".flowrun");
}

#[test]
fn it_works_from_the_stored_files_in_the_runs_own_directory() {
    let p = project("steps: [{id: c, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: a, run: echo said; sh work stored-$WHOSE}]")
        .env("WHOSE", "submitter");
    detach(&p, "p.yaml", "r");
    p.edit("c.yaml", "stored", "edited");
    fs::remove_file(p.path("p.yaml")).unwrap();
    let elsewhere = Project::empty()
        .env("WHOSE", "scheduler")
        .env("FLOWRUN_STATE_DIR", p.path(".flowrun").to_str().unwrap());
    once(&elsewhere);
    assert_eq!(p.ran(), "stored-scheduler");
    p.cli(&["logs", "r"]).ok().prints("said");
}

#[test]
fn once_returns_with_what_is_not_yet_due_still_waiting() {
    for (step, ran) in [
        ("run: sh work, retry: {count: 1, interval: 1h}", "it"),
        ("sleep: 1h", ""),
        ("wait_for: go, timeout: 1h", ""),
        ("run: sh work, repeat: {until: 'false', interval: 1h, max: 2}", "it[0]"),
        ("steps: [{id: a, run: sh work it}], retry: {count: 1, interval: 1h}", "it"),
    ] {
        let p = project(&format!("steps: [{{id: it, {step}}}]")).broken("it");
        detach(&p, "p.yaml", "r");
        once(&p);
        once(&p);
        assert_eq!(p.ran(), ran, "{step}");
        assert_eq!(p.state()["status"], "waiting", "{step}");
        p.cli(&["status", "r"]).ok().prints("(in ");
    }
}

const TIMED: &str = r#"
    steps:
      - {id: start, run: date +%s%3N >> log}
      - {id: nap, sleep: 200ms}
      - id: flaky
        retry: {count: 1, interval: 200ms}
        run: date +%s%3N >> log; test $FLOWRUN_ATTEMPT = 2
    "#;

#[track_caller]
fn assert_nothing_was_early(p: &Project) {
    let times: Vec<u64> = p.log().split(' ').map(|t| t.parse().unwrap()).collect();
    assert_eq!(times.len(), 3);
    assert!(times.windows(2).all(|t| t[1] - t[0] >= 199), "{times:?}");
}

#[test]
fn sleeps_and_retries_are_done_when_their_time_has_come() {
    let p = Project::new(TIMED);
    detach(&p, "p.yaml", "r");
    let _scheduler = p.background(&["scheduler"]);
    until_run_is(&p, "r", "succeeded");
    assert_nothing_was_early(&p);
}

#[test]
fn cron_alone_carries_a_run_to_its_end() {
    let p = Project::new(TIMED);
    detach(&p, "p.yaml", "r");
    until("the run to succeed", || {
        once(&p);
        p.state()["status"] == "succeeded"
    });
    assert_nothing_was_early(&p);
}

#[test]
fn a_retry_falls_due_while_another_branch_is_still_at_work() {
    let p = project(
        r#"
        steps:
          - {id: slow, run: sh work}
          - {id: flaky, needs: [], retry: {count: 1, interval: 50ms}, run: sh work $FLOWRUN_ATTEMPT}
        "#,
    );
    let p = p.held("slow").broken("1");
    detach(&p, "p.yaml", "r");
    let _scheduler = p.background(&["scheduler"]);
    p.until_status("flaky", "succeeded");
    assert_eq!(p.step("slow")["status"], "running");
}

#[test]
fn after_a_failure_a_sibling_that_sleeps_or_awaits_a_retry_finishes_first() {
    for sibling in [
        "steps: [{id: nap, sleep: 200ms}, {id: end, run: sh work 2}]",
        "retry: {count: 1, interval: 200ms}, run: sh work $FLOWRUN_ATTEMPT",
    ] {
        let p = project(&format!(
            "steps: [{{id: slow, {sibling}}}, {{id: bad, needs: [], run: sh work}}, {{id: never, run: sh work}}]\n\
             finally: [{{id: z, run: sh work z}}]"
        ));
        p.breaks("1 bad");
        detach(&p, "p.yaml", "r");
        let _scheduler = p.background(&["scheduler"]);
        until_run_is(&p, "r", "failed");
        assert_eq!(p.step("slow")["status"], "succeeded", "{sibling}");
        assert_eq!(p.step("bad")["attempts"], 1);
        assert!(p.log().ends_with(" z") && !p.log().contains("never"), "{}", p.log());
    }
}

#[test]
fn deadlines_run_on_while_a_run_is_parked() {
    let tidy = "finally: [{id: z, run: 'sh work ${{ error.kind }}'}]";
    for process in [
        format!("{{timeout: 300ms, steps: [{{id: a, sleep: 1h}}], {tidy}}}"),
        format!("steps: [{{id: b, timeout: 300ms, steps: [{{id: a, wait_for: go}}], {tidy}}}]"),
    ] {
        let p = project(&process);
        detach(&p, "p.yaml", "r");
        let _scheduler = p.background(&["scheduler"]);
        until_run_is(&p, "r", "failed");
        assert_eq!(p.ran(), "timeout", "{process}");
    }
}

#[test]
fn waiting_runs_hold_no_slot() {
    let p = project(NAMED).with("nap.yaml", "steps: [{id: nap, sleep: 1h}]");
    for n in 0..12 {
        detach(&p, "nap.yaml", &format!("nap{n}"));
    }
    detach(&p, "p.yaml", "r");
    p.cli(&["scheduler", "--once", "--jobs", "1"]).ok();
    assert_eq!(p.ran(), "r");
}

#[test]
fn jobs_bounds_the_programs_of_all_runs_together() {
    let p = Project::new(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            concurrency: 2
            timeout: 1m
            run: |
              echo in >> log
              until test "$(grep -c in log)" -ge 3; do sleep 0.01; done
              echo out >> log
        "#,
    );
    for n in 0..5 {
        detach(&p, "p.yaml", &format!("r{n}"));
    }
    p.cli(&["scheduler", "--once", "--jobs", "3"]).ok();
    let under_way = p.log();
    let under_way = under_way.split(' ').scan(0, |count, line| {
        *count += if line == "in" { 1 } else { -1 };
        Some(*count)
    });
    assert_eq!(under_way.max(), Some(3));
    assert_eq!(p.log().matches("out").count(), 10);
}

#[test]
fn a_step_that_hangs_holds_up_neither_other_runs_nor_status() {
    let p = project(NAMED).held("r");
    detach(&p, "p.yaml", "r");
    let _scheduler = p.background(&["scheduler", "--jobs", "2"]);
    p.until_logged("r");
    for id in ["second", "third"] {
        detach(&p, "p.yaml", id);
        until_run_is(&p, id, "succeeded");
    }
    assert_eq!(p.state()["status"], "running");
    p.restart(&[]).exits(5);
    once(&p);
    assert_eq!(p.ran(), "r second third");
}

#[test]
fn one_broken_run_never_stops_the_others() {
    let p = project(NAMED).with("gone/.keep", "");
    p.shell("cd gone && flowrun run ../p.yaml --id homeless --detach --state-dir ../.flowrun").ok();
    fs::remove_dir_all(p.path("gone")).unwrap();
    for (id, step) in [
        ("aborts", "run: 'false', on_failure: abort"),
        ("misspelt", "run: [no-such-program]"),
        ("divides", "set: {x: '${{ 1 / 0 }}'}"),
    ] {
        p.write("bad.yaml", &format!("steps: [{{id: a, {step}}}]"));
        detach(&p, "bad.yaml", id);
    }
    detach(&p, "p.yaml", "r");
    once(&p).says("homeless").says("misspelt");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn it_leaves_alone_the_runs_that_are_not_its_own() {
    let p = failed(NAMED, "r").held("live stopped killed");
    let runners = ["live", "stopped", "killed"].map(|id| {
        let runner = p.background(&["run", "p.yaml", "--id", id]);
        p.until_logged(id);
        runner
    });
    let [_live, stopped, killed] = runners;
    stopped.stop(Signal::SIGTERM);
    killed.stop(Signal::SIGKILL);
    p.ran();
    once(&p);
    assert_eq!(p.ran(), "");
}

#[test]
fn a_run_that_is_cancelled_under_it_stops_and_the_scheduler_goes_on() {
    let p = project(&format!("{NAMED}\nfinally: [{{id: z, run: sh work z}}]")).held("r");
    detach(&p, "p.yaml", "r");
    let _scheduler = p.background(&["scheduler"]);
    p.until_logged("r");
    p.cli(&["cancel", "r"]).ok();
    p.until_logged("z");
    until_run_is(&p, "r", "cancelled");
    detach(&p, "p.yaml", "next");
    until_run_is(&p, "next", "succeeded");
    assert_eq!(p.ran(), "r z next z");
}

#[test]
fn without_a_runs_secret_it_leaves_the_run_waiting_and_says_why() {
    let p = project("{secrets: [TOKEN], steps: [{id: a, run: 'sh work $TOKEN; echo $TOKEN'}]}");
    p.shell("TOKEN=first-value flowrun run p.yaml --id r --detach").ok();
    once(&p).says("TOKEN");
    assert_eq!(p.state()["status"], "waiting");
    let p = p.env("TOKEN", "second-value");
    let shown = format!("{:?} {:?}", once(&p), p.cli(&["logs", "r"]));
    assert_eq!(p.ran(), "second-value");
    assert!(!shown.contains("second-value"), "{shown}");
}

#[test]
fn it_fetches_a_secret_steps_value_anew() {
    let p = project(
        r#"
        steps:
          - {id: token, secret: true, run: echo token-$FLOWRUN_ATTEMPT}
          - {id: use, async: true, run: "sh work ${{ steps.token.stdout }}"}
        "#,
    );
    p.run(&[]).exits(3);
    once(&p);
    assert_eq!(p.ran(), "token-2");
}
