//! What a node stands for.

use serde::{Deserialize, Serialize};

use crate::record::{Slot, named};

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
