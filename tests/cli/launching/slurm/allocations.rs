//! Inside an allocation `srun` makes a job step. It must end, and the allocation must not.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};

use super::cluster::{Cluster, DEAF, NOTED_SRUN, TIDY, allocated, blocking_step, squeue};
use crate::support::{FLOWRUN, until};

fn step(trap: &str) -> String {
    blocking_step(&format!("launcher: [{NOTED_SRUN}, --ntasks=1, --exact]"), trap)
}

#[track_caller]
fn assert_only_the_allocation_is_left() {
    assert_eq!(squeue(&["--steps"]), [""; 0]);
    assert_eq!(squeue(&["--states=RUNNING"]), ["outer"]);
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_signal_ends_the_job_step_and_leaves_the_allocation() {
    for (trap, log) in [(TIDY, "up tidied"), (DEAF, "up")] {
        let cluster = allocated(&step(trap));
        let runner = cluster.start(&["--grace", "2s"]);
        cluster.until_logged("up");
        runner.stop(SIGTERM).exits(143);
        assert_eq!(cluster.log(), log);
        assert_only_the_allocation_is_left();
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn other_steps_of_the_allocation_are_left_alone() {
    let cluster = allocated(&step(TIDY));
    let _other = cluster.spawn(&["srun", "-n1", "--exact", "-Jother", "sleep", "100"]);
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    until("both steps", || squeue(&["--steps"]).len() == 2);
    runner.stop(SIGTERM).exits(143);
    assert_eq!(squeue(&["--steps"]), ["other"]);
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn restart_ends_the_job_step_of_a_dead_runner() {
    let cluster = allocated(&step(TIDY));
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    runner.stop(SIGKILL);
    cluster.kill_srun();
    cluster.restart(&[]).ok();
    assert_eq!(cluster.log(), "up tidied again");
    until("the second step to leave the list", || squeue(&["--steps"]).is_empty());
    assert_only_the_allocation_is_left();
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn items_share_the_allocation_and_a_stop_also_ends_those_that_wait_for_it() {
    let cluster = allocated(
        "
        steps:
          - id: each
            for_each: ${{ range(4) }}
            concurrency: 4
            run: echo up >> log; sleep 100
        ",
    );
    let runner = cluster.start(&["--launcher", "srun --ntasks=1 --exact"]);
    until("two items to start", || cluster.log() == "up up");
    runner.stop(SIGTERM).exits(143);
    assert_only_the_allocation_is_left();
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_runner_in_a_batch_job_outlives_the_timeout_of_its_step() {
    let keys = "launcher: [srun, --ntasks=1, --exact]
            timeout: 3s
            retry: {count: 1, interval: 0}";
    let cluster = Cluster::new(&blocking_step(keys, TIDY));
    let line = format!("'{FLOWRUN}' run p.yaml --state-dir state; echo exit-$? >> log");
    let sbatch = cluster.spawn(&["sbatch", "--ntasks=2", "--wrap", &line]);
    sbatch.wait().ok();
    until("the runner to end", || cluster.log().contains("exit-"));
    assert_eq!(cluster.log(), "up tidied again exit-0");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn the_salloc_recipe_runs_its_steps_side_by_side_thanks_to_mem_0() {
    let page = include_str!("../../../../docs/cluster.md");
    let recipe = page.lines().find(|line| line.starts_with("salloc ")).unwrap();
    let cluster = Cluster::new("");
    cluster.write(
        "batch.yaml",
        "
        steps:
          - id: each
            for_each: ${{ range(4) }}
            concurrency: 4
            timeout: 30s
            run: echo up >> log; until test $(wc -l < log) -ge 4; do sleep 0.05; done
        ",
    );
    cluster.shell(recipe).ok();
    assert_eq!(cluster.log(), "up up up up");

    // With `--immediate`, a step that would have to wait for memory fails instead.
    cluster.write("log", "");
    let without = format!("{} --grace 1s", recipe.replace("--mem=0", "--immediate=1"));
    cluster.shell(&without).exits(1).says("Unable to create step");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_program_runs_once_unless_its_launcher_asks_for_more() {
    for (launcher, log) in [
        ("srun", "ran"),
        ("srun --quiet nice -n 1", "ran"),
        ("srun -n2", "ran ran"),
        ("srun --nodes 1", "ran ran ran"),
    ] {
        let cluster = Cluster::new("steps: [{id: a, run: echo ran >> log}]");
        let line = format!("salloc --ntasks=3 flowrun run p.yaml --launcher '{launcher}'");
        cluster.shell(&line).ok();
        assert_eq!(cluster.log(), log, "{launcher}");
    }
}
