//! A run's share of the job slots.

use std::cell::Cell;

use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, SemaphorePermit};

pub struct JobSlots {
    /// As many as the run's own `--jobs`.
    own: Semaphore,
    /// Only one of a run's steps at a time queues for the shared slots, so that runs take turns.
    queue: Mutex<()>,
    /// A scheduler takes up another run once this one has let go of it.
    admission: Cell<Option<OwnedSemaphorePermit>>,
}

impl JobSlots {
    pub fn new(jobs: usize) -> Self {
        Self { own: Semaphore::new(jobs), queue: Mutex::default(), admission: Cell::new(None) }
    }

    /// Waits for one of the run's slots, and then for one of those that all runs share.
    pub async fn take<'a>(&'a self, shared: &'a Semaphore) -> Option<[SemaphorePermit<'a>; 2]> {
        let own = self.own.acquire().await.ok()?;
        let _first_in_queue = self.queue.lock().await;
        let permits = [own, shared.acquire().await.ok()?];
        self.admit_next_run();
        Some(permits)
    }

    /// Keeps the scheduler from taking up another run until this one has a slot, or waits.
    pub fn hold_admission(&self, permit: OwnedSemaphorePermit) {
        self.admission.set(Some(permit));
    }

    pub fn admit_next_run(&self) {
        self.admission.take();
    }
}
