//! Cancels a run or a child for good. The request is stored first; then the run's own runner cleans
//! up, or, if it has none, we do.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::base_scope::secrets_of;
use super::journal::Journal;
use super::outcome::Outcome;
use super::takeover::take_over;
use super::{Mode, Runner, Runtime, check_cleanup_repeatable, has_cleanup_left};
use crate::definition::Definition;
use crate::platform::processes::check_visible;
use crate::record::{
    Ending, Failure, FailureKind, Key, Node, NodeKind, Problem, Reason, Run, RunStatus,
};
use crate::store::Store;

/// How long a live runner is watched, so that a quick clean-up is over when the command returns.
const WATCH: Duration = Duration::from_secs(2);

pub enum Cancelled {
    /// The clean-up is done, and this is how the run stands.
    Done(Box<Run>),
    /// The run's own runner is seeing to it.
    Passed,
}

fn ended(run: &Run) -> Problem {
    Problem::refused(format!("run {} has ended for good: it is {}", run.id, run.status))
}

/// The line of history that a runner adds once it has cancelled the call's child.
pub(super) fn child_note(call: &Key) -> String {
    format!("an operator cancelled the child of {}", call.path())
}

fn too_late(path: &str) -> Problem {
    Problem::refused(format!("cannot cancel {path}: it has ended"))
}

/// Stores the request to cancel the whole run.
pub fn request(store: &Store, run: &Run) -> Result<()> {
    // A run whose clean-up is unfinished may be cancelled again, to finish it.
    if has_cleanup_left(store, run)? {
        check_cleanup_repeatable(store, run)??;
        return store.make_due(run.number);
    }
    Ok(store.request(run.number, || store.cancel_run(run.number))?.ok_or_else(|| ended(run))?)
}

/// Stores the request to cancel a child, and gives the key of its call.
fn request_for_child(store: &Store, run: &Run, definition: &Definition, path: &str) -> Result<Key> {
    let wrong = |why: String| Problem::usage(format!("cannot cancel {path}: {why}"));
    let at = definition.root.locate(path).map_err(wrong)?;
    let Some(step) = at.step().filter(|step| step.action.kind() == NodeKind::Call) else {
        let problem = wrong("it is not a call, and has no child".into());
        return Err(problem.hint("leave the path out to cancel the whole run").into());
    };
    if step.kind().is_loop() && at.key.index().is_none() {
        return Err(wrong(format!("it is a loop; name an item, as in {path}[0]")).into());
    }
    let (call, child) = (&at.key, at.key.body());
    let recorded = store.request(run.number, || {
        let nodes = store.nodes_where(run.number, |key, _| Key::from(key).holds(&child))?;
        let has_runner = store.has_runner(run.number)?;
        let is_over = |node: &Node| match node.ending() {
            None => false,
            // A runner does not come back to a call that has failed.
            Some(Ending::Failed(_)) => has_runner,
            Some(_) => true,
        };
        let has_succeeded = |node: &Node| matches!(node.ending(), Some(Ending::Succeeded));
        if nodes.0.values().any(|node| node.status().is_finished())
            || nodes.get(call).is_some_and(is_over)
            || nodes.get(&child).is_some_and(has_succeeded)
        {
            return Err(too_late(path).into());
        }
        if nodes.get(call).is_none() {
            return Err(
                Problem::refused(format!("cannot cancel {path}: it has not started")).into()
            );
        }
        store.cancel_child(run.number, call)
    })?;
    recorded.ok_or_else(|| too_late(path))?;
    Ok(at.key)
}

/// What `flowrun cancel` is to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Target<'a> {
    Run,
    /// The child of the call at this path.
    Child(&'a str),
    /// Give up the clean-up that an earlier cancel has left.
    RestOfCleanup,
}

pub async fn cancel(runtime: &Runtime, run: &Run, target: Target<'_>) -> Result<Cancelled> {
    let store = &runtime.store;
    let definition = Rc::new(Definition::stored(&store.bundle(run)?)?);
    let (secrets, complete) = secrets_of(&definition, &store.secret_names()?);
    let has_cleanup_left = has_cleanup_left(store, run)?;
    let is_open = has_cleanup_left || !run.status.is_for_good();
    if target != Target::RestOfCleanup
        && is_open
        && run.status != RunStatus::Running
        && definition.has_cleanup()
    {
        // The clean-up would run here, and needs them as any step does.
        complete?;
        check_visible()?;
    }
    let notes = store.notes(run.number)?.len();
    let child = match target {
        Target::Run => request(store, run).map(|()| None)?,
        Target::Child(path) => Some(request_for_child(store, run, &definition, path)?),
        Target::RestOfCleanup if has_cleanup_left && run.status != RunStatus::Running => None,
        Target::RestOfCleanup => {
            let message =
                format!("run {} has no clean-up that has failed or was cut short", run.id);
            return Err(Problem::refused(message).hint("cancel it without --force").into());
        }
    };
    let began = Instant::now();
    let claim = loop {
        let claim = store.claim(run.number)?;
        // The request is gone once the call has ended, whether by this cancel or just before it.
        if let Some(call) = &child
            && !store.cancels(run.number)?.contains(call)
        {
            let note = child_note(call);
            let is_done = store.notes(run.number)?.iter().skip(notes).any(|new| new.text == note);
            return if is_done {
                Ok(Cancelled::Passed)
            } else {
                Err(too_late(&call.path()).into())
            };
        }
        if let Some(claim) = claim {
            break claim;
        }
        if began.elapsed() > WATCH || runtime.stop().request().is_some() {
            return Ok(Cancelled::Passed);
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    let Some(mut run) = store.claimed(run.number, &claim)? else {
        return Ok(Cancelled::Passed);
    };
    // The run's own runner has done all that could be done.
    if target == Target::Run && run.wake.is_none() && !run.crashed {
        return Ok(Cancelled::Done(run.into()));
    }
    let journal = Journal::new(runtime, run.number, store.nodes(run.number)?, secrets)?;
    let dir = run.home.dir_beside(store.dir());
    take_over(&journal, &definition, &mut run, &dir).await?;
    let runner = Runner::new(journal, definition, run, claim, Mode::Restart);
    let run = match target {
        Target::RestOfCleanup => runner.give_up_cleanup().await?,
        _ => clean_up(runner, child).await?,
    };
    Ok(Cancelled::Done(run.into()))
}

async fn clean_up(mut runner: Runner<'_>, child: Option<Key>) -> Result<Run> {
    let (status, error) = (runner.run.status, runner.run.error.clone());
    runner.take_up();
    let Some(child) = child.filter(|_| runner.run.final_status.is_none()) else {
        return runner.walk().await;
    };
    runner.fetch_secrets().await;
    let path = child.path();
    let outcome = runner.attend(runner.cancel_child(child)).await;
    // The rest of the run has not been touched, and goes on as it would have.
    let is_dealt_with =
        |error: &Reason| Key::from(&*path).holds(&error.step.as_deref().unwrap_or("").into());
    let error = error.filter(|error| !is_dealt_with(error));
    let paused = || {
        Failure::new(FailureKind::Interrupted, format!("the child of {path} was cancelled")).into()
    };
    match (outcome, status, error) {
        (outcome @ (Outcome::Cancelled(_) | Outcome::Aborted(_)), ..) => {
            runner.finish(outcome).await
        }
        (_, RunStatus::Waiting, _) => runner.detach().await,
        (Outcome::Failed(error), ..) | (_, RunStatus::Failed, Some(error)) => {
            runner.finish(Outcome::Failed(error)).await
        }
        (.., error) => runner.finish(Outcome::Interrupted(error.unwrap_or_else(paused))).await,
    }
}
