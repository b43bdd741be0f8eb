//! How a node's own work ended.

use serde::{Deserialize, Serialize};

use crate::record::{OnFailure, Reason, Status};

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
