//! A project on the test cluster, which it has to itself so that the whole queue can be judged.

use std::fs::File;
use std::ops::Deref;
use std::path::Path;
use std::process::Command;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::support::{Project, Runner, until};

/// `srun` behind a shell that notes its process id. Options may follow.
pub const NOTED_SRUN: &str = r#"sh, -c, 'echo $$ > srun.pid; exec "$@"', sh, srun"#;

/// Blocks on its first attempt, under the given trap. A later one tells if the first still runs.
pub fn blocking_step(keys: &str, trap: &str) -> String {
    format!(
        "
        steps:
          - id: a
            {keys}
            run: |
              exec 9> held; flock -n 9 || echo overlap >> log
              if test $FLOWRUN_ATTEMPT != 1; then echo again >> log; exit; fi
              {trap}
              echo up >> log
              sleep 100
        "
    )
}

/// Takes its time, so that it shows whether the runner waits; and exits 0, which must not count.
pub const TIDY: &str = "trap 'sleep 0.3; echo tidied >> log; exit 0' INT TERM HUP";
pub const DEAF: &str = "trap '' INT TERM HUP";

pub struct Cluster {
    project: Project,
    runner_only: TempDir,
    _turn: File,
}

impl Cluster {
    /// The state and the temporary folder lie where jobs cannot see them.
    pub fn new(process: &str) -> Self {
        let parent = std::env::var("RUNNER_ONLY_DIR").expect("run this by tests/slurm-cluster");
        let turn = File::open(&parent).unwrap();
        turn.lock().unwrap();
        // Whatever a failed test left.
        Command::new("scancel").arg("--me").status().unwrap();
        until("an empty queue", || squeue(&[]).is_empty());
        let runner_only = TempDir::new_in(parent).unwrap();
        let dir = runner_only.path().to_str().unwrap();
        let project = Project::new(process)
            .env("TMPDIR", dir)
            .env("FLOWRUN_STATE_DIR", &format!("{dir}/state"));
        Self { project, runner_only, _turn: turn }
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.project = self.project.env(name, value);
        self
    }

    pub fn runner_only(&self) -> &Path {
        self.runner_only.path()
    }

    /// Starts another program in the project's folder and environment.
    pub fn spawn(&self, command: &[&str]) -> Runner {
        Runner::spawn(self.program(command[0]).args(&command[1..]))
    }

    /// Kills the group of the latest `NOTED_SRUN`, which leaves its job behind.
    pub fn kill_srun(&self) {
        let group = self.read("srun.pid").trim().parse().unwrap();
        killpg(Pid::from_raw(group), Signal::SIGKILL).unwrap();
    }
}

impl Deref for Cluster {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// Gives the runner a job of two CPUs, as `salloc` gives one to a shell.
pub fn allocated(process: &str) -> Cluster {
    let cluster = Cluster::new(process);
    let salloc = cluster.spawn(&["salloc", "--no-shell", "--ntasks=2", "--job-name=outer"]);
    salloc.wait().ok();
    let id = squeue(&["--format=%i"]).concat();
    cluster.env("SLURM_JOB_ID", &id)
}

/// The names of the jobs that are queued, running or completing.
pub fn squeue(args: &[&str]) -> Vec<String> {
    let mut command = Command::new("squeue");
    command.args(["--noheader", "--format=%j"]).args(args);
    let names = Runner::spawn(&mut command).wait().ok().stdout;
    names.lines().map(String::from).collect()
}

#[track_caller]
pub fn assert_empty_queue(after: impl std::fmt::Debug) {
    assert_eq!(squeue(&[]), [""; 0], "after {after:?}");
}
