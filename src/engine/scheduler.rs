//! Does what is due, for any number of runs, by the same walk as `run`.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep};

use super::Host;
use super::pickup::Pickup;
use crate::definition::Definition;
use crate::record::{Happening, Key, Run, Time};
use crate::store::Claim;

/// How often the store is asked for work that has come due.
const TICK: Duration = Duration::from_millis(50);
/// How long a run that cannot go ahead is left alone, unless it changes.
const LOCKED_FOR: Duration = Duration::from_millis(200);
const BROKEN_FOR: Duration = Duration::from_secs(60);
const MOST_DEFINITIONS: usize = 64;

/// A run that is due and cannot go ahead.
struct Stalled {
    updated: Time,
    until: Until,
    why: String,
}

enum Until {
    Time(Instant),
    /// Another of this scheduler's runs lets go of that lock.
    Released(String),
}

struct Scheduler<'h> {
    host: &'h Host,
    once: bool,
    /// The words for how a run stands when a walk of it has ended.
    report: &'h dyn Fn(&Run) -> String,
    definitions: RefCell<HashMap<String, Rc<Definition>>>,
    stalled: RefCell<HashMap<i64, Stalled>>,
    locks: RefCell<HashSet<String>>,
}

/// Works until a signal comes or, with `once`, until nothing is due.
pub async fn schedule(host: &Host, once: bool, report: &dyn Fn(&Run) -> String) -> Result<()> {
    let scheduler = Scheduler {
        host,
        once,
        report,
        definitions: RefCell::default(),
        stalled: RefCell::default(),
        locks: RefCell::default(),
    };
    // More runs than slots, so that a slot that comes free is taken at once, in a shared commit.
    let most = host.jobs * 2;
    let (mut running, mut taken) = (FuturesUnordered::new(), HashSet::new());
    loop {
        let is_stopping = host.stop().halt().is_some();
        let places = most + host.resting.get().min(running.len());
        let room = if is_stopping { 0 } else { places.saturating_sub(running.len()) };
        for (run, claim) in host.or_fail(scheduler.claim_due(room, &taken)).unwrap_or_default() {
            taken.insert(run.number);
            running.push(scheduler.attend(run, claim));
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
        let (store, now) = (&self.host.store, Time::now());
        let (mut claimed, mut seen) = (Vec::new(), 0);
        let mut limit = room + taken.len();
        while claimed.len() < room {
            let due = store.due(now, limit)?;
            for &(number, updated) in due.iter().skip(seen) {
                if claimed.len() < room
                    && !taken.contains(&number)
                    && !self.is_stalled(number, updated)
                {
                    claimed.extend(self.claim(number, updated, now)?);
                }
            }
            if due.len() < limit {
                break;
            }
            // Some of these are stalled, or other schedulers have them, so look further.
            (seen, limit) = (limit, limit * 4);
        }
        Ok(claimed)
    }

    fn claim(&self, number: i64, updated: Time, now: Time) -> Result<Option<(Run, Claim)>> {
        let Some(claim) = self.host.store.claim(number)? else { return Ok(None) };
        let run = self.host.store.claimed(number, &claim).unwrap_or_else(|error| {
            let (until, why) =
                (Until::Time(Instant::now() + BROKEN_FOR), format!("cannot be read: {error:#}"));
            self.stall(number, &format!("#{number}"), Stalled { updated, until, why });
            None
        });
        // Another scheduler may have done it since the query.
        Ok(run.filter(|run| run.wake.is_some_and(|wake| wake <= now)).map(|run| (run, claim)))
    }

    fn is_stalled(&self, number: i64, updated: Time) -> bool {
        match self.stalled.borrow().get(&number).filter(|stalled| stalled.updated == updated) {
            Some(Stalled { until: Until::Time(time), .. }) => self.once || *time > Instant::now(),
            Some(Stalled { until: Until::Released(lock), .. }) => {
                self.locks.borrow().contains(lock)
            }
            None => false,
        }
    }

    /// Says why once, and not at each try.
    fn stall(&self, number: i64, id: &str, stalled: Stalled) {
        let why = stalled.why.clone();
        if self.stalled.borrow_mut().insert(number, stalled).is_none_or(|before| before.why != why)
        {
            self.say(id, Happening::Warning(why));
        }
    }

    fn say(&self, id: &str, what: Happening) {
        self.host.events.send(&id.into(), &Key::root(), what);
    }

    /// One run's trouble is logged, and never stops the others.
    async fn attend(&self, run: Run, claim: Claim) -> i64 {
        let (number, id, updated) = (run.number, run.id.clone(), run.updated);
        let (until, why) = match self.carry_on(run, claim).await {
            Ok(Ok(run)) => {
                self.stalled.borrow_mut().remove(&number);
                self.say(&id, Happening::Notice((self.report)(&run)));
                return number;
            }
            Ok(Err(locked)) => locked,
            Err(error) => (Until::Time(Instant::now() + BROKEN_FOR), format!("{error:#}")),
        };
        let why = format!("is left waiting: {why}");
        self.stall(number, &id, Stalled { updated, until, why });
        number
    }

    /// Gives how the run then stands, unless it must wait its turn for a lock.
    async fn carry_on(&self, run: Run, claim: Claim) -> Result<Result<Run, (Until, String)>> {
        let mut pickup = Pickup::new(self.host, self.definition(&run)?, run, claim)?;
        let lock = pickup.lock_name()?;
        if let Some(name) = &lock {
            let why = format!("another run holds the lock `{}`", pickup.hide(name));
            if self.locks.borrow().contains(name) {
                return Ok(Err((Until::Released(name.clone()), why)));
            }
            if !pickup.take_lock(name)? {
                return Ok(Err((Until::Time(Instant::now() + LOCKED_FOR), why)));
            }
            self.locks.borrow_mut().insert(name.clone());
        }
        let walked = pickup.walk().await;
        lock.inspect(|name| _ = self.locks.borrow_mut().remove(name));
        walked.map(Ok)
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
}
