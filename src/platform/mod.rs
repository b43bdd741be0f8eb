//! What flowrun asks of Linux beyond the standard library. No other folder names `nix` or `/proc`.

pub mod files;
pub mod group;
mod init;
pub mod locks;
pub mod processes;
pub mod resources;
pub mod signals;
pub mod terminal;

pub use init::leave_a_reaper_behind;
pub use nix::errno::Errno;
pub use nix::sys::signal::Signal;
pub use nix::unistd::Pid;
