//! Stopping a run by signalling its runner.

use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGTERM};

use crate::support::{FLOWRUN, Project, Runner, alive, each, gated, statuses, until, until_status};

#[test]
fn a_signal_is_passed_once_to_each_running_step_and_interrupts_the_run() {
    each([SIGINT, SIGTERM, SIGHUP], |signal| {
        let project = Project::new(
            "
            x-work: &work
              retry: {count: 3, interval: 0}
              run: |
                test -e fixed && exit
                for name in INT TERM HUP; do trap \"echo SIG$name >> got; left=3\" SIG$name; done
                echo $FLOWRUN_STEP >> log
                for ((left = 2000; left > 0; left--)); do sleep 0.03 || true; done
            steps:
              - {<<: *work, id: a}
              - {<<: *work, id: b, needs: []}
              - {id: after, run: echo after >> log}
            ",
        );
        // The test itself may have been started with HUP ignored.
        let run = ["--default-signal", FLOWRUN, "run", "p.yaml", "--id", "r"];
        let runner = Runner::spawn(project.program("env").args(run));
        project.until_logged("a");
        project.until_logged("b");
        let stopped = runner.stop(signal).exits(128 + signal as i32);
        stopped.says("flowrun restart r");

        assert_eq!(project.read("got"), format!("{signal}\n{signal}\n"));
        assert_eq!(project.state()["status"], "interrupted");
        assert_eq!(statuses(&project, &["a", "b"]), "interrupted interrupted");
        assert!(!project.log().contains("after"));

        project.touch("fixed");
        project.restart(&[]).ok();
        assert!(project.log().ends_with("after"));
    });
}

#[test]
fn a_stopped_attempt_is_interrupted_whatever_its_exit_code() {
    each([0, 1], |code| {
        let project = gated(&format!(
            "
            steps:
              - id: a
                on_failure: continue
                run: |
                  trap 'exit {code}' TERM
                  echo half=done > \"$FLOWRUN_OUTPUT\"
                  echo on_failure=abort > \"$FLOWRUN_CONTROL\"
                  echo a >> log
                  sh await never
            "
        ));
        let runner = project.start(&["--json"]);
        project.until_logged("a");
        let run = runner.stop(SIGTERM).exits(143).json();
        assert_eq!(run["status"], "interrupted");
        assert_eq!(run["steps"][0]["status"], "interrupted");
        assert_eq!(run["steps"][0]["outputs"], serde_json::json!({}));
    });
}

const STUBBORN: &str = "
    steps:
      - id: a
        run: |
          trap 'echo ignored >> log' TERM
          echo $$ > pid
          echo a >> log
          for _ in {1..1000}; do sleep 0.1 || true; done
    ";

#[test]
fn kill_follows_after_the_grace_period() {
    let project = Project::new(STUBBORN);
    let runner = project.start(&["--grace", "100ms"]);
    project.until_logged("a");
    runner.stop(SIGTERM).exits(143);
    assert!(!alive(&project.read("pid")));
}

#[test]
fn kill_follows_on_a_second_signal() {
    let project = Project::new(STUBBORN);
    let runner = project.start(&["--grace", "1h"]);
    project.until_logged("a");
    runner.signal(SIGTERM);
    project.until_logged("ignored");
    runner.stop(SIGTERM).exits(143);
    until("the step to end", || !alive(&project.read("pid")));
    assert_eq!(project.state()["status"], "interrupted");
}

#[test]
fn under_nohup_a_hangup_stops_nothing() {
    let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]");
    let runner = Runner::spawn(project.program("nohup").args([FLOWRUN, "run", "p.yaml"]));
    project.until_logged("a");
    runner.signal(SIGHUP);
    project.touch("go");
    runner.wait().ok();
}

#[test]
fn a_signal_cuts_waits_short_and_starts_no_queued_step() {
    let project = gated(
        "
        steps:
          - {id: nap, sleep: 1h}
          - {id: retried, needs: [], run: false, retry: {count: 1, interval: 1h}}
          - {id: hog, needs: [], run: echo hog >> log; sh await never}
          - {id: queued, needs: [], run: echo queued >> log; sh await never}
        ",
    );
    let runner = project.start(&["--jobs", "1"]);
    until_status(&project, "hog", "running");
    project.until_logged("hog");
    runner.stop(SIGINT).exits(130);
    assert_eq!(project.log(), "hog");
}
