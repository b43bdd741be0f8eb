//! An operator's restart: the files and inputs as they are now, the plan, and carrying it out.

mod history;
mod notices;
mod paths;
mod remedies;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::base_scope::{BaseScope, secrets_of, unsealed};
use super::journal::Journal;
use super::plan::{self, Facts, Line, Plan, Refusal, Request};
use super::takeover::take_over;
use super::{Mode, Runner, Runtime, locks};
use crate::definition::Definition;
use crate::record::secret::Secrets;
use crate::record::{Key, Nodes, Payload, Problem, Run, RunStatus, Values};
use crate::store::{Change, Claim, Store};

#[derive(Default)]
pub struct RestartRequest {
    pub set: Values,
    pub from: Vec<String>,
    pub skip: Vec<String>,
    pub outputs: Values,
    pub pinned: bool,
    pub force: bool,
    /// Files that have been read already, by `run --resume`.
    pub definition: Option<Definition>,
    /// The directory that they were read for.
    pub dir: Option<PathBuf>,
}

pub struct Restart {
    pub run: Run,
    /// The files and inputs that are not as they were.
    pub changes: Vec<String>,
    /// What else the operator should know.
    pub remarks: Vec<String>,
    dir: PathBuf,
    stored: Rc<Definition>,
    definition: Rc<Definition>,
    nodes: Nodes,
    cancels: Vec<Key>,
    secrets: Secrets,
    secrets_complete: Result<(), Problem>,
    inputs: Values,
    changed_inputs: Vec<String>,
    request: Request,
    plan: Plan,
}

impl Restart {
    /// Works the restart out, and changes nothing.
    pub fn plan(store: &Store, run: Run, asked: RestartRequest) -> Result<Self> {
        let dir = asked.dir.unwrap_or_else(|| run.home.dir_beside(store.dir()));
        let bundle = store.bundle(&run)?;
        let stored = Rc::new(Definition::stored(&bundle)?);
        let definition = match asked.definition {
            _ if asked.pinned => stored.clone(),
            Some(definition) => Rc::new(definition),
            None if bundle.is_current(&dir) => stored.clone(),
            None => Rc::new(Definition::read(&dir, Path::new(&bundle.root), Some(&bundle))?),
        };
        let nodes = store.nodes(run.number)?;
        let root = nodes.get(&Key::root()).cloned().unwrap_or_default();
        let (secrets, secrets_complete) = secrets_of(&definition, &store.secret_names()?);
        // An edit may have declared a secret that was stored in the clear.
        let mut before = store.payload(run.number, &root)?.inputs.clone();
        for value in before.values_mut() {
            if let Ok(mut plain) = unsealed(&secrets, value.clone()) {
                secrets.seal_value(&mut plain);
                *value = plain;
            }
        }
        let none = Values::new();
        let inputs = BaseScope::root(&run.id, &dir, &definition, &secrets, &none)
            .root_inputs(asked.set, &before)?;
        let is_changed =
            |name: &&String| before.get(*name).is_some_and(|old| *old != inputs[*name]);
        let changed_inputs: Vec<_> = inputs.keys().filter(is_changed).cloned().collect();
        let mut changes = plan::changes(&stored, &definition);
        let describe = |name: &String| notices::input_change(name, &before, &inputs);
        changes.extend(changed_inputs.iter().map(describe));
        let mut restart = Self {
            remarks: notices::remarks(&stored, &definition, &dir, &changed_inputs),
            cancels: store.cancels(run.number)?,
            request: Request {
                force: asked.force,
                outputs: secrets.seal_all(asked.outputs),
                ..Request::default()
            },
            plan: Plan::default(),
            run,
            changes,
            dir,
            stored,
            definition,
            nodes,
            secrets,
            secrets_complete,
            inputs,
            changed_inputs,
        };
        restart.request.from = restart.locate("--from", &asked.from)?;
        restart.request.skip = restart.locate("--skip", &asked.skip)?;
        restart.plan = restart.plan_for(store, &restart.request);
        restart.remarks.append(&mut restart.plan.remarks);
        restart.remarks.extend(notices::place(&restart.run.home.dir, &restart.dir));
        restart.check_indexes(&restart.request, &restart.plan)?;
        restart.check_skips(store, &restart.request)?;
        Ok(restart)
    }

    fn with_facts<T>(&self, store: &Store, with: impl FnOnce(&Facts) -> T) -> T {
        // If the store cannot be read, the restart fails at its next step anyway.
        let payload = |key: &Key| {
            self.nodes
                .get(key)
                .and_then(|node| store.payload(self.run.number, node).ok())
                .unwrap_or_default()
        };
        with(&Facts {
            nodes: &self.nodes,
            definition: &self.definition,
            stored: &self.stored,
            dir: &self.dir,
            payload: &payload,
            cancels: &self.cancels,
        })
    }

    fn plan_for(&self, store: &Store, request: &Request) -> Plan {
        self.with_facts(store, |facts| {
            let mut plan = Plan::new(facts, request, &Key::root());
            if self.is_edited() || !self.changed_inputs.is_empty() {
                plan.review(facts, &self.changed_inputs);
            }
            plan
        })
    }

    fn is_edited(&self) -> bool {
        self.stored.bundle != self.definition.bundle
    }

    /// Checks that the run is one that can go on at all.
    pub fn check_status(run: &Run, has_from: bool) -> Result<(), Problem> {
        let refused = |why: &str| Problem::refused(format!("run {} {why}", run.id));
        match run.status {
            RunStatus::Running => Err(refused("is running, and a run has one runner")),
            RunStatus::Succeeded if !has_from => {
                Err(refused("has succeeded, and there is nothing to restart")
                    .hint("--from PATH does a step again, with all that depends on it"))
            }
            RunStatus::Cancelled | RunStatus::Aborted => {
                Err(refused(&format!("was {}, which is for good", run.status))
                    .hint("start a new run with `flowrun run`"))
            }
            _ => Ok(()),
        }
    }

    /// Why a run that has succeeded would not give the same result now.
    pub fn differences(&self) -> Vec<String> {
        if self.changed_inputs.is_empty() && self.plan.refusals.is_empty() {
            return Vec::new();
        }
        self.changes
            .iter()
            .cloned()
            .chain(self.plan.refusals.iter().map(Refusal::to_string))
            .collect()
    }

    /// The refusal, if another run holds the process's `lock`.
    pub fn lock_refusal(&self, store: &Store) -> Result<Option<Problem>> {
        let base_scope =
            BaseScope::root(&self.run.id, &self.dir, &self.definition, &self.secrets, &self.inputs);
        let Ok(Some(name)) = base_scope.lock_name() else { return Ok(None) };
        let other = locks::holder(store, &name)?.filter(|holder| holder.number != self.run.number);
        Ok(other.map(|holder| locks::refusal(&holder, &self.hide(&name))))
    }

    /// Text as it may be shown.
    pub fn hide(&self, text: &str) -> String {
        self.secrets.hide(text)
    }

    /// What `--force` has not overruled.
    pub fn refusals(&self) -> &[Refusal] {
        if self.request.force { &[] } else { &self.plan.refusals }
    }

    /// Every step with what becomes of it, or only those at which the work goes on.
    pub fn lines(&self, store: &Store, in_full: bool) -> Vec<Line> {
        self.with_facts(store, |facts| self.plan.lines(facts, &self.request, in_full))
    }

    /// Applies the plan.
    pub async fn begin(self, runtime: &Runtime, claim: Claim, mode: Mode) -> Result<Runner<'_>> {
        let (history, is_edited) = (self.history(), self.is_edited());
        let Self { mut run, definition, secrets, inputs, request, plan, dir, .. } = self;
        self.secrets_complete?;
        if !dir.is_dir() {
            let message = format!("the directory of run {}, {}, is gone", run.id, dir.display());
            let hint = "`flowrun run FILE --id ID --resume` goes on in the current directory";
            return Err(Problem::refused(message).hint(hint).into());
        }
        let lock = BaseScope::root(&run.id, &dir, &definition, &secrets, &inputs).lock_name()?;
        run.options.seal(&secrets);
        let lock = if mode == Mode::Detached { None } else { lock };
        lock.iter().try_for_each(|name| locks::let_survivors_end(&runtime.store, name))?;
        runtime.store.write(|| {
            lock.iter()
                .try_for_each(|name| locks::require(&runtime.store, name, run.number, &secrets))?;
            runtime.store.declare_secrets(&definition)
        })?;
        let journal = Journal::new(runtime, run.number, self.nodes, secrets)?;
        take_over(&journal, &self.stored, &mut run, &dir).await?;
        journal.set_payload(
            &Key::root(),
            Payload { inputs, ..Payload::clone(&journal.payload(&Key::root())) },
        );
        if is_edited {
            journal.queue(Change::Bundle(Box::new(definition.bundle.clone())));
        }
        // An approval that was sent for other inputs, or for work now done anew, is no approval.
        if !request.from.is_empty() || !self.changed_inputs.is_empty() {
            journal.queue(Change::NoSignals);
        }
        history.into_iter().for_each(|line| journal.queue(Change::Note(line)));
        run.process.clone_from(&definition.root.name);
        let mut runner = Runner::new(journal, definition, run, claim, mode).holding(lock);
        runner.carry_out(&plan, &request);
        runner.take_up();
        Ok(runner)
    }
}
