//! Cancels a run or a child for good. The request is stored first; then the run's own runner cleans
//! up, or, if it has none, we do.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::ambient::secrets_of;
use super::journal::Journal;
use super::outcome::Outcome;
use super::takeover::take_over;
use super::{Host, Mode, Runner, walk};
use crate::definition::Definition;
use crate::record::{
    Ending, Failure, FailureKind, Key, Node, NodeKind, Problem, Reason, Run, RunStatus, Status,
};
use crate::store::{Claim, Store};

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

/// Whether the run has ended for good, and its `finally` steps have not all had their turn.
pub fn has_cleanup_left(store: &Store, run: &Run) -> Result<bool> {
    let is_interrupted = || {
        let root = store
            .nodes_where(run.number, |key, status| key == "." && status == Status::Interrupted);
        root.map(|root| !root.0.is_empty())
    };
    Ok(run.fate.is_some()
        && (run.crashed
            || run.wake.is_some()
            || run.status == RunStatus::Running
            || is_interrupted()?))
}

/// Stores the request, and gives the key of the call whose child is meant.
pub fn request(store: &Store, run: &Run, path: Option<&str>) -> Result<Option<Key>> {
    let nodes = store.nodes(run.number)?;
    let child = path.map(|path| {
        let definition = Definition::stored(&store.bundle(run)?)?;
        let wrong = |why: String| Problem::usage(format!("cannot cancel {path}: {why}"));
        let at = definition.root.locate(path).map_err(wrong)?;
        match at
            .step()
            .map(|step| (step.action.kind(), step.kind().is_loop() && at.key.index().is_none()))
        {
            Some((NodeKind::Call, false)) => {}
            Some((NodeKind::Call, true)) => {
                return Err(wrong(format!("it is a loop; name an item, as in {path}[0]")).into());
            }
            _ => {
                return Err(wrong("it is not a call, and has no child".into())
                    .hint("leave the path out to cancel the whole run")
                    .into());
            }
        }
        let node = nodes.get(&at.key);
        let is_over = node
            .into_iter()
            .chain(nodes.around(&at.key).map(|(_, outer)| outer))
            .any(|node| node.status.is_finished());
        let is_handled = |node: &Node| !matches!(node.ending, None | Some(Ending::Failed(_)));
        let is_over = is_over || node.is_some_and(is_handled);
        if node.is_none() || is_over {
            let why = if is_over { "has ended" } else { "has not started" };
            return Err(Problem::refused(format!("cannot cancel {path}: it {why}")).into());
        }
        anyhow::Ok(at.key)
    });
    let child = child.transpose()?;
    // A run whose clean-up was cut short may be cancelled again, to finish it.
    if child.is_none() && has_cleanup_left(store, run)?
        || store.ask_to_cancel(run.number, child.as_ref())?
    {
        return Ok(child);
    }
    Err(ended(run).into())
}

pub async fn cancel(host: &Host, run: &Run, path: Option<&str>) -> Result<Cancelled> {
    let store = &host.store;
    let definition = Rc::new(Definition::stored(&store.bundle(run)?)?);
    let (secrets, complete) = secrets_of(&definition);
    // The clean-up would run here, and needs them as any step does.
    if run.status != RunStatus::Running && !run.status.is_for_good() && definition.has_cleanup() {
        complete?;
    }
    let child = request(store, run, path)?;
    let began = Instant::now();
    let claim = loop {
        let is_noted = |child: &Key| anyhow::Ok(!store.cancels(run.number)?.contains(child));
        if child.as_ref().map(is_noted).transpose()? == Some(true)
            || began.elapsed() > WATCH
            || host.stop().halt().is_some()
        {
            return Ok(Cancelled::Passed);
        }
        if let Some(claim) = store.claim(run.number)? {
            break claim;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    };
    let Some(mut run) = store.claimed(run.number, &claim)? else {
        return Ok(Cancelled::Passed);
    };
    let journal = Journal::new(host, run.number, store.nodes(run.number)?, secrets)?;
    let dir = run.home.dir_beside(store.dir());
    take_over(&journal, &mut run, &dir).await?;
    clean_up(journal, definition, run, claim, child).await.map(|run| Cancelled::Done(Box::new(run)))
}

async fn clean_up(
    journal: Journal<'_>,
    definition: Rc<Definition>,
    run: Run,
    claim: Claim,
    child: Option<Key>,
) -> Result<Run> {
    let (status, error) = (run.status, run.error.clone());
    let mut runner = Runner::new(journal, definition, run, claim, Mode::Restart);
    runner.take_up();
    let Some(child) = child.filter(|_| runner.run.fate.is_none()) else {
        return runner.walk().await;
    };
    walk::fetch_secrets(&runner).await;
    let path = child.path();
    let outcome = runner.attend(walk::cancel_child(&runner, child)).await;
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
