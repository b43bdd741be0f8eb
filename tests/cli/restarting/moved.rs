//! A project that is moved or copied with its state restarts in its new place.

use nix::sys::signal::Signal;

use crate::support::Project;
use crate::support::work::{Work, project};

fn located() -> Project {
    project("steps: [{id: first, run: touch made, creates: [made]}, {id: it, call: lib/c.yaml}]")
        .with("lib/data", "original")
        .with(
            "lib/c.yaml",
            r#"
            steps:
              - id: read
                run: |
                  printf + >> "$FLOWRUN_CHECKPOINT"
                  sh work "$(cat ${{ process.dir }}/data "$FLOWRUN_CHECKPOINT")"
            "#,
        )
        .failed_at("original+")
}

fn copy_of(original: &Project) -> Project {
    let copy = Project::empty();
    let status = original.program("cp").args(["-a", "."]).arg(copy.dir()).status();
    assert!(status.unwrap().success());
    copy
}

#[test]
fn a_moved_project_restarts_with_its_files_checkpoints_and_logs() {
    let p = copy_of(&located());
    p.write("lib/data", "moved");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "moved++");
    assert_eq!(p.step("first")["attempts"], 1);
    let logs = p.cli(&["logs", "r"]).ok();
    assert!((logs.stdout + &logs.stderr).contains("original+ is broken"));
}

#[test]
fn a_copy_reads_its_own_files_and_leaves_the_original_alone() {
    let original = located();
    let copy = copy_of(&original);
    copy.edit("lib/c.yaml", "sh work ", "sh work copy-");
    copy.restart(&[]).ok();
    assert_eq!(copy.ran(), "copy-original++");
    assert_eq!(original.state()["status"], "failed");
    original.restart(&[]).ok();
    assert_eq!(original.ran(), "original++");
}

#[test]
fn resume_and_the_scheduler_also_work_in_the_new_place() {
    let original = located();
    let p = copy_of(&original);
    p.run(&["--resume"]).ok();
    assert_eq!(p.ran(), "original++");
    copy_of(&p).run(&["--resume"]).ok();

    original.restart(&["--detach"]).ok();
    let p = copy_of(&original);
    p.cli(&["scheduler", "--once"]).ok();
    assert_eq!(p.ran(), "original++");
    assert_eq!(original.ran(), "");
}

#[test]
fn a_run_started_in_a_subfolder_restarts_in_that_subfolder() {
    let original = Project::new("steps: [{id: a, run: test -e ../fixed && touch here}]");
    original.touch("sub/.keep");
    let run = "cd sub && flowrun run ../p.yaml --id r --state-dir ../.flowrun";
    original.shell(run).exits(1);
    let p = copy_of(&original).with("fixed", "");
    p.restart(&[]).ok();
    assert!(p.path("sub/here").exists());
}

#[test]
fn restarting_a_copy_of_a_live_run_never_signals_the_originals_programs() {
    for kill_runner in [false, true] {
        let original = project("steps: [{id: a, run: sh work; sh work survived}]").held("a");
        let runner = original.start(&[]);
        original.until_logged("a");
        if kill_runner {
            runner.signal(Signal::SIGKILL);
        }
        let copy = copy_of(&original);
        copy.release();
        assert_eq!(copy.state()["status"], "interrupted");
        copy.restart(&[]).ok();
        original.release();
        original.until_logged("survived");
        runner.wait().exits(if kill_runner { 137 } else { 0 });
    }
}

#[test]
fn a_state_directory_elsewhere_still_restarts_in_the_first_directory() {
    let (p, elsewhere) = (project("steps: [{id: a, run: sh work}]"), Project::empty());
    let state = elsewhere.path(".flowrun");
    p.breaks("a");
    p.run(&["--state-dir", state.to_str().unwrap()]).exits(1);
    p.mend();
    elsewhere.restart(&[]).ok();
    assert_eq!(p.ran(), "a a");
}
