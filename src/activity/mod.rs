//! One program or HTTP request: start it, stream what it says, stop it.

pub mod background;
mod capture;
mod files;
mod group;
pub mod http;
mod init;
mod invocation;
mod orphans;
mod processes;
mod program;
mod roster;
mod scratch;
mod shell;
pub mod slurm;
mod terminal;

pub use capture::Capture;
pub use files::{Control, Word};
pub use init::leave_a_reaper_behind;
pub use invocation::{Invocation, Line};
pub use orphans::{collect_orphans, has_orphans, stop_leftovers, stop_orphans};
pub use processes::{boot_id, check_visible};
pub use program::{Exit, Running, Stopping};
pub use roster::Roster;
pub use scratch::{Files, Scratch, Written, private_dir};
pub use shell::{ShellScript, has_pipefail};
pub use terminal::{Loan, Terminal};
