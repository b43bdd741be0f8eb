//! What happens when a step has failed: handlers, failure behaviours and cancellation.

mod aftermath;
mod cancel;
mod catch;
mod clean_up;
mod control;
mod endings;
mod escalation;
mod finally;
mod history;
mod keep_going;
mod late_cancel;
mod left_waiting;
mod on_failure;
mod own_paths;
