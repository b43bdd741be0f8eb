//! flowrun's inner workings. The command line is the only interface.
//!
//! `docs/architecture.md` says what each folder is for, and in which order they import.

mod activity;
mod cli;
mod definition;
mod engine;
mod expr;
mod platform;
mod record;
mod report;
mod store;
mod web;

pub use cli::main;
