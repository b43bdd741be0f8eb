//! flowrun as users meet it: the real binary, SQLite and processes.

mod console;
mod definition;
mod failures;
mod faults;
mod formats;
mod iterating;
mod launching;
mod layout;
mod manual;
mod restarting;
mod running;
mod scheduling;
mod shell;
mod support;
