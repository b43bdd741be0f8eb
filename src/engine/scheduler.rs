//! Does what is due, for any number of runs, by the same walk as `run`.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};

use super::ambient::{Ambient, secrets_of};
use super::journal::Journal;
use super::outcome::Outcome;
use super::plan::{Purpose, Refusal, Request};
use super::start::take_lock;
use super::takeover::take_over;
use super::{Host, Mode, Runner};
use crate::definition::Definition;
use crate::record::{Ending, Failure, FailureKind, Happening, Key, Run, RunStatus, Status, Time};
use crate::store::{Change, Claim};

/// How often the store is asked for work that has come due.
const TICK: Duration = Duration::from_millis(50);
/// How long a run that cannot go ahead is left alone, unless it changes.
const LOCKED_FOR: Duration = Duration::from_millis(200);
const BROKEN_FOR: Duration = Duration::from_secs(60);
const MOST_CRASHES: u8 = 3;
const MOST_DEFINITIONS: usize = 64;

/// A run that is due and cannot go ahead.
struct Stalled {
    updated: Time,
    until: Instant,
    why: String,
}

struct Scheduler<'h> {
    host: &'h Host,
    /// Told how each run stands when a walk of it has ended.
    report: &'h dyn Fn(&Run) -> String,
    definitions: RefCell<HashMap<String, Rc<Definition>>>,
    stalled: RefCell<HashMap<i64, Stalled>>,
}

/// Works until a signal comes or, with `once`, until nothing is due.
pub async fn schedule(host: &Host, once: bool, report: &dyn Fn(&Run) -> String) -> Result<()> {
    let scheduler =
        Scheduler { host, report, definitions: RefCell::default(), stalled: RefCell::default() };
    // More runs than slots, so that a slot that comes free is taken at once, in a shared commit.
    let most = host.jobs * 2;
    let (mut running, mut taken) = (FuturesUnordered::new(), HashSet::new());
    loop {
        let is_stopping = host.stop().halt().is_some();
        let room = if is_stopping { 0 } else { most - running.len() };
        let found = host.or_fail(scheduler.claim_due(room, &taken, once)).unwrap_or_default();
        for (run, claim) in found {
            taken.insert(run.number);
            running.push(scheduler.attend(run, claim));
        }
        if running.is_empty() && (once || is_stopping) {
            return Ok(());
        }
        tokio::select! {
            Some(number) = running.next() => drop(taken.remove(&number)),
            () = sleep(TICK) => {}
        }
    }
}

impl Scheduler<'_> {
    fn claim_due(
        &self,
        room: usize,
        taken: &HashSet<i64>,
        once: bool,
    ) -> Result<Vec<(Run, Claim)>> {
        let (store, now, stalled) = (&self.host.store, Time::now(), self.stalled.borrow());
        let is_stalled = |number, updated| {
            let stalled =
                stalled.get(&number).filter(|stalled: &&Stalled| stalled.updated == updated);
            stalled.is_some_and(|stalled| once || stalled.until > Instant::now())
        };
        let (mut claimed, mut seen, mut limit) =
            (Vec::new(), 0, room + taken.len() + stalled.len());
        while claimed.len() < room {
            let due = store.due(now, limit)?;
            for &(number, updated) in due.iter().skip(seen) {
                if claimed.len() < room
                    && !taken.contains(&number)
                    && !is_stalled(number, updated)
                    && let Some(claim) = store.claim(number)?
                {
                    match store.claimed(number, &claim) {
                        // Another scheduler may have done it since the query.
                        Ok(run) => claimed.extend(
                            run.filter(|run| run.wake.is_some_and(|wake| wake <= now))
                                .map(|run| (run, claim)),
                        ),
                        Err(error) => {
                            drop(stalled);
                            self.stall(
                                number,
                                &format!("#{number}"),
                                updated,
                                BROKEN_FOR,
                                format!("cannot be read: {error:#}"),
                            );
                            return Ok(claimed);
                        }
                    }
                }
            }
            if due.len() < limit {
                break;
            }
            // Other schedulers hold some of these, so look further.
            (seen, limit) = (limit, limit * 2);
        }
        Ok(claimed)
    }

    fn say(&self, id: &str, what: Happening) {
        self.host.events.send(&id.into(), &Key::root(), what);
    }

    /// Says why once, and not at each try.
    fn stall(&self, number: i64, id: &str, updated: Time, pause: Duration, why: String) {
        let stalled = Stalled { updated, until: Instant::now() + pause, why: why.clone() };
        if self.stalled.borrow_mut().insert(number, stalled).is_none_or(|before| before.why != why)
        {
            self.say(id, Happening::Warning(why));
        }
    }

    /// One run's trouble is logged, and never stops the others.
    async fn attend(&self, run: Run, claim: Claim) -> i64 {
        let (number, id, updated) = (run.number, run.id.clone(), run.updated);
        let walked = match self.take_up(run, claim).await {
            Ok(Ok(runner)) => runner.walk().await,
            Ok(Err(run)) => Ok(*run),
            Err(error) => Err(error),
        };
        match walked {
            Ok(run) => {
                self.stalled.borrow_mut().remove(&number);
                self.say(&id, Happening::Notice((self.report)(&run)));
            }
            Err(error) => {
                let is_locked = error
                    .downcast_ref::<crate::record::Problem>()
                    .is_some_and(|problem| problem.kind == crate::record::ProblemKind::Refused);
                self.stall(
                    number,
                    &id,
                    updated,
                    if is_locked { LOCKED_FOR } else { BROKEN_FOR },
                    format!("is left waiting: {error:#}"),
                );
            }
        }
        number
    }

    fn definition(&self, run: &Run) -> Result<Rc<Definition>> {
        let mut definitions = self.definitions.borrow_mut();
        if definitions.len() == MOST_DEFINITIONS {
            definitions.clear();
        }
        if !definitions.contains_key(&run.definition) {
            let definition = Definition::stored(&self.host.store.bundle(run)?)?;
            definitions.insert(run.definition.clone(), Rc::new(definition));
        }
        Ok(definitions[&run.definition].clone())
    }

    /// Gives the run back, as it has been recorded, if it needs an operator.
    async fn take_up(&self, mut run: Run, claim: Claim) -> Result<Result<Runner<'_>, Box<Run>>> {
        let (host, definition) = (self.host, self.definition(&run)?);
        let (secrets, complete) = secrets_of(&definition);
        complete?;
        let journal = Journal::new(host, run.number, host.store.nodes(run.number)?, secrets)?;
        let dir = run.home.dir_beside(host.store.dir());
        anyhow::ensure!(dir.is_dir(), "its directory {} is gone", dir.display());
        let lock = {
            let (secrets, root) = (journal.secrets.borrow(), journal.payload(&Key::root()));
            let name =
                Ambient::root(&run.id, &dir, &definition, &secrets, &root.inputs).lock_name()?;
            take_lock(&host.store, name, &secrets)?
        };
        take_over(&journal, &mut run).await?;
        let was = run.status;
        self.say(&run.id, Happening::Notice(format!("taken up ({}, was {was})", run.process)));
        let mut runner =
            Runner::new(journal, definition, run, claim, Mode::Scheduler).holding(lock);
        runner.take_up();
        if runner.run.fate.is_some() {
            return Ok(Ok(runner));
        }
        runner.cancels.replace(host.store.cancels(runner.run.number)?);
        let purpose = if was == RunStatus::Waiting { Purpose::Continue } else { Purpose::Recover };
        let request = Request { purpose, ..Request::default() };
        let mut plan = runner.plan(&request, &Key::root());
        if purpose == Purpose::Recover {
            runner
                .journal
                .queue(Change::Note("a scheduler picked it up after it was interrupted".into()));
            fail_hopeless(&runner.journal, &plan.refusals);
            plan = runner.plan(&request, &Key::root());
        }
        if let Some(refusal) = plan.refusals.first() {
            let failure = Failure::new(
                FailureKind::Interrupted,
                format!("an operator must decide how it goes on, since {refusal}"),
            );
            return Ok(Err(Box::new(
                runner.finish(Outcome::Interrupted(failure.at(refusal.step()))).await?,
            )));
        }
        plan.apply(&runner.journal, &request);
        Ok(Ok(runner))
    }
}

/// Fails the interrupted steps that a scheduler must not try again, which makes them incidents.
fn fail_hopeless(journal: &Journal, refusals: &[Refusal]) {
    let hopeless = |(key, node): (&Key, &crate::record::Node)| {
        let why = match () {
            () if node.status != Status::Interrupted || node.ending.is_some() => return None,
            () if node.crashes >= MOST_CRASHES => "three crashes in a row have interrupted it",
            () if refusals.contains(&Refusal::Unrestartable(key.clone())) => {
                "it was interrupted, and is not safe to repeat"
            }
            () => return None,
        };
        Some((key.clone(), Failure::new(FailureKind::Interrupted, why).at(key)))
    };
    let hopeless: Vec<_> = journal.nodes().0.iter().filter_map(hopeless).collect();
    for (key, error) in hopeless {
        journal.update(&key, |node| node.ending = Some(Ending::Failed(error)));
    }
}
