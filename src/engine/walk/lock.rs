//! A process instance waits for its `lock`, and gives it back.

use std::time::Duration;

use super::Context;
use crate::engine::outcome::Outcome;
use crate::engine::{Mode, locks};
use crate::expr::Template;
use crate::record::{Failure, Happening, Key, LockUse, Sealed, Time, Transition};
use crate::store::Change;

/// How often a lock that another run holds is tried.
const POLL: Duration = Duration::from_millis(200);

impl Context<'_> {
    /// Gives the lock's name, once it is this instance's.
    pub(super) async fn take_lock(&self) -> Result<Option<Sealed>, Outcome> {
        match &self.instance.process.lock {
            Some(_) if self.instance.key == Key::root() && self.runner.has_lock => Ok(None),
            Some(name) => Box::pin(self.take_named(name)).await,
            None => Ok(None),
        }
    }

    async fn take_named(&self, name: &Template) -> Result<Option<Sealed>, Outcome> {
        let key = &self.instance.key;
        let name = match name.text(self) {
            Ok(name) => name,
            Err(_) if self.stop.request().is_some() => return Ok(None),
            Err(failure) => return Err(self.failed(key, failure)),
        };
        let sealed = self.journal().seal_text(&name);
        let mut taken = self.wait_for_lock(&name, &sealed).await;
        // An instance that is stopped needs the lock only for the clean-up of what it has begun.
        let is_stopped = self.stop.request().is_some() && self.runtime().stop().request().is_none();
        if taken.is_err() && is_stopped && self.journal().node(key).started().is_some() {
            let cleanup =
                Context { stop: self.stop.for_cleanup(), in_cleanup: true, ..self.clone() };
            taken = match self.runner.definition.has_cleanup() {
                true => cleanup.wait_for_lock(&name, &sealed).await,
                false => Ok(()),
            };
        }
        match taken {
            Ok(()) => Ok(Some(sealed)),
            Err(outcome) => {
                self.release_lock(&sealed, &outcome);
                Err(outcome)
            }
        }
    }

    async fn wait_for_lock(&self, name: &str, sealed: &Sealed) -> Result<(), Outcome> {
        let key = &self.instance.key;
        if let Some(stopped) = self.stop.outcome(key) {
            return Err(stopped);
        }
        let waited = self.wait_for_turn(sealed).await;
        self.runner.turns.set_waiting(key, None);
        if waited? {
            self.wait_for_other_runs(name, sealed).await?;
        }
        self.note_lock(sealed, true);
        Ok(())
    }

    fn note_lock(&self, sealed: &Sealed, is_held: bool) {
        let was_waiting =
            self.journal().node(&self.instance.key).lock().is_some_and(|lock| !lock.is_held);
        let lock = LockUse { name: sealed.clone(), is_held };
        self.journal().apply(&self.instance.key, Transition::UseLock(Some(lock)));
        if !is_held && !was_waiting {
            let notice = format!("waits for the lock `{}`", sealed.masked());
            self.runner.emit(&self.instance.key, Happening::Notice(notice));
        }
    }

    /// Waits for the run's other instances. Gives true if no enclosing instance holds the lock.
    async fn wait_for_turn(&self, sealed: &Sealed) -> Result<bool, Outcome> {
        let (key, turns) = (&self.instance.key, &self.runner.turns);
        let mut is_first_try = true;
        loop {
            let blocker = match turns.enter(sealed, key) {
                Ok(is_outermost) => return Ok(is_outermost),
                Err(blocker) => blocker,
            };
            if std::mem::take(&mut is_first_try) {
                if turns.would_deadlock(key, blocker.clone()) {
                    return Err(self.deadlocked(&blocker.path(), sealed));
                }
                turns.set_waiting(key, Some(sealed));
                self.note_lock(sealed, false);
            }
            match self.hold(key, true, turns.released.notified()).await {
                Ok(()) => {}
                // The run is idle, and the holder cannot go on before this instance has ended.
                Err(Outcome::Waiting) if turns.is_absent(&blocker) => {
                    _ = turns.leave(sealed, &blocker)
                }
                Err(Outcome::Waiting) => {
                    turns.has_parked.set(true);
                    return Err(if self.in_cleanup { Outcome::Parked } else { Outcome::Waiting });
                }
                Err(stopped) => return Err(stopped),
            }
        }
    }

    async fn wait_for_other_runs(&self, name: &str, sealed: &Sealed) -> Result<(), Outcome> {
        let (runtime, key) = (self.runtime(), &self.instance.key);
        let mut is_first_try = true;
        let held = self.runner.turns.held_around(key);
        loop {
            let holder =
                match runtime.or_fail(locks::take(&runtime.store, name, self.runner.run.number)) {
                    Some(Ok(())) => return Ok(()),
                    Some(Err(holder)) => holder,
                    None => return Err(self.stop.stopped(key).await),
                };
            if std::mem::take(&mut is_first_try) {
                self.note_lock(sealed, false);
                if !held.is_empty() {
                    self.check_deadlock(&holder.id, sealed, &held).await?;
                }
            }
            if self.runner.mode != Mode::Scheduler || self.in_cleanup {
                self.sit_out(key, Time::after(POLL)).await?;
                continue;
            }
            match self.hold(key, true, tokio::time::sleep(POLL)).await {
                Err(Outcome::Waiting) => {
                    self.runner.wakeups.on_lock(name);
                    return Err(Outcome::Parked);
                }
                polled => polled?,
            }
        }
    }

    /// Each run commits its wait before it looks, so the later of two sees the other's.
    async fn check_deadlock(
        &self,
        holder: &str,
        sealed: &Sealed,
        held: &[Sealed],
    ) -> Result<(), Outcome> {
        let (runtime, _busy) = (self.runtime(), self.runner.idle.busy());
        runtime.commit().await;
        let found =
            locks::is_deadlocked(&runtime.store, &self.journal().secrets.borrow(), sealed, held);
        match runtime.or_fail(found) {
            Some(true) => Err(self.deadlocked(&format!("run {holder}"), sealed)),
            _ => Ok(()),
        }
    }

    fn deadlocked(&self, holder: &str, sealed: &Sealed) -> Outcome {
        let message = format!(
            "{holder} has the lock `{}`, and waits for one that is held here; take locks in the \
             same order everywhere",
            sealed.masked()
        );
        self.failed(&self.instance.key, Failure::limit(message))
    }

    /// An instance that waits keeps its turn. So does one that a signal or a fault has stopped,
    /// and the run's end decides whether the run keeps the lock.
    pub(super) fn release_lock(&self, sealed: &Sealed, outcome: &Outcome) {
        let (key, turns) = (&self.instance.key, &self.runner.turns);
        let is_put_down = matches!(outcome, Outcome::Interrupted(_))
            && (self.runtime().stop().request().is_some() || self.runner.stuck.request().is_some());
        if outcome.is_waiting() {
            return;
        }
        let is_last = turns.leave(sealed, key);
        if is_put_down {
            return;
        }
        self.journal().apply(key, Transition::UseLock(None));
        if is_last && let Ok(name) = sealed.unseal(&self.journal().secrets.borrow()) {
            self.journal().queue(Change::Unlock(Some(name.into())));
        }
        if turns.has_parked.take() {
            self.runner.wakeups.at(Time::now());
        }
    }
}
