//! An interpreter that remembers. It walks a definition and records each node; a node that has been
//! recorded gives its stored result. So `run`, `restart` and the scheduler are one walk.

mod ambient;
pub mod cancel;
mod child_cancels;
mod cleanup;
mod finish;
mod host;
mod journal;
mod locks;
mod lull;
mod outcome;
mod pickup;
mod plan;
mod restart;
mod runner;
pub mod scheduler;
mod signal;
mod slots;
mod start;
mod stop;
mod survivors;
mod takeover;
mod turns;
mod wakeups;
mod walk;

pub use cleanup::{check_cleanup_repeatable, has_cleanup_left};
pub use host::{Host, OnSignal};
pub use plan::{Intent, Line, Refusal};
pub use restart::{Restart, RestartRequest};
pub use runner::{Mode, Runner};
pub use signal::{Addressee, send_signal};
pub use start::Start;
pub use takeover::claim;
pub use walk::shared_checkpoints;
