//! `run --detach` and `restart --detach`: the whole run is the scheduler's.

use super::once;
use crate::support::advice::refused;
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    inputs: {v: {default: old}}
    steps:
      - {id: a, run: sh work}
      - {id: b, run: "sh work ${{ inputs.v }}"}
    "#;

#[test]
fn a_detached_run_prints_only_its_id_and_runs_nothing() {
    let p = project(PROCESS);
    let id = p.cli(&["run", "p.yaml", "--detach", "--set", "v=given"]);
    let id = id.ok().stdout;
    let status = || p.cli(&["status", id.trim_end(), "--json"]).ok().json();
    assert_eq!(status()["status"], "waiting");
    assert_eq!(p.ran(), "");
    once(&p);
    assert_eq!(p.ran(), "a given");
    assert_eq!(status()["status"], "succeeded");
}

#[test]
fn with_json_it_prints_the_waiting_run() {
    let run = project(PROCESS).run(&["--detach", "--json"]).ok().json();
    assert_eq!(run["id"], "r");
    assert_eq!(run["status"], "waiting");
}

#[test]
fn mistakes_are_reported_at_once_and_not_left_to_the_scheduler() {
    let p = project(PROCESS);
    p.run(&["--detach", "--set", "typo=1"]).exits(2);
    p.run(&["--detach", "--wait"]).exits(2);
    p.edit("p.yaml", "id: b,", "id: b, needs: [nothing],");
    p.run(&["--detach"]).exits(2);
    p.cli(&["status", "r"]).exits(2);
}

#[test]
fn the_runs_options_go_with_it() {
    let p = project(PROCESS).broken("a");
    let options = "--detach --retry-count 2 --retry-interval 0 --on-failure continue";
    p.run(&options.split(' ').collect::<Vec<_>>()).ok();
    once(&p);
    assert_eq!(p.ran(), "a a a old");
}

#[test]
fn a_detached_run_can_be_brought_to_the_foreground() {
    let p = project(PROCESS);
    p.run(&["--detach"]).ok();
    p.restart(&[]).ok();
    once(&p);
    assert_eq!(p.ran(), "a old");
}

#[test]
fn a_detached_restart_reopens_the_run_with_its_fixes() {
    let p = failed(PROCESS, "old");
    p.edit("p.yaml", "work $", "work fixed-$");
    p.restart(&["--detach", "--set", "v=new"]).ok();
    assert_eq!(p.ran(), "");
    assert_eq!(p.state()["status"], "waiting");
    p.edit("p.yaml", "fixed", "later");
    once(&p);
    assert_eq!(p.ran(), "fixed-new");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn a_detached_restart_is_a_restart_in_every_way() {
    let p = failed(
        r#"
        steps:
          - {id: login, run: sh work, rerun_on_restart: true}
          - id: pay
            restartable: false
            retry: {count: 1, interval: 0}
            run: sh work pay$FLOWRUN_RESTARTING
        "#,
        "pay",
    );
    refused(&p, &["--detach"]).says("pay");
    p.breaks("pay pay1");
    p.restart(&["--detach", "--force"]).ok();
    once(&p);
    assert_eq!(p.ran(), "login pay1 pay");
    assert_eq!(p.state()["status"], "failed");
}
