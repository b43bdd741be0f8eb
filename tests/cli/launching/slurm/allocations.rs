//! Inside an allocation `srun` makes a job step. It must end, and the allocation must not.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};

use super::cluster::{Cluster, DEAF, NOTED_SRUN, TIDY, blocking_step, squeue};
use crate::support::{FLOWRUN, until};

/// Gives the runner a job of two CPUs, as `salloc` gives one to a shell.
fn allocated(process: &str) -> Cluster {
    let cluster = Cluster::new(process);
    let salloc = cluster.spawn(&["salloc", "--no-shell", "--ntasks=2", "--job-name=outer"]);
    salloc.wait().ok();
    let id = squeue(&["--format=%i"]).concat();
    cluster.env("SLURM_JOB_ID", &id)
}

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
