//! Tells a job that Slurm ended from one that ended by itself. The exit code cannot: if the job's
//! trap exits 0, so does `srun`.
//!
//! There are two witnesses, and each misses something. The node writes a notice to the job's
//! stderr, but not for a job that never started, and the stream may be redirected. The controller
//! keeps a job's state, but none for a step in an allocation, and hides it behind COMPLETING while
//! the node tidies up. So the controller says whose notices count, and its own word counts too.

use std::time::Duration;

use tokio::time::timeout;

use super::controller::{self, Pace, Record};
use super::notices::{Cause, Notice};
use super::{Job, error_file};
use crate::activity::Exit;
use crate::record::{Failure, FailureKind};

/// How long to wait for the controller's word, after which the notices alone decide.
const PATIENCE: Duration = Duration::from_secs(30);

/// The exit code of a step that was killed outright, which can happen before its node's notice.
const KILLED: i32 = 137;

/// To be called once, when `srun` has ended and its stderr has been read.
pub async fn ended(job: Job, exit: Exit) -> Exit {
    let Exit::Status(status) = &exit else { return exit };
    // If `srun` itself was killed, it is we who have ended the job.
    let Some(code) = status.code() else { return exit };
    // The ordinary job, which costs the controller no question.
    if code == 0 && job.notices.heard.is_empty() && !job.is_redirected {
        return exit;
    }
    let (noted, step) = job.receipt.as_ref().and_then(|receipt| receipt.ids()).unzip();
    let allocation = noted.or_else(|| job.allocation.clone());
    let record = record(&job, allocation.as_deref()).await;
    let id = record.as_ref().map(|record| record.id.clone()).or(allocation);
    // In a job of its own, any later step is one that the program has started.
    let step = step.or_else(|| (!job.is_step && id.is_some()).then(|| "0".into()));

    let fits = |ours: &Option<String>, its: &str| ours.as_ref().is_none_or(|ours| ours == its);
    let is_ours = |notice: &&Notice| match &notice.about {
        Some((its_job, its_step)) => fits(&id, its_job) && fits(&step, its_step),
        // These name no job, so they count only if the program cannot have written them, or if
        // the step has failed and there may be nothing better to go by.
        None => job.is_redirected || code == KILLED || code != 0 && step.is_none(),
    };
    let filed = match (&job.error_file, &id, &step) {
        (Some(pattern), Some(id), Some(step)) => {
            // In a step's file name, the job's name may be that of the allocation.
            error_file::notices(pattern, (!job.is_step).then_some(&job.name), id, step)
        }
        _ => Vec::new(),
    };
    let heard = job.notices.heard.iter().chain(&filed).filter(is_ours).map(|notice| notice.cause);
    // An allocation is called out of memory if any of its steps was.
    let recorded = record.and_then(|record| cause_of(&record.state));
    let recorded = recorded.filter(|cause| !job.is_step || *cause != Cause::Memory);
    match heard.chain(recorded).min() {
        Some(cause) => Exit::Ended(failure(cause, id, step.filter(|_| job.is_step), code)),
        None => exit,
    }
}

/// What the controller has on the job, or on the allocation that it is a step of.
async fn record(job: &Job, allocation: Option<&str>) -> Option<Record> {
    let is_ours = |record: &Record| record.name == job.name || Some(&*record.id) == allocation;
    let (mut found, mut pace) = (None, Pace::new());
    let look = async {
        while let Ok(records) = controller::records().await {
            found = records.into_iter().find(is_ours);
            let is_unsettled = found.as_ref().is_some_and(|record| {
                record.state == "COMPLETING" || record.state == "RUNNING" && !job.is_step
            });
            // Where a notice would have reached us, the final state adds nothing.
            if !is_unsettled || !job.is_redirected {
                break;
            }
            pace.pause().await;
        }
    };
    let _ = timeout(PATIENCE, look).await;
    found
}

fn cause_of(state: &str) -> Option<Cause> {
    Some(match state {
        "OUT_OF_MEMORY" => Cause::Memory,
        "TIMEOUT" | "DEADLINE" => Cause::TimeLimit,
        "PREEMPTED" => Cause::Preemption,
        "NODE_FAIL" | "BOOT_FAIL" => Cause::NodeFailure,
        "CANCELLED" => Cause::Cancel,
        _ => return None,
    })
}

fn failure(cause: Cause, job: Option<String>, step: Option<String>, code: i32) -> Failure {
    let what = match (job, step) {
        (Some(job), Some(step)) => format!("job step {job}.{step}"),
        (Some(job), None) => format!("job {job}"),
        (None, _) => "the job".into(),
    };
    let why = match cause {
        Cause::Memory => "it ran out of memory (OUT_OF_MEMORY)",
        Cause::TimeLimit => "it reached its time limit (TIMEOUT)",
        Cause::Preemption => "it was preempted (PREEMPTED)",
        Cause::NodeFailure => "there was a node failure (NODE_FAIL)",
        Cause::Requeue => "it was requeued (REQUEUED)",
        Cause::Cancel => "it was cancelled (CANCELLED)",
    };
    let kind = if cause == Cause::TimeLimit { FailureKind::Timeout } else { FailureKind::Signal };
    let exit_code = Some(code).filter(|code| *code != 0);
    Failure { exit_code, ..Failure::new(kind, format!("Slurm ended {what}: {why}")) }
}
