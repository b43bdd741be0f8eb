//! A node's state, and what can be asked of it.

use serde::{Deserialize, Serialize};

use super::{Ending, NodeKind};
use crate::record::{Key, Reason, Sealed, Status, Time};

/// The present state of one key. Earlier states live on as attempts.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub(super) number: u32,
    pub(super) kind: NodeKind,
    pub(super) status: Status,
    pub(super) nonce: u64,
    pub(super) attempts: u32,
    pub(super) continues_attempt: bool,
    pub(super) open_attempt: Option<u32>,
    pub(super) retries_used: u32,
    pub(super) retry_at: Option<Time>,
    pub(super) may_have_acted: bool,
    pub(super) is_restarting: bool,
    pub(super) crashes: u8,
    pub(super) is_undo_applied: bool,
    pub(super) has_payload: bool,
    pub(super) exit_code: Option<i32>,
    pub(super) started: Option<Time>,
    pub(super) ended: Option<Time>,
    pub(super) deadline: Option<Time>,
    pub(super) ending: Option<Ending>,
    pub(super) error: Option<Reason>,
    pub(super) stale: Option<Box<Stale>>,
    pub(super) detail: Detail,
}

/// What only some kinds of node have.
#[derive(Clone, Debug)]
pub(super) enum Detail {
    Plain,
    Instance { cancelled: Option<Reason>, lock: Option<Box<LockUse>> },
    Loop { total: u32, rounds_before_restart: u32, next_round: Option<Time> },
    Sleep { until: Option<Time> },
    Wait { signal: Option<Box<str>> },
    Request { is_in_doubt: bool },
}

impl Detail {
    pub(super) fn of(kind: NodeKind) -> Self {
        match kind {
            NodeKind::Instance => Self::Instance { cancelled: None, lock: None },
            NodeKind::Each | NodeKind::Repeat => {
                Self::Loop { total: 0, rounds_before_restart: 0, next_round: None }
            }
            NodeKind::Sleep => Self::Sleep { until: None },
            NodeKind::Wait => Self::Wait { signal: None },
            NodeKind::Http => Self::Request { is_in_doubt: false },
            _ => Self::Plain,
        }
    }
}

impl Default for Detail {
    fn default() -> Self {
        Self::of(NodeKind::default())
    }
}

/// Stored decisions that an edit has outdated, to be worked out again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stale {
    pub condition: bool,
    pub items: bool,
    pub dispute: Dispute,
    pub inputs: Vec<String>,
}

/// Whether a loop's new list has been found to replace items that are done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Dispute {
    #[default]
    None,
    Open,
    /// The operator has said to go on.
    Overruled,
}

/// A child instance's `lock`, from when it asks for it until it is done with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockUse {
    pub name: Sealed,
    /// Whether it has had its turn, and so goes before the run's other calls.
    pub is_held: bool,
}

impl Node {
    /// A pending node, for work that has never been done.
    pub fn new(number: u32) -> Self {
        Self { number, nonce: fastrand::u64(..), ..Self::default() }
    }

    /// For a copy that is only shown, of a run that has no runner.
    pub fn show_as_unattended(&mut self) {
        if self.status == Status::Running {
            self.status = Status::Interrupted;
        }
    }

    /// Orders siblings as they started, and names the row in the database.
    pub fn number(&self) -> u32 {
        self.number
    }

    pub fn kind(&self) -> NodeKind {
        self.kind
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// Drawn anew whenever the work is meant to be done anew. It makes the idempotency key.
    pub fn nonce(&self) -> u64 {
        self.nonce
    }

    /// How many attempts, or iterations of a body, have started.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Whether the next walk goes on with the latest attempt, and does not start another.
    pub fn continues_attempt(&self) -> bool {
        self.continues_attempt
    }

    /// The row of the attempt that has not ended.
    pub fn open_attempt(&self) -> Option<u32> {
        self.open_attempt
    }

    /// Counted since the last restart.
    pub fn retries_used(&self) -> u32 {
        self.retries_used
    }

    /// When the next attempt is due.
    pub fn retry_at(&self) -> Option<Time> {
        self.retry_at
    }

    /// Whether it has come far enough to have had an effect.
    pub fn may_have_acted(&self) -> bool {
        self.may_have_acted
    }

    /// Whether a restart has reopened it, and it has not started again yet.
    pub fn is_restarting(&self) -> bool {
        self.is_restarting
    }

    /// How many runners in a row have died during its attempts.
    pub fn crashes(&self) -> u8 {
        self.crashes
    }

    /// Whether a restart has already acted on this handler step's `undoes`.
    pub fn is_undo_applied(&self) -> bool {
        self.is_undo_applied
    }

    pub fn has_payload(&self) -> bool {
        self.has_payload
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit_code
    }

    pub fn started(&self) -> Option<Time> {
        self.started
    }

    pub fn ended(&self) -> Option<Time> {
        self.ended
    }

    /// When its `timeout` is up.
    pub fn deadline(&self) -> Option<Time> {
        self.deadline
    }

    /// Nothing, while its own work has not ended.
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    pub fn error(&self) -> Option<&Reason> {
        self.error.as_ref()
    }

    /// Its error if that began here, and is not just passing up from inside.
    pub fn own_error(&self, key: &Key) -> Option<&Reason> {
        self.error().filter(|error| error.step == Some(key.path()))
    }

    pub fn stale(&self) -> Option<&Stale> {
        self.stale.as_deref()
    }

    /// How many items or rounds a loop has.
    pub fn total(&self) -> u32 {
        if let Detail::Loop { total, .. } = self.detail { total } else { 0 }
    }

    /// The rounds that do not count toward a `repeat`'s `max`.
    pub fn rounds_before_restart(&self) -> u32 {
        match self.detail {
            Detail::Loop { rounds_before_restart, .. } => rounds_before_restart,
            _ => 0,
        }
    }

    /// When a `sleep`, or the pause between two rounds, is over.
    pub fn paused_until(&self) -> Option<Time> {
        match self.detail {
            Detail::Loop { next_round: until, .. } | Detail::Sleep { until } => until,
            _ => None,
        }
    }

    /// The signal that it waits for.
    pub fn signal(&self) -> Option<&str> {
        if let Detail::Wait { signal } = &self.detail { signal.as_deref() } else { None }
    }

    /// Tells one wait from any other, also from a later one at the same step.
    pub fn wait_id(&self) -> String {
        format!("{}-{}-{:x}", self.number, self.attempts, self.nonce)
    }

    /// Whether a request with its idempotency key may have arrived, though no answer came.
    pub fn is_in_doubt(&self) -> bool {
        matches!(self.detail, Detail::Request { is_in_doubt: true })
    }

    /// Why a process instance was cancelled. It is set before the clean-up that this causes.
    pub fn cancelled(&self) -> Option<&Reason> {
        if let Detail::Instance { cancelled, .. } = &self.detail {
            cancelled.as_ref()
        } else {
            None
        }
    }

    pub fn lock(&self) -> Option<&LockUse> {
        if let Detail::Instance { lock, .. } = &self.detail { lock.as_deref() } else { None }
    }
}
