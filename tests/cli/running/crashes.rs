//! A runner that is killed outright.

use nix::sys::signal::Signal::SIGKILL;

use crate::support::{Project, alive, each, gated, statuses};

#[test]
fn a_killed_run_shows_as_interrupted_at_once_and_restarts() {
    let project = gated("steps: [{id: child, call: c.yaml}]").with(
        "c.yaml",
        "
        steps:
          - {id: a, run: echo a >> log}
          - {id: b, run: echo b >> log; test $FLOWRUN_ATTEMPT = 2 || sh await never}
          - {id: c, run: echo c >> log}
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("b");
    runner.stop(SIGKILL);

    assert_eq!(project.state()["status"], "interrupted");
    let listed = project.cli(&["status", "--state", "interrupted", "--json"]);
    assert_eq!(listed.ok().json()[0]["id"], "r");
    assert_eq!(
        statuses(&project, &["child", "child/a", "child/b"]),
        "interrupted succeeded interrupted"
    );
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a b b c");
    assert_eq!(project.step("child")["attempts"], 1);
}

#[test]
fn a_step_that_outlived_its_runner_is_stopped_before_it_runs_again() {
    let preludes = ["true", "trap '' TERM", "exec < /dev/null &> /dev/null"];
    each(preludes, |prelude| {
        // The lock is held by a grandchild, and a second copy fails if it cannot have it.
        let project = gated(&format!(
            "
            steps:
              - id: a
                run: |
                  {prelude}
                  flock -n held sh -c 'echo a >> log; test $FLOWRUN_ATTEMPT = 2 || sh await never'
                  echo finished >> log
            "
        ));
        let runner = project.start(&["--grace", "200ms"]);
        project.until_logged("a");
        runner.stop(SIGKILL);
        project.restart(&[]).ok();
        assert_eq!(project.log(), "a a finished");
    });
}

#[test]
fn what_a_finished_step_left_in_the_background_survives_a_restart() {
    let project = gated(
        "
        steps:
          - id: server
            run: sh await never & echo $! > pid
          - {id: b, run: echo b >> log; test $FLOWRUN_ATTEMPT = 2 || sh await never}
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("b");
    runner.stop(SIGKILL);
    project.restart(&[]).ok();
    assert!(alive(&project.read("pid")));
}

#[test]
fn restarting_a_copy_never_signals_the_originals_programs() {
    let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]");
    let runner = project.start(&[]);
    project.until_logged("a");
    let copy = Project::empty();
    let line = format!("cp -a . '{}'", copy.dir().display());
    project.shell(&line).ok();
    copy.touch("go");
    copy.restart(&[]).ok();
    assert_eq!(copy.log(), "a a");

    project.touch("go");
    runner.wait().ok();
    assert_eq!(project.log(), "a");
}

#[test]
fn a_result_is_stored_before_the_next_step_starts() {
    // Each step kills the runner as the first thing that it does, once.
    let steps: String = (1..=8)
        .map(|n| {
            format!(
                "- id: s{n}\n  run: test -e s{n} || {{ touch s{n}; kill -KILL $PPID; exit; }}; \
                 echo {n} >> log\n"
            )
        })
        .collect();
    let project = Project::new(&format!("steps:\n{steps}"));
    project.run(&[]).exits(137);
    for _ in 2..=8 {
        project.restart(&[]).exits(137);
    }
    project.restart(&[]).ok();
    assert_eq!(project.log(), "1 2 3 4 5 6 7 8");
}
