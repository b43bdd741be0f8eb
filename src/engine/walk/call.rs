//! Process instances: the root, and the child of each call.

use super::Context;
use super::attempt::ActiveAttempt;
use super::handlers::{Handlers, Work};
use crate::definition::{Process, Setting, With};
use crate::engine::outcome::Outcome;
use crate::expr::Read;
use crate::record::{Failure, Key, NodeKind, Payload, Transition, Values};

impl<'a> Context<'a> {
    pub(super) async fn call(
        &self,
        act: &mut ActiveAttempt<'a>,
        child: &'a Process,
        with: &With,
    ) -> Result<Outcome, Failure> {
        let (key, instance) = (&act.key, act.key.body());
        if self.recorded(&instance).is_none() && self.stop.request().is_none() {
            self.give_inputs(key, child, with)?;
        }
        let outcome = match self.in_child(key, child).instance().await {
            Outcome::Done => {
                act.payload.outputs = self.journal().payload(&instance).outputs.clone();
                return Ok(Outcome::Done);
            }
            // Clean-up cannot wait for an operator.
            Outcome::Failed(error) if !child.escalate && !self.in_cleanup => Outcome::Held(error),
            other => other,
        };
        Ok(self.stop.outcome(key).into_iter().fold(outcome, Outcome::or_worse))
    }

    /// Works the child's inputs out. One that was stored stands if it depends on the environment;
    /// any other depends only on what is recorded, and so follows a step that was done again.
    fn give_inputs(&self, key: &Key, child: &'a Process, with: &With) -> Result<(), Failure> {
        let (journal, instance) = (self.journal(), key.body());
        let stored = journal.payload(&instance);
        let stale = journal.node(&instance).stale().cloned().unwrap_or_default();
        let mut kept = stored.inputs.clone();
        kept.retain(|name, _| !stale.inputs.contains(name));
        let mut given = Values::new();
        for (name, value) in with {
            if !kept.contains_key(name)
                || !value.fingerprint.reads.iter().any(Read::depends_on_surroundings)
            {
                given.insert(name.clone(), value.value.value(self)?);
            }
        }
        let inputs = self
            .in_child(key, child)
            .base_scope(|base_scope| base_scope.resolve_inputs(given, &kept));
        let inputs = inputs.map_err(|wrong| {
            Failure::expression(format!("for {}: {}", child.file, wrong.join("; ")))
        })?;
        if inputs != stored.inputs || !stale.inputs.is_empty() {
            journal.set_payload(&instance, Payload { inputs, ..Payload::clone(&stored) });
            journal.apply(&instance, Transition::StoreInputs);
        }
        Ok(())
    }

    /// With the process's `env`, and stopped already if it has been cancelled.
    pub(in crate::engine) fn entered(&self) -> (Self, Option<Failure>) {
        if let Some(error) = self.journal().node(&self.instance.key).cancelled() {
            self.instance.cancel.fire(Failure::clone(error).into());
        }
        self.with_env(&self.instance.process.env.value)
    }

    /// Walks the instance that this context is in.
    pub(in crate::engine) async fn instance(&self) -> Outcome {
        let (key, process) = (&self.instance.key, self.instance.process);
        let (inner, broken_env) = self.entered();
        let is_due = self.recorded(key).is_none() && !self.is_too_late(key);
        let lock = if is_due && broken_env.is_none() { inner.take_lock().await } else { Ok(None) };
        let unready = broken_env.map(|failure| self.failed(key, failure));
        let lock = match lock {
            Ok(lock) => lock,
            // Without the lock, not even its `finally` may run.
            Err(outcome) => {
                self.settle(key, &outcome);
                return outcome;
            }
        };
        let work = async {
            if self.is_too_late(key) {
                return Work::Unstarted;
            }
            self.begin(key, NodeKind::Instance);
            Work::unhandled(if let Some(failed) = unready { failed } else { inner.body().await })
        };
        let outcome = inner.guard(key, Handlers::of_process(process), work).await;
        if let Some(lock) = lock {
            inner.release_lock(&lock, &outcome);
        }
        let cancelled = self.journal().node(key).cancelled().cloned();
        cancelled.map(Outcome::Cancelled).into_iter().fold(outcome, Outcome::or_worse)
    }

    async fn body(&self) -> Outcome {
        let (key, process) = (&self.instance.key, self.instance.process);
        let steps = async |inner: &Self| match inner.block(key, &process.steps, false).await {
            Outcome::Done => match inner.outputs(&process.outputs.value) {
                Ok(outputs) => {
                    let (inputs, outputs) =
                        (self.instance.payload.inputs.clone(), self.journal().seal_all(outputs));
                    self.journal()
                        .set_payload(key, Payload { inputs, outputs, ..Payload::default() });
                    Outcome::Done
                }
                Err(failure) => self.failed(
                    key,
                    Failure {
                        message: format!("the outputs of {}: {}", process.file, failure.message),
                        ..failure
                    },
                ),
            },
            other => other,
        };
        match Setting::of(process.timeout.as_ref(), self) {
            Ok(timeout) => self.timed(key, timeout, steps).await,
            Err(failure) => self.failed(key, failure),
        }
    }
}
