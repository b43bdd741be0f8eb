//! The Slurm job of a step that `srun` launches: name it, stop it, and tell whether Slurm ended it.

mod controller;
mod ending;
mod error_file;
mod job;
mod notices;
mod options;
mod receipt;
mod stop;

pub use ending::ended;
pub use job::Job;
pub(super) use stop::{remove, signal};
