//! The words that every other folder shares: paths, statuses, errors, events.

mod attempt;
mod event;
mod failure;
pub mod garbled;
mod key;
pub mod limits;
mod node;
mod path;
mod payload;
mod problem;
mod run;
mod sealed;
pub mod secret;
mod status;
mod time;
pub mod wording;

pub use attempt::{Attempt, AttemptUpdate, NotedGroup, Trace};
pub use event::{Event, Events, Happening, Inbox, Stream};
pub use failure::{Failure, FailureKind, Reason};
pub use key::{Key, Segment, Slot};
pub use node::{
    Dispute, Ending, LockUse, Node, NodeKind, Nodes, Reopening, Stale, StoredNode, Transition,
};
pub use path::{Relation, StepPath};
pub use payload::Payload;
pub use problem::{Problem, ProblemKind};
pub use run::{Home, Incident, Note, Options, Run};
pub use sealed::Sealed;
pub(crate) use status::named;
pub use status::{OnFailure, RunStatus, Status};
pub use time::{Time, parse_duration};

/// Named values, in the order in which they were given.
pub type Values = serde_json::Map<String, serde_json::Value>;
