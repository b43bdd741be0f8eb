//! Finds and ends the Slurm job of a step that `srun` launched. A job can outlive its `srun`.
//!
//! Signals go to job steps by id, never to the job by name: by name they block on a queued job,
//! miss a step inside someone's allocation, and KILL waits for the cluster's `KillWait`.

use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::process::Command;
use tokio::time::{sleep, timeout};

/// Slurm's manual asks programs to spare the controller, so the pauses between questions grow.
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// If the launcher runs `srun`, names its job after the attempt, and gives that name.
pub fn name_job(launcher: &mut Vec<String>, attempt: &str) -> Option<String> {
    let is_srun = |word: &String| Path::new(word).ends_with("srun");
    let options = launcher.iter().position(is_srun)? + 1;
    let job = format!("flowrun-{attempt}");
    // Ours come first, since the launcher may end with a program (`srun apptainer exec IMAGE`).
    // Values travel in the environment, which an enclosing `sbatch --export=NONE` would hold back.
    let mut given = launcher.split_off(options).into_iter();
    launcher.extend([format!("--job-name={job}"), "--export=ALL".into()]);
    while let Some(word) = given.next() {
        if word == "-J" || word == "--job-name" {
            given.next();
        } else if !word.starts_with("-J") && !word.starts_with("--job-name=") {
            launcher.push(word);
        }
    }
    Some(job)
}

/// Passes the signal to the job's programs, if it has started any, and kills those that are left
/// after the grace period.
pub(super) async fn signal(
    job: &str,
    signal: Signal,
    grace: Duration,
    hurry: impl Future<Output = ()>,
) -> io::Result<()> {
    if !send(job, signal).await? {
        return Ok(());
    }
    let ended = poll(async || Ok(steps(job).await?.is_empty()));
    tokio::select! {
        _ = timeout(grace, ended) => {}
        () = hurry => {}
    }
    send(job, Signal::SIGKILL).await.map(drop)
}

/// Removes the job, and waits until Slurm no longer lists it. `srun` must have ended, or it might
/// submit the job afterwards.
pub(super) async fn remove(job: &str) -> io::Result<()> {
    let name = format!("--name={job}");
    poll(async || {
        let has_steps = send(job, Signal::SIGKILL).await?;
        let has_job = !list(&name, job).await?.is_empty();
        if has_job {
            // It fails if the job has just ended; the next look tells.
            let _ = ask("scancel", &[&name]).await;
        }
        Ok(!has_steps && !has_job)
    })
    .await
}

async fn poll(is_done: impl AsyncFn() -> io::Result<bool>) -> io::Result<()> {
    let mut pause = FIRST_PAUSE;
    while !is_done().await? {
        sleep(pause).await;
        pause = (pause * 2).min(LONGEST_PAUSE);
    }
    Ok(())
}

/// Tells whether there was a step to send it to.
async fn send(job: &str, signal: Signal) -> io::Result<bool> {
    let steps = steps(job).await?;
    for step in &steps {
        // It fails if the step has just ended.
        let _ = ask("scancel", &[&format!("--signal={}", signal as i32), step]).await;
    }
    Ok(!steps.is_empty())
}

async fn steps(job: &str) -> io::Result<Vec<String>> {
    list("--steps", job).await
}

/// The ids of what bears the job's name. We compare it, since `squeue --steps` ignores `--name`.
async fn list(which: &str, job: &str) -> io::Result<Vec<String>> {
    let args = ["--noheader", "--all", "--me", "--format=%i %j", which];
    let listed = ask("squeue", &args).await?;
    let rows = listed.lines().filter_map(|line| line.split_once(' '));
    let ours = rows.filter(|(_, name)| *name == job);
    Ok(ours.map(|(id, _)| id.into()).collect())
}

async fn ask(program: &str, args: &[&str]) -> io::Result<String> {
    let mut command = Command::new(program);
    // A user's standing filters, such as SQUEUE_STATES, would hide the job.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") {
            command.env_remove(name);
        }
    }
    // In a group of its own, a second Ctrl-C does not reach it.
    command.args(args).stdin(Stdio::null()).process_group(0);
    let failed = |why: &str| {
        io::Error::other(format!(
            "cannot tell whether a step still runs on the cluster: {program}: {why}"
        ))
    };
    let output = command.kill_on_drop(true).output().await;
    let output = output.map_err(|error| failed(&error.to_string()))?;
    if !output.status.success() {
        return Err(failed(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
