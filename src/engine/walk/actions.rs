//! The actions that need no program and no child.

use futures_util::FutureExt;
use serde_json::Value;

use super::Context;
use super::attempt::ActiveAttempt;
use crate::activity::http::Request;
use crate::definition::{Action, Fields, Http};
use crate::engine::Mode;
use crate::engine::outcome::Outcome;
use crate::expr::{Dynamic, size_of};
use crate::record::secret::is_credential;
use crate::record::wording::excerpt;
use crate::record::{Failure, FailureKind, Happening, Key, Transition, Values, garbled, limits};
use crate::store::{Awaited, Change, Signal};

impl<'a> Context<'a> {
    pub(super) async fn act(&self, act: &mut ActiveAttempt<'a>) -> Outcome {
        let (key, step) = (act.key.clone(), act.step);
        let acted = match &step.action {
            Action::Run(program) => self.program(act, program).boxed_local().await,
            Action::Http(http) => self.request(act, http).boxed_local().await,
            Action::Call { child, with } => self.call(act, child, with).boxed_local().await,
            Action::Block { block, outputs } => {
                match self.block(&key.body(), block, step.keep_going).boxed_local().await {
                    Outcome::Done => self.set(act, outputs),
                    other => Ok(other),
                }
            }
            Action::Set(fields) => self.set(act, fields),
            Action::Fail(message) => message
                .text(self)
                .and_then(|message| Err(Failure::new(FailureKind::Fail, message.trim_end()))),
            Action::Cancel(message) => match message.text(self) {
                Ok(message) => {
                    let error = self
                        .journal()
                        .reason(&key, Failure::new(FailureKind::Cancelled, message.trim_end()));
                    Ok(self.cancel_instance(error).boxed_local().await)
                }
                Err(failure) => Err(failure),
            },
            Action::Sleep(duration) => match duration.get(self) {
                Ok(duration) => {
                    let wake = self.start_pause(&key, duration);
                    Ok(self.pause(&key, wake).boxed_local().await.err().unwrap_or(Outcome::Done))
                }
                Err(failure) => Err(failure),
            },
            Action::WaitFor(name) => Ok(self.wait_for(act, name).boxed_local().await),
        };
        acted.unwrap_or_else(|failure| self.failed(&key, failure))
    }

    pub(super) fn outputs(&self, fields: &Fields) -> Result<Values, Failure> {
        let outputs = Dynamic::values(fields, self)?;
        if outputs.values().map(size_of).sum::<usize>() > limits::OUTPUTS.most {
            return Err(Failure::limit(format!("its outputs are past {}", limits::OUTPUTS)));
        }
        Ok(outputs)
    }

    fn set(&self, act: &mut ActiveAttempt, fields: &Fields) -> Result<Outcome, Failure> {
        let outputs = self.outputs(fields)?;
        act.payload.outputs = self.published(act, outputs);
        Ok(Outcome::Done)
    }

    /// Seals a step's outputs. A secret step's become secrets first.
    pub(super) fn published(&self, act: &ActiveAttempt, outputs: Values) -> Values {
        if act.step.secret {
            for (name, value) in outputs.iter() {
                self.learn(&act.key, name, value);
            }
        }
        self.journal().seal_all(outputs)
    }

    pub(super) fn learn(&self, key: &Key, name: &str, value: &Value) {
        self.journal().secrets.borrow_mut().learn(&format!("{}#{name}", key.as_str()), value);
    }

    pub(super) fn idempotency_key(&self, key: &Key) -> String {
        format!("{}-{:016x}", self.runner.id, self.journal().node(key).nonce())
    }

    async fn request(&self, act: &mut ActiveAttempt<'a>, http: &Http) -> Result<Outcome, Failure> {
        let request = Request::new(http, self, &self.idempotency_key(&act.key))?;
        // The doubt is stored first, so that it stands if this attempt never gets to its end.
        let was_in_doubt = self.journal().node(&act.key).is_in_doubt();
        self.journal().apply(&act.key, Transition::Act);
        self.runtime().commit().await;
        let sent = match self.hold(&act.key, false, self.runtime().http.send(request)).await {
            Ok(sent) => sent,
            Err(stopped) => return Ok(stopped),
        };
        self.journal()
            .apply(&act.key, Transition::Answered { is_in_doubt: was_in_doubt || sent.in_doubt });
        let reply = sent.reply?;
        let Some(failure) = reply.failure else {
            if act.step.secret {
                // Headers such as a date or a content type would be masked wherever else they
                // stand.
                let is_secret = |name: &str| is_credential(name) || name.contains("location");
                let headers = reply.outputs["headers"].as_object().into_iter().flatten();
                headers
                    .filter(|(name, _)| is_secret(name))
                    .for_each(|(name, value)| self.learn(&act.key, name, value));
                self.learn(&act.key, "body", &reply.outputs["body"]);
                // Only here is a long id text, with all of its digits.
                if let Some(json) = reply.outputs.get("json") {
                    self.learn(&act.key, "json", &json.to_string().into());
                }
            }
            act.payload.outputs = self.journal().seal_all(reply.outputs);
            return Ok(Outcome::Done);
        };
        act.control.retry_after = reply.retry_after;
        let body = reply.outputs["body"].clone();
        if !act.step.secret {
            act.payload.outputs = self.journal().seal_all(reply.outputs);
        }
        // It is cut after it is sealed, since part of a secret would not be recognised.
        let body = body.as_str().filter(|_| !act.step.secret).unwrap_or_default();
        let body = self.journal().seal_message(garbled::unmarked(body).trim());
        let mut message = self.journal().seal_message(&failure.message);
        if !body.is_empty() {
            message += &format!(": {}", excerpt(&body, 300));
        }
        Ok(Outcome::Failed(Failure { message, ..failure }.at(&act.key)))
    }

    async fn wait_for(&self, act: &mut ActiveAttempt<'a>, name: &str) -> Outcome {
        let (runtime, key) = (self.runtime(), &act.key);
        let deadline = self.journal().node(key).deadline();
        // A signal that came in time counts, even if nobody looked until later.
        let in_time = |signal: &Signal| deadline.is_none_or(|deadline| signal.sent <= deadline);
        let next = || {
            runtime
                .or_fail(runtime.store.next_signal(self.runner.run.number, name, key))?
                .filter(in_time)
        };
        let is_expired = deadline.is_some_and(|deadline| deadline.left().is_zero());
        let signal = match next().filter(|_| is_expired || self.stop.request().is_none()) {
            Some(signal) => signal,
            None => {
                self.journal().apply(key, Transition::AwaitSignal(name.into()));
                self.runner
                    .emit(key, Happening::Paused { until: deadline, signal: Some(name.into()) });
                let arrival = async {
                    loop {
                        runtime.changed.notified().await;
                        if let Some(signal) = next() {
                            return signal;
                        }
                    }
                };
                match self.hold(key, self.runner.mode != Mode::Wait, arrival).await {
                    Ok(signal) => signal,
                    Err(outcome) => {
                        let awaited = Awaited { name: name.into(), wait: key.as_str().into() };
                        self.runner.wakeups.on_signal(awaited);
                        return outcome;
                    }
                }
            }
        };
        self.journal().queue(Change::SignalUsed(signal.number));
        act.payload.outputs = signal.values;
        Outcome::Done
    }
}
