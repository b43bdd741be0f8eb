//! What a failure means for the other steps of its block.

use nix::sys::signal::Signal::SIGTERM;

use crate::support::{Project, each, gated, statuses, until_status};

#[test]
fn steps_under_way_finish_with_their_retries_and_inner_steps_but_none_starts() {
    let project = gated(
        "
        steps:
          - {id: bad, run: sh await started; false}
          - id: busy
            needs: []
            steps:
              - id: flaky
                retry: {count: 1, interval: 0}
                run: touch started; sh await go; echo flaky >> log; test $FLOWRUN_ATTEMPT = 2
              - {id: inner, run: echo inner >> log}
          - {id: next, needs: [busy], run: echo next >> log}
        ",
    );
    let runner = project.start(&[]);
    until_status(&project, "bad", "failed");
    project.touch("go");
    runner.wait().exits(1);
    assert_eq!(project.log(), "flaky flaky inner");
    assert_eq!(statuses(&project, &["busy"]), "succeeded");
}

#[test]
fn a_step_still_queueing_for_a_slot_does_not_start_after_a_failure() {
    let project = Project::new(
        "
        steps:
          - id: fan
            parallel:
              - {id: a, run: echo ran >> log; false}
              - {id: b, run: echo ran >> log; false}
              - {id: c, run: echo ran >> log; false}
        ",
    );
    project.run(&["--jobs", "1"]).exits(1);
    assert_eq!(project.log(), "ran");
}

#[test]
fn with_keep_going_only_what_depends_on_the_failure_is_held_back() {
    let rows: [(_, &[_]); _] = [("keep_going: true", &[]), ("", &["--keep-going"])];
    each(rows, |(key, flags)| {
        let project = gated(&format!(
            "
            steps:
              - id: block
                {key}
                steps:
                  - {{id: bad, run: test -e fixed}}
                  - {{id: implied, run: echo implied >> log}}
                  - {{id: named, needs: [implied], run: echo named >> log}}
                  - {{id: slow, needs: [], run: sh await go}}
                  - {{id: free, needs: [slow], run: echo free >> log}}
              - {{id: after, run: echo after >> log}}
            "
        ));
        let runner = project.start(flags);
        until_status(&project, "block/bad", "failed");
        project.touch("go");
        runner.wait().exits(1);
        assert_eq!(project.log(), "free");
        assert_eq!(statuses(&project, &["block"]), "failed");

        project.touch("fixed");
        project.restart(&[]).ok();
        assert_eq!(project.log(), "free implied named after");
    });
}

#[test]
fn every_failure_is_reported() {
    let project =
        Project::new("steps: [{id: a, fail: no disk}, {id: b, needs: [], fail: no network}]");
    let run = project.run(&["--keep-going", "--quiet"]).exits(1);
    run.says("no disk").says("no network");
}

#[test]
fn where_branches_end_differently_the_graver_ending_holds() {
    let abort = "run: false, on_failure: abort";
    let rows = [
        ("wait_for: approval", "run: false", 1, "failed"),
        ("run: false", "cancel: enough", 4, "cancelled"),
        ("run: false", abort, 4, "aborted"),
        ("run: false", "run: sleep 100", 143, "interrupted"),
    ];
    each(rows, |(first, second, code, status)| {
        let project = gated(&format!(
            "
            steps:
              - {{id: first, {first}}}
              - id: later
                needs: []
                steps: [{{id: gate, run: sh await go}}, {{id: second, {second}}}]
            "
        ));
        let runner = project.start(&[]);
        let waits = first.starts_with("wait_for");
        until_status(&project, "first", if waits { "waiting" } else { "failed" });
        project.touch("go");
        if status == "interrupted" {
            runner.signal(SIGTERM);
        }
        runner.wait().exits(code);
        assert_eq!(project.state()["status"], status);
    });
}
