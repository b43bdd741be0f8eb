//! What is remembered of each step, item, round and process instance.
//!
//! Anyone can read a node, but only a `Transition` changes it.

mod ending;
mod kind;
mod nodes;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod transition;

pub use ending::Ending;
pub use kind::NodeKind;
pub use nodes::Nodes;
pub use state::{Dispute, LockUse, Node, Stale};
pub use stored::StoredNode;
pub use transition::{Reopening, Transition};
