//! A scheduler takes one run up from its stored files. It never reopens a failed step.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use tokio::sync::OwnedSemaphorePermit;

use super::base_scope::{BaseScope, secrets_of};
use super::journal::Journal;
use super::outcome::Outcome;
use super::plan::{Purpose, Refusal, Request};
use super::takeover::take_over;
use super::{Mode, Runner, Runtime, locks};
use crate::definition::Definition;
use crate::record::{
    Failure, FailureKind, Happening, Incident, Key, Node, Run, RunStatus, Status, Time, Transition,
};
use crate::store::{Change, Claim};

const MOST_CRASHES: u8 = 3;

pub struct ScheduledRun<'r> {
    journal: Journal<'r>,
    definition: Rc<Definition>,
    run: Run,
    dir: PathBuf,
    claim: Claim,
    lock: Option<String>,
}

/// How a run stands after a scheduler's walk.
pub struct Walked {
    pub run: Run,
    /// The locks that it waits for, if any, and when it is next due apart from those.
    pub blocked: Option<(Vec<String>, Option<Time>)>,
}

impl<'r> ScheduledRun<'r> {
    /// Fails if the run cannot go ahead here. It is then left as it is, but that the clean-up of a
    /// cancelled one becomes an incident.
    pub async fn new(
        runtime: &'r Runtime,
        definition: Rc<Definition>,
        run: Run,
        claim: Claim,
    ) -> Result<Self> {
        let (secrets, complete) = secrets_of(&definition, &runtime.store.secret_names()?);
        let dir = run.home.dir_beside(runtime.store.dir());
        let lack = match complete {
            _ if run.final_status.is_some() && !definition.has_cleanup() => None,
            Err(missing) => Some(missing.message),
            Ok(()) => (!dir.is_dir()).then(|| format!("its directory {} is gone", dir.display())),
        };
        if let Some(lack) = lack {
            if run.final_status.is_some() && runtime.store.incidents(run.number, 1)?.is_empty() {
                let error =
                    Failure::new(FailureKind::Spawn, format!("its clean-up cannot start: {lack}"));
                runtime.queue(run.number, Change::Incidents(vec![Incident::of_run(error.into())]));
                runtime.commit().await;
            }
            anyhow::bail!(lack);
        }
        let journal = Journal::new(runtime, run.number, runtime.store.nodes(run.number)?, secrets)?;
        Ok(Self { journal, definition, run, dir, claim, lock: None })
    }

    /// The lock that must be taken first. A cancelled run takes it only if its clean-up needs it.
    pub fn lock_name(&self) -> Result<Option<String>> {
        if self.run.final_status.is_some() {
            return Ok(None);
        }
        let (secrets, root) = (self.journal.secrets.borrow(), self.journal.payload(&Key::root()));
        Ok(BaseScope::root(&self.run.id, &self.dir, &self.definition, &secrets, &root.inputs)
            .lock_name()?)
    }

    pub fn hide(&self, text: &str) -> String {
        self.journal.secrets.borrow().hide(text)
    }

    /// Tells whether it was free.
    pub fn take_lock(&mut self, name: &str) -> Result<bool> {
        let taken = locks::take(&self.journal.runtime.store, name, self.run.number)?;
        self.lock = taken.ok().map(|()| name.into());
        Ok(self.lock.is_some())
    }

    /// `admission` is given back once the run has had a slot.
    pub async fn walk(self, admission: OwnedSemaphorePermit) -> Result<Walked> {
        let Self { journal, definition, mut run, claim, lock, dir } = self;
        take_over(&journal, &definition, &mut run, &dir).await?;
        let (was, cancels) = (run.status, journal.runtime.store.cancels(run.number)?);
        let notice = format!("taken up ({}, was {was})", run.process);
        let mut runner =
            Runner::new(journal, definition, run, claim, Mode::Scheduler).holding(lock);
        runner.emit(&Key::root(), Happening::Notice(notice));
        runner.slots.hold_admission(admission);
        runner.take_up();
        if runner.run.final_status.is_some() {
            return runner.walk_until_blocked().await;
        }
        runner.child_cancels.update(cancels);
        let purpose = if was == RunStatus::Waiting { Purpose::Continue } else { Purpose::Recover };
        let request = Request { purpose, ..Request::default() };
        let mut plan = runner.plan(&request, &Key::root());
        if purpose == Purpose::Recover {
            let note = "a scheduler picked it up after it was interrupted";
            runner.journal.queue(Change::Note(note.into()));
            fail_hopeless(&runner.journal, &plan.refusals);
            plan = runner.plan(&request, &Key::root());
        }
        if let Some(refusal) = plan.refusals.first() {
            let why = format!("an operator must decide how it goes on, since {refusal}");
            let error = Failure::new(FailureKind::Interrupted, why).at(refusal.step());
            return Ok(Walked {
                run: runner.finish(Outcome::Interrupted(error)).await?,
                blocked: None,
            });
        }
        runner.carry_out(&plan, &request);
        runner.walk_until_blocked().await
    }
}

impl Runner<'_> {
    async fn walk_until_blocked(self) -> Result<Walked> {
        let outcome = self.walk_steps().await?;
        let locks = self.wakeups.take_locks();
        let blocked = (!locks.is_empty()).then(|| (locks, self.wakeups.earliest()));
        // It stays due, so that any scheduler looks at the lock.
        if blocked.is_some() {
            self.wakeups.at(Time::now());
        }
        Ok(Walked { run: self.finish(outcome).await?, blocked })
    }
}

/// Fails the interrupted steps that a scheduler must not try again, which makes them incidents.
fn fail_hopeless(journal: &Journal, refusals: &[Refusal]) {
    let hopeless = |(key, node): (&Key, &Node)| {
        let failure = if node.status() != Status::Interrupted || node.ending().is_some() {
            return None;
        } else if node.crashes() >= MOST_CRASHES {
            Failure::new(FailureKind::Interrupted, "three crashes in a row have interrupted it")
        } else if refusals.contains(&Refusal::Unrestartable(key.clone())) {
            Failure::unsafe_to_repeat()
        } else {
            return None;
        };
        Some((key.clone(), failure.at(key)))
    };
    let hopeless: Vec<_> = journal.nodes().0.iter().filter_map(hopeless).collect();
    for (key, error) in hopeless {
        journal.apply(&key, Transition::GiveUp(error));
    }
}
