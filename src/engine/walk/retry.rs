//! A step's attempts, one after another, and the decision between each two.

use std::time::Duration;

use super::Context;
use super::attempt::Tried;
use super::handlers::{Handlers, Work};
use super::step::Role;
use crate::activity::{Control, FailureDirective, http};
use crate::definition::{Asynchronous, Retry, Setting, Step};
use crate::engine::Mode;
use crate::engine::cancel::child_note;
use crate::engine::outcome::Outcome;
use crate::engine::plan::{Purpose, Request};
use crate::engine::stop::StopRequest;
use crate::record::{
    Ending, Failure, FailureKind, Happening, Key, Node, NodeKind, Reason, Status, StepPath, Time,
    Transition,
};
use crate::store::Change;

/// The count for a step that asks for a retry where no key gives one.
const ASKED_COUNT: u32 = 3;
const INTERVAL: Duration = Duration::from_secs(1);

/// The wait before retry number `spent + 1`. `chance` runs from -1 to 1.
fn wait(
    interval: Duration,
    backoff: f64,
    most: Option<Duration>,
    jitter: f64,
    spent: u32,
    chance: f64,
) -> Duration {
    let most = most.unwrap_or(Duration::MAX).as_secs_f64();
    let grown = interval.as_secs_f64() * backoff.powf(spent.into()).min(1e30);
    let varied = (grown.min(most) * (1.0 + jitter * chance)).min(most);
    Duration::try_from_secs_f64(varied).unwrap_or(Duration::MAX)
}

impl<'a> Context<'a> {
    /// A unit's own work. The child of a call can be cancelled through all of its iterations.
    pub(super) async fn work(&self, key: &Key, step: &'a Step, role: Role<'_>) -> Work {
        if step.action.kind() != NodeKind::Call {
            return self.attempts(key, step, role).await;
        }
        let trigger = self.runner.child_cancels.enter(key);
        let work = Box::pin(self.stopped_by(&trigger).attempts(key, step, role)).await;
        self.runner.child_cancels.leave(key);
        let work = match (work, self.stop.outcome(key)) {
            (Work::Open(Outcome::Cancelled(_)), Some(stopped)) => Work::Open(stopped),
            (Work::Open(Outcome::Cancelled(error)), None) => {
                Work::Ended(Ending::ChildCancelled(error))
            }
            (Work::Unstarted, None) if trigger.request().is_some() => {
                Work::Ended(Ending::ChildCancelled(StopRequest::by_operator().failure.at(key)))
            }
            (work, _) => work,
        };
        // This goes into the commit that ends the call, so no request can slip in between.
        if let Work::Ended(ending) = &work {
            self.runner.child_cancels.forget(key);
            self.journal().queue(Change::NoCancel(key.clone()));
            if trigger.request().is_some() && matches!(ending, Ending::ChildCancelled(_)) {
                self.journal().queue(Change::Note(child_note(key)));
            }
        }
        work
    }

    async fn attempts(&self, key: &Key, step: &'a Step, role: Role<'_>) -> Work {
        loop {
            if self.is_too_late(key) {
                return Work::Unstarted;
            }
            let node = self.journal().node(key);
            // A body that is under way is entered even so, for the `finally` steps inside it.
            let has_inside = node.continues_attempt() && node.kind().has_body();
            match self.stop.outcome(key) {
                Some(stopped) if !has_inside => return Work::Open(stopped),
                None if self.leaves_to_scheduler(step, &node) => {
                    self.journal().apply(key, Transition::Defer(step.action.kind()));
                    self.runner.wakeups.at(node.retry_at().unwrap_or_else(Time::now));
                    return Work::Open(Outcome::Waiting);
                }
                _ => {}
            }
            if self.would_repeat_unasked(step, &node) {
                self.begin(key, step.action.kind());
                let error = Failure::unsafe_to_repeat().at(key);
                return Work::Ended(Ending::Failed(error));
            }
            if let Some(due) = node.retry_at() {
                self.begin(key, step.action.kind());
                if let Err(outcome) = self.pause(key, due).await {
                    return Work::Open(outcome);
                }
                Box::pin(self.renew_body(key, step)).await;
            }
            let Some(Tried { outcome, control }) = self.attempt(key, step).await else {
                match self.stop.request() {
                    Some(_) => continue,
                    None => return Work::Unstarted,
                }
            };
            let error = match outcome {
                Outcome::Done => return Work::Ended(Ending::Succeeded),
                Outcome::Failed(error) => error,
                other => return Work::Open(other),
            };
            let error = match self.plan_retry(key, step, &error, &control) {
                Ok(true) => {
                    let is_redone = |node: &Node| !step.resumes() || !node.status().is_finished();
                    Box::pin(self.runner.stop_leftovers(key, is_redone)).await;
                    self.runner.idle.yield_sometimes().await;
                    continue;
                }
                Ok(false) => error,
                Err(failure) => {
                    self.journal().reason(key, Failure { cause: Some(error), ..failure })
                }
            };
            let directive = match control.directive {
                Some(FailureDirective::Stop(directive)) => Some(directive),
                _ => None,
            };
            return Work::Ended(match role {
                Role::Unit => self.give_up(
                    key,
                    step,
                    Handlers::of(step, step.action.kind()),
                    error,
                    directive,
                ),
                Role::Round(said) => {
                    said.set(directive);
                    Ending::Failed(error)
                }
            });
        }
    }

    /// A plan makes each step `pending` that it lets run again. But no plan looks into the clean-up
    /// of what has been cancelled, so a step there may still be `interrupted`.
    fn would_repeat_unasked(&self, step: &Step, node: &Node) -> bool {
        !step.restartable
            && self.in_cleanup
            && self.stop.request().is_none()
            && node.status() == Status::Interrupted
            && node.may_have_acted()
            && node.retry_at().is_none()
    }

    fn leaves_to_scheduler(&self, step: &Step, node: &Node) -> bool {
        let is_due_later = match step.asynchronous {
            Some(Asynchronous::Whole) => true,
            Some(Asynchronous::Feedback) => node.retry_at().is_some(),
            None => false,
        };
        is_due_later && self.runner.mode == Mode::Run && !self.in_cleanup
    }

    /// Decides whether the failure is tried again, and if so stores when.
    fn plan_retry(
        &self,
        key: &Key,
        step: &Step,
        error: &Reason,
        control: &Control,
    ) -> Result<bool, Failure> {
        let default =
            self.instance.process.defaults.retry.as_ref().unwrap_or(&self.runner.default_retry);
        let default = (step.action.kind().is_activity() && step.restartable).then_some(default);
        let Some(retry) = step.retry.as_deref().or(default) else {
            if control.directive == Some(FailureDirective::Retry) {
                let warning =
                    "not retried, since it is not restartable and has no `retry` of its own";
                self.runner.emit(key, Happening::Warning(warning.into()));
            }
            return Ok(false);
        };
        let node = self.journal().node(key);
        let scope =
            Context { error: Some(error.clone()), attempt: node.attempts(), ..self.clone() };
        let scope = scope.around(step);
        let is_asked = control.directive == Some(FailureDirective::Retry);
        let count = Setting::of(retry.count.as_ref(), &scope)?.unwrap_or(if is_asked {
            ASKED_COUNT
        } else {
            0
        });
        if step.retry.is_some() && retry.count.is_none() && control.directive.is_none() {
            let warning = "not retried, since its `retry` has no `count`";
            self.runner.emit(key, Happening::Warning(warning.into()));
        }
        if node.retries_used() >= count
            || matches!(control.directive, Some(FailureDirective::Stop(_)))
        {
            return Ok(false);
        }
        if !is_asked && !scope.wants_retry(key, step, retry, error)?
            || !self.may_repeat_body(key, step, retry)
        {
            return Ok(false);
        }
        let most = Setting::of(retry.max_interval.as_ref(), &scope)?;
        let wait = match control.retry_after {
            // A program's directive outranks its keys, but a server's can only lengthen the wait.
            Some(asked) if step.action.kind() != NodeKind::Http => asked,
            asked => wait(
                Setting::of(retry.interval.as_ref(), &scope)?.unwrap_or(INTERVAL),
                Setting::of(retry.backoff.as_ref(), &scope)?.unwrap_or(1.0),
                most,
                Setting::of(retry.jitter.as_ref(), &scope)?.unwrap_or(0.0),
                node.retries_used(),
                fastrand::f64() * 2.0 - 1.0,
            )
            .max(asked.unwrap_or_default().min(most.unwrap_or(Duration::MAX))),
        };
        self.journal()
            .apply(key, Transition::ScheduleRetry { at: Time::after(wait), error: error.clone() });
        self.runner.emit(
            key,
            Happening::Retrying {
                error: error.clone(),
                wait,
                retry: node.retries_used() + 1,
                of: count,
            },
        );
        Ok(true)
    }

    fn wants_retry(
        &self,
        key: &Key,
        step: &Step,
        retry: &Retry,
        error: &Reason,
    ) -> Result<bool, Failure> {
        // The work itself succeeded, and doing it again would not help the clean-up.
        let inner_path = error.step.as_ref().and_then(|path| path.strip_prefix(&key.path()));
        if inner_path.is_some_and(|path| StepPath(path).is_in_finally()) {
            return Ok(false);
        }
        match &retry.when {
            Some(when) => when.holds(self),
            None if step.action.kind() == NodeKind::Http => {
                Ok(http::is_transient(error, self.journal().node(key).is_in_doubt()))
            }
            None => Ok(error.kind != FailureKind::Expression),
        }
    }

    /// A call or block is not tried again if that would repeat a step that is not restartable.
    fn may_repeat_body(&self, key: &Key, step: &Step, retry: &Retry) -> bool {
        if !step.action.kind().has_body() {
            return true;
        }
        if self.holds_incident(key) {
            return false;
        }
        let purpose = if retry.resume { Purpose::Resume } else { Purpose::Retry };
        let plan = self.runner.plan(&Request { purpose, ..Request::default() }, key);
        if let Some(refusal) = plan.refusals.first() {
            self.runner.emit(key, Happening::Warning(format!("not retried, since {refusal}")));
        }
        plan.refusals.is_empty()
    }

    /// Clears the way for the next iteration. Until now, the last one has stayed for all to see.
    async fn renew_body(&self, key: &Key, step: &Step) {
        if step.resumes() {
            let request = Request { purpose: Purpose::Resume, ..Request::default() };
            self.runner.carry_out(&self.runner.plan(&request, key), &request);
        } else {
            self.runner.give_up_waiting(&key.body()).await;
            self.journal().remove_within(&key.body());
        }
    }
}
