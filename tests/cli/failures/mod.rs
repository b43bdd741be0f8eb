//! What happens when a step has failed: handlers, failure behaviours and cancellation.

mod cancel;
mod catch;
mod control;
mod endings;
mod escalation;
mod finally;
mod history;
mod keep_going;
mod on_failure;
