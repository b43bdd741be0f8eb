//! A process's `lock`: which run has it, and within that run, which process instance.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::Notify;

use super::Host;
use crate::record::secret::Secrets;
use crate::record::{Key, Nodes, Problem, Run, RunStatus};

const DYING: Duration = Duration::from_millis(500);

impl Host {
    /// A run keeps a lock while it has a runner, is due to get one, or has programs running.
    pub(super) fn lock_holder(&self, name: &str) -> Result<Option<Run>> {
        let Some(run) = self.store.lock_taker(name)? else { return Ok(None) };
        let keeps =
            run.wake.is_some() || self.store.has_runner(run.number)? || self.has_survivors(&run)?;
        Ok(keeps.then_some(run))
    }

    /// Takes the lock for a run, or gives the run that holds it.
    pub(super) fn take_lock(&self, name: &str, run: i64) -> Result<Result<(), Box<Run>>> {
        self.store.write(|| match self.lock_holder(name)? {
            Some(holder) if holder.number != run => Ok(Err(holder.into())),
            _ => self.store.set_lock_taker(name, run).map(Ok),
        })
    }

    /// Gives the steps of a dead holder a moment to end, as they do if they were killed with it.
    pub(super) fn let_survivors_end(&self, name: &str) -> Result<()> {
        let began = Instant::now();
        while began.elapsed() < DYING
            && self.lock_holder(name)?.is_some_and(|run| run.crashed && run.wake.is_none())
        {
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// For a command, which does not wait.
    pub(super) fn require_lock(&self, name: &str, run: i64, secrets: &Secrets) -> Result<()> {
        let Err(holder) = self.take_lock(name, run)? else { return Ok(()) };
        let id = &holder.id;
        let ways = format!("`flowrun restart {id}` or `flowrun cancel {id}`");
        let hint = match holder.status {
            RunStatus::Running => "try again once that run has ended".into(),
            _ if holder.wake.is_some() => format!("that run waits for a scheduler, or for {ways}"),
            _ => format!("that run's runner has died, and its steps run on until {ways}"),
        };
        let message = format!("run {id} holds the lock `{}`", secrets.hide(name));
        Err(Problem::refused(message).hint(format!("nothing was recorded; {hint}")).into())
    }
}

/// The turns that one run's process instances take at locks. Names are sealed.
#[derive(Default)]
pub struct Turns {
    /// By name: the instance that has the lock, and then each that has re-entered it inside that.
    holders: RefCell<HashMap<String, Vec<Key>>>,
    /// The holders from an earlier walk that this one has not come back to.
    absent: RefCell<HashSet<Key>>,
    waiters: RefCell<HashMap<Key, String>>,
    pub released: Notify,
    /// Whether an instance has stopped waiting for its turn, and needs another walk.
    pub has_parked: Cell<bool>,
}

impl Turns {
    /// An instance that was in the middle of its turn goes on first.
    pub fn resume(&self, nodes: &Nodes) {
        for (key, lock) in nodes.0.iter().filter_map(|(key, node)| Some((key, node.lock()?))) {
            if lock.is_held && self.enter(&lock.name, key).is_ok() {
                self.absent.borrow_mut().insert(key.clone());
            }
        }
    }

    /// Gives the instance its turn, and tells whether it is the run's outermost holder. Otherwise
    /// gives the instance that is in its way.
    pub fn enter(&self, name: &str, key: &Key) -> Result<bool, Key> {
        let mut holders = self.holders.borrow_mut();
        let holders = holders.entry(name.into()).or_default();
        let position = holders.iter().take_while(|outer| outer.holds(key) && *outer != key).count();
        match holders.get(position) {
            Some(own) if own == key => _ = self.absent.borrow_mut().remove(key),
            Some(other) if !key.holds(other) => return Err(other.clone()),
            _ => holders.insert(position, key.clone()),
        }
        Ok(position == 0)
    }

    /// Tells whether the run now has no more use for the lock.
    pub fn leave(&self, name: &str, key: &Key) -> bool {
        let mut holders = self.holders.borrow_mut();
        let holders = holders.entry(name.into()).or_default();
        holders.retain(|holder| !key.holds(holder));
        self.released.notify_waiters();
        holders.is_empty()
    }

    pub fn is_absent(&self, key: &Key) -> bool {
        self.absent.borrow().contains(key)
    }

    /// Notes that the instance waits for its turn, or no longer does.
    pub fn set_waiting(&self, key: &Key, name: Option<&str>) {
        match name {
            Some(name) => self.waiters.borrow_mut().insert(key.clone(), name.into()),
            None => self.waiters.borrow_mut().remove(key),
        };
    }

    /// Whether `blocker` waits in its turn, however indirectly, for a lock that is held around `key`.
    pub fn would_deadlock(&self, key: &Key, blocker: Key) -> bool {
        let (holders, waiters) = (self.holders.borrow(), self.waiters.borrow());
        let (mut queue, mut seen) = (vec![blocker], HashSet::new());
        while let Some(holder) = queue.pop() {
            if holder.holds(key) {
                return true;
            }
            for (waiter, name) in waiters.iter().filter(|(waiter, _)| holder.holds(waiter)) {
                let blockers = holders.get(name).into_iter().flatten();
                queue.extend(blockers.filter(|it| !it.holds(waiter) && seen.insert(*it)).cloned());
            }
        }
        false
    }
}
