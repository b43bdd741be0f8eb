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
mod recent;
mod repeat;
mod retry;
mod run;
mod scope;
mod step;
mod supervise;
mod surroundings;

pub use checkpoints::shared_checkpoints;
pub(super) use checkpoints::sweep as sweep_checkpoints;
pub(super) use context::Context;
