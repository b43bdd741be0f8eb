//! Restarting a run: what is kept, what is done again, what is refused, and the ways out.

pub mod advice;
mod dry_run;
mod edits;
mod from;
mod generated;
mod inputs;
mod lock;
mod moved;
mod property;
mod redoing;
mod restartable;
mod resume;
mod skip;
mod undoes;
mod variables;
mod ways_out;
pub mod work;
