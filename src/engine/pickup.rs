//! A scheduler takes one run up from its stored files. It never reopens a failed step.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::ambient::{Ambient, secrets_of};
use super::journal::Journal;
use super::outcome::Outcome;
use super::plan::{Purpose, Refusal, Request};
use super::takeover::take_over;
use super::{Host, Mode, Runner};
use crate::definition::Definition;
use crate::record::{Ending, Failure, FailureKind, Happening, Key, Node, Run, RunStatus, Status};
use crate::store::{Change, Claim, NamedLock};

const MOST_CRASHES: u8 = 3;

pub struct Pickup<'h> {
    journal: Journal<'h>,
    definition: Rc<Definition>,
    run: Run,
    dir: PathBuf,
    claim: Claim,
    lock: Option<(String, NamedLock)>,
}

impl<'h> Pickup<'h> {
    /// Changes nothing, so that a run that cannot go ahead here is left as it is.
    pub fn new(host: &'h Host, definition: Rc<Definition>, run: Run, claim: Claim) -> Result<Self> {
        let (secrets, complete) = secrets_of(&definition);
        complete?;
        let dir = run.home.dir_beside(host.store.dir());
        anyhow::ensure!(dir.is_dir(), "its directory {} is gone", dir.display());
        let journal = Journal::new(host, run.number, host.store.nodes(run.number)?, secrets)?;
        Ok(Self { journal, definition, run, dir, claim, lock: None })
    }

    pub fn lock_name(&self) -> Result<Option<String>> {
        let (secrets, root) = (self.journal.secrets.borrow(), self.journal.payload(&Key::root()));
        Ok(Ambient::root(&self.run.id, &self.dir, &self.definition, &secrets, &root.inputs)
            .lock_name()?)
    }

    pub fn hide(&self, text: &str) -> String {
        self.journal.secrets.borrow().hide(text)
    }

    /// Tells whether it was free.
    pub fn take_lock(&mut self, name: &str) -> Result<bool> {
        let lock = self.journal.host.store.lock(name, &self.run.id)?;
        self.lock = lock.ok().map(|lock| (name.into(), lock));
        Ok(self.lock.is_some())
    }

    pub async fn walk(self) -> Result<Run> {
        let Self { journal, definition, mut run, claim, lock, dir } = self;
        take_over(&journal, &mut run, &dir).await?;
        let (was, cancels) = (run.status, journal.host.store.cancels(run.number)?);
        let notice = format!("taken up ({}, was {was})", run.process);
        let mut runner =
            Runner::new(journal, definition, run, claim, Mode::Scheduler).holding(lock);
        runner.emit(&Key::root(), Happening::Notice(notice));
        runner.take_up();
        if runner.run.fate.is_some() {
            return runner.walk().await;
        }
        runner.cancels.replace(cancels);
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
            return runner.finish(Outcome::Interrupted(error)).await;
        }
        plan.apply(&runner.journal, &request);
        runner.walk().await
    }
}

/// Fails the interrupted steps that a scheduler must not try again, which makes them incidents.
fn fail_hopeless(journal: &Journal, refusals: &[Refusal]) {
    let hopeless = |(key, node): (&Key, &Node)| {
        let why = if node.status != Status::Interrupted || node.ending.is_some() {
            return None;
        } else if node.crashes >= MOST_CRASHES {
            "three crashes in a row have interrupted it"
        } else if refusals.contains(&Refusal::Unrestartable(key.clone())) {
            "it was interrupted, and is not safe to repeat"
        } else {
            return None;
        };
        Some((key.clone(), Failure::new(FailureKind::Interrupted, why).at(key)))
    };
    let hopeless: Vec<_> = journal.nodes().0.iter().filter_map(hopeless).collect();
    for (key, error) in hopeless {
        journal.update(&key, |node| node.ending = Some(Ending::Failed(error)));
    }
}
