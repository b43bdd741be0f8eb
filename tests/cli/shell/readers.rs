//! A reader that is slow, gone or out of space never loses a run.

use std::io::Read;
use std::process::{Child, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::assert_lacks;
use crate::support::{Project, until};

/// Writes several times what a pipe and the runner together hold.
const FLOOD: &str =
    "steps: [{id: a, run: echo a >> log; seq 1000000}, {id: b, run: echo b >> log}]";
const FLOOD_BYTES: usize = 6_888_896;

/// A runner whose stdout nobody reads yet. It goes on by itself once the pipe is dropped.
fn unread(project: &Project) -> Child {
    let mut command = project.command(&["run", "p.yaml", "--id", "r"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    project.until_logged("a");
    child
}

fn exit_code(mut child: Child) -> Option<i32> {
    until("the runner to end", || child.try_wait().unwrap().is_some());
    child.wait().unwrap().code()
}

#[test]
fn a_run_finishes_and_keeps_its_log_whatever_became_of_stdout() {
    for outlet in ["| head -1", "2>&1 | head -1", ">&-", ">&- 2>&-", "> /dev/full 2>&1"] {
        let project = Project::new(FLOOD);
        let run = project.shell(&format!("set -o pipefail; flowrun run p.yaml --id r {outlet}"));
        assert_lacks(&run.ok().stderr, "panicked");
        assert_eq!(project.log(), "a b", "{outlet}");
        assert_eq!(project.cli(&["logs", "r"]).ok().stdout.len(), FLOOD_BYTES, "{outlet}");
    }
}

#[test]
fn a_full_stdout_is_warned_of_once() {
    let run = Project::new(FLOOD).shell("flowrun run p.yaml > /dev/full").ok();
    assert_eq!(run.stderr.matches("cannot write to stdout").count(), 1, "{}", run.stderr);
}

#[test]
fn a_document_that_cannot_be_written_is_told_where_to_be_had() {
    let project = Project::new("steps: [{id: a, run: 'true'}]");
    project.shell("flowrun run p.yaml --json > /dev/full").ok().says("flowrun status RUN --json");
}

#[test]
fn a_slow_reader_holds_the_step_up_and_gets_every_byte() {
    let project = Project::new(FLOOD);
    let mut child = unread(&project);
    assert_eq!(project.step("a")["status"], "running");
    let mut stdout = Vec::new();
    child.stdout.take().unwrap().read_to_end(&mut stdout).unwrap();
    assert_eq!((stdout.len(), exit_code(child)), (FLOOD_BYTES, Some(0)));
}

#[test]
fn a_signal_ends_a_run_whose_reader_has_stalled() {
    let project = Project::new(FLOOD);
    let child = unread(&project);
    until("the pipe to fill", || project.cli(&["logs", "r"]).stdout.len() > 1 << 20);
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    assert_eq!(exit_code(child), Some(143));
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a a b");
}

#[test]
fn a_timeout_fires_while_the_reader_has_stalled() {
    let project = Project::new("steps: [{id: a, run: echo a >> log; yes, timeout: 1s}]");
    let mut child = unread(&project);
    until("the run to fail", || project.state()["status"] == "failed");
    assert_eq!(project.state()["error"]["kind"], "timeout");
    drop(child.stdout.take());
    assert_eq!(exit_code(child), Some(1));
}

#[test]
fn other_commands_end_quietly_on_a_closed_pipe_and_fail_on_a_full_disk() {
    let project = Project::new("steps: [{id: a, run: echo a}]");
    project.run(&[]).ok();
    let commands =
        "logs r -q, status, status r --json, graph p.yaml, schema, completions bash, run p.yaml -h";
    for command in commands.split(", ") {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let words: Vec<_> = command.split(' ').collect();
        let closed = project.command(&words).stdout(writer).output().unwrap();
        assert!(closed.status.success() && closed.stderr.is_empty(), "{command}: {closed:?}");
        project
            .shell(&format!("flowrun {command} > /dev/full"))
            .exits(70)
            .says("stdout: No space left");
    }
}
