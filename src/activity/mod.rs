//! One program or HTTP request: start it, stream what it says, stop it.

mod capture;
mod files;
mod group;
pub mod http;
mod invocation;
mod orphans;
mod program;
mod roster;
mod scratch;
pub mod slurm;
mod terminal;

pub use capture::Capture;
pub use files::{Control, Word};
pub use invocation::{Invocation, Line};
pub use orphans::stop_orphans;
pub use program::{Exit, Running, Stopping};
pub use roster::Roster;
pub use scratch::{Files, Scratch, private_dir};
pub use terminal::{Loan, Terminal};
