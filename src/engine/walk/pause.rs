//! Waiting: in the foreground, or parked for a later walk.
//!
//! A wait that may park stays in this walk for as long as the run is busy with something else, so
//! that it goes on at once if its time or signal comes. It parks when the whole run is idle.

use std::time::Duration;

use super::Context;
use crate::engine::Mode;
use crate::engine::outcome::Outcome;
use crate::record::{Happening, Key, Time, Transition};

impl Context<'_> {
    /// Waits for `event`, unless the work is stopped or, if it `parks`, the run is idle.
    pub(super) async fn hold<T>(
        &self,
        key: &Key,
        parks: bool,
        event: impl Future<Output = T>,
    ) -> Result<T, Outcome> {
        let idle = &self.runner.idle;
        let _counted = if parks { idle.parked() } else { idle.busy() };
        tokio::select! {
            biased;
            stopped = self.stop.stopped(key) => Err(stopped),
            happened = event => Ok(happened),
            () = idle.until_idle(), if parks => Err(Outcome::Waiting),
        }
    }

    /// When the node's pause ends. One that an earlier walk began keeps its end.
    pub(super) fn start_pause(&self, key: &Key, length: Duration) -> Time {
        let until = Time::after(length);
        self.journal().apply(key, Transition::PauseUntil(until)).paused_until().unwrap_or(until)
    }

    pub(super) async fn pause(&self, key: &Key, until: Time) -> Result<(), Outcome> {
        if !until.left().is_zero() {
            self.runner.emit(key, Happening::Paused { until: Some(until), signal: None });
        }
        if self.runner.mode != Mode::Scheduler || self.in_cleanup {
            return self.sit_out(key, until).await;
        }
        let held = self.hold(key, true, until.reached()).await;
        if matches!(held, Err(Outcome::Waiting)) {
            self.runner.wakeups.at(until);
            return Err(Outcome::Parked);
        }
        held
    }

    /// A pause that does not park. A scheduler takes on another run meanwhile.
    pub(super) async fn sit_out(&self, key: &Key, until: Time) -> Result<(), Outcome> {
        self.runner.slots.admit_next_run();
        self.hold(key, false, until.reached()).await
    }
}
