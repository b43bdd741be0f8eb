//! An interpreter that remembers. It walks a definition and records each node; a node that has been
//! recorded gives its stored result. So `run`, `restart` and the scheduler are one walk.

mod base_scope;
pub mod cancel;
mod child_cancels;
mod cleanup;
mod finish;
mod idle;
mod journal;
mod locks;
mod outcome;
mod plan;
mod restart;
mod runner;
mod runtime;
mod scheduled_run;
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
pub use plan::{Intent, Line, Refusal};
pub use restart::{Restart, RestartRequest};
pub use runner::{Mode, Runner};
pub use runtime::{OnSignal, Runtime};
pub use signal::{Addressee, send_signal};
pub use start::Start;
pub use takeover::claim;
pub use walk::shared_checkpoints;
