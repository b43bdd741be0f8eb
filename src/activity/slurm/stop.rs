//! Finds and ends a job, which can outlive its `srun`.
//!
//! Signals go to job steps by id, never to the job by name: by name they block on a queued job,
//! miss a step inside someone's allocation, and KILL waits for the cluster's `KillWait`.

use std::io;
use std::time::Duration;

use tokio::time::timeout;

use super::controller::{Pace, jobs, scancel, steps};
use crate::platform::Signal;

/// Passes the signal to the job's programs, if it has started any, and kills those that are left
/// after the grace period.
pub async fn signal(
    job: &str,
    signal: Signal,
    grace: Duration,
    hurry: impl Future<Output = ()>,
) -> io::Result<()> {
    if !send(job, signal).await? {
        return Ok(());
    }
    let ended = poll(async || Ok(steps(job).await?.is_empty()));
    let has_ended = tokio::select! {
        ended = timeout(grace, ended) => matches!(ended, Ok(Ok(()))),
        () = hurry => false,
    };
    if !has_ended {
        send(job, Signal::SIGKILL).await?;
    }
    Ok(())
}

/// Removes the job, and waits until Slurm no longer lists it. `srun` must have ended, or it might
/// submit the job afterwards.
pub async fn remove(job: &str) -> io::Result<()> {
    poll(async || {
        let has_steps = send(job, Signal::SIGKILL).await?;
        let jobs = jobs(job).await?;
        scancel(None, &jobs).await;
        Ok(!has_steps && jobs.is_empty())
    })
    .await
}

async fn poll(is_done: impl AsyncFn() -> io::Result<bool>) -> io::Result<()> {
    let mut pace = Pace::new();
    while !is_done().await? {
        pace.pause().await;
    }
    Ok(())
}

/// Tells whether there was a step to send it to.
async fn send(job: &str, signal: Signal) -> io::Result<bool> {
    let steps = steps(job).await?;
    scancel(Some(signal), &steps).await;
    Ok(!steps.is_empty())
}
