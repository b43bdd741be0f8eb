//! Work is stopped by firing a trigger and awaiting every branch, never by dropping a future.

use std::cell::OnceCell;
use std::rc::Rc;

use futures_util::future::select_all;
use tokio::sync::Notify;

use super::outcome::Outcome;
use crate::platform::Signal;
use crate::record::{Failure, FailureKind, Key};

#[derive(Clone)]
pub struct StopRequest {
    /// What running programs are sent.
    pub signal: Signal,
    pub failure: Failure,
    /// Whether `finally` steps do not start after it.
    pub skips_finally: bool,
}

impl StopRequest {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Failure::new(kind, message).into()
    }

    pub fn by_operator() -> Self {
        Self::new(FailureKind::Cancelled, "cancelled by an operator")
    }

    pub fn skipping_finally(self) -> Self {
        Self { skips_finally: true, ..self }
    }
}

impl From<Failure> for StopRequest {
    fn from(failure: Failure) -> Self {
        Self { signal: Signal::SIGTERM, failure, skips_finally: false }
    }
}

/// One thing that may come to stop work.
#[derive(Default)]
pub struct StopTrigger {
    request: OnceCell<StopRequest>,
    fired: Notify,
    spares_cleanup: bool,
}

impl StopTrigger {
    /// For a cancel or a timeout. Only a signal breaks a `finally` off, since a restart can then
    /// finish it.
    pub fn sparing_cleanup() -> Rc<Self> {
        Rc::new(Self { spares_cleanup: true, ..Self::default() })
    }

    /// Only the first time counts.
    pub fn fire(&self, request: StopRequest) {
        if self.request.set(request).is_ok() {
            self.fired.notify_waiters();
        }
    }

    pub fn request(&self) -> Option<&StopRequest> {
        self.request.get()
    }

    pub async fn wait(&self) {
        if self.request().is_none() {
            self.fired.notified().await;
        }
    }
}

/// All the triggers that bear on some work, outermost first.
#[derive(Clone)]
pub struct Stop(Rc<[Rc<StopTrigger>]>);

impl Stop {
    pub fn by(triggers: impl IntoIterator<Item = Rc<StopTrigger>>) -> Self {
        Self(triggers.into_iter().collect())
    }

    pub fn and(&self, trigger: &Rc<StopTrigger>) -> Self {
        Self::by(self.0.iter().chain([trigger]).cloned())
    }

    /// For `finally` steps, which run in spite of what has already stopped their owner.
    pub fn for_cleanup(&self) -> Self {
        let bears = |trigger: &&Rc<StopTrigger>| {
            trigger.request().map_or(!trigger.spares_cleanup, |request| request.skips_finally)
        };
        Self::by(self.0.iter().filter(bears).cloned())
    }

    /// A cancel outranks the rest.
    pub fn request(&self) -> Option<&StopRequest> {
        let requests = self.0.iter().filter_map(|trigger| trigger.request());
        requests.min_by_key(|request| request.failure.kind != FailureKind::Cancelled)
    }

    /// What the work at `key` comes to, if it is to stop.
    pub fn outcome(&self, key: &Key) -> Option<Outcome> {
        let failure = self.request()?.failure.clone();
        let reason = if failure.step.is_some() { failure.into() } else { failure.at(key) };
        Some(match reason.kind {
            FailureKind::Cancelled => Outcome::Cancelled(reason),
            _ => Outcome::Interrupted(reason),
        })
    }

    pub async fn wait(&self) -> &StopRequest {
        loop {
            match self.request() {
                Some(request) => return request,
                None => select_all(self.0.iter().map(|trigger| Box::pin(trigger.wait()))).await,
            };
        }
    }

    pub async fn stopped(&self, key: &Key) -> Outcome {
        self.wait().await;
        self.outcome(key).expect("a trigger has fired")
    }
}
