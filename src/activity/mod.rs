//! One program or HTTP request: start it, stream what it says, stop it.

pub mod background;
mod capture;
mod files;
pub mod http;
mod invocation;
mod orphans;
mod program;
mod roster;
mod scratch;
mod search_path;
mod shell;
pub mod slurm;

pub use capture::Capture;
pub use files::{Control, Word};
pub use invocation::{Invocation, Line};
pub use orphans::{collect_orphans, has_orphans, stop_leftovers, stop_orphans};
pub use program::{Exit, Running, Stopping};
pub use roster::Roster;
pub use scratch::{Files, Scratch, Written, private_dir};
pub use shell::{ShellScript, has_pipefail};
