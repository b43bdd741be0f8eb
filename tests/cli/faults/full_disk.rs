//! State that cannot be written stops the run with exit 70, and the run goes on once it can.

use super::{RESUME, assert_chain_ran, assert_intact, numbered_chain};
use crate::support::{Finished, Project, alive};

const STEPS: usize = 30;
/// Outputs of 20 kB a step, so that the state outgrows each limit below at a different point.
const GROW: &str = r#"printf 'pad=%020000d\n' 0 >> "$FLOWRUN_OUTPUT""#;
const LIMITS_KIB: [usize; 6] = [4, 24, 48, 128, 256, 512];

/// A write past the limit fails as one to a full disk does. The runner's stdout goes nowhere, since
/// the file that the test would catch it in is under the limit too.
fn under_file_limit(project: &Project, kib: usize) -> Finished {
    project.shell(&format!("ulimit -f {kib}; {RESUME} > /dev/null"))
}

#[test]
fn a_run_whose_database_cannot_grow_stops_and_goes_on_later() {
    for kib in LIMITS_KIB {
        let project = numbered_chain(STEPS, GROW);
        under_file_limit(&project, kib).exits(70).says(".flowrun");
        project.shell(RESUME).ok();
        assert_chain_ran(&project, STEPS);
        assert_intact(&project.path(".flowrun"));
    }
}

#[test]
fn a_step_whose_output_cannot_be_stored_does_not_pass_for_finished() {
    let project = Project::new(
        "
        steps:
          - {id: first, run: echo first >> log}
          - {id: noisy, run: seq 500000}
          - {id: count, stdin: '${{ steps.noisy.stdout }}', run: grep -c . >> log}
        ",
    );
    under_file_limit(&project, 1024).exits(70).says(".flowrun");
    assert_eq!(project.state()["status"], "interrupted");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "first 500000");
}

#[test]
fn a_state_error_stops_the_steps_that_are_running() {
    let project = Project::new(
        "
        steps:
          - id: both
            parallel:
              - {id: slow, run: echo $$ > pid.new; mv pid.new pid; exec sleep 100}
              - {id: noisy, run: until test -e pid; do sleep 0.01; done; seq 500000, timeout: 1m}
        ",
    );
    under_file_limit(&project, 1024).exits(70);
    assert!(!alive(&project.read("pid")));
}

#[test]
#[ignore = "needs leave to mount a tmpfs in a namespace of its own"]
fn a_run_on_a_full_disk_stops_and_goes_on_once_there_is_room() {
    for kib in LIMITS_KIB {
        let project = numbered_chain(STEPS, GROW).with(
            "on-small-disk",
            &format!(
                "
                mkdir disk
                mount -t tmpfs -o size={kib}k tmpfs disk
                export FLOWRUN_STATE_DIR=disk/state
                {RESUME} 2> stderr || echo $? > code
                mount -o remount,size=64m disk
                {RESUME}
                cp -r disk/state state
                "
            ),
        );
        let unshare = "unshare --map-root-user --mount bash -e on-small-disk";
        project.shell(unshare).ok();
        // The write that finds the disk full may be the step's own, to its output file.
        let (code, stderr) = (project.read("code"), project.read("stderr"));
        let clear = match code.trim() {
            "70" => stderr.contains("disk/state"),
            "1" => stderr.contains("No space left"),
            _ => false,
        };
        assert!(clear, "{kib} KiB: exit {code}{stderr}");
        assert_chain_ran(&project, STEPS);
        assert_intact(&project.path("state"));
    }
}
