//! `lock`: one runner at a time holds a name.

use nix::sys::signal::Signal;

use crate::support::advice::refused;
use crate::support::work::{Work, project};
use crate::support::{Project, Runner, until};

const PROCESS: &str = r#"
    inputs: {target: {default: prod}}
    lock: deploy/${{ inputs.target }}
    steps: [{id: a, run: sh work $FLOWRUN_RUN_ID}]
    "#;

/// Starts the run `holder`, which keeps the lock until it is released.
fn holder(p: &Project) -> Runner {
    p.holds("holder");
    let runner = p.background(&["run", "p.yaml", "--id", "holder"]);
    p.until_logged("holder");
    runner
}

#[test]
fn a_second_run_is_refused_and_records_nothing() {
    let p = project(PROCESS);
    let holder = holder(&p);
    p.run(&[]).exits(5).says("deploy/prod").says("holder");
    p.cli(&["status", "r"]).exits(2);
    p.release();
    holder.wait().ok();
    p.run(&[]).ok();
    assert_eq!(p.ran(), "holder r");
}

#[test]
fn a_restart_is_refused_even_with_force() {
    let p = project(PROCESS).failed_at("r");
    let _holder = holder(&p);
    refused(&p, &[]).says("deploy/prod");
    refused(&p, &["--force"]);
}

#[test]
fn a_restart_holds_the_lock_too() {
    let p = project(PROCESS).failed_at("r").held("r");
    let _restart = p.background(&["restart", "r"]);
    p.until_logged("r");
    p.cli(&["run", "p.yaml"]).exits(5).says("deploy/prod");
}

#[test]
fn the_name_and_the_state_directory_decide_and_not_the_file() {
    let p =
        project(PROCESS).with("other.yaml", "{lock: deploy/prod, steps: [{id: a, run: sh work}]}");
    let _holder = holder(&p);
    p.cli(&["run", "other.yaml"]).exits(5);
    p.cli(&["run", "other.yaml", "--state-dir", "apart"]).ok();
    for target in ["test", "PROD", "é è", &"x".repeat(300)] {
        p.cli(&["run", "p.yaml", "--set", &format!("target={target}")]).ok();
    }
}

#[test]
fn a_dead_runner_leaves_no_stale_lock() {
    let p = project(PROCESS);
    holder(&p).stop(Signal::SIGKILL);
    p.release();
    p.run(&[]).ok();
}

#[test]
fn neither_a_parked_run_nor_what_it_left_in_the_background_holds_the_lock() {
    let p = project(
        r#"
        lock: nightly
        steps:
          - {id: daemon, run: sh work > /dev/null 2>&1 &}
          - {id: approve, wait_for: go}
        "#,
    );
    p.holds("daemon");
    p.run(&[]).exits(3);
    p.cli(&["run", "p.yaml"]).exits(3);
}

#[test]
fn of_runs_that_race_exactly_one_gets_the_lock() {
    let p = project("{lock: nightly, steps: [{id: a, run: sh work}]}").held("a");
    let mut runners: Vec<_> = (0..6).map(|_| p.background(&["run", "p.yaml"])).collect();
    until("the losers to give up", || {
        runners.iter_mut().map(Runner::has_ended).filter(|ended| *ended).count() == 5
    });
    p.release();
    let mut codes: Vec<_> = runners.into_iter().map(|runner| runner.wait().code).collect();
    codes.sort_unstable();
    assert_eq!(codes, [0, 5, 5, 5, 5, 5]);
    assert_eq!(p.ran(), "a");
}

#[test]
fn the_scheduler_waits_its_turn() {
    let p = project(PROCESS);
    p.run(&["--detach"]).ok();
    let holder = holder(&p);
    p.cli(&["scheduler", "--once"]).ok();
    assert_eq!(p.state()["status"], "waiting");
    let _scheduler = p.background(&["scheduler"]);
    p.cli(&["run", "p.yaml", "--id", "free", "--detach", "--set", "target=test"]).ok();
    p.until_logged("free");
    assert_eq!(p.ran(), "holder free");
    p.release();
    holder.wait().ok();
    p.until_logged("r");
}

#[test]
fn one_call_from_cron_does_the_runs_that_share_a_lock_one_after_another() {
    let p = project("{lock: nightly, steps: [{id: in, run: sh work}, {id: out, run: sh work}]}");
    for _ in 0..3 {
        p.cli(&["run", "p.yaml", "--detach"]).ok();
    }
    p.cli(&["scheduler", "--once"]).ok();
    assert_eq!(p.ran(), "in out in out in out");
}
