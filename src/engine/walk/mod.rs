//! The walk itself. Each file adds the methods for one kind of node to `Context`.

mod actions;
mod attempt;
mod block;
mod call;
mod checkpoints;
mod context;
mod descend;
mod each;
mod handlers;
mod lock;
mod pause;
mod program;
mod repeat;
mod retry;
mod scope;
mod step;
mod supervise;
mod surroundings;

pub use checkpoints::shared_checkpoints;
pub(super) use checkpoints::sweep as sweep_checkpoints;
pub(super) use context::Context;
pub(super) use descend::{cancel_child, fetch_secrets, give_up_waiting};
pub(super) use pause::Lull;
