//! A state directory that may not be written.

use std::os::unix::fs::MetadataExt;

use super::{RESUME, assert_chain_ran, numbered_chain};
use crate::support::{Finished, Project};

/// Runs a command that file permissions bind, as they do not bind root until it gives that up.
fn unprivileged(project: &Project, command: &str) -> Finished {
    let is_root = project.dir().metadata().unwrap().uid() == 0;
    let prefix =
        if is_root { "setpriv --bounding-set -dac_override --inh-caps -dac_override" } else { "" };
    project.shell(&format!("{prefix} {command}"))
}

#[test]
fn nothing_runs_until_the_state_directory_can_be_made() {
    for (obstruct, clear) in [
        ("mkdir -m 500 parent", "chmod 700 parent"),
        ("touch parent", "rm parent"),
        ("mkdir parent; touch parent/state", "rm parent/state"),
    ] {
        let project = numbered_chain(2, "true").env("FLOWRUN_STATE_DIR", "parent/state");
        project.shell(obstruct).ok();
        unprivileged(&project, RESUME).exits(70).says("parent/state");
        assert_eq!(project.log(), "");
        project.shell(clear).ok();
        unprivileged(&project, RESUME).ok();
        assert_eq!(project.log(), "0 1");
    }
}

#[test]
fn a_restart_in_a_read_only_state_directory_runs_nothing_until_it_is_writable() {
    for target in ["-R .flowrun", ".flowrun/state.db"] {
        let project = numbered_chain(3, "test -e fixed || ! grep -q 1 log");
        project.run(&[]).exits(1);
        project.touch("fixed");
        project.shell(&format!("chmod a-w {target}")).ok();
        let refused = unprivileged(&project, "flowrun restart r");
        project.shell(&format!("chmod u+w {target}")).ok();
        refused.exits(70).says(".flowrun");
        assert_eq!(project.log(), "0 1");
        unprivileged(&project, "flowrun restart r").ok();
        assert_eq!(project.log(), "0 1 1 2");
    }
}

#[test]
fn a_run_whose_state_directory_turns_read_only_finishes_or_can_be_finished() {
    let turn = "echo noise; if mkdir turned; then chmod -R a-w .flowrun; fi";
    let project = numbered_chain(4, turn);
    let first = unprivileged(&project, RESUME);
    project.shell("chmod -R u+w .flowrun").ok();
    // Files that are already open stay writable, so the run may well get to its end.
    if first.code != 0 {
        first.exits(70).says(".flowrun");
    }
    unprivileged(&project, RESUME).ok();
    assert_chain_ran(&project, 4);
}

#[test]
fn prune_removes_read_only_folders_too() {
    let script = r#"mkdir -p "$FLOWRUN_CHECKPOINT/a/b"; chmod -R a-w "$FLOWRUN_CHECKPOINT"; false"#;
    let project = numbered_chain(1, script);
    project.run(&[]).exits(1);
    unprivileged(&project, "flowrun prune --older-than 0 --unfinished").ok().says("deleted 1 run");
    assert_eq!(project.path(".flowrun/checkpoints").read_dir().unwrap().count(), 0);
}

#[test]
#[ignore = "needs root, to give a folder away"]
fn prune_removes_what_it_can_and_names_the_rest() {
    let script = r#"cd "$(dirname "$FLOWRUN_CHECKPOINT")"; mkdir -p "$FLOWRUN_CHECKPOINT/theirs/x"; chown nobody */theirs; false"#;
    let project = numbered_chain(1, script);
    project.run(&[]).exits(1);
    project.cli(&["run", "p.yaml"]).exits(1);
    let prune = "setpriv --bounding-set -dac_override,-fowner --inh-caps -dac_override,-fowner \
        flowrun prune --older-than 0 --unfinished";
    project.shell(prune).ok().says("deleted 2 runs").says("theirs/x: Permission denied");
}
