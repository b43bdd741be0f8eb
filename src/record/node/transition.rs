//! Every way in which a node can change. `docs/architecture.md` draws the statuses that this gives.

use std::time::Duration;

use super::state::Detail;
use super::{Dispute, Ending, LockUse, Node, NodeKind, Stale};
use crate::record::{AttemptUpdate, OnFailure, Reason, Status, Time, Trace};

#[derive(Clone, Debug)]
pub enum Transition {
    // A walk takes a node through its life.
    /// Its `if` is false. It ends as `skipped` without having started.
    Skip(NodeKind),
    /// It is an `async` step, which this walk does not start.
    Defer(NodeKind),
    /// A walk has come to it, for the first time or again. It is `running`.
    Begin(NodeKind),
    /// It has a job slot, if it needs one. `row` goes to its attempt, unless one is still open.
    StartAttempt {
        row: u32,
    },
    /// It is about to start its program or send its request. This is committed first.
    Act,
    /// The program did not start after all, so it has acted only if it had before.
    TakeBackAct {
        had_acted: bool,
    },
    /// The request has been answered, or has failed.
    Answered {
        is_in_doubt: bool,
    },
    /// Starts its `timeout`, unless that is running already.
    SetDeadline(Time),
    /// It waits for an operator, which no timeout bounds.
    ClearDeadline,
    /// Starts a `sleep` or the pause after a round, unless that is running already.
    PauseUntil(Time),
    /// It is `waiting` for the signal of this name.
    AwaitSignal(Box<str>),
    /// The attempt has ended. `leftover` is how to find what it left in the background.
    EndAttempt {
        status: Status,
        error: Option<Reason>,
        exit_code: Option<i32>,
        leftover: Option<Trace>,
    },
    /// Its program cannot be stopped. The attempt stays open in the history, with its trace.
    AbandonAttempt,
    /// The last attempt has failed, and another is due then.
    ScheduleRetry {
        at: Time,
        error: Reason,
    },
    /// Its own work has ended, or its `catch` or `on_cancel` has. It is `running` for its handlers.
    EndWork(Ending),
    /// This walk is done with it: it has ended, is `waiting`, or was stopped.
    Settle {
        status: Status,
        error: Option<Reason>,
    },

    // Decisions that are stored, and details of some kinds.
    /// Whether its `if` must be worked out again by the next walk.
    ConditionIsStale(bool),
    /// A loop begins or goes on.
    EnterLoop,
    /// A `for_each` has a list of this length.
    StoreList {
        total: u32,
    },
    /// A `for_each`'s new list replaces items that are done.
    DisputeList,
    /// A `repeat` is at the round with this index.
    StartRound(u32),
    /// A `repeat` ends with the exit code of its last round.
    TakeExitCode(Option<i32>),
    /// A child instance's inputs have been worked out.
    StoreInputs,
    /// A process instance is cancelled. The first reason stands.
    CancelInstance(Reason),
    /// A process instance waits for its lock, holds it, or is done with it.
    UseLock(Option<LockUse>),
    HasPayload(bool),

    // A new runner takes the run over.
    /// It was `running`, and is `interrupted`.
    RunnerDied(Reason),
    /// The clock has been set back by this much, and its stored times go along.
    FollowClock(Duration),
    /// It was interrupted, and a scheduler must not try it again.
    GiveUp(Reason),
    /// A cancel must walk it again, though it had ended. It is `interrupted`.
    Revisit {
        keeps_ending: bool,
    },

    // A plan prepares the next walk.
    /// It is `pending`, and its own work goes on.
    Reopen(Reopening),
    /// Its own work stands. It is `interrupted`, so that its `finally` goes on, or with
    /// `before_finally` its `catch` or `on_cancel`.
    ResumeHandlers {
        before_finally: bool,
    },
    /// It is `pending` as if it had never run, but for its place and its count of attempts.
    Reset,
    /// An operator has done it by hand. It ends with `Skipped`, or keeps its `Succeeded`.
    MarkDone {
        kind: NodeKind,
        ending: Ending,
        exit_code: Option<i32>,
    },
    /// A `repeat` loses its rounds from this index on.
    DropRounds {
        from: u32,
    },
    /// An edit has outdated these of its stored decisions.
    Outdate(Stale),
    /// An edit has changed how long its `sleep` is.
    ClearPause,
    /// The steps that it `undoes` are being done again.
    ApplyUndo,
    /// It is about to be removed.
    Forget,
}

/// What reopening a node resets.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reopening {
    /// It gets a full retry count. A `repeat` gets a full `max` after this many rounds.
    pub renews_count: Option<u32>,
    /// A call or block goes on inside its last iteration, in place of the retry that it waited for.
    pub drops_retry: bool,
    /// Its attempts count from 1 again, as in a new iteration of the call or block around it.
    pub renews_attempts: bool,
    /// Its next attempt is told that it follows a restart.
    pub is_restart: bool,
    pub forgets_crashes: bool,
    /// A `for_each` takes its new list, though that replaces finished items.
    pub overrules_dispute: bool,
}

impl Node {
    /// Gives what this does to the node's open attempt, if anything.
    pub fn apply(&mut self, transition: Transition, now: Time) -> Option<AttemptUpdate> {
        match transition {
            Transition::Skip(kind) => {
                self.set_kind(kind);
                self.status = Status::Skipped;
                self.ended = Some(now);
                return self.update_attempt(Status::Skipped, None, now);
            }
            Transition::Defer(kind) => self.set_kind(kind),
            Transition::Begin(kind) => {
                if self.status == Status::Pending || self.started.is_none() {
                    self.started = Some(now);
                }
                self.set_kind(kind);
                self.status = Status::Running;
            }
            Transition::StartAttempt { row } => return self.start_attempt(row, now),
            Transition::Act => {
                self.may_have_acted = true;
                self.set_doubt(true);
            }
            Transition::TakeBackAct { had_acted } => self.may_have_acted = had_acted,
            Transition::Answered { is_in_doubt } => self.set_doubt(is_in_doubt),
            Transition::SetDeadline(deadline) => _ = self.deadline.get_or_insert(deadline),
            Transition::ClearDeadline => self.deadline = None,
            Transition::PauseUntil(until) => self.set_pause(self.paused_until().or(Some(until))),
            Transition::AwaitSignal(name) => {
                self.status = Status::Waiting;
                self.detail = Detail::Wait { signal: Some(name) };
            }
            Transition::EndAttempt { status, error, exit_code, leftover } => {
                self.end_attempt(status, exit_code);
                let update = self.update_attempt(status, error, now)?;
                return Some(AttemptUpdate { trace: leftover, ..update });
            }
            Transition::AbandonAttempt => self.open_attempt = None,
            Transition::ScheduleRetry { at, error } => {
                self.retries_used += 1;
                self.retry_at = Some(at);
                self.continues_attempt = false;
                self.error = Some(error);
            }
            Transition::EndWork(ending) => {
                self.status = Status::Running;
                self.ending = Some(ending);
            }
            Transition::Settle { status, error } => {
                self.status = status;
                self.error = error.or_else(|| self.ending()?.error().cloned());
                self.ended = (status != Status::Waiting).then_some(now);
                return self.update_attempt(status, self.error.clone(), now);
            }

            Transition::ConditionIsStale(is_stale) => self.stale_mut().condition = is_stale,
            Transition::EnterLoop => {
                self.is_restarting = false;
                self.may_have_acted |= self.kind == NodeKind::Repeat;
            }
            Transition::StoreList { total } => {
                self.detail = Detail::Loop { total, rounds_before_restart: 0, next_round: None };
                self.stale = None;
            }
            Transition::DisputeList => self.stale_mut().dispute = Dispute::Open,
            Transition::StartRound(index) => {
                if let Detail::Loop { total, next_round, .. } = &mut self.detail
                    && index >= *total
                {
                    *total = index + 1;
                    *next_round = None;
                }
            }
            Transition::TakeExitCode(exit_code) => self.exit_code = exit_code,
            Transition::StoreInputs => self.stale = None,
            Transition::CancelInstance(reason) => {
                if let Detail::Instance { cancelled, .. } = &mut self.detail {
                    cancelled.get_or_insert(reason);
                }
            }
            Transition::UseLock(used) => {
                if let Detail::Instance { lock, .. } = &mut self.detail {
                    *lock = used.map(Box::new);
                }
            }
            Transition::HasPayload(has_payload) => self.has_payload = has_payload,

            Transition::RunnerDied(error) => {
                if self.kind.is_activity() && self.open_attempt.is_some() {
                    self.crashes = self.crashes.saturating_add(1);
                }
                self.status = Status::Interrupted;
                self.error = Some(error.clone());
                return self.update_attempt(Status::Interrupted, Some(error), now);
            }
            Transition::FollowClock(setback) => {
                let earlier = |time: Option<Time>| time.map(|time| time.earlier_by(setback));
                self.deadline = earlier(self.deadline);
                self.retry_at = earlier(self.retry_at);
                self.set_pause(earlier(self.paused_until()));
            }
            Transition::GiveUp(error) => self.ending = Some(Ending::Failed(error)),
            Transition::Revisit { keeps_ending } => {
                self.unsettle(Status::Interrupted);
                if !keeps_ending {
                    self.ending = None;
                    self.retries_used = 0;
                }
            }

            Transition::Reopen(reopening) => self.reopen(&reopening),
            Transition::ResumeHandlers { before_finally } => {
                if before_finally {
                    self.ending = self.ending.take().map(before_its_handler);
                }
                self.unsettle(Status::Interrupted);
            }
            Transition::Reset => {
                let update = self.update_attempt(Status::Cancelled, None, now);
                let (kind, attempts) = (self.kind, self.attempts);
                *self = Self { attempts, ..Self::new(self.number) };
                self.set_kind(kind);
                self.stale_mut().condition = true;
                return update;
            }
            Transition::MarkDone { kind, ending, exit_code } => {
                self.set_kind(kind);
                self.stop_awaiting_signal();
                self.status = ending.status();
                self.ending = Some(ending);
                self.ended = Some(now);
                self.exit_code = exit_code;
                self.error = None;
                self.retry_at = None;
                // What must not be repeated has now been done.
                self.may_have_acted = true;
                return self.update_attempt(Status::Skipped, None, now);
            }
            Transition::DropRounds { from } => {
                let total = self.total().min(from);
                let rounds_before_restart = total.saturating_sub(1);
                self.detail = Detail::Loop { total, rounds_before_restart, next_round: None };
            }
            Transition::Outdate(outdated) => {
                let stale = self.stale_mut();
                stale.condition |= outdated.condition;
                stale.items |= outdated.items;
                stale.inputs.extend(outdated.inputs);
            }
            Transition::ClearPause => self.set_pause(None),
            Transition::ApplyUndo => self.is_undo_applied = true,
            Transition::Forget => return self.update_attempt(Status::Cancelled, None, now),
        }
        None
    }

    /// A program or a request cannot be picked up where it was, so each try at one is a new
    /// attempt. Anything else goes on with the attempt that it has.
    fn start_attempt(&mut self, row: u32, now: Time) -> Option<AttemptUpdate> {
        self.attempts += u32::from(!self.continues_attempt);
        self.continues_attempt = !self.kind.is_activity();
        self.may_have_acted |= !self.kind.is_activity();
        self.is_restarting = false;
        self.retry_at = None;
        self.error = None;
        let update = self.update_attempt(Status::Running, None, now);
        self.open_attempt.get_or_insert(row);
        update
    }

    fn end_attempt(&mut self, status: Status, exit_code: Option<i32>) {
        self.exit_code = exit_code;
        self.deadline = None;
        self.crashes = 0;
        self.stop_awaiting_signal();
        // A restart goes on inside a failed body, but tries anything else anew.
        if status == Status::Failed && !self.kind.has_body() {
            self.continues_attempt = false;
            self.set_pause(None);
        }
    }

    fn reopen(&mut self, reopening: &Reopening) {
        match (reopening.renews_count, &mut self.detail) {
            (Some(rounds), Detail::Loop { rounds_before_restart, .. }) => {
                *rounds_before_restart = rounds;
            }
            (Some(_), _) => self.retries_used = 0,
            (None, _) => {}
        }
        if reopening.drops_retry {
            self.retry_at = None;
            self.continues_attempt = true;
        }
        if reopening.renews_attempts {
            self.attempts = 0;
            self.continues_attempt = false;
        }
        if reopening.forgets_crashes {
            self.crashes = 0;
        }
        if reopening.overrules_dispute
            && let Some(stale) = &mut self.stale
        {
            stale.dispute = Dispute::Overruled;
        }
        self.is_restarting |= reopening.is_restart;
        self.ending = None;
        self.deadline = None;
        self.unsettle(Status::Pending);
    }

    fn unsettle(&mut self, status: Status) {
        self.status = status;
        self.error = None;
        self.ended = None;
    }

    /// Closes the open attempt, unless it runs or waits.
    fn update_attempt(
        &mut self,
        status: Status,
        error: Option<Reason>,
        now: Time,
    ) -> Option<AttemptUpdate> {
        let row = self.open_attempt?;
        let has_ended = !matches!(status, Status::Running | Status::Waiting);
        if has_ended {
            self.open_attempt = None;
        }
        Some(AttemptUpdate { row, status, ended: has_ended.then_some(now), error, trace: None })
    }

    fn set_kind(&mut self, kind: NodeKind) {
        if self.kind != kind {
            self.kind = kind;
            self.detail = Detail::of(kind);
        }
    }

    fn set_pause(&mut self, time: Option<Time>) {
        if let Detail::Loop { next_round: until, .. } | Detail::Sleep { until } = &mut self.detail {
            *until = time;
        }
    }

    fn set_doubt(&mut self, doubt: bool) {
        if let Detail::Request { is_in_doubt } = &mut self.detail {
            *is_in_doubt = doubt;
        }
    }

    fn stop_awaiting_signal(&mut self) {
        if let Detail::Wait { signal } = &mut self.detail {
            *signal = None;
        }
    }

    fn stale_mut(&mut self) -> &mut Stale {
        self.stale.get_or_insert_default()
    }
}

/// The ending as it was before the `catch` or `on_cancel` that led to this one.
fn before_its_handler(ending: Ending) -> Ending {
    match ending {
        Ending::Recovered(error) => Ending::Catching { error, then: OnFailure::Fail },
        Ending::Discarded(error) => Ending::Catching { error, then: OnFailure::Continue },
        Ending::CancelHandled(error) => Ending::ChildCancelled(error),
        other => other,
    }
}
