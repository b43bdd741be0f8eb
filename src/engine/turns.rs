//! The turns that one run's process instances take at a `lock`.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use tokio::sync::Notify;

use crate::record::{Key, Nodes, Sealed};

#[derive(Default)]
pub struct Turns {
    /// By name: the instance that has the lock, and then each that has re-entered it inside that.
    holders: RefCell<HashMap<Sealed, Vec<Key>>>,
    /// The holders from an earlier walk that this one has not come back to.
    absent: RefCell<HashSet<Key>>,
    waiters: RefCell<HashMap<Key, Sealed>>,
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

    /// Grants the lock, and tells whether no enclosing instance holds it. Fails with the instance
    /// that blocks this one.
    pub fn enter(&self, name: &Sealed, key: &Key) -> Result<bool, Key> {
        let mut holders = self.holders.borrow_mut();
        let holders = holders.entry(name.clone()).or_default();
        let position = holders.iter().take_while(|outer| outer.holds(key) && *outer != key).count();
        match holders.get(position) {
            Some(own) if own == key => _ = self.absent.borrow_mut().remove(key),
            Some(other) if !key.holds(other) => return Err(other.clone()),
            _ => holders.insert(position, key.clone()),
        }
        Ok(position == 0)
    }

    /// Tells whether the run now has no more use for the lock.
    pub fn leave(&self, name: &Sealed, key: &Key) -> bool {
        let mut holders = self.holders.borrow_mut();
        let holders = holders.entry(name.clone()).or_default();
        holders.retain(|holder| !key.holds(holder));
        self.released.notify_waiters();
        holders.is_empty()
    }

    /// The locks that instances around this one hold.
    pub fn held_around(&self, key: &Key) -> Vec<Sealed> {
        let is_around = |outer: &Key| outer.holds(key) && outer != key;
        let holders = self.holders.borrow();
        let held = holders.iter().filter(|(_, holders)| holders.iter().any(is_around));
        held.map(|(name, _)| name.clone()).collect()
    }

    pub fn is_absent(&self, key: &Key) -> bool {
        self.absent.borrow().contains(key)
    }

    /// Notes that the instance waits for its turn, or no longer does.
    pub fn set_waiting(&self, key: &Key, name: Option<&Sealed>) {
        match name {
            Some(name) => self.waiters.borrow_mut().insert(key.clone(), name.clone()),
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
