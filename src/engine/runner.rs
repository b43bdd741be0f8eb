//! One walk of one run, from its claim to its recorded end.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Semaphore;

use super::journal::Journal;
use super::outcome::Outcome;
use super::plan::{Facts, Plan, Request};
use super::stop::{Cause, Halt};
use super::walk::{self, Context, Lull};
use crate::activity::Scratch;
use crate::definition::{Definition, Retry, Setting};
use crate::record::{FailureKind, Happening, Incident, Key, Reason, Run, RunStatus, Status, Time};
use crate::store::{Change, Claim, NamedLock};

/// Who runs the run, which decides what is waited for and what is left for later.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// Asynchronous steps are left to the scheduler, and `wait_for` parks.
    Run,
    /// `wait_for` parks.
    Restart,
    /// Everything is waited for.
    Wait,
    /// Whatever has to wait parks, so that a waiting run holds nothing.
    Scheduler,
}

pub struct Runner<'h> {
    pub(super) journal: Journal<'h>,
    pub(super) definition: Rc<Definition>,
    pub(super) run: Run,
    pub(super) id: Arc<str>,
    pub(super) mode: Mode,
    /// `--retry-count` and `--retry-interval`, as a file's `defaults` would give them.
    pub(super) default_retry: Retry,
    pub(super) slots: Semaphore,
    /// For launched steps, where a cluster's nodes can reach it.
    pub(super) shared_scratch: OnceCell<Scratch>,
    pub(super) has_checkpoints: Cell<bool>,
    pub(super) locks: RefCell<HashMap<String, Weak<NamedLock>>>,
    pub(super) lull: Lull,
    /// The calls under way, each with the cause by which an operator cancels its child.
    pub(super) calls: RefCell<HashMap<Key, Rc<Cause>>>,
    pub(super) cancels: RefCell<Vec<Key>>,
    pub(super) cancelled: Rc<Cause>,
    pub(super) aborted: Rc<Cause>,
    fate: RefCell<Option<(RunStatus, Option<Reason>)>>,
    /// The earliest that anything left waiting is due, and the signals that it waits for.
    pub(super) wake: Cell<Option<Time>>,
    pub(super) awaited: RefCell<Vec<String>>,
    _lock: Option<Rc<NamedLock>>,
    _claim: Claim,
}

impl<'h> Runner<'h> {
    pub(super) fn new(
        journal: Journal<'h>,
        definition: Rc<Definition>,
        run: Run,
        claim: Claim,
        mode: Mode,
    ) -> Self {
        let default_retry = Retry {
            count: run.options.retry_count.map(Setting::Fixed),
            interval: run.options.retry_interval.map(Setting::Fixed),
            ..Retry::default()
        };
        Self {
            id: run.id.as_str().into(),
            slots: Semaphore::new(run.options.jobs.unwrap_or(usize::MAX).min(journal.host.jobs)),
            fate: run
                .fate
                .map(|fate| {
                    (
                        fate,
                        run.error.clone().filter(|error| {
                            fate == RunStatus::Aborted || error.kind == FailureKind::Cancelled
                        }),
                    )
                })
                .into(),
            journal,
            definition,
            run,
            mode,
            default_retry,
            shared_scratch: OnceCell::new(),
            has_checkpoints: Cell::new(false),
            locks: RefCell::default(),
            lull: Lull::default(),
            calls: RefCell::default(),
            cancels: RefCell::default(),
            cancelled: Rc::default(),
            aborted: Cause::sparing_cleanup(),
            wake: Cell::new(None),
            awaited: RefCell::default(),
            _lock: None,
            _claim: claim,
        }
    }

    /// Holds the process's `lock` for as long as this runner lives.
    pub(super) fn holding(mut self, lock: Option<(String, NamedLock)>) -> Self {
        if let Some((name, lock)) = lock {
            let lock = self._lock.insert(Rc::new(lock));
            self.locks.get_mut().insert(name, Rc::downgrade(lock));
        }
        self
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub(super) fn emit(&self, key: &Key, what: Happening) {
        self.journal.host.events.send(&self.id, key, what);
    }

    pub(super) fn save(&self, change: impl FnOnce(&mut Run)) {
        let mut run = Box::new(Run { updated: Time::now(), ..self.run.clone() });
        if let Some((fate, error)) = self.fate.borrow().clone() {
            (run.fate, run.error) = (Some(fate), error);
        }
        change(&mut run);
        let awaited =
            if run.status == RunStatus::Waiting { self.awaited.take() } else { Vec::new() };
        self.journal.queue(Change::Run { run, awaited });
    }

    /// Marks the run as having a runner again.
    pub(super) fn take_up(&mut self) {
        (self.run.status, self.run.error) = (RunStatus::Running, None);
        // The wake time stays on a scheduler's run, so that after a crash it is found due.
        self.run.wake = self.run.wake.filter(|_| self.mode == Mode::Scheduler);
        self.journal.queue(Change::Incidents(Vec::new()));
        self.save(|_| ());
    }

    /// Stores that the run is over for good, before any clean-up.
    pub(super) async fn seal_fate(&self, fate: RunStatus, error: &Reason) {
        self.fate.borrow_mut().get_or_insert((fate, Some(error.clone())));
        self.save(|_| ());
        self.journal.host.commit().await;
    }

    pub(super) fn wake_by(&self, time: Time) {
        self.wake.set(Some(self.wake.get().map_or(time, |wake| wake.min(time))));
    }

    /// Walks the run as far as it goes, and records how it then stands.
    pub async fn walk(self) -> Result<Run> {
        // CI systems pass a secret that they withhold as an empty variable.
        let is_empty = |name: &&str| self.journal.secrets.borrow().get(name) == Some("");
        for name in self.definition.secrets().into_iter().filter(is_empty) {
            self.emit(&Key::root(), Happening::Warning(format!("the secret {name} is empty")));
        }
        if self.run.fate.is_some() {
            walk::fetch_secrets(&self).await;
        }
        let outcome = self.attend(Context::root(&self).instance()).await;
        self.finish(outcome).await
    }

    /// Does work on the run while heeding what operators ask.
    pub(super) async fn attend<T>(&self, work: impl Future<Output = T>) -> T {
        if let Some(fate) = self.run.fate {
            self.cancelled.fire(Halt::new(FailureKind::Cancelled, format!("the run was {fate}")));
        }
        tokio::select! {
            biased;
            never = self.heed_operators() => never,
            done = work => done,
            never = self.lull.watch() => never,
        }
    }

    async fn heed_operators<T>(&self) -> T {
        let host = self.journal.host;
        loop {
            let changed = host.changed.notified();
            if self.fate.borrow().is_none()
                && host.or_fail(host.store.is_cancelled(self.run.number)) == Some(true)
            {
                self.fate.replace(Some((RunStatus::Cancelled, None)));
                self.cancelled.fire(Halt::by_operator());
            }
            self.cancels
                .replace(host.or_fail(host.store.cancels(self.run.number)).unwrap_or_default());
            for (_, cause) in
                self.calls.borrow().iter().filter(|(key, _)| self.cancels.borrow().contains(key))
            {
                cause.fire(Halt::by_operator());
            }
            changed.await;
        }
    }

    /// Leaves the run to the scheduler.
    pub async fn detach(self) -> Result<Run> {
        self.wake_by(Time::now());
        self.finish(Outcome::Waiting).await
    }

    pub(super) async fn finish(self, outcome: Outcome) -> Result<Run> {
        let host = self.journal.host;
        let fate = self.fate.borrow().clone();
        let (status, wake) = match (&fate, &outcome) {
            (Some((fate, _)), _) => (*fate, None),
            (_, Outcome::Done) => (RunStatus::Succeeded, None),
            // What does not depend on a held failure goes on first.
            (_, Outcome::Held(_)) if self.wake.get().is_none() => (RunStatus::Failed, None),
            (_, Outcome::Waiting | Outcome::Held(_) | Outcome::Parked) => {
                (RunStatus::Waiting, self.wake.get())
            }
            (_, Outcome::Failed(_)) => (RunStatus::Failed, None),
            (_, Outcome::Interrupted(_)) => (RunStatus::Interrupted, None),
            (_, Outcome::Cancelled(_)) => (RunStatus::Cancelled, None),
            (_, Outcome::Aborted(_)) => (RunStatus::Aborted, None),
        };
        let is_cut_short = status == RunStatus::Interrupted
            || self.journal.node(&Key::root()).status == Status::Interrupted;
        let is_put_down =
            self.mode == Mode::Scheduler && is_cut_short && host.stop().halt().is_some();
        let wake = if is_put_down { Some(Time::now()) } else { wake };
        let error = match fate {
            Some((_, Some(error))) => Some(error),
            Some((_, None)) => Some(Halt::by_operator().failure.into()),
            None => outcome.error().cloned(),
        };
        let is_stuck =
            status == RunStatus::Interrupted && self.mode == Mode::Scheduler && !is_put_down;
        if let Some(error) = error.as_ref().filter(|_| {
            status == RunStatus::Failed || is_stuck || matches!(outcome, Outcome::Held(_))
        }) {
            self.journal.queue(Change::Incidents(self.incidents(error)));
        }
        self.save(|run| (run.status, run.wake, run.error) = (status, wake, error.clone()));
        walk::sweep_checkpoints(&self, status.is_for_good());
        host.commit().await;
        let run = host.store.claimed(self.run.number, &self._claim)?;
        Ok(run.unwrap_or(self.run))
    }

    pub(super) fn plan(&self, request: &Request, within: &Key) -> Plan {
        let facts = Facts {
            nodes: &self.journal.nodes(),
            definition: &self.definition,
            dir: &self.run.home.dir,
            payload: &|key| self.journal.payload(key),
            cancels: &self.cancels.borrow(),
        };
        Plan::new(&facts, request, within)
    }

    /// The failures that began at a step and that nothing has dealt with, or else the run's own.
    fn incidents(&self, error: &Reason) -> Vec<Incident> {
        let flags = self.plan(&Request::default(), &Key::root()).flags_to_retry();
        let nodes = self.journal.nodes();
        let mut failed: Vec<_> =
            nodes.0.iter().filter(|(_, node)| node.status == Status::Failed).collect();
        failed.sort_by_key(|(_, node)| node.number);
        let incident = |path: String, attempts, error: &Reason| Incident {
            path,
            attempts,
            error: error.clone(),
            flags: flags.clone(),
        };
        let open = failed
            .into_iter()
            .filter(|(key, _)| !nodes.around(key).any(|(_, outer)| outer.status.is_finished()));
        let mut incidents: Vec<_> = open
            .filter(|(key, _)| !key.is_instance())
            .filter_map(|(key, node)| {
                let error = node.error.as_ref().filter(|error| error.step == Some(key.path()))?;
                Some(incident(key.path(), node.attempts, error))
            })
            .collect();
        if incidents.is_empty() {
            incidents.push(incident(error.step.clone().unwrap_or_default(), 1, error));
        }
        incidents
    }
}
