//! A node as the JSON of the `state` column. These names are part of the format.

use serde::{Deserialize, Serialize};

use super::state::Detail;
use super::{Ending, LockUse, Node, NodeKind, Stale};
use crate::record::{Reason, Status, Time};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredNode {
    kind: NodeKind,
    nonce: u64,
    attempts: u32,
    #[serde(skip_serializing_if = "is_default")]
    carries_on: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    open: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    spent: u32,
    #[serde(skip_serializing_if = "is_default")]
    began: bool,
    #[serde(skip_serializing_if = "is_default")]
    in_doubt: bool,
    #[serde(skip_serializing_if = "is_default")]
    restarting: bool,
    #[serde(skip_serializing_if = "is_default")]
    crashes: u8,
    #[serde(skip_serializing_if = "is_default")]
    heeded: bool,
    #[serde(skip_serializing_if = "is_default")]
    has_payload: bool,
    #[serde(skip_serializing_if = "is_default")]
    total: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ended: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deadline: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wake: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    signal: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ending: Option<Ending>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cancelled: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stale: Option<Box<Stale>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    lock: Option<Box<LockUse>>,
}

impl From<Node> for StoredNode {
    fn from(node: Node) -> Self {
        let common = Self {
            kind: node.kind,
            nonce: node.nonce,
            attempts: node.attempts,
            carries_on: node.continues_attempt,
            open: node.open_attempt,
            spent: node.retries_used,
            began: node.may_have_acted,
            restarting: node.is_restarting,
            crashes: node.crashes,
            heeded: node.is_undo_applied,
            has_payload: node.has_payload,
            exit_code: node.exit_code,
            started: node.started,
            ended: node.ended,
            deadline: node.deadline,
            retry_at: node.retry_at,
            ending: node.ending,
            error: node.error,
            stale: node.stale,
            ..Self::default()
        };
        match node.detail {
            Detail::Plain => common,
            Detail::Instance { cancelled, lock } => Self { cancelled, lock, ..common },
            Detail::Loop { total, rounds_before_restart, next_round } => {
                Self { total, spent: rounds_before_restart, wake: next_round, ..common }
            }
            Detail::Sleep { until } => Self { wake: until, ..common },
            Detail::Wait { signal } => Self { signal, ..common },
            Detail::Request { is_in_doubt } => Self { in_doubt: is_in_doubt, ..common },
        }
    }
}

impl StoredNode {
    /// The number and the status have columns of their own.
    pub fn into_node(self, number: u32, status: Status) -> Node {
        let detail = match Detail::of(self.kind) {
            Detail::Plain => Detail::Plain,
            Detail::Instance { .. } => {
                Detail::Instance { cancelled: self.cancelled, lock: self.lock }
            }
            Detail::Loop { .. } => Detail::Loop {
                total: self.total,
                rounds_before_restart: self.spent,
                next_round: self.wake,
            },
            Detail::Sleep { .. } => Detail::Sleep { until: self.wake },
            Detail::Wait { .. } => Detail::Wait { signal: self.signal },
            Detail::Request { .. } => Detail::Request { is_in_doubt: self.in_doubt },
        };
        Node {
            number,
            status,
            detail,
            kind: self.kind,
            nonce: self.nonce,
            attempts: self.attempts,
            continues_attempt: self.carries_on,
            open_attempt: self.open,
            retries_used: if self.kind.is_loop() { 0 } else { self.spent },
            may_have_acted: self.began,
            is_restarting: self.restarting,
            crashes: self.crashes,
            is_undo_applied: self.heeded,
            has_payload: self.has_payload,
            exit_code: self.exit_code,
            started: self.started,
            ended: self.ended,
            deadline: self.deadline,
            retry_at: self.retry_at,
            ending: self.ending,
            error: self.error,
            stale: self.stale,
        }
    }
}
