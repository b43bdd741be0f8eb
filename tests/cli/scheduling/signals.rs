//! `wait_for` and `flowrun signal`.

use nix::sys::signal::Signal;
use serde_json::json;

use super::{detach, once, until_run_is};
use crate::support::Project;
use crate::support::advice::{command, harmless};
use crate::support::work::{Work, failed, project};

const APPROVAL: &str = r#"
    inputs: {host: {default: old}}
    steps:
      - {id: build, run: sh work}
      - {id: approve, wait_for: go}
      - {id: ship, run: "sh work ${{ steps.approve.outputs.by }}@${{ inputs.host }}"}
    "#;

fn parked(process: &str) -> Project {
    let p = project(process);
    p.run(&[]).exits(3);
    p.ran();
    p
}

#[track_caller]
fn approve(p: &Project, by: &str) {
    p.cli(&["signal", "r", "go", "--set", &format!("by={by}")]).ok();
}

#[test]
fn a_signal_only_records_and_the_scheduler_or_a_restart_goes_on() {
    for mover in [["scheduler", "--once"], ["restart", "r"]] {
        let p = parked(APPROVAL);
        once(&p);
        assert_eq!(p.step("approve")["status"], "waiting");
        approve(&p, "ann");
        assert_eq!(p.ran(), "");
        p.cli(&mover).ok();
        assert_eq!(p.ran(), "ann@old");
        assert_eq!(p.state()["status"], "succeeded");
    }
}

#[test]
fn a_parked_run_prints_the_signal_that_it_waits_for() {
    let p = project("steps: [{id: approve, wait_for: go}]");
    let parked = p.run(&[]).exits(3).says("approve");
    p.cli(&["status", "r"]).ok().prints("flowrun signal r go");
    p.shell(&command(&parked.stderr, "signal")).ok();
    p.restart(&[]).ok();
}

#[test]
fn a_restart_without_a_signal_parks_again() {
    let p = parked(APPROVAL);
    p.restart(&[]).exits(3);
    assert_eq!(p.ran(), "");
}

#[test]
fn its_values_become_the_outputs_as_text() {
    let p = parked("steps: [{id: approve, wait_for: go}]");
    let values = ["--set", "n=007", "--set", "note=a=b\n${{ x }}", "--set", "no="];
    p.cli(&[&["signal", "last", "go"][..], &values].concat()).ok();
    p.restart(&[]).ok();
    let outputs = json!({"n": "007", "note": "a=b\n${{ x }}", "no": ""});
    assert_eq!(p.step("approve")["outputs"], outputs);
}

#[test]
fn under_wait_it_blocks_and_the_live_runner_goes_on() {
    let p = project(APPROVAL);
    let runner = p.start(&["--wait"]);
    p.until_status("approve", "waiting");
    approve(&p, "ann");
    runner.wait().ok();
    assert_eq!(p.ran(), "build ann@old");
}

#[test]
fn a_blocked_wait_can_be_interrupted_and_signalled_later() {
    let p = project(APPROVAL);
    let runner = p.start(&["--wait"]);
    p.until_status("approve", "waiting");
    runner.stop(Signal::SIGTERM).exits(143);
    approve(&p, "ann");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "build ann@old");
}

#[test]
fn a_runner_that_is_busy_elsewhere_still_takes_a_signal() {
    let p = project(
        r#"
        steps:
          - {id: approve, wait_for: go}
          - {id: ship, run: sh work}
          - {id: slow, needs: [], run: sh work}
        "#,
    );
    p.holds("slow");
    let runner = p.start(&[]);
    p.until_status("approve", "waiting");
    approve(&p, "ann");
    p.until_logged("ship");
    p.release();
    runner.wait().ok();
}

#[test]
fn a_running_scheduler_wakes_for_a_signal() {
    let p = project(APPROVAL);
    let _scheduler = p.background(&["scheduler"]);
    detach(&p, "p.yaml", "r");
    p.until_status("approve", "waiting");
    approve(&p, "ann");
    until_run_is(&p, "r", "succeeded");
}

#[test]
fn a_signal_releases_one_wait_and_is_used_up() {
    for steps in [
        "{id: a, wait_for: go}, {id: b, wait_for: go}",
        "{id: a, wait_for: go}, {id: b, wait_for: go, needs: []}",
        "{id: a, wait_for: go, for_each: [x, y], concurrency: 2}",
        "{id: a, wait_for: go, repeat: {until: result.outputs.by == 'bob', max: 5}}",
    ] {
        let p = parked(&format!("steps: [{steps}]"));
        approve(&p, "ann");
        p.restart(&[]).exits(3);
        p.restart(&[]).exits(3);
        approve(&p, "bob");
        p.restart(&[]).ok();
    }
}

#[test]
fn early_signals_are_kept_in_order_and_for_their_own_name_and_run() {
    let p = project(
        r#"
        steps:
          - {id: first, wait_for: start}
          - {id: votes, for_each: [x, y], wait_for: go}
        outputs: {by: "${{ steps.votes.results.map(r, r.outputs.by) }}"}
        "#,
    );
    detach(&p, "p.yaml", "r");
    detach(&p, "p.yaml", "other");
    approve(&p, "ann");
    p.cli(&["signal", "r", "go", "--set", "by=bob", "--early"]).ok();
    p.cli(&["signal", "other", "start"]).ok();
    p.restart(&[]).exits(3);
    p.cli(&["restart", "other"]).exits(3);
    p.cli(&["signal", "r", "start"]).ok();
    let run = p.restart(&["--json"]).ok().json();
    assert_eq!(run["outputs"]["by"], json!(["ann", "bob"]));
}

#[test]
fn an_early_signal_outlasts_a_restart_unless_from_or_set_intervenes() {
    for (args, code) in [(&[][..], 0), (&["--from", "build"], 3), (&["--set", "host=new"], 3)] {
        let p = failed(APPROVAL, "build");
        approve(&p, "ann");
        once(&p);
        assert_eq!(p.ran(), "");
        p.restart(args).exits(code);
    }
}

#[test]
fn an_approval_stands_on_a_restart_but_not_for_work_that_is_done_anew() {
    let p = parked(APPROVAL).broken("ann@old");
    approve(&p, "ann");
    p.restart(&[]).exits(1);
    p.mend();
    p.restart(&[]).ok();
    p.restart(&["--from", "build"]).exits(3);
    assert_eq!(p.ran(), "ann@old ann@old build");
}

#[test]
fn a_wait_can_be_skipped() {
    let p = parked(APPROVAL);
    p.restart(&["--skip", "approve", "--output", "by=boss"]).ok();
    assert_eq!(p.ran(), "boss@old");
}

#[test]
fn a_name_that_the_run_never_waits_for_is_refused() {
    let p = project("steps: [{id: c, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: a, wait_for: approval}]");
    p.run(&[]).exits(3);
    let refusal = harmless(&p, &["signal", "r", "aproval"]).says("approval");
    assert!([2, 5].contains(&refusal.code), "{refusal:?}");
    harmless(&p, &["signal", "nobody", "approval"]).exits(2);
    p.cli(&["signal", "r", "approval"]).ok();
    p.restart(&[]).ok();
    harmless(&p, &["signal", "r", "approval"]).exits(5);
}

const IMPATIENT: &str = "steps: [{id: approve, wait_for: go, timeout: 300ms}]";

#[test]
fn a_wait_times_out_in_the_foreground_and_under_the_scheduler() {
    let run = project(IMPATIENT).run(&["--wait", "--json"]).exits(1);
    assert_eq!(run.json()["error"]["kind"], "timeout");

    let p = project(IMPATIENT);
    detach(&p, "p.yaml", "r");
    let _scheduler = p.background(&["scheduler"]);
    until_run_is(&p, "r", "failed");
    assert_eq!(p.state()["error"]["kind"], "timeout");
}

#[test]
fn a_restart_gives_a_wait_that_timed_out_a_new_deadline() {
    let p = project(IMPATIENT);
    p.run(&["--wait"]).exits(1);
    p.edit("p.yaml", "300ms", "1h");
    p.restart(&[]).exits(3);
    approve(&p, "ann");
    p.restart(&[]).ok();
}

#[test]
fn a_wait_that_timed_out_can_be_caught() {
    let p = project(
        &IMPATIENT
            .replace("300ms", "10ms, catch: [{id: remind, run: 'sh work ${{ error.kind }}'}]"),
    );
    p.run(&["--wait"]).ok();
    assert_eq!(p.ran(), "timeout");
}
