//! However an attempt is stopped, its job is gone by the time that flowrun goes on.

use std::time::Duration;

use nix::sys::signal::Signal::{self, SIGHUP, SIGINT, SIGKILL, SIGTERM};

use super::cluster::{Cluster, DEAF, NOTED_SRUN, TIDY, assert_empty_queue, blocking_step, squeue};
use crate::support::{Runner, until};

#[derive(Clone, Copy, Debug)]
enum Way {
    Signal(Signal),
    Cancel,
    /// kill -9 of the runner, then `restart` or `cancel`.
    Crash(&'static str),
    /// The same, but `srun` dies with the runner, as when the login node goes down.
    Outage(&'static str),
}

const WAYS: [Way; 8] = [
    Way::Signal(SIGINT),
    Way::Signal(SIGTERM),
    Way::Signal(SIGHUP),
    Way::Cancel,
    Way::Crash("restart"),
    Way::Crash("cancel"),
    Way::Outage("restart"),
    Way::Outage("cancel"),
];

impl Way {
    /// Tells what the step then logs on its second attempt, if it has one.
    fn stop(self, cluster: &Cluster, runner: Runner) -> &'static str {
        match self {
            Self::Signal(signal) => drop(runner.stop(signal).exits(128 + signal as i32)),
            Self::Cancel => {
                cluster.cli(&["cancel", "r"]).ok();
                runner.wait().exits(4);
            }
            Self::Crash(command) | Self::Outage(command) => {
                runner.stop(SIGKILL);
                if matches!(self, Self::Outage(_)) {
                    cluster.kill_srun();
                }
                assert_eq!(squeue(&[]).len(), 1, "the job outlives the runner");
                cluster.cli(&[command, "r"]).ok();
                if command == "restart" {
                    // Slurm may list the second job, which ended by itself, a moment longer.
                    assert_eq!(squeue(&["--states=PENDING,RUNNING"]), [""; 0], "{self:?}");
                    return " again";
                }
            }
        }
        assert_empty_queue(self);
        ""
    }
}

fn launched(options: &str, trap: &str) -> Cluster {
    Cluster::new(&blocking_step(&format!("launcher: [{NOTED_SRUN}, {options}]"), trap))
}

const FIRST_QUEUED: &str = r#""--partition=${{ attempt == 1 ? 'closed' : 'main' }}""#;

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn each_way_of_stopping_lets_a_running_job_tidy_up() {
    for way in WAYS {
        let cluster = launched("--quiet", TIDY);
        let runner = cluster.start(&[]);
        cluster.until_logged("up");
        let again = way.stop(&cluster, runner);
        assert_eq!(cluster.log(), format!("up tidied{again}"), "{way:?}");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn each_way_of_stopping_removes_a_queued_job() {
    for way in WAYS {
        let cluster = launched(FIRST_QUEUED, TIDY);
        // Longer than the test waits: a job that has not started is given no grace.
        let runner = cluster.start(&["--grace", "5m"]);
        until("the job to be queued", || squeue(&[]).len() == 1);
        let again = way.stop(&cluster, runner);
        assert_eq!(cluster.log(), again.trim(), "{way:?}");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_that_ignores_signals_is_killed_after_the_grace_period() {
    for way in [Way::Signal(SIGINT), Way::Cancel, Way::Crash("restart"), Way::Outage("restart")] {
        let cluster = launched("--quiet", DEAF);
        let runner = cluster.start(&["--grace", "300ms"]);
        cluster.until_logged("up");
        let again = way.stop(&cluster, runner);
        assert_eq!(cluster.log(), format!("up{again}"), "{way:?}");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_job_gets_the_runners_signal_once_and_a_second_one_kills_it() {
    let trap = "trap 'echo int >> log' INT; trap 'echo term >> log' TERM; \
                echo up >> log; for _ in {1..100}; do sleep 1 || true; done";
    let cluster = launched("--quiet", trap);
    let runner = cluster.start(&["--grace", "5m"]);
    cluster.until_logged("up");
    runner.signal(SIGINT);
    cluster.until_logged("int");
    runner.stop(SIGINT).exits(130);
    assert_empty_queue("two signals");
    assert_eq!(cluster.log(), "up int");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_timeout_ends_the_job_before_its_handler_starts() {
    for (partition, trap, log) in
        [("main", TIDY, "up tidied"), ("main", DEAF, "up"), ("closed", TIDY, "")]
    {
        let keys = format!(
            "launcher: [srun, --partition={partition}]
            timeout: 4s
            finally: [{{id: look, run: squeue --noheader >> log}}]"
        );
        let cluster = Cluster::new(&blocking_step(&keys, trap));
        cluster.run(&["--grace", "2s"]).exits(1);
        assert_eq!(cluster.state()["error"]["kind"], "timeout");
        assert_eq!(cluster.log(), log);
        assert_empty_queue(partition);
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_retry_does_not_overlap_the_job_of_a_killed_srun() {
    let keys = format!(
        "launcher: [{NOTED_SRUN}]
            retry: {{count: 1, interval: 0}}"
    );
    let cluster = Cluster::new(&blocking_step(&keys, TIDY));
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    cluster.kill_srun();
    runner.wait().ok();
    assert_eq!(cluster.log(), "up tidied again");
    assert_eq!(squeue(&["--states=PENDING,RUNNING"]), [""; 0]);
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn an_abort_removes_the_jobs_of_other_steps_and_no_one_elses() {
    let cluster = Cluster::new(
        "
        steps:
          - id: all
            parallel:
              - {id: running, launcher: [srun], run: echo up >> log; sleep 100}
              - {id: queued, launcher: [srun, --partition=closed], run: sleep 100}
              - id: gate
                on_failure: abort
                run: timeout 100 sh -c 'until test -e go; do sleep 0.05; done'; false
        ",
    );
    let _other = cluster.spawn(&["srun", "--job-name=other", "sleep", "100"]);
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    until("all three jobs", || squeue(&[]).len() == 3 && squeue(&["--steps"]).len() == 2);
    cluster.touch("go");
    runner.wait().exits(4);
    assert_eq!(squeue(&[]), ["other"]);
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn jobs_that_are_being_submitted_just_as_the_run_is_stopped_are_removed() {
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..8 {
        let cluster = Cluster::new(
            r#"
            steps:
              - id: each
                for_each: ${{ range(8) }}
                concurrency: 8
                launcher: [sh, -c, 'echo go >> log; exec "$@"', sh, srun]
                run: sleep 100
            "#,
        );
        let runner = cluster.start(&["--grace", "1s"]);
        cluster.until_logged("go");
        // Not a wait for anything: it picks the moment.
        let moment = Duration::from_millis(random.u64(0..120));
        std::thread::sleep(moment);
        runner.stop(SIGTERM).exits(143);
        assert_empty_queue(moment);
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_users_standing_filters_do_not_hide_the_job() {
    let cluster = launched("--quiet", TIDY)
        .env("SQUEUE_PARTITION", "closed")
        .env("SCANCEL_PARTITION", "closed");
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    Way::Outage("cancel").stop(&cluster, runner);
    assert_eq!(cluster.log(), "up tidied");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn restart_repeats_no_step_while_slurm_cannot_say_whether_its_job_is_gone() {
    let cluster = launched("--quiet", TIDY);
    let runner = cluster.start(&[]);
    cluster.until_logged("up");
    runner.stop(SIGKILL);
    cluster.kill_srun();
    cluster.write("down/squeue", "#!/bin/sh\necho 'no controller' >&2; exit 1\n");
    let restart = cluster.shell("chmod +x down/squeue; PATH=$PWD/down:$PATH flowrun restart r");
    restart.exits(70).says("no controller");
    assert!(!cluster.log().contains("again"));
    cluster.restart(&[]).ok();
    assert_eq!(cluster.log(), "up tidied again");
    assert_eq!(squeue(&["--states=PENDING,RUNNING"]), [""; 0]);
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn thirty_jobs_are_stopped_with_fewer_calls_than_there_are_jobs() {
    let cluster = Cluster::new(
        "
        steps:
          - id: each
            for_each: ${{ range(30) }}
            concurrency: 30
            launcher: [srun]
            run: trap 'echo term >> log' TERM; echo up >> log; while :; do sleep 1 || true; done
        ",
    );
    for tool in ["squeue", "scancel"] {
        let script = format!("#!/bin/sh\necho {tool} >> calls; exec /usr/bin/{tool} \"$@\"\n");
        cluster.write(&format!("counted/{tool}"), &script);
    }
    let line = "chmod +x counted/*; PATH=$PWD/counted:$PATH \
                exec flowrun run p.yaml --jobs 30 --grace 5s";
    let runner = cluster.bash(&["-c", line]);
    until("all to start", || cluster.log().matches("up").count() == 30);
    runner.stop(SIGTERM).exits(143);
    assert_empty_queue("thirty jobs");
    assert_eq!(cluster.log().matches("term").count(), 30);
    let calls = cluster.read("calls");
    assert!(calls.matches("squeue").count() < 30, "{calls}");
    assert!(calls.matches("scancel").count() < 10, "{calls}");
}
