//! Running a process: its steps and their order, retries, signals, restarts and the commands.

mod actions;
mod commands;
mod crashes;
mod environment;
mod graphs;
mod hints;
mod leftovers;
mod lost_files;
mod order;
mod partial_outputs;
mod plain_commands;
mod programs;
mod restart;
mod retried_calls;
mod retries;
mod signals;
mod state;
mod state_folder;
mod strays;
mod timeouts;
