//! Runs and calls take turns, at locks and at the scheduler's slots.

use nix::sys::signal::Signal;

use super::{detach, once, until_run_is};
use crate::support::{Project, each, gated, until};

const CRITICAL: &str = "
    lock: db
    steps:
      - {id: enter, run: mkdir inside; echo $FLOWRUN_RUN_ID >> log}
      - {id: pause, sleep: 20ms}
      - {id: leave, run: rmdir inside}
    ";

#[test]
fn calls_in_one_run_take_turns() {
    let callers = ["", "lock: db\n"].into_iter().flat_map(|lock| [(lock, false), (lock, true)]);
    each(callers, |(lock, is_detached)| {
        let process =
            format!("{lock}steps: [{{id: a, for_each: [1, 2, 3], concurrency: 3, call: c.yaml}}]");
        let project = Project::new(&process).with("c.yaml", CRITICAL);
        let _scheduler = is_detached.then(|| project.background(&["scheduler"]));
        project.run(if is_detached { &["--detach"] } else { &[] }).ok();
        until_run_is(&project, "r", "succeeded");
        assert_eq!(project.log(), "r r r");
    });
}

#[test]
fn a_call_keeps_its_turn_through_a_wait() {
    let project = Project::new(
        "
        steps:
          - id: both
            parallel:
              - {id: late, steps: [{id: first, run: 'true'}, {id: b, call: c.yaml}]}
              - {id: a, call: c.yaml}
        ",
    )
    .with("c.yaml", &CRITICAL.replace("sleep: 20ms", "wait_for: go"));
    project.run(&[]).exits(3).says("both/late/b waits for the lock `db`");
    for code in [3, 0] {
        project.cli(&["signal", "r", "go"]).ok();
        project.restart(&[]).exits(code);
    }
    assert_eq!(project.log(), "r r");
}

#[test]
fn calls_that_wait_for_each_others_locks_fail_and_say_so() {
    let outer = |own: &str, other: &str| {
        format!("lock: {own}\nsteps: [{{id: s, run: 'true'}}, {{id: c, call: {other}-inner.yaml}}]")
    };
    let project =
        Project::new("steps: [{id: p, parallel: [{id: x, call: x.yaml}, {id: y, call: y.yaml}]}]")
            .with("x.yaml", &outer("x", "y"))
            .with("y.yaml", &outer("y", "x"))
            .with("x-inner.yaml", "lock: x\nsteps: [{id: s, set: {}}]")
            .with("y-inner.yaml", "lock: y\nsteps: [{id: s, set: {}}]");
    project.run(&[]).exits(1).says("same order");
}

const HELD: &str = "
    lock: db
    steps: [{id: work, run: echo $FLOWRUN_RUN_ID >> log; sh await go}]
    ";

#[test]
fn a_run_that_was_put_down_keeps_its_lock() {
    let cases = [Signal::SIGTERM, Signal::SIGKILL]
        .map(|signal| [(signal, "p.yaml"), (signal, "caller.yaml")]);
    each(cases.concat(), |(signal, file)| {
        let project = gated(HELD).with("caller.yaml", "steps: [{id: c, call: p.yaml}]");
        detach(&project, file, "A");
        detach(&project, file, "B");
        let scheduler = project.background(&["scheduler"]);
        project.until_logged("A");
        scheduler.stop(signal);
        project.run(&[]).exits(5).says("run A holds the lock");
        let _scheduler = project.background(&["scheduler"]);
        until("A to go on", || project.log() != "A");
        project.touch("go");
        until_run_is(&project, "B", "succeeded");
        assert_eq!(project.log(), "A A B");
    });
}

#[test]
fn nobody_gets_the_lock_while_a_dead_holders_programs_live() {
    let project = gated(HELD);
    let runner = project.start(&[]);
    project.until_logged("r");
    runner.stop(Signal::SIGKILL);
    project.cli(&["run", "p.yaml"]).exits(5).says("flowrun restart r");
    detach(&project, "p.yaml", "queued");
    once(&project).says("holds the lock");
    assert_eq!(project.log(), "r");
    let _scheduler = project.background(&["scheduler"]);
    project.touch("go");
    until_run_is(&project, "queued", "succeeded");
}

#[test]
fn clean_up_waits_for_the_lock_too() {
    let waiting =
        "lock: db\nsteps: [{id: w, wait_for: go}]\nfinally: [{id: f, run: echo tidy >> log}]";
    let project = gated(HELD).with("w.yaml", waiting);
    project.cli(&["run", "w.yaml", "--id", "w"]).exits(3);
    let holder = project.start(&[]);
    project.until_logged("r");
    let cancel = project.background(&["cancel", "w"]);
    until("the cancel to wait", || cancel.stderr().contains("waits for the lock"));
    assert_eq!(project.log(), "r");
    project.touch("go");
    holder.wait().ok();
    cancel.wait().ok();
    assert_eq!(project.log(), "r tidy");
}

#[test]
fn runs_that_wait_for_a_childs_lock_hold_nothing() {
    let project = gated(HELD).with("caller.yaml", "steps: [{id: c, call: p.yaml}]");
    let holder = project.start(&[]);
    project.until_logged("r");
    project
        .shell("for n in $(seq 100); do flowrun run caller.yaml --id q$n --detach -q; done")
        .ok();
    project.shell("ulimit -n 64; flowrun scheduler --once").ok();
    project.cli(&["status", "q100"]).ok().prints("c waits for the lock `db`");
    project.touch("go");
    holder.wait().ok();
    project.shell("ulimit -n 64; flowrun scheduler --once").ok();
    assert_eq!(project.read("log").lines().count(), 101);
}

#[test]
fn long_runs_do_not_keep_a_new_one_out() {
    let long = "steps: [{id: a, run: echo $FLOWRUN_RUN_ID >> log, repeat: {until: size(glob('end')) > 0, max: 100000}}]";
    let project = Project::new("steps: [{id: a, run: touch end}]").with("long.yaml", long);
    project.shell("for n in $(seq 9); do flowrun run long.yaml --id l$n --detach -q; done").ok();
    let _scheduler = project.background(&["scheduler", "--jobs", "2", "--quiet"]);
    project.until_logged("l9");
    project.run(&["--detach"]).ok();
    until_run_is(&project, "l1", "succeeded");
}

#[test]
fn a_child_that_never_got_its_lock_has_no_clean_up() {
    each([&["cancel", "B"][..], &["cancel", "B", "c"]], |cancel| {
        let project = gated(&format!("{HELD}finally: [{{id: f, run: echo tidy >> log}}]"))
            .with("caller.yaml", "steps: [{id: c, call: p.yaml}]");
        let _holder = project.start(&[]);
        project.until_logged("r");
        detach(&project, "caller.yaml", "B");
        once(&project);
        project.cli(cancel).ok();
        until_run_is(&project, "B", "cancelled");
        assert_eq!(project.log(), "r");
    });
}

#[test]
fn a_childs_clean_up_is_not_lost_if_its_cancel_is_interrupted() {
    let waiting =
        "lock: db\nsteps: [{id: w, wait_for: go}]\nfinally: [{id: f, run: echo tidy >> log}]";
    let project =
        gated(HELD).with("w.yaml", waiting).with("caller.yaml", "steps: [{id: c, call: w.yaml}]");
    project.cli(&["run", "caller.yaml", "--id", "w"]).exits(3);
    let holder = project.start(&[]);
    project.until_logged("r");
    let cancel = project.background(&["cancel", "w", "c"]);
    until("the cancel to wait", || cancel.stderr().contains("waits for the lock"));
    cancel.stop(Signal::SIGTERM);
    project.touch("go");
    holder.wait().ok();
    once(&project);
    until_run_is(&project, "w", "cancelled");
    assert_eq!(project.log(), "r tidy");
}

#[test]
fn runs_that_wait_for_each_others_locks_do_not_wait_for_ever() {
    let project = gated("");
    for (own, other) in [("x", "y"), ("y", "x")] {
        let steps = format!(
            "[{{id: s, run: touch {own}; sh await {other}}}, {{id: c, call: in-{other}.yaml}}]"
        );
        project.write(&format!("{own}.yaml"), &format!("lock: {own}\nsteps: {steps}"));
        project.write(
            &format!("in-{own}.yaml"),
            &format!("lock: {own}\nsteps: [{{id: s, set: {{}}}}]"),
        );
    }
    detach(&project, "x.yaml", "x");
    detach(&project, "y.yaml", "y");
    once(&project).says("same order");
    assert_eq!(project.cli(&["status", "--state", "waiting", "--json"]).ok().stdout, "[]\n");
}

#[test]
fn a_restart_that_a_lock_would_refuse_is_not_advised() {
    let project = gated(HELD).with("failing.yaml", "lock: db\nsteps: [{id: a, fail: no}]");
    project.cli(&["run", "failing.yaml", "--id", "f"]).exits(1);
    let _holder = project.start(&[]);
    project.until_logged("r");
    project.cli(&["restart", "f", "--dry-run"]).exits(5).says("run r holds the lock");
    project
        .cli(&["incidents"])
        .ok()
        .prints("run r holds the lock")
        .prints("flowrun restart f --detach");
}
