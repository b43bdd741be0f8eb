//! How flowrun's own process takes signals.

use nix::sys::signal::{SigHandler, Signal, killpg, raise, signal};
use nix::unistd::getpgrp;

/// Makes a write past the file size limit an error and not our death, by a handler, since steps
/// would inherit an ignored signal. And if we have inherited an ignored SIGCHLD, no exit code would
/// reach us.
pub fn set_up() {
    extern "C" fn carry_on(_: std::ffi::c_int) {}
    // SAFETY: the handler does nothing.
    unsafe {
        let _ = signal(Signal::SIGXFSZ, SigHandler::Handler(carry_on));
        let _ = signal(Signal::SIGCHLD, SigHandler::SigDfl);
    }
}

pub fn is_under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status
        .lines()
        .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (Signal::SIGHUP as u32 - 1) & 1 == 1)
}

/// Returns once the shell lets flowrun go on.
pub fn stop_self() {
    let _ = raise(Signal::SIGSTOP);
}

/// An INT that flowrun has dealt with. It dies of it in the end, since only that tells a shell to
/// leave the loop that it runs flowrun in.
#[derive(Clone, Copy)]
pub enum Interrupt {
    Own,
    /// Ctrl-C went to a step that had the terminal, and so the shell has yet to get it.
    Group,
}

impl Interrupt {
    pub fn deliver(self) {
        // SAFETY: this installs no handler.
        let _ = unsafe { signal(Signal::SIGINT, SigHandler::SigDfl) };
        let _ = match self {
            Self::Own => raise(Signal::SIGINT),
            Self::Group => killpg(getpgrp(), Signal::SIGINT),
        };
    }
}
