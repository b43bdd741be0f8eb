//! Programs that leave their step's process group, and runners in odd surroundings.

use nix::sys::signal::Signal::{SIGINT, SIGTERM};

use crate::support::{Project, alive, each, gated, until};

/// `timeout` makes a group of its own. The second attempt logs whether the first still runs.
fn straying(keys: &str) -> Project {
    gated(&format!(
        "
        steps:
          - id: a
            {keys}
            run: |
              if test -e pid; then
                grep -qs '^State:.[^Z]' /proc/$(cat pid)/status || echo alone >> log
              else
                timeout 60 sh -c 'echo $$ > pid; echo first >> log; exec sh await never'
              fi
        "
    ))
}

#[test]
fn a_timeout_stops_a_program_with_a_group_of_its_own_before_the_retry() {
    let project = straying("timeout: 1s");
    project.run(&["--retry-count", "3", "--retry-interval", "0"]).ok();
    assert_eq!(project.log(), "first alone");
}

#[test]
fn a_signal_stops_a_program_with_a_group_of_its_own() {
    each([SIGINT, SIGTERM], |signal| {
        let project = straying("");
        let runner = project.start(&[]);
        project.until_logged("first");
        runner.stop(signal).exits(128 + signal as i32);
        project.restart(&[]).ok();
        assert_eq!(project.log(), "first alone");
    });
}

#[test]
fn a_cancel_stops_a_program_with_a_group_of_its_own() {
    let project = straying("");
    let runner = project.start(&[]);
    project.until_logged("first");
    project.cli(&["cancel", "r"]).ok();
    runner.wait().exits(4);
    assert!(!alive(&project.read("pid")));
}

#[test]
fn a_runner_that_is_stopping_says_what_a_second_signal_would_cost() {
    let project = gated(
        "
        steps: [{id: a, run: 'trap \"\" INT; echo a >> log; sh await go'}]
        finally: [{id: f, run: echo f >> log}]
        ",
    );
    let runner = project.start(&["--grace", "1m"]);
    project.until_logged("a");
    runner.signal(SIGINT);
    until("word of the stop", || runner.stderr().contains("`finally`"));
    project.touch("go");
    runner.wait().exits(130).says("stopping");
    assert_eq!(project.log(), "a f");
}

#[test]
fn a_signal_that_a_wrapper_repeats_at_once_counts_as_one() {
    let project = gated(
        "
        steps: [{id: a, run: 'echo $PPID > pid; echo a >> log; sh await never'}]
        finally: [{id: f, run: echo f >> log}]
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("a");
    // A stopped runner finds both signals waiting, however loaded the machine is.
    project.shell("for signal in STOP INT TERM CONT; do kill -$signal $(< pid); done").ok();
    assert!([130, 143].contains(&runner.wait().code));
    assert_eq!(project.log(), "a f");
}

#[test]
fn an_inherited_sigchld_that_is_ignored_does_no_harm() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}]");
    project.shell("env --ignore-signal=CHLD flowrun run p.yaml --id r").ok();
    assert_eq!(project.step("a")["status"], "succeeded");
}

#[test]
fn a_relative_temporary_folder_still_serves_a_step_that_changes_directory() {
    let project = Project::new("steps: [{id: a, run: 'cd /; echo x=1 >> $FLOWRUN_OUTPUT'}]");
    project.shell("mkdir rel; TMPDIR=rel flowrun run p.yaml --id r").ok();
    assert_eq!(project.step("a")["outputs"]["x"], "1");
}
