//! What a walk leaves waiting, and so when the run is worth another.

use std::cell::{Cell, RefCell};

use crate::record::Time;
use crate::store::Awaited;

#[derive(Default)]
pub struct Wakeups {
    earliest: Cell<Option<Time>>,
    signals: RefCell<Vec<Awaited>>,
    /// The locks that other runs hold.
    locks: RefCell<Vec<String>>,
}

impl Wakeups {
    pub fn at(&self, time: Time) {
        self.earliest.update(|earliest| Some(earliest.map_or(time, |it| it.min(time))));
    }

    pub fn on_signal(&self, awaited: Awaited) {
        self.signals.borrow_mut().push(awaited);
    }

    pub fn on_lock(&self, name: &str) {
        self.locks.borrow_mut().push(name.into());
    }

    pub fn earliest(&self) -> Option<Time> {
        self.earliest.get()
    }

    pub fn take_signals(&self) -> Vec<Awaited> {
        self.signals.take()
    }

    pub fn take_locks(&self) -> Vec<String> {
        self.locks.take()
    }
}
