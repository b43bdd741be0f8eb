//! Ctrl-C, Ctrl-Z, and a window that is closed.

use super::live_rows;
use super::pty::{CTRL_C, CTRL_Z, Pty};
use crate::shell::{assert_has, gated};
use crate::support::{Project, alive, until};

const BUSY: &str = "
    steps:
      - {id: first, run: echo first >> log}
      - {id: busy, run: 'test -e ok || { echo $$ > pid; echo busy >> log; exec sleep 60; }'}
    finally: [{id: tidy, run: echo tidy >> log, undoes: []}]
    ";
/// What a shell reports for a job that SIGSTOP has stopped.
const STOPPED: i32 = 147;

fn is_stopped(pid: &str) -> bool {
    let stat = std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).unwrap();
    stat.rsplit_once(") ").unwrap().1.starts_with('T')
}

#[test]
fn ctrl_c_stops_the_step_cleans_up_and_leaves_a_run_to_restart() {
    let project = Project::new(BUSY);
    let mut pty = Pty::run(&project);
    project.until_logged("busy");
    pty.until("the live view", |screen| {
        live_rows(screen).iter().any(|row| row.starts_with("busy"))
    });
    pty.press(CTRL_C);
    let screen = pty.exits(130);
    assert_has(&screen, &["run r interrupted", "flowrun restart r\n"]);
    assert!(live_rows(&screen).is_empty(), "{screen}");
    assert!(!alive(&project.read("pid")));
    project.touch("ok");
    pty.enter("flowrun restart r");
    pty.exits(0);
    assert_eq!(project.log(), "first busy tidy tidy");
}

#[test]
fn a_step_hears_ctrl_c_once_and_a_second_one_kills_it() {
    let project = gated(
        "steps: [{id: a, run: trap 'echo heard >> log' INT; set +e; echo up >> log; . ./await never}]",
    );
    let mut pty = Pty::open(&project, 80);
    pty.enter("flowrun run p.yaml --grace 1h");
    project.until_logged("up");
    pty.press(CTRL_C);
    project.until_logged("heard");
    // A repeat within a few milliseconds is taken for the same signal.
    std::thread::sleep(std::time::Duration::from_millis(20));
    pty.press(CTRL_C);
    pty.exits(130);
    assert_eq!(project.log(), "up heard");
}

#[test]
fn ctrl_z_suspends_the_steps_too_and_fg_or_bg_resumes_them() {
    for resume in ["fg", "bg; wait %1"] {
        let project = gated("steps: [{id: a, run: echo $$ > pid; echo up >> log; . ./await go}]");
        let mut pty = Pty::run(&project);
        project.until_logged("up");
        pty.until("the live view", |screen| !live_rows(screen).is_empty());
        // In the middle of a frame, the echo of the key would wrap.
        until("the frame's end", || pty.raw().ends_with('\r'));
        pty.press(CTRL_Z);
        let screen = pty.exits(STOPPED);
        assert!(live_rows(&screen).is_empty(), "{screen}");
        until("the step to stop", || is_stopped(&project.read("pid")));
        project.touch("go");
        pty.enter(resume);
        assert_has(&pty.exits(0), &["Stopped", "run r succeeded"]);
    }
}

#[test]
fn ctrl_z_at_a_prompt_suspends_the_run_and_fg_returns_to_the_prompt() {
    let project = Project::new(
        "steps: [{id: ask, interactive: true, run: read -p 'Name? ' name; echo $name >> log}]",
    );
    let mut pty = Pty::run(&project);
    pty.shows("Name?");
    pty.press(CTRL_Z);
    pty.exits(STOPPED);
    pty.enter("fg");
    pty.shows("fg\nflowrun run");
    pty.enter("Ada");
    pty.exits(0);
    assert_eq!(project.log(), "Ada");
}

#[test]
fn closing_the_window_interrupts_the_run_and_cleans_up() {
    let project = Project::new(BUSY);
    let pty = Pty::run(&project);
    project.until_logged("busy");
    drop(pty);
    until("the run to be interrupted", || project.state()["status"] == "interrupted");
    assert_eq!(project.log(), "first busy tidy");
    assert!(!alive(&project.read("pid")));
}
