//! Restarting a run: what is kept, what is done again, what is refused, and the ways out.

mod detours;
mod dry_run;
mod edits;
mod elsewhere;
mod features;
mod fine_edits;
mod from;
mod generated;
mod inputs;
mod ledger;
mod lock;
mod moved;
mod operated;
mod operator;
mod outline;
mod property;
mod redoing;
mod restartable;
mod resume;
mod skip;
mod stale_work;
mod undoes;
mod unsafe_cleanup;
mod variables;
mod ways_out;
