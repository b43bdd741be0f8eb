//! An operator's restart: today's files and inputs, the plan, and the ways out of a refusal.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;

use super::ambient::{Ambient, secrets_of};
use super::journal::Journal;
use super::plan::{self, Facts, Line, Plan, Refusal, Request};
use super::start::take_lock;
use super::takeover::take_over;
use super::{Host, Mode, Runner};
use crate::definition::{Definition, PIPED};
use crate::expr::text_of;
use crate::record::secret::{Secrets, masked};
use crate::record::wording::{excerpt, listed};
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
}

/// Flags that get a refused restart accepted.
pub struct WayOut {
    pub flags: Vec<String>,
    pub meaning: &'static str,
}

pub struct Restart {
    pub run: Run,
    /// What is not as it was, and what else the operator should know.
    pub changes: Vec<String>,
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
    force: bool,
}

impl Restart {
    /// Works the restart out, and changes nothing.
    pub fn plan(store: &Store, run: Run, asked: RestartRequest) -> Result<Self> {
        let dir = run.home.dir_beside(store.dir());
        let bundle = store.bundle(&run)?;
        let stored = Rc::new(Definition::stored(&bundle)?);
        let definition = match asked.definition {
            _ if asked.pinned => stored.clone(),
            Some(definition) => Rc::new(definition),
            None if bundle.is_current(&dir) => stored.clone(),
            None => Rc::new(Definition::read(
                &dir,
                Path::new(&bundle.root),
                Some(&bundle),
            )?),
        };
        let nodes = store.nodes(run.number)?;
        let before = store.payload(
            run.number,
            &nodes.get(&Key::root()).cloned().unwrap_or_default(),
        )?;
        let (secrets, secrets_complete) = secrets_of(&definition);
        let none = Values::new();
        let inputs = Ambient::root(&run.id, &dir, &definition, &secrets, &none)
            .root_inputs(asked.set, &before.inputs)?;
        let is_changed = |name: &&String| {
            before
                .inputs
                .get(*name)
                .is_some_and(|old| *old != inputs[*name])
        };
        let changed_inputs: Vec<_> = inputs.keys().filter(is_changed).cloned().collect();
        let mut changes = plan::changes(&stored, &definition);
        let shown = |value: &serde_json::Value| excerpt(&text_of(&masked(value.clone())), 60);
        changes.extend(changed_inputs.iter().map(|name| {
            format!(
                "input {name} changes from `{}` to `{}`",
                shown(&before.inputs[name]),
                shown(&inputs[name])
            )
        }));
        let mut restart = Self {
            remarks: remarks(&stored, &definition, &dir, &changed_inputs),
            cancels: store.cancels(run.number)?,
            request: Request {
                outputs: secrets.seal_all(asked.outputs),
                ..Request::default()
            },
            plan: Plan::default(),
            force: asked.force,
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
        restart.request.from = asked
            .from
            .iter()
            .map(|path| restart.locate("--from", path))
            .collect::<Result<_, _>>()?;
        restart.request.skip = asked
            .skip
            .iter()
            .map(|path| restart.locate("--skip", path))
            .collect::<Result<_, _>>()?;
        restart.plan = restart.plan_for(store, &restart.request);
        restart.check_skips()?;
        Ok(restart)
    }

    fn locate(&self, flag: &str, path: &str) -> Result<Key, Problem> {
        let wrong = |why: String| {
            Problem::usage(format!("{flag} {path}: {why}"))
                .hint(format!("`flowrun status {}` shows the paths", self.run.id))
        };
        let at = self
            .definition
            .root
            .locate(path.trim_start_matches("./").trim_end_matches('/'))
            .map_err(wrong)?;
        if at.step().is_none() {
            return Err(wrong("that is not a step".into()));
        }
        for key in at.key.ancestors().map(Key::from).chain([at.key.clone()]) {
            let outer = self
                .nodes
                .around(&key)
                .next()
                .map(|(_, outer)| outer)
                .filter(|outer| outer.kind.is_loop());
            let total = outer.map_or(0, |outer| outer.total as usize);
            if key.index().is_some_and(|index| index >= total) {
                return Err(wrong(format!(
                    "that loop has {total} so far, counted from 0"
                )));
            }
            if key != at.key
                && self.nodes.get(&key).is_some_and(|node| {
                    node.cancelled.is_some()
                        || node.status == crate::record::Status::Cancelled
                        || node.status == crate::record::Status::Skipped
                })
            {
                let outer = key.path();
                return Err(Problem::refused(format!(
                    "{flag} {path}: {outer} was cancelled or skipped"
                ))
                .hint(format!("--from {outer} does all of it again")));
            }
        }
        Ok(at.key)
    }

    fn check_skips(&self) -> Result<(), Problem> {
        for key in &self.request.skip {
            let is_redone = self.plan.discards(key) || !self.request.from.is_empty();
            let finished = self
                .nodes
                .around(key)
                .map(|(_, outer)| outer)
                .chain(self.nodes.get(key))
                .find(|node| node.status.is_finished());
            if let Some(node) = finished.filter(|_| !is_redone) {
                let message = format!(
                    "--skip {}: only an unfinished step can be skipped, and this is {}",
                    key.path(),
                    node.status
                );
                return Err(Problem::refused(message)
                    .hint("leave the flag out: finished steps do not run again"));
            }
            let is_secret = self
                .definition
                .root
                .locate(key.as_str())
                .is_ok_and(|at| at.step().is_some_and(|step| step.secret));
            if is_secret && !self.request.outputs.is_empty() {
                return Err(Problem::usage(format!(
                    "--output would store the values of {}, which is a secret step",
                    key.path()
                )));
            }
        }
        Ok(())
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
            dir: &self.dir,
            payload: &payload,
            cancels: &self.cancels,
        })
    }

    fn plan_for(&self, store: &Store, request: &Request) -> Plan {
        self.with_facts(store, |facts| {
            let mut plan = Plan::new(facts, request, &Key::root());
            if self.is_edited() || !self.changed_inputs.is_empty() {
                plan.review(facts, &self.stored, &self.changed_inputs);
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

    pub fn nodes(&self) -> &Nodes {
        &self.nodes
    }

    /// Text as it may be shown.
    pub fn hide(&self, text: &str) -> String {
        self.secrets.hide(text)
    }

    /// What `--force` has not overruled.
    pub fn refusals(&self) -> &[Refusal] {
        if self.force { &[] } else { &self.plan.refusals }
    }

    /// Every step with what becomes of it, or only those at which the work goes on.
    pub fn lines(&self, store: &Store, in_full: bool) -> Vec<Line> {
        self.with_facts(store, |facts| {
            self.plan.lines(facts, &self.request, in_full)
        })
    }

    /// Each has been planned in its turn, and found to meet no refusal.
    pub fn ways_out(&self, store: &Store) -> Vec<WayOut> {
        let flags = |flag: &str, keys: &[Key]| {
            keys.iter()
                .flat_map(|key| [flag.into(), key.path()])
                .collect::<Vec<_>>()
        };
        let mut ways = Vec::new();
        let (mut request, mut refusals) = (self.request.clone(), self.plan.refusals.clone());
        // One way out may lead to another refusal, such as a finished step that is not restartable.
        for _ in 0..4 {
            for refusal in &refusals {
                let is_covered = |key: &Key| {
                    request
                        .from
                        .iter()
                        .any(|from| from.holds(key) || self.is_before(from, key))
                };
                let redo: Vec<_> = refusal
                    .redo()
                    .iter()
                    .filter(|key| **key != Key::root() && !is_covered(key))
                    .cloned()
                    .collect();
                request.from.extend(redo);
                request.skip.extend(
                    matches!(refusal, Refusal::Unrestartable(_)).then(|| refusal.step().clone()),
                );
            }
            refusals = self.plan_for(store, &request).refusals;
            if refusals.is_empty() {
                let (from, skip) = (
                    &request.from[self.request.from.len()..],
                    &request.skip[self.request.skip.len()..],
                );
                let meaning = match (from, skip) {
                    ([], _) => "it was done by hand (--output NAME=VALUE supplies its outputs)",
                    (_, []) => "do that work again, with all that depends on it",
                    _ => "do that work again, but for what is not safe to repeat",
                };
                ways.extend((from.len() + skip.len() <= 20).then(|| WayOut {
                    flags: [flags("--from", from), flags("--skip", skip)].concat(),
                    meaning,
                }));
                break;
            }
        }
        let is_about_edits = |refusal: &Refusal| {
            !matches!(
                refusal,
                Refusal::Unrestartable(_) | Refusal::MaybeUndone { .. }
            )
        };
        if self.is_edited()
            && self.changed_inputs.is_empty()
            && self.plan.refusals.iter().all(is_about_edits)
        {
            ways.push(WayOut {
                flags: vec!["--pinned".into()],
                meaning: "go on with the files as they were",
            });
        }
        ways.push(WayOut {
            flags: vec!["--force".into()],
            meaning: "go on all the same, keeping finished results",
        });
        ways
    }

    /// Whether `--from first` does `then` again, the two being steps of one file.
    fn is_before(&self, first: &Key, then: &Key) -> bool {
        let sibling = then
            .ancestors()
            .map(Key::from)
            .chain([then.clone()])
            .find(|key| key.ancestors().next() == first.ancestors().next());
        let order = || {
            let (first, then) = (self.definition.root.locate(first.as_str()).ok()?, sibling?);
            let (owner, then) = (
                first.trail.iter().rev().nth(1).map(|(step, _)| *step),
                self.definition.root.locate(then.as_str()).ok()?,
            );
            let block = owner.map_or(Some(&first.process.steps), |owner| {
                owner.block(crate::record::Slot::Body)
            })?;
            let position = |step: &crate::definition::Step| {
                first
                    .process
                    .step_in(owner, crate::record::Slot::Body, &step.id)
                    .map(|(position, _)| position)
            };
            Some(
                block
                    .order
                    .precedes(position(first.step()?)?, position(then.step()?)?),
            )
        };
        order() == Some(true)
    }

    /// Applies the plan. With no `mode`, the run is to be left to the scheduler.
    pub async fn begin(self, host: &Host, claim: Claim, mode: Option<Mode>) -> Result<Runner<'_>> {
        let history = self.history();
        let Self {
            mut run,
            definition,
            secrets,
            inputs,
            request,
            plan,
            dir,
            ..
        } = self;
        self.secrets_complete?;
        let lock = Ambient::root(&run.id, &dir, &definition, &secrets, &inputs).lock_name()?;
        let lock = take_lock(&host.store, lock.filter(|_| mode.is_some()), &secrets)?;
        let journal = Journal::new(host, run.number, self.nodes, secrets)?;
        take_over(&journal, &mut run).await?;
        plan.apply(&journal, &request);
        journal.set_payload(
            &Key::root(),
            Payload {
                inputs,
                ..Payload::clone(&journal.payload(&Key::root()))
            },
        );
        if self.stored.bundle != definition.bundle {
            journal.queue(Change::Bundle(Box::new(definition.bundle.clone())));
        }
        // An approval that was sent for other inputs, or for work now done anew, is no approval.
        if !request.from.is_empty() || !self.changed_inputs.is_empty() {
            journal.queue(Change::NoSignals);
        }
        history
            .into_iter()
            .for_each(|line| journal.queue(Change::Note(line)));
        run.process.clone_from(&definition.root.name);
        let mut runner = Runner::new(
            journal,
            definition,
            run,
            claim,
            mode.unwrap_or(Mode::Restart),
        )
        .holding(lock);
        runner.take_up();
        Ok(runner)
    }

    /// The lines that this restart adds to the run's history.
    pub fn history(&self) -> Vec<String> {
        let mut lines = vec![format!("restarted when {}", self.run.status)];
        lines.extend(self.changes.iter().cloned());
        lines.extend(self.actions());
        lines
    }

    /// What the restart does besides going on.
    pub fn actions(&self) -> Vec<String> {
        let names: Vec<_> = self.request.outputs.keys().collect();
        let with = if names.is_empty() {
            String::new()
        } else {
            format!(", with the outputs {}", listed(&names, 8))
        };
        let mut lines: Vec<_> = self
            .request
            .skip
            .iter()
            .map(|key| format!("{} is skipped by an operator{with}", key.path()))
            .collect();
        lines.extend(self.plan.redone());
        lines.extend(
            self.plan
                .refusals
                .iter()
                .filter(|_| self.force)
                .map(|refusal| format!("forced, though {refusal}")),
        );
        if lines.len() > 50 {
            let more = lines.drain(50..).count();
            lines.push(format!("and {more} more"));
        }
        lines
    }
}

fn remarks(
    stored: &Definition,
    definition: &Definition,
    dir: &Path,
    changed_inputs: &[String],
) -> Vec<String> {
    let gone = definition
        .bundle
        .files
        .keys()
        .filter(|name| *name != PIPED && !dir.join(name).exists());
    let mut remarks: Vec<_> = gone
        .map(|name| format!("{name} is gone, so its stored copy is used"))
        .collect();
    for (name, input) in &definition.root.inputs {
        if stored
            .root
            .inputs
            .get(name)
            .is_some_and(|old| old.default_text != input.default_text)
            && !changed_inputs.contains(name)
        {
            remarks.push(format!("input {name} has a new default, but a run keeps its inputs; --set {name}=VALUE changes it"));
        }
    }
    remarks
}
