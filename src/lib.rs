//! flowrun's inner workings. The command line is the only interface.
//!
//! The folders, each of which imports only from those before it: `record`, `expr`, `definition`,
//! `activity`, `store`, `engine`, `report`, `web`, `cli`.

mod activity;
mod cli;
mod definition;
mod engine;
mod expr;
mod record;
mod report;
mod store;
mod web;

pub use cli::main;
