//! The state folder holds no more than it should, and touches nothing that is not its own.

use crate::support::{Project, until};

const HELLO: &str = "steps: [{id: a, run: echo $FLOWRUN_RUN_ID; echo x > $FLOWRUN_CHECKPOINT}]";

#[test]
fn a_state_folder_that_is_in_use_keeps_the_users_files() {
    let files = ["logs/1/1.log", "logs/1/notes.txt", "checkpoints/1/model.pt"];
    let project = files.iter().fold(Project::new(HELLO), |project, it| project.with(it, "mine"));
    project.run(&["--state-dir", "."]).ok();
    project.cli(&["prune", "--older-than", "0", "--state-dir", "."]).ok();
    assert_eq!(files.map(|file| project.read(file)), ["mine"; 3]);
}

#[test]
fn a_new_database_does_not_inherit_the_old_ones_logs() {
    let project = Project::new(HELLO);
    project.shell("flowrun run p.yaml --id bygone; rm .flowrun/state.db*").ok();
    project.run(&[]).ok();
    let logs = project.cli(&["logs", "r"]).ok().stdout;
    assert!(!logs.contains("bygone"), "{logs}");
}

#[test]
fn prune_gives_the_space_back_while_a_scheduler_runs() {
    let project = Project::new(
        "steps: [{id: a, for_each: '${{ range(20) }}', run: cat big >> $FLOWRUN_OUTPUT}]",
    )
    .with("big", &format!("x={}\n", "x".repeat(500_000)));
    project.run(&["--detach"]).ok();
    let _scheduler = project.background(&["scheduler"]);
    until("the run to end", || project.cli(&["status", "r"]).stdout.contains(": succeeded"));
    let size = || project.shell("cat .flowrun/state.db* | wc -c").stdout.trim().parse::<u64>();
    assert!(size().unwrap() > 10_000_000);
    project.cli(&["prune", "--older-than", "0"]).ok();
    assert!(size().unwrap() < 1_000_000, "{:?}", size());
}

#[test]
fn declaring_a_secret_late_does_not_make_a_restart_print_it() {
    let process = "inputs: {u: {}}\nsteps: [{id: a, run: exit 1}]";
    let project = Project::new(process).env("TOKEN", "hunter2-hunter2");
    project.run(&["--set", "u=hunter2-hunter2"]).exits(1);
    project.write("p.yaml", &format!("secrets: [TOKEN]\n{process}"));
    let said = project.restart(&["--json"]).exits(1);
    assert!(!format!("{said:?}").contains("hunter2"), "{said:?}");
}
