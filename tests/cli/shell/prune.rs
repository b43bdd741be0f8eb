//! `prune`.

use nix::sys::signal::Signal;

use super::{files_under, gated};
use crate::support::Project;

fn prune(project: &Project, flags: &[&str]) -> String {
    project.cli(&[&["prune", "--older-than"], flags].concat()).ok();
    let runs = project.cli(&["status", "--json"]).ok().json();
    let mut ids: Vec<_> =
        runs.as_array().unwrap().iter().map(|run| run["id"].as_str().unwrap()).collect();
    ids.sort();
    ids.join(" ")
}

fn state_size(project: &Project) -> u64 {
    files_under(&project.path(".flowrun")).iter().map(|file| file.metadata().unwrap().len()).sum()
}

#[test]
fn only_old_runs_that_are_over_go_and_unfinished_ones_on_request() {
    let project = gated("steps: [{id: a, run: echo $FLOWRUN_RUN_ID >> log; . ./await go}]");
    let ended = [
        ("succeeded", "run: 'true'", 0),
        ("failed", "run: 'false'", 1),
        ("waiting", "wait_for: go", 3),
        ("cancelled", "cancel: enough", 4),
        ("aborted", "run: 'false', on_failure: abort", 4),
    ];
    for (id, step, code) in ended {
        project.write("other.yaml", &format!("steps: [{{id: a, {step}}}]"));
        project.cli(&["run", "other.yaml", "--id", id]).exits(code);
    }
    let [running, interrupted] = ["running", "interrupted"].map(|id| {
        let runner = project.background(&["run", "p.yaml", "--id", id]);
        project.until_logged(id);
        runner
    });
    interrupted.stop(Signal::SIGTERM).exits(143);

    let all = "aborted cancelled failed interrupted running succeeded waiting";
    assert_eq!(prune(&project, &["1h", "--unfinished"]), all);
    assert_eq!(prune(&project, &["0"]), "failed interrupted running waiting");
    assert_eq!(prune(&project, &["0", "--unfinished"]), "running waiting");
    project.touch("go");
    running.wait().ok();
}

#[test]
fn the_space_of_logs_results_and_checkpoints_comes_back() {
    let project = Project::new(
        "
        steps:
          - {id: a, run: seq 400000}
          - {id: b, set: {copy: '${{ steps.a.stdout }}'}}
          - {id: c, run: seq 400000 > $FLOWRUN_CHECKPOINT; false}
        ",
    );
    project.run(&[]).exits(1);
    assert!(state_size(&project) > 8_000_000);
    project.cli(&["prune", "--older-than", "0", "--unfinished"]).ok().says("deleted 1 run,");
    assert!(state_size(&project) < 200_000, "{} bytes are left", state_size(&project));
}

#[test]
fn a_run_that_stays_keeps_its_logs_and_the_files_it_shared_with_one_that_went() {
    let project = Project::new("steps: [{id: a, run: echo $FLOWRUN_RUN_ID; test -e ok}]");
    project.run(&[]).exits(1);
    project.touch("ok");
    project.cli(&["run", "p.yaml", "--id", "gone"]).ok();
    assert_eq!(prune(&project, &["0"]), "r");
    project.restart(&["--pinned"]).ok();
    assert_eq!(project.cli(&["logs", "r"]).ok().stdout, "r\nr\n");
}

#[test]
fn a_pruned_id_starts_afresh() {
    let project = Project::new("steps: [{id: a, run: echo $FLOWRUN_IDEMPOTENCY_KEY}]");
    let first = project.run(&[]).ok().stdout;
    assert_eq!(prune(&project, &["0"]), "");
    let second = project.run(&[]).ok().stdout;
    assert_ne!(first, second);
    assert_eq!(project.cli(&["logs", "r"]).ok().stdout, second);
}

#[test]
fn pruning_where_nothing_ever_ran_creates_nothing() {
    let project = Project::empty();
    project.cli(&["prune", "--older-than", "30d"]).ok();
    assert!(!project.path(".flowrun").exists());
}
