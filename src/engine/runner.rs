//! One walk of one run, from its claim to its recorded end.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use super::child_cancels::ChildCancels;
use super::idle::IdleDetector;
use super::journal::Journal;
use super::plan::{Facts, Plan, Request};
use super::slots::JobSlots;
use super::stop::{StopRequest, StopTrigger};
use super::turns::Turns;
use super::wakeups::Wakeups;
use crate::activity::Scratch;
use crate::definition::{Definition, Retry, Setting};
use crate::record::{FailureKind, Happening, Key, Reason, Run, RunStatus, Time};
use crate::store::{Change, Claim};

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
    /// The run is only recorded, and left for a scheduler to walk.
    Detached,
}

pub struct Runner<'r> {
    pub(super) journal: Journal<'r>,
    pub(super) definition: Rc<Definition>,
    pub(super) run: Run,
    pub(super) id: Arc<str>,
    pub(super) mode: Mode,
    /// `--retry-count` and `--retry-interval`, as a file's `defaults` would give them.
    pub(super) default_retry: Retry,
    pub(super) slots: JobSlots,
    /// For launched steps, where a cluster's nodes can reach it.
    pub(super) shared_scratch: OnceCell<Scratch>,
    pub(super) has_checkpoints: Cell<bool>,
    pub(super) turns: Turns,
    /// Whether the root process's `lock` was taken before the walk.
    pub(super) has_lock: bool,
    pub(super) began: Time,
    pub(super) idle: IdleDetector,
    pub(super) child_cancels: ChildCancels,
    pub(super) cancelled: Rc<StopTrigger>,
    pub(super) aborted: Rc<StopTrigger>,
    /// Fired if a program of this run cannot be stopped, which is no trouble of any other run.
    pub(super) stuck: Rc<StopTrigger>,
    pub(super) final_status: RefCell<Option<(RunStatus, Option<Reason>)>>,
    pub(super) wakeups: Wakeups,
    pub(super) claim: Claim,
}

impl<'r> Runner<'r> {
    pub(super) fn new(
        journal: Journal<'r>,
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
        // Any other error is that of a clean-up, which this walk tries again.
        let explains = |final_status, error: &Reason| {
            final_status == RunStatus::Aborted || error.kind == FailureKind::Cancelled
        };
        Self {
            id: run.id.as_str().into(),
            slots: JobSlots::new(run.options.jobs.unwrap_or(usize::MAX).min(journal.runtime.jobs)),
            final_status: run
                .final_status
                .map(|final_status| {
                    (final_status, run.error.clone().filter(|it| explains(final_status, it)))
                })
                .into(),
            journal,
            definition,
            run,
            mode,
            default_retry,
            shared_scratch: OnceCell::new(),
            has_checkpoints: Cell::new(false),
            turns: Turns::default(),
            has_lock: false,
            began: Time::now(),
            idle: IdleDetector::default(),
            child_cancels: ChildCancels::default(),
            cancelled: StopTrigger::sparing_cleanup(),
            aborted: StopTrigger::sparing_cleanup(),
            stuck: Rc::default(),
            wakeups: Wakeups::default(),
            claim,
        }
    }

    /// Says that the root process's `lock` has been taken.
    pub(super) fn holding(mut self, lock: Option<String>) -> Self {
        if let Some(name) = lock {
            self.has_lock = self.turns.enter(&self.journal.seal_text(&name), &Key::root()).is_ok();
        }
        self
    }

    pub fn run(&self) -> &Run {
        &self.run
    }

    pub(super) fn emit(&self, key: &Key, what: Happening) {
        self.journal.runtime.events.send(&self.id, key, what);
    }

    pub(super) fn save(&self, change: impl FnOnce(&mut Run)) {
        let mut run = Box::new(Run { updated: Time::now(), ..self.run.clone() });
        if let Some((final_status, error)) = self.final_status.borrow().clone() {
            run.final_status = Some(final_status);
            run.error = error;
        }
        change(&mut run);
        let awaited =
            if run.status == RunStatus::Waiting { self.wakeups.take_signals() } else { Vec::new() };
        self.journal.queue(Change::Run { run, awaited });
    }

    /// Marks the run as having a runner again.
    pub(super) fn take_up(&mut self) {
        self.run.status = RunStatus::Running;
        self.run.error = None;
        // The wake time stays on a scheduler's run, so that after a crash it is found due.
        self.run.wake = (self.mode == Mode::Scheduler).then(Time::now);
        if self.run.final_status.is_some() {
            self.reopen_failed_cleanup();
        }
        self.journal.queue(Change::Incidents(Vec::new()));
        self.save(|_| ());
    }

    /// Stores that the run is over for good, before any clean-up.
    pub(super) async fn store_final_status(&self, final_status: RunStatus, error: &Reason) {
        self.final_status.borrow_mut().get_or_insert((final_status, Some(error.clone())));
        self.save(|_| ());
        self.journal.runtime.commit().await;
    }

    /// Ends the walk, since nothing may start beside a program that cannot be stopped.
    pub(super) fn give_up_stopping(&self, key: &Key, error: &std::io::Error) {
        let why = format!("cannot stop {}: {error}", key.path());
        self.stuck.fire(StopRequest::new(FailureKind::Interrupted, why).skipping_finally());
    }

    /// Does work on the run while watching for operators' requests.
    pub(super) async fn attend<T>(&self, work: impl Future<Output = T>) -> T {
        if let Some(final_status) = self.run.final_status {
            self.cancelled.fire(StopRequest::new(
                FailureKind::Cancelled,
                format!("the run was {final_status}"),
            ));
        }
        tokio::select! {
            biased;
            never = self.watch_requests() => never,
            done = work => done,
            never = self.idle.watch() => never,
        }
    }

    async fn watch_requests<T>(&self) -> T {
        let (runtime, mut has_looked) = (self.journal.runtime, false);
        loop {
            let changed = runtime.changed.notified();
            if self.final_status.borrow().is_none()
                && runtime.or_fail(runtime.store.is_cancelled(self.run.number)) == Some(true)
            {
                self.final_status.replace(Some((RunStatus::Cancelled, None)));
                self.cancelled.fire(StopRequest::by_operator());
            }
            let names = runtime.or_fail(runtime.store.secret_names()).unwrap_or_default();
            self.journal.secrets.borrow_mut().add_inherited(&names);
            let cancels =
                runtime.or_fail(runtime.store.cancels(self.run.number)).unwrap_or_default();
            // This walk has left such a call waiting, so the request is for the next one.
            if self.child_cancels.update(cancels) && has_looked {
                self.wakeups.at(Time::now());
            }
            has_looked = true;
            changed.await;
        }
    }

    fn with_facts<T>(&self, with: impl FnOnce(&Facts) -> T) -> T {
        with(&Facts {
            nodes: &self.journal.nodes(),
            definition: &self.definition,
            stored: &self.definition,
            dir: &self.run.home.dir,
            payload: &|key| self.journal.payload(key),
            cancels: &self.child_cancels.requested(),
        })
    }

    pub(super) fn plan(&self, request: &Request, within: &Key) -> Plan {
        self.with_facts(|facts| Plan::new(facts, request, within))
    }

    pub(super) fn carry_out(&self, plan: &Plan, request: &Request) {
        self.journal.carry_out(self.with_facts(|facts| plan.operations(facts, request)));
    }
}
