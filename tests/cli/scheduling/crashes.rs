//! Schedulers that are stopped or killed, alone and several at once.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use nix::sys::signal::Signal;

use super::{detach, incidents, once};
use crate::support::work::{Work, project};
use crate::support::{Project, alive, until};

const PROCESS: &str = r#"
    steps:
      - {id: a, run: sh work}
      - {id: b, run: echo $$ > pid; sh work}
      - {id: c, run: sh work}
    "#;

fn detached(process: &str) -> Project {
    let p = project(process);
    detach(&p, "p.yaml", "r");
    p
}

/// Starts a scheduler, stops it in the middle of `step`, and returns its exit code.
#[track_caller]
fn stop_during(p: &Project, step: &str, signal: Signal) -> i32 {
    p.holds(step);
    p.ran();
    let scheduler = p.background(&["scheduler"]);
    p.until_logged(step);
    scheduler.stop(signal).code
}

#[test]
fn term_stops_it_cleanly_and_it_picks_its_runs_up_again() {
    let p = detached(PROCESS);
    // More often than a step may crash, since a clean stop is no crash.
    for _ in 0..4 {
        assert_eq!(stop_during(&p, "b", Signal::SIGTERM), 0);
        assert!(!alive(&p.read("pid")));
    }
    p.release();
    once(&p);
    assert_eq!(p.ran(), "b b c");
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn after_a_crash_the_next_scheduler_stops_the_orphan_and_goes_on() {
    let p = detached(PROCESS);
    stop_during(&p, "b", Signal::SIGKILL);
    let orphan = p.read("pid");
    assert_eq!(p.ran(), "a b");
    let scheduler = p.background(&["scheduler", "--once"]);
    p.until_logged("b");
    assert!(!alive(&orphan));
    p.release();
    scheduler.wait().ok();
    assert_eq!(p.ran(), "b c");
}

#[test]
fn a_scheduler_takes_over_from_one_that_dies_beside_it() {
    let p = detached(PROCESS).held("b");
    let first = p.background(&["scheduler"]);
    p.until_logged("b");
    let _second = p.background(&["scheduler"]);
    p.write("other.yaml", "steps: [{id: other, run: sh work}]");
    detach(&p, "other.yaml", "other");
    p.until_logged("other");
    first.stop(Signal::SIGKILL);
    p.release();
    p.until_logged("c");
    assert_eq!(p.step("a")["attempts"], 1);
}

#[test]
fn a_step_that_three_crashes_in_a_row_interrupted_is_an_incident() {
    let p = detached(PROCESS);
    for _ in 0..3 {
        stop_during(&p, "b", Signal::SIGKILL);
    }
    p.ran();
    once(&p);
    once(&p);
    assert_eq!(p.ran(), "");
    assert_eq!(incidents(&p)[0]["step"], "b");
    p.release();
    p.restart(&["--detach"]).ok();
    once(&p);
    assert_eq!(p.ran(), "b c");
}

#[test]
fn crashes_in_different_steps_do_not_add_up() {
    let p = detached(PROCESS);
    for step in ["a", "a", "b", "b", "c"] {
        stop_during(&p, step, Signal::SIGKILL);
    }
    p.release();
    once(&p);
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn a_crash_neither_uses_up_a_retry_nor_renews_the_count() {
    let p =
        detached("steps: [{id: a, retry: {count: 2, interval: 0}, run: sh work $FLOWRUN_ATTEMPT}]");
    p.breaks("1 2 3 4 5 6");
    stop_during(&p, "2", Signal::SIGKILL);
    once(&p);
    assert_eq!(p.ran(), "1 2 3 4");
    assert_eq!(p.state()["status"], "failed");
}

#[test]
fn it_never_repeats_a_step_that_is_not_safe_to_repeat() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let p = detached(&PROCESS.replace("id: b,", "id: b, restartable: false,"));
        stop_during(&p, "b", signal);
        once(&p);
        assert_eq!(p.ran(), "a b", "{signal}");
        assert_eq!(incidents(&p)[0]["step"], "b", "{signal}");
    }
}

#[test]
fn it_never_builds_on_work_that_its_own_stop_cleaned_up() {
    let p = detached(
        r#"
        steps:
          - {id: up, run: touch server}
          - {id: use, run: sh work; test -e server}
        finally:
          - {id: down, run: rm server, undoes: [up]}
        "#,
    );
    stop_during(&p, "use", Signal::SIGTERM);
    p.release();
    once(&p);
    assert_eq!(p.state()["status"], "succeeded");
}

#[test]
fn two_schedulers_that_are_killed_at_random_finish_200_runs_and_repeat_nothing_recorded() {
    const RUNS: usize = 200;
    const JOBS: usize = 4;
    // `flock` finds out if two steps of one run, or two copies of a step, ever overlap.
    let p = Project::new(
        r#"
        x-step: &step
          run: flock -n "$FLOWRUN_RUN_ID" echo "$FLOWRUN_RUN_ID $FLOWRUN_STEP" >> log
        steps: [{id: a, <<: *step}, {id: b, <<: *step}, {id: c, <<: *step}]
        "#,
    );
    for n in 0..RUNS {
        detach(&p, "p.yaml", &format!("run{n:03}"));
    }
    let succeeded = || -> BTreeSet<String> {
        let args = ["status", "--state", "succeeded", "--limit", "999", "--json"];
        let runs = p.cli(&args).ok().json();
        let ids = runs.as_array().unwrap().iter().map(|run| &run["id"]);
        ids.map(|id| id.as_str().unwrap().to_owned()).collect()
    };
    let logged = || p.read("log").lines().count();
    let start = || p.background(&["scheduler", "--jobs", &JOBS.to_string()]);

    let mut rng = Rng::with_seed(5);
    let mut schedulers = vec![start(), start()];
    let mut ended_by_line = Vec::new();
    while logged() < 2 * RUNS {
        let goal = logged() + rng.usize(1..30);
        until("more steps to run", || logged() >= goal.min(2 * RUNS));
        let victim = schedulers.swap_remove(rng.usize(..2));
        victim.stop(Signal::SIGKILL).exits(137);
        ended_by_line.push((succeeded(), logged()));
        schedulers.push(start());
    }
    until("every run to end", || {
        // Bad luck may interrupt one step three times, which takes an operator.
        for incident in incidents(&p) {
            assert_eq!(incident["error"]["kind"], "interrupted", "{incident}");
            p.cli(&["restart", incident["run"].as_str().unwrap(), "--detach"]);
        }
        succeeded().len() == RUNS
    });

    let log = p.read("log");
    let mut steps_of = BTreeMap::<_, Vec<_>>::new();
    for (number, line) in log.lines().enumerate() {
        let (run, step) = line.split_once(' ').unwrap();
        let late = |(ended, by): &(BTreeSet<_>, _)| number >= *by && ended.contains(run);
        assert!(!ended_by_line.iter().any(late), "{line} ran after the end");
        steps_of.entry(run).or_default().push(step);
    }
    assert_eq!(steps_of.len(), RUNS);
    for (run, mut steps) in steps_of {
        // A step is recorded before the next starts, so only neighbours in the log may be equal.
        steps.dedup();
        assert_eq!(steps, ["a", "b", "c"], "{run}");
    }
    // And only those that were in flight at a kill.
    assert!(logged() - 3 * RUNS <= JOBS * ended_by_line.len());
}
