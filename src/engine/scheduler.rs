//! Does what is due, for any number of runs, by the same walk as `run`.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, sleep};

use super::scheduled_run::{ScheduledRun, Walked};
use super::{Runtime, locks};
use crate::definition::Definition;
use crate::record::{Happening, Key, Run, RunStatus, Time};
use crate::store::Claim;

/// How often the store is asked for work that has come due.
const TICK: Duration = Duration::from_millis(50);
/// How long a run that cannot go ahead is left alone, unless it changes or its lock comes free.
const STALLED_FOR: Duration = Duration::from_secs(60);
/// The runs under way share the slots, and each takes memory.
const MOST_RUNS: usize = 1024;
const MOST_DEFINITIONS: usize = 64;

/// A run that is due and cannot go ahead.
struct Stalled {
    updated: Time,
    /// Nothing, if this scheduler will not try again.
    until: Option<Instant>,
    /// It goes on sooner if one of these comes free.
    locks: Vec<String>,
    why: String,
}

/// By a lock's name: the run that has it, or is about to try for it.
type Holders = HashMap<String, Option<i64>>;

struct Scheduler<'r> {
    runtime: &'r Runtime,
    once: bool,
    /// The words for how a run stands when a walk of it has ended.
    report: &'r dyn Fn(&Run) -> String,
    definitions: RefCell<HashMap<String, Rc<Definition>>>,
    stalled: RefCell<HashMap<i64, Stalled>>,
}

/// Works until a signal comes or, with `once`, until nothing is due.
pub async fn schedule(
    runtime: &Runtime,
    once: bool,
    report: &dyn Fn(&Run) -> String,
) -> Result<()> {
    let scheduler = Scheduler {
        runtime,
        once,
        report,
        definitions: RefCell::default(),
        stalled: RefCell::default(),
    };
    // Places for the runs that have been taken up, and have not had a slot yet.
    let admissions = Arc::new(Semaphore::new(runtime.jobs));
    let (mut running, mut taken) = (FuturesUnordered::new(), HashSet::new());
    loop {
        let is_stopping = runtime.stop().request().is_some();
        // Only the runs that have not had a slot count, so that long runs keep no new one out.
        let room = admissions.available_permits().min(MOST_RUNS - running.len());
        let due = scheduler.claim_due(if is_stopping { 0 } else { room }, &taken);
        for (run, claim) in runtime.or_fail(due).unwrap_or_default() {
            taken.insert(run.number);
            running.push(scheduler.attend(run, claim, admissions.clone().try_acquire_owned()?));
        }
        if running.is_empty() && (once || is_stopping) {
            return Ok(());
        }
        tokio::select! {
            Some(number) = running.next() => { taken.remove(&number); }
            () = sleep(TICK) => {}
        }
    }
}

impl Scheduler<'_> {
    fn claim_due(&self, room: usize, taken: &HashSet<i64>) -> Result<Vec<(Run, Claim)>> {
        let (store, now) = (&self.runtime.store, Time::now());
        let (mut claimed, mut seen, mut holders) = (Vec::new(), 0, Holders::new());
        let mut limit = room + taken.len();
        while claimed.len() < room {
            let due = store.due(now, limit)?;
            for &(number, updated) in due.iter().skip(seen) {
                if claimed.len() < room
                    && !taken.contains(&number)
                    && !self.is_stalled(number, updated, &mut holders)?
                {
                    claimed.extend(self.claim(number, updated)?);
                }
            }
            if due.len() < limit {
                break;
            }
            // Some of these are stalled, or other schedulers have them, so look further.
            seen = limit;
            limit *= 4;
        }
        Ok(claimed)
    }

    fn claim(&self, number: i64, updated: Time) -> Result<Option<(Run, Claim)>> {
        let Some(claim) = self.runtime.store.claim(number)? else { return Ok(None) };
        let run = self.runtime.store.claimed(number, &claim).unwrap_or_else(|error| {
            let broken = self.broken(updated, format!("cannot be read: {error:#}"));
            self.stall(number, &format!("#{number}"), broken);
            None
        });
        // Another scheduler may have done it since the query.
        let now = Time::now();
        let is_due = |run: &Run| run.wake.is_some_and(|wake| wake <= now || run.updated > now);
        Ok(run.filter(is_due).map(|run| (run, claim)))
    }

    fn is_stalled(&self, number: i64, updated: Time, holders: &mut Holders) -> Result<bool> {
        let stalled = self.stalled.borrow();
        let Some(stalled) = stalled.get(&number).filter(|stalled| stalled.updated == updated)
        else {
            return Ok(false);
        };
        for name in &stalled.locks {
            if !holders.contains_key(name) {
                holders.insert(
                    name.clone(),
                    locks::holder(&self.runtime.store, name)?.map(|run| run.number),
                );
            }
            // Only the first in line tries for a free lock.
            if holders.get_mut(name).is_some_and(|holder| *holder.get_or_insert(number) == number) {
                return Ok(false);
            }
        }
        Ok(stalled.until.is_none_or(|until| until > Instant::now()))
    }

    fn broken(&self, updated: Time, why: String) -> Stalled {
        let until = (!self.once).then(|| Instant::now() + STALLED_FOR);
        Stalled { updated, until, locks: Vec::new(), why }
    }

    /// Says why once, and not at each try.
    fn stall(&self, number: i64, id: &str, stalled: Stalled) {
        let why = stalled.why.clone();
        let before = self.stalled.borrow_mut().insert(number, stalled);
        if !why.is_empty() && before.is_none_or(|before| before.why != why) {
            self.say(id, Happening::Warning(why));
        }
    }

    fn say(&self, id: &str, what: Happening) {
        self.runtime.events.send(&id.into(), &Key::root(), what);
    }

    /// One run's trouble is logged, and never stops the others.
    async fn attend(&self, run: Run, claim: Claim, admission: OwnedSemaphorePermit) -> i64 {
        let (number, id, updated) = (run.number, run.id.clone(), run.updated);
        match self.carry_on(run, claim, admission).await {
            Ok(None) => _ = self.stalled.borrow_mut().remove(&number),
            Ok(Some(stalled)) => self.stall(number, &id, stalled),
            Err(error) => {
                self.stall(
                    number,
                    &id,
                    self.broken(updated, format!("is left waiting: {error:#}")),
                );
            }
        }
        number
    }

    /// Gives why the run cannot go on, if it waits for a lock.
    async fn carry_on(
        &self,
        run: Run,
        claim: Claim,
        admission: OwnedSemaphorePermit,
    ) -> Result<Option<Stalled>> {
        let updated = run.updated;
        let mut scheduled_run =
            ScheduledRun::new(self.runtime, self.definition(&run)?, run, claim).await?;
        if let Some(name) = scheduled_run.lock_name()?
            && !scheduled_run.take_lock(&name)?
        {
            let why = format!(
                "is left waiting: another run holds the lock `{}`",
                scheduled_run.hide(&name)
            );
            return Ok(Some(Stalled { updated, until: None, locks: vec![name], why }));
        }
        let Walked { run, blocked } = scheduled_run.walk(admission).await?;
        let Some((locks, wake)) = blocked.filter(|_| run.status == RunStatus::Waiting) else {
            self.say(&run.id, Happening::Notice((self.report)(&run)));
            return Ok(None);
        };
        // A signal may have come just as it parked, so it is looked at now and then.
        let wait = wake.map_or(STALLED_FOR, |wake| wake.left().min(STALLED_FOR));
        let until = Some(Instant::now() + wait);
        Ok(Some(Stalled { updated: run.updated, until, locks, why: String::new() }))
    }

    fn definition(&self, run: &Run) -> Result<Rc<Definition>> {
        let mut definitions = self.definitions.borrow_mut();
        if definitions.len() == MOST_DEFINITIONS {
            definitions.clear();
        }
        if !definitions.contains_key(&run.definition) {
            let definition = Definition::stored(&self.runtime.store.bundle(run)?)?;
            definitions.insert(run.definition.clone(), Rc::new(definition));
        }
        Ok(definitions[&run.definition].clone())
    }
}
