//! What is remembered of each step, item, round and process instance.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::status::named;
use super::{Key, OnFailure, Reason, Slot, Status, Time, Values};

named! {
    #[derive(Default)]
    NodeKind {
        #[default]
        Instance = "process",
        Program = "run",
        Http = "http",
        Call = "call",
        Block = "block",
        Set = "set",
        Fail = "fail",
        Cancel = "cancel",
        Sleep = "sleep",
        Wait = "wait_for",
        Each = "for_each",
        Repeat = "repeat",
    }
}

impl NodeKind {
    /// Whether its attempts are iterations of the steps inside it.
    pub fn has_body(self) -> bool {
        matches!(self, Self::Call | Self::Block)
    }

    pub fn is_loop(self) -> bool {
        matches!(self, Self::Each | Self::Repeat)
    }

    pub fn is_leaf(self) -> bool {
        !self.has_body() && !self.is_loop() && self != Self::Instance
    }

    /// Whether each item or round has that slot to itself. A `repeat` has its `catch` and `finally`
    /// once, as a whole.
    pub fn has_per_item(self, slot: Slot) -> bool {
        self == Self::Each || self == Self::Repeat && matches!(slot, Slot::Body | Slot::OnCancel)
    }

    /// Whether it acts on the world outside the run.
    pub fn is_activity(self) -> bool {
        matches!(self, Self::Program | Self::Http)
    }
}

/// How a node's own work ended, and how far its error handling has come. Its `finally` comes after
/// and never changes this.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Succeeded,
    /// Its `catch` is next or under way; if that fails too, `then` decides.
    Catching {
        error: Reason,
        then: OnFailure,
    },
    Recovered(Reason),
    Discarded(Reason),
    Failed(Reason),
    Aborted(Reason),
    /// Its `on_cancel` is next or under way.
    ChildCancelled(Reason),
    CancelHandled(Reason),
    /// An operator did it by hand.
    Skipped,
}

impl Ending {
    pub fn status(&self) -> Status {
        match self {
            Self::Succeeded => Status::Succeeded,
            Self::Skipped => Status::Skipped,
            Self::Recovered(_) => Status::Recovered,
            Self::Discarded(_) => Status::Discarded,
            Self::Catching { .. } | Self::Failed(_) | Self::Aborted(_) => Status::Failed,
            Self::ChildCancelled(_) | Self::CancelHandled(_) => Status::Cancelled,
        }
    }

    pub fn error(&self) -> Option<&Reason> {
        match self {
            Self::Succeeded | Self::Skipped => None,
            Self::Catching { error, .. }
            | Self::Recovered(error)
            | Self::Discarded(error)
            | Self::Failed(error)
            | Self::Aborted(error)
            | Self::ChildCancelled(error)
            | Self::CancelHandled(error) => Some(error),
        }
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

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The present state of one key. Earlier states live on as attempts.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Node {
    /// Orders siblings as they started, and names the row.
    #[serde(skip)]
    pub number: u32,
    #[serde(skip)]
    pub status: Status,
    pub kind: NodeKind,
    /// Drawn anew whenever the work is meant to be done anew. It makes the idempotency key.
    pub nonce: u64,
    /// Attempts, or iterations of a body, started so far.
    pub attempts: u32,
    /// Whether the next walk carries on the latest attempt and does not start another.
    #[serde(skip_serializing_if = "is_default")]
    pub carries_on: bool,
    /// The row of the attempt that has not ended.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open: Option<u32>,
    /// Retries used since the last restart; for a `repeat`, the rounds before that restart.
    #[serde(skip_serializing_if = "is_default")]
    pub spent: u32,
    /// Whether it may have had an effect.
    #[serde(skip_serializing_if = "is_default")]
    pub began: bool,
    /// Whether a request with this idempotency key has had an outcome that nobody knows.
    #[serde(skip_serializing_if = "is_default")]
    pub in_doubt: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub restarting: bool,
    /// How many runners in a row died under it.
    #[serde(skip_serializing_if = "is_default")]
    pub crashes: u8,
    /// Whether a restart has already acted on this handler step's `undoes`.
    #[serde(skip_serializing_if = "is_default")]
    pub heeded: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_payload: bool,
    /// How many items or rounds a loop has.
    #[serde(skip_serializing_if = "is_default")]
    pub total: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// When the next attempt is due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_at: Option<Time>,
    /// When a `sleep`, or the pause between two rounds, is over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wake: Option<Time>,
    /// The signal that it waits for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ending: Option<Ending>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Reason>,
    /// Set on an instance before the clean-up that a `cancel` step causes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cancelled: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stale: Option<Box<Stale>>,
    /// Set on a child instance from when it asks for its `lock` until it is done with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lock: Option<Box<LockUse>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LockUse {
    /// Sealed.
    pub name: String,
    /// Whether it has had its turn, and so goes before the run's other calls.
    pub is_held: bool,
}

impl Node {
    /// Tells one wait from any other, also from a later one at the same step.
    pub fn wait_id(&self) -> String {
        format!("{}-{}-{:x}", self.number, self.attempts, self.nonce)
    }

    /// Its error if that began here, and is not just passing up from inside.
    pub fn own_error(&self, key: &Key) -> Option<&Reason> {
        self.error.as_ref().filter(|error| error.step == Some(key.path()))
    }
}

/// A node's values, sealed. They can be large, so they are read only when needed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Payload {
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub outputs: Values,
    /// The outputs of an attempt that did not succeed, which only the step's own handlers see.
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub partial_outputs: Values,
    /// Less its trailing newlines.
    #[serde(skip)]
    pub stdout: String,
    /// The size of a stdout that was too large to keep.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unkept: Option<u64>,
    /// Whether this stands in for a secret step's values, which only its own runner has.
    #[serde(skip_serializing_if = "is_default")]
    pub concealed: bool,
    #[serde(skip_serializing_if = "Values::is_empty")]
    pub inputs: Values,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub items: Vec<Value>,
    /// Relative to the run's directory, unless absolute.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub creates: Vec<String>,
}

/// One execution of a node. Attempts are only ever appended and ended.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// Its place among all of the run's attempts. It names the log file.
    pub row: u32,
    pub key: Key,
    pub number: u32,
    /// The iteration of the call or block around it.
    pub iteration: u32,
    pub status: Status,
    pub started: Time,
    pub ended: Option<Time>,
    pub error: Option<Reason>,
    pub trace: Option<Trace>,
}

/// How to find an attempt's programs after their runner has died, or after the attempt has failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The attempt's `FLOWRUN_OUTPUT`, which no other program has in its environment.
    pub marker: String,
    /// The name of its Slurm job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// Its process group, if that still had members when the attempt failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<NotedGroup>,
}

/// A process group, with what tells it from a later one that has the same id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotedGroup {
    pub id: i32,
    /// When it was noted, in clock ticks since boot.
    pub ticks: u64,
    /// The boot and the namespace in which the id has its meaning.
    pub realm: String,
}

/// A run's nodes. Keys sort so that whatever lies inside one is two ranges.
#[derive(Clone, Debug, Default)]
pub struct Nodes(pub BTreeMap<Key, Node>);

impl Nodes {
    pub fn get(&self, key: &Key) -> Option<&Node> {
        self.0.get(key)
    }

    pub fn status(&self, key: &Key) -> Status {
        self.get(key).map_or(Status::Pending, |node| node.status)
    }

    /// The node at `key` and all inside it.
    pub fn within(&self, key: &Key) -> impl Iterator<Item = (&Key, &Node)> {
        let between = |from: &str, to: &str| {
            let (from, to) = ([key.as_str(), from].concat(), [key.as_str(), to].concat());
            let bounds = (Bound::Included(&*from), Bound::Excluded(&*to));
            self.0.range::<str, _>(bounds)
        };
        // `0` follows `/`, and `\` follows `[`.
        let inside = between("/", "0").chain(between("[", "\\"));
        self.0.get_key_value(key).into_iter().chain(inside)
    }

    /// The steps at which failures began, in the order that the steps did.
    pub fn failures(&self) -> impl Iterator<Item = (&Key, &Node, &Reason)> {
        let failed =
            self.0.iter().filter(|(key, node)| node.status == Status::Failed && !key.is_instance());
        let mut failures: Vec<_> =
            failed.filter_map(|(key, node)| Some((key, node, node.own_error(key)?))).collect();
        failures.sort_by_key(|(_, node, _)| node.number);
        failures.into_iter()
    }

    /// The nodes that hold `key`, innermost first.
    pub fn around<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = (&'a Key, &'a Node)> {
        key.ancestors().filter_map(|key| self.0.get_key_value(key))
    }
}
