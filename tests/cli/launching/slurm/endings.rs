//! A job that Slurm ends has failed, whatever it exits with. One that only says so has not.

use super::cluster::{Cluster, allocated, squeue};
use crate::support::until;

/// Exits 0 when it is told to end, after more output than any tail of stderr would hold.
fn obliging(options: &str) -> String {
    format!(
        "
        steps:
          - id: a
            launcher: [srun, {options}]
            ok_exit_codes: [0, 1, 137, 143]
            run: |
              trap 'seq 50000 >&2; exit 0' TERM
              echo $SLURM_JOB_ID > job; echo $SLURM_JOB_ID.$SLURM_STEP_ID > step
              printf 'an unfinished line' >&2
              sleep 100 & echo up >> log; wait
        "
    )
}

#[track_caller]
fn fails_after(cluster: &Cluster, command: &str, kind: &str, reason: &str) {
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    cluster.shell(command).ok();
    assert_eq!(runner.wait().code, 1, "{command}\n{}", cluster.read("p.yaml"));
    let error = &cluster.state()["error"];
    let message = error["message"].as_str().unwrap();
    assert!(message.contains(reason) && message.contains(cluster.read("job").trim()), "{message}");
    assert_eq!(error["kind"], kind);
}

const CANCELS: [&str; 3] =
    ["scancel $(cat job)", "scancel $(cat step)", "scancel --signal=TERM $(cat step)"];

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_or_job_step_that_someone_cancels_fails() {
    for project in [Cluster::new, allocated] {
        for (options, command) in [
            ("--quiet", CANCELS[0]),
            ("--label", CANCELS[1]),
            ("--quiet", CANCELS[2]),
            ("--quiet, --output=/dev/null", CANCELS[0]),
            ("--quiet, --output=%x-%N%t-%5j-%s.out", CANCELS[2]),
            ("-Qo, out, --error, err-%J", CANCELS[2]),
        ] {
            fails_after(&project(&obliging(options)), command, "signal", "cancelled");
        }
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_that_reaches_its_time_limit_fails() {
    // The controller looks at time limits every 30 seconds.
    let command = "scontrol update JobId=$(cat job) EndTime=now";
    fails_after(&Cluster::new(&obliging("--quiet, --time=5")), command, "timeout", "time limit");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_that_is_preempted_fails() {
    let command = "srun --partition=urgent --exclusive true";
    fails_after(&Cluster::new(&obliging("--quiet")), command, "signal", "preempted");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_whose_node_goes_down_fails() {
    // The node may come back by itself in between, and Slurm refuses to resume one that is up.
    let command = "scontrol update NodeName=node State=DOWN Reason=test || exit
                   scontrol update NodeName=node State=RESUME ||
                       sinfo --noheader --format=%T | grep -E '^(idle|mixed|allocated|completing)'";
    fails_after(&Cluster::new(&obliging("--quiet")), command, "signal", "node failure");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_that_is_cancelled_in_the_queue_fails_though_its_exit_code_is_allowed() {
    let cluster = Cluster::new(&obliging("--quiet, --partition=closed"));
    let runner = cluster.start(&[]);
    until("the job to be queued", || squeue(&[]).len() == 1);
    cluster.shell("scancel --me").ok();
    runner.wait().exits(1).says("it was cancelled");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_retry_that_prints_the_log_of_the_cancelled_attempt_succeeds() {
    let process = r#"
        steps:
          - id: a
            launcher: [srun]
            retry: {count: 1, interval: 0}
            ok_exit_codes: [0, 1]
            run: |
              if test -e step; then cat old >&2; echo again >> log; exit 1; fi
              trap 'exit 0' TERM
              echo $SLURM_JOB_ID.$SLURM_STEP_ID > step
              echo "slurmstepd: error: *** STEP $(cat step) ON node CANCELLED AT $(date +%FT%T) ***" > old
              echo 'srun: error: node: task 0: Out Of Memory' >> old
              sleep 100 & echo up >> log; wait
    "#;
    for project in [Cluster::new, allocated] {
        let cluster = project(process);
        let runner = cluster.start(&[]);
        cluster.until_logged("up");
        cluster.shell(CANCELS[2]).ok();
        runner.wait().ok();
        assert_eq!(cluster.log(), "up again");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_program_may_cancel_a_job_step_of_its_own() {
    let process = "
        steps:
          - id: a
            launcher: [srun]
            run: |
              srun --overlap sh -c 'echo $SLURM_JOB_ID.$SLURM_STEP_ID > step; sleep 100' &
              until test -s step; do sleep 0.05; done
              scancel --signal=TERM $(cat step)
              wait
    ";
    for project in [Cluster::new, allocated] {
        project(process).run(&[]).ok().says("CANCELLED AT");
    }
}
