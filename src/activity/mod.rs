//! One program or HTTP request: start it, stream what it says, stop it.

mod backend;
pub mod background;
mod capture;
mod exit;
mod files;
pub mod http;
mod invocation;
mod orphans;
mod pid_file;
mod program;
mod scratch;
mod search_path;
mod shell;
mod slurm;

pub use backend::Backend;
pub use capture::Capture;
pub use exit::Exit;
pub use files::{Control, FailureDirective};
pub use invocation::{Invocation, Line};
pub use orphans::{collect_orphans, has_orphans, stop_leftovers, stop_orphans};
pub use pid_file::PidFile;
pub use program::{Running, Stopping};
pub use scratch::{Files, Scratch, Written, private_dir};
pub use shell::{ShellScript, has_pipefail};
