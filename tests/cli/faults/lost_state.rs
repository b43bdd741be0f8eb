//! A state directory that loses files, or that two hosts reach.

use crate::support::{Project, each, gated};

#[test]
fn a_run_whose_database_is_deleted_does_not_pass_for_succeeded() {
    each(["rm state.db", "rm state.db-wal", "cp state.db new; mv new state.db"], |damage| {
        let project = Project::new(&format!("steps: [{{id: a, run: cd .flowrun; {damage}}}]"));
        project.run(&[]).exits(70).says("has been deleted");
    });
}

#[test]
fn in_a_copy_without_its_newest_commits_a_runs_logs_are_its_own() {
    let project = Project::new("steps: [{id: a, run: echo lost; cp -r .flowrun copy}]")
        .with("q.yaml", "steps: [{id: quiet, set: {}}, {id: b, run: echo new}]");
    project.cli(&["run", "q.yaml"]).ok();
    project.run(&[]).ok();
    project.shell("cp -r .flowrun/logs copy; rm copy/state.db-*").ok();
    project.cli(&["run", "q.yaml", "--id", "new", "--state-dir", "copy"]).ok();
    assert_eq!(project.cli(&["logs", "new", "--state-dir", "copy"]).ok().stdout, "new\n");
}

#[test]
#[ignore = "needs root, for a mount namespace"]
fn a_second_host_is_refused_while_one_has_the_state_open() {
    let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]").with("boot", "other");
    let elsewhere = |command: &str| {
        let become_other = "mount --bind boot /proc/sys/kernel/random/boot_id";
        project.shell(&format!("unshare --mount sh -c '{become_other}; flowrun {command}'"))
    };
    let runner = project.start(&[]);
    project.until_logged("a");
    elsewhere("run p.yaml").exits(5).says("two hosts").says("--state-dir");
    elsewhere("status").exits(5);
    project.touch("go");
    runner.wait().ok();
    elsewhere("run p.yaml").ok();
}
