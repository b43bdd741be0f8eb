//! How a walk of some part of a run came out.

use crate::record::{Ending, Node, Reason, Status};

#[derive(Clone, Debug)]
pub enum Outcome {
    /// What depends on it may start.
    Done,
    /// A later walk goes on with it.
    Waiting,
    /// It waits for an operator, since a child that does not escalate has failed.
    Held(Reason),
    Failed(Reason),
    /// It is under way, and a scheduler has put it aside through a sleep or a retry's wait. Unlike
    /// what merely waits, it gets to finish before a failure beside it is acted on.
    Parked,
    /// A signal, or the timeout of something around it, stopped it.
    Interrupted(Reason),
    Cancelled(Reason),
    Aborted(Reason),
}

impl Outcome {
    /// What a node that need not be walked again gives.
    pub fn recorded(node: &Node) -> Option<Self> {
        match (node.status(), node.ending(), node.error().cloned()) {
            (Status::Failed, Some(Ending::Aborted(_)), Some(error)) => Some(Self::Aborted(error)),
            (Status::Failed, _, Some(error)) => Some(Self::Failed(error)),
            (Status::Cancelled, Some(Ending::CancelHandled(_)), _) => Some(Self::Done),
            (Status::Cancelled, _, Some(error)) => Some(Self::Cancelled(error)),
            (status, ..) => status.is_finished().then_some(Self::Done),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Waiting => 1,
            Self::Held(_) => 2,
            Self::Failed(_) => 3,
            Self::Parked => 4,
            Self::Interrupted(_) => 5,
            Self::Cancelled(_) => 6,
            Self::Aborted(_) => 7,
        }
    }

    /// The graver of two, or the earlier if they are alike.
    pub fn or_worse(self, later: Self) -> Self {
        if later.rank() > self.rank() { later } else { self }
    }

    pub fn is_done(&self) -> bool {
        matches!(self, Self::Done)
    }

    /// Waiting is not an end, and runs no handler.
    pub fn is_waiting(&self) -> bool {
        matches!(self, Self::Waiting | Self::Held(_) | Self::Parked)
    }

    pub fn error(&self) -> Option<&Reason> {
        match self {
            Self::Done | Self::Waiting | Self::Parked => None,
            Self::Held(error)
            | Self::Failed(error)
            | Self::Interrupted(error)
            | Self::Cancelled(error)
            | Self::Aborted(error) => Some(error),
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Done => Status::Succeeded,
            Self::Waiting | Self::Held(_) | Self::Parked => Status::Waiting,
            Self::Failed(_) | Self::Aborted(_) => Status::Failed,
            Self::Interrupted(_) => Status::Interrupted,
            Self::Cancelled(_) => Status::Cancelled,
        }
    }
}
