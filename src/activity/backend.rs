//! Where a program runs: on this machine, or in a cluster's job that a launcher stands in for.
//!
//! All that differs between the two is here, so that another kind of cluster is another variant.

use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use super::{Exit, slurm};
use crate::platform::{Pid, Signal, group};
use crate::record::Trace;

#[derive(Default)]
pub enum Backend {
    /// Also behind a launcher that flowrun does not know, which it treats as the program.
    #[default]
    Local,
    Slurm(Box<slurm::Job>),
}

impl Backend {
    /// Recognises the launcher, and adds to it what the backend needs. `own` gives a variable of
    /// the step's `env`.
    pub fn prepare(
        launcher: &mut Vec<String>,
        attempt_name: &str,
        output_file: &Path,
        own: impl Fn(&str) -> Option<String>,
        dir: &Path,
    ) -> Self {
        let job = slurm::Job::prepare(launcher, attempt_name, output_file, own, dir);
        job.map_or(Self::Local, |job| Self::Slurm(job.into()))
    }

    /// What goes into the attempt's trace, to find its job after a crash.
    pub fn job_name(&self) -> Option<String> {
        match self {
            Self::Local => None,
            Self::Slurm(job) => Some(job.name.clone()),
        }
    }

    pub(super) fn hear_stderr(&mut self, bytes: &[u8]) {
        match self {
            Self::Local => {}
            Self::Slurm(job) => job.hear(bytes),
        }
    }

    /// How the program really ended, given how its launcher did.
    pub async fn judge(self, exit: Exit) -> Exit {
        match self {
            Self::Local => exit,
            Self::Slurm(job) => slurm::ended(*job, exit).await,
        }
    }
}

/// Someone killed the launcher, and its job would run on beside the next attempt.
pub(super) async fn stop_abandoned_job(
    trace: &Trace,
    grace: Duration,
    hurry: LocalBoxFuture<'_, ()>,
) -> io::Result<()> {
    let Some(job) = &trace.job else { return Ok(()) };
    slurm::signal(job, Signal::SIGTERM, grace, hurry).await?;
    slurm::remove(job).await
}

/// Ends an attempt's programs, here and on the cluster, and tells whether any ran here.
pub(super) async fn stop(
    leader: Option<Pid>,
    trace: &Trace,
    signal: Signal,
    grace: Duration,
    hurry: LocalBoxFuture<'_, ()>,
) -> io::Result<bool> {
    let hurry = hurry.shared();
    // A signal to `srun` kills the job outright, so the job is asked first. It is removed last,
    // since `srun` may be submitting it just now. An INT would only make `srun` print a status.
    let (asked, signal) = match &trace.job {
        Some(job) => (slurm::signal(job, signal, grace, hurry.clone()).await, Signal::SIGTERM),
        None => (Ok(()), signal),
    };
    let had_any = group::end_all(leader, &[&trace.marker], signal, grace, hurry).await?;
    if let Some(job) = &trace.job {
        asked.and(slurm::remove(job).await)?;
    }
    Ok(had_any)
}
