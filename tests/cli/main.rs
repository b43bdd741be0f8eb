//! flowrun as users meet it: the real binary, SQLite and processes.

mod definition;
mod failures;
mod faults;
mod iterating;
mod launching;
mod restarting;
mod running;
mod scheduling;
mod support;
