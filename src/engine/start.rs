//! Begins a new run. All that can be wrong with it is found before anything is recorded.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use super::base_scope::{BaseScope, secrets_of};
use super::journal::Journal;
use super::{Mode, Runner, Runtime, locks};
use crate::definition::Definition;
use crate::record::secret::Secrets;
use crate::record::{Key, Node, Nodes, Options, Payload, Problem, Time, Transition, Values};
use crate::store::{NewRun, Store};

pub struct Start {
    id: String,
    dir: PathBuf,
    definition: Definition,
    secrets: Secrets,
    inputs: Values,
    lock: Option<String>,
}

/// Short, and with no two characters that look alike.
fn new_id() -> String {
    let letters = b"23456789abcdefghjkmnpqrstuvwxyz";
    (0..10).map(|_| char::from(letters[fastrand::usize(..letters.len())])).collect()
}

impl Start {
    pub fn new(
        definition: Definition,
        dir: PathBuf,
        id: Option<String>,
        given: Values,
        existing: Option<&Store>,
    ) -> Result<Self> {
        let others = existing.map(Store::secret_names).transpose()?.unwrap_or_default();
        let id = id.unwrap_or_else(new_id);
        let (secrets, complete) = secrets_of(&definition, &others);
        complete?;
        let none = Values::new();
        let base_scope = BaseScope::root(&id, &dir, &definition, &secrets, &none);
        let inputs = base_scope.root_inputs(given, &none)?;
        let lock = BaseScope { inputs: &inputs, ..base_scope }.lock_name()?;
        Ok(Self { id, dir, definition, secrets, inputs, lock })
    }

    /// Records the run.
    pub fn record(self, runtime: &Runtime, mut options: Options, mode: Mode) -> Result<Runner<'_>> {
        let lock = if mode == Mode::Detached { None } else { self.lock };
        lock.iter().try_for_each(|name| locks::let_survivors_end(&runtime.store, name))?;
        options.seal(&self.secrets);
        let mut root = Node::new(1);
        root.apply(Transition::HasPayload(true), Time::now());
        let new = NewRun {
            id: &self.id,
            process: &self.definition.root.name,
            bundle: &self.definition.bundle,
            home: runtime.home(&self.dir)?,
            options,
            detached: mode == Mode::Detached,
            root: root.clone(),
            payload: Payload { inputs: self.inputs, ..Payload::default() },
        };
        let created = runtime.store.create(new, |run| {
            runtime.store.declare_secrets(&self.definition)?;
            lock.iter().try_for_each(|name| {
                locks::require(&runtime.store, name, run.number, &self.secrets)
            })
        })?;
        let in_use = || {
            Problem::refused(format!("the id `{}` is in use", self.id))
                .hint("add --resume to continue that run, or choose another --id")
        };
        let (run, claim) = created.ok_or_else(in_use)?;
        let journal =
            Journal::new(runtime, run.number, Nodes([(Key::root(), root)].into()), self.secrets)?;
        Ok(Runner::new(journal, Rc::new(self.definition), run, claim, mode).holding(lock))
    }
}
