//! One attempt at a step's action: its job slot, its place in the history, its deadline.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{MutexGuard, SemaphorePermit};

use super::Context;
use crate::activity::{Control, http};
use crate::definition::{Action, Setting, Step};
use crate::engine::outcome::Outcome;
use crate::engine::stop::{StopRequest, StopTrigger};
use crate::record::wording::rounded;
use crate::record::{
    Attempt, Failure, FailureKind, Happening, Key, NodeKind, Payload, Sealed, Status, Time, Trace,
    Transition,
};

pub struct Tried {
    pub outcome: Outcome,
    pub control: Control,
}

/// What an action is given, and what it leaves besides its outcome.
pub struct ActiveAttempt<'a> {
    pub key: Key,
    pub step: &'a Step,
    /// Its row in the history, unless an earlier walk began it.
    pub row: Option<Attempt>,
    pub restarting: bool,
    /// Sealed.
    pub payload: Payload,
    pub exit_code: Option<i32>,
    pub control: Control,
    /// How to find what its program may have left in the background.
    pub leftover: Option<Trace>,
}

struct Slot<'a> {
    _terminal: Option<MutexGuard<'a, ()>>,
    _permits: [SemaphorePermit<'a>; 2],
}

impl<'a> Context<'a> {
    /// Gives nothing if the work was stopped, or its block failed, while it waited for a slot.
    pub(super) async fn attempt(&self, key: &Key, step: &'a Step) -> Option<Tried> {
        let kind = step.action.kind();
        let _busy = kind.is_activity().then(|| self.runner.idle.busy());
        let _slot = if kind.is_activity() { Some(self.slot(key, step).await?) } else { None };
        self.begin(key, kind);
        let restarting = self.journal().node(key).is_restarting();
        let row = self.journal().start_attempt(key, self.iteration);
        let number = self.journal().node(key).attempts();
        let mut act = ActiveAttempt {
            key: key.clone(),
            step,
            row,
            restarting,
            payload: Payload::default(),
            exit_code: None,
            control: Control::default(),
            leftover: None,
        };
        self.runner.emit(key, Happening::Started { kind, attempt: number });
        let iteration = if kind.has_body() && number > 1 { number } else { self.iteration };
        let inner = Context { attempt: number, iteration, ..self.clone() };
        let outcome =
            inner.perform(&mut act).await.unwrap_or_else(|failure| self.failed(key, failure));
        Some(self.record(act, outcome))
    }

    async fn slot(&self, key: &Key, step: &Step) -> Option<Slot<'a>> {
        let runtime = self.runtime();
        let is_interactive = matches!(&step.action, Action::Run(program) if program.interactive);
        let mut take = std::pin::pin!(tokio::task::coop::unconstrained(async {
            let _terminal = if is_interactive { Some(runtime.prompt.lock().await) } else { None };
            let _permits = self.runner.slots.take(&runtime.slots).await?;
            Some(Slot { _terminal, _permits })
        }));
        if let Some(slot) = (&mut take).now_or_never() {
            return slot;
        }
        let slot = self.hold(key, false, take).await.ok()??;
        // A step that only waited for a slot is still a new one.
        let is_new = self.journal().nodes().status(key) == Status::Pending;
        (!is_new || !self.closed.get()).then_some(slot)
    }

    async fn perform(&self, act: &mut ActiveAttempt<'a>) -> Result<Outcome, Failure> {
        let (step, key) = (act.step, act.key.clone());
        let inner = self.surrounded_by(step)?;
        for path in &step.creates {
            let path = inner.dir.join(path.text(&inner)?);
            let path = path.strip_prefix(&self.runner.run.home.dir).unwrap_or(&path);
            act.payload.creates.push(self.journal().seal_text(&path.to_string_lossy()));
        }
        let kind = step.action.kind();
        let default =
            if kind.is_activity() { self.instance.process.defaults.timeout.as_ref() } else { None };
        let timeout = Setting::of(step.timeout.as_ref().or(default), &inner)?;
        let timeout = timeout.or((kind == NodeKind::Http).then_some(http::TIMEOUT));
        Ok(inner.timed(&key, timeout, async |inner| inner.act(act).await).await)
    }

    /// Bounds work by a stored deadline, which runs on while the work waits. 0 means no bound.
    pub(super) async fn timed(
        &self,
        key: &Key,
        timeout: Option<Duration>,
        work: impl AsyncFnOnce(&Self) -> Outcome,
    ) -> Outcome {
        let Some(timeout) = timeout.filter(|timeout| !timeout.is_zero()) else {
            return work(self).await;
        };
        let node = self.journal().apply(key, Transition::SetDeadline(Time::after(timeout)));
        let deadline = node.deadline().expect("it has just been set");
        let message = format!("timed out after {}", rounded(timeout));
        let trigger = StopTrigger::sparing_cleanup();
        let expire = async {
            deadline.reached().await;
            let owner =
                Some(key.path()).filter(|path| !path.is_empty()).unwrap_or("the process".into());
            trigger.fire(StopRequest::new(
                FailureKind::Timeout,
                format!("stopped, since {owner} {message}"),
            ));
            std::future::pending().await
        };
        let inner = self.stopped_by(&trigger);
        let outcome = tokio::select! {
            biased;
            never = expire => never,
            outcome = work(&inner) => outcome,
        };
        match outcome {
            Outcome::Interrupted(stopped)
                if trigger.request().is_some() && self.stop.request().is_none() =>
            {
                let failure = Failure {
                    stderr: stopped.stderr.clone(),
                    ..Failure::new(FailureKind::Timeout, message)
                };
                if *key == Key::root() {
                    let message = format!("the process {}", failure.message);
                    return Outcome::Failed(
                        Failure { message, step: stopped.step.clone(), ..failure }.into(),
                    );
                }
                Outcome::Failed(failure.at(key))
            }
            Outcome::Waiting | Outcome::Parked => {
                self.runner.wakeups.at(deadline);
                outcome
            }
            Outcome::Held(_) => {
                self.journal().apply(key, Transition::ClearDeadline);
                outcome
            }
            _ => outcome,
        }
    }

    fn record(&self, act: ActiveAttempt, mut outcome: Outcome) -> Tried {
        let ActiveAttempt { key, step, mut payload, exit_code, control, leftover, .. } = act;
        if outcome.is_waiting() {
            return Tried { outcome, control };
        }
        if let (Outcome::Failed(error), Some(message)) =
            (&outcome, control.message.as_ref().filter(|text| !text.is_empty()))
        {
            let message = self.journal().seal_message(message);
            outcome = Outcome::Failed(Failure { message, ..Failure::clone(error) }.into());
        }
        let is_missing = |path: &&Sealed| {
            let plain = path.unseal(&self.journal().secrets.borrow());
            let dir = &self.runner.run.home.dir;
            outcome.is_done() && plain.is_ok_and(|plain| !dir.join(&*plain).exists())
        };
        for path in payload.creates.iter().filter(is_missing) {
            let warning =
                format!("it has not created {}, so a restart would do it again", path.masked());
            self.runner.emit(&key, Happening::Warning(warning));
        }
        let (status, error) = (outcome.status(), outcome.error().cloned());
        let leftover = if status == Status::Failed { leftover } else { None };
        self.journal().apply(&key, Transition::EndAttempt { status, error, exit_code, leftover });
        if !outcome.is_done() {
            payload.partial_outputs = std::mem::take(&mut payload.outputs);
        }
        self.journal().set_result(&key, payload, step.secret);
        Tried { outcome, control }
    }
}
