//! What runs under one scheduler may and may not do to one another.

use super::{detach, incidents, once, until_run_is};
use crate::support::{Project, each, gated, until};

const QUICK: &str = "steps: [{id: a, run: echo quick >> log}]";

#[test]
fn a_run_that_is_parked_for_a_time_keeps_its_lock() {
    let p = Project::new(
        "
        lock: deploy
        steps: [{id: a, run: echo $FLOWRUN_RUN_ID >> log}, {id: s, sleep: 1h}]
        ",
    );
    detach(&p, "p.yaml", "x");
    once(&p);
    detach(&p, "p.yaml", "y");
    once(&p);
    p.run(&[]).exits(5);
    assert_eq!(p.log(), "x");
    p.cli(&["cancel", "x"]).ok();
    once(&p);
    assert_eq!(p.log(), "x y");
}

#[test]
fn a_failed_step_is_an_incident_while_its_sibling_sleeps() {
    let p =
        Project::new("steps: [{id: p, parallel: [{id: nap, sleep: 3d}, {id: bad, run: exit 3}]}]");
    detach(&p, "p.yaml", "r");
    once(&p);
    assert_eq!(incidents(&p).len(), 1);
    p.cli(&["incidents"]).ok().prints("p/bad");
}

#[test]
fn runs_that_sleep_in_a_finally_do_not_hold_up_another() {
    let p = Project::new("steps: [{id: a, run: 'true'}]\nfinally: [{id: s, sleep: 1h}]")
        .with("quick.yaml", QUICK);
    for id in ["x", "y", "z"] {
        detach(&p, "p.yaml", id);
    }
    let scheduler = p.background(&["scheduler", "--jobs", "1"]);
    until("two runs to sleep", || scheduler.stderr().matches("@finally/s").count() >= 2);
    detach(&p, "quick.yaml", "quick");
    until_run_is(&p, "quick", "succeeded");
}

#[test]
fn a_run_that_waits_for_a_childs_lock_is_not_taken_up_again_and_again() {
    let p = gated("steps: [{id: c, call: c.yaml}]").with(
        "c.yaml",
        "lock: L\nsteps: [{id: a, run: echo $FLOWRUN_RUN_ID >> log; sh await go; sleep 0.7}]",
    );
    detach(&p, "p.yaml", "x");
    let scheduler = p.background(&["scheduler"]);
    p.until_logged("x");
    detach(&p, "p.yaml", "y");
    let taken = || scheduler.stderr().matches("taken up").count();
    until("y to be taken up", || taken() >= 2);
    p.touch("go");
    until_run_is(&p, "y", "succeeded");
    assert!(taken() <= 3, "{}", scheduler.stderr());
}

#[test]
fn one_runs_trouble_with_its_launcher_stops_that_run_only() {
    let rows = [("launcher: [nice]", ".flowrun-shared"), ("launcher: [srun], timeout: 300ms", "-")];
    each(rows, |(keys, obstacle)| {
        let p = gated("steps: [{id: a, run: sh await go}]")
            .with("bad/p.yaml", &format!("steps: [{{id: a, run: 'true', {keys}}}]"))
            .with(&format!("bad/{obstacle}"), "")
            .with("bin/srun", "#!/bin/sh\necho srun >> ../log; exec sleep 30")
            .with("bin/scancel", "#!/bin/sh")
            .with("bin/squeue", "#!/bin/sh\necho Socket timed out >&2; exit 1");
        p.shell("chmod +x bin/*").ok();
        let path = format!("{}:{}", p.path("bin").display(), std::env::var("PATH").unwrap());
        let p = p.env("PATH", &path);
        detach(&p, "p.yaml", "other");
        p.shell("cd bad; flowrun run p.yaml --id bad --detach --grace 0 --state-dir ../.flowrun")
            .ok();
        let scheduler = p.background(&["scheduler", "--once"]);
        until("word of the trouble", || scheduler.stderr().contains("cannot"));
        p.touch("go");
        scheduler.wait().ok();
        until_run_is(&p, "other", "succeeded");
        // While the cluster cannot say that the job is gone, no second one starts.
        once(&p);
        assert!(p.read("log").lines().count() <= 1, "{}", p.log());
    });
}
