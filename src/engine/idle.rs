//! Tells when a run has nothing left to do but wait.

use std::cell::Cell;

use tokio::sync::Notify;
use tokio::task::yield_now;

/// How many nodes may be walked on end before signals, commits and other runs get their turn.
const STRETCH: u32 = 2048;

/// Between one step's end and the next one's start nothing counts as busy, and a block may need
/// another poll to get from one to the other. So the run must stay idle for this many polls. It is
/// a margin: with too few, a wait would park sooner than it need, and go on in a later walk.
const SETTLING: usize = 4;

#[derive(Default)]
pub struct IdleDetector {
    busy: Cell<usize>,
    parked: Cell<usize>,
    walked: Cell<u32>,
    changed: Notify,
    became_idle: Notify,
}

pub struct Counted<'a>(&'a IdleDetector, &'a Cell<usize>);

impl IdleDetector {
    fn count<'a>(&'a self, counter: &'a Cell<usize>) -> Counted<'a> {
        counter.update(|count| count + 1);
        self.poke();
        Counted(self, counter)
    }

    fn is_idle(&self) -> bool {
        self.busy.get() == 0 && self.parked.get() > 0
    }

    fn poke(&self) {
        if self.is_idle() {
            self.changed.notify_one();
        }
    }

    /// The run is busy while this lives.
    pub fn busy(&self) -> Counted<'_> {
        self.count(&self.busy)
    }

    /// Counts one wait that may park, until the guard is dropped.
    pub fn parked(&self) -> Counted<'_> {
        self.count(&self.parked)
    }

    /// Ends when nothing is busy any more.
    pub async fn until_idle(&self) {
        self.became_idle.notified().await;
    }

    /// Wakes the parked waits whenever the run has become idle.
    pub async fn watch<T>(&self) -> T {
        loop {
            self.changed.notified().await;
            for _ in 0..SETTLING {
                yield_now().await;
            }
            if self.is_idle() {
                self.became_idle.notify_waiters();
            }
        }
    }

    /// For each node that is walked. Finished ones never wait, and would starve all else.
    pub async fn yield_sometimes(&self) {
        self.walked.update(|walked| (walked + 1) % STRETCH);
        if self.walked.get() == 0 {
            let _busy = self.busy();
            yield_now().await;
        }
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.1.update(|count| count - 1);
        self.0.poke();
    }
}
