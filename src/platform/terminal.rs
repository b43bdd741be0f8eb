//! The controlling terminal, which one step at a time may borrow.

use std::cell::{Cell, LazyCell};
use std::fs::File;
use std::time::Duration;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, raise};
use nix::sys::termios::{SetArg, Termios, tcgetattr, tcsetattr};
use nix::sys::wait::{Id, WaitPidFlag, WaitStatus, waitid};
use nix::unistd::{Pid, getpgrp, tcgetpgrp, tcsetpgrp};

use super::group;

pub struct Terminal {
    device: LazyCell<Option<File>>,
    borrower: Cell<Option<Pid>>,
}

/// While this lives, the terminal is a step's.
pub struct Loan<'a> {
    terminal: &'a Terminal,
    /// Put back afterwards: a program that is killed at a password prompt leaves echo off.
    modes: Option<Termios>,
}

impl Default for Terminal {
    fn default() -> Self {
        Self { device: LazyCell::new(|| File::open("/dev/tty").ok()), borrower: Cell::new(None) }
    }
}

impl Terminal {
    /// Gets ready to lend it, before the borrower can change its modes.
    pub fn offer(&self) -> Loan<'_> {
        let modes = self.device.as_ref().and_then(|device| tcgetattr(device).ok());
        Loan { terminal: self, modes }
    }

    fn is_held_by(&self, group: Pid) -> bool {
        self.device.as_ref().is_some_and(|device| tcgetpgrp(device) == Ok(group))
    }

    /// Changes the terminal from the background, which would otherwise stop us.
    fn change(&self, change: impl FnOnce(&File) -> nix::Result<()>) {
        if let Some(device) = &*self.device
            && let Ok(before) =
                SigSet::from(Signal::SIGTTOU).thread_swap_mask(SigmaskHow::SIG_BLOCK)
        {
            let _ = change(device);
            let _ = before.thread_set_mask();
        }
    }

    /// Makes the group the foreground one, if that is ours to give.
    fn pass_to(&self, group: Pid) {
        if self.is_held_by(getpgrp()) {
            self.change(|device| tcsetpgrp(device, group));
            // It may have been stopped for reading before it had the terminal.
            group::send([group], Signal::SIGCONT);
        }
    }

    fn take_from(&self, group: Pid) {
        if self.is_held_by(group) {
            self.change(|device| tcsetpgrp(device, getpgrp()));
        }
    }

    /// Resolves if the group is stopped for using the terminal without having borrowed it.
    pub async fn wanted_by(&self, group: Pid) {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if self.device.is_none() {
                return std::future::pending().await;
            }
            let stopped = waitid(Id::PGid(group), WaitPidFlag::WSTOPPED | WaitPidFlag::WNOHANG);
            match (stopped, self.borrower.get() == Some(group)) {
                (Ok(WaitStatus::Stopped(_, Signal::SIGTTIN | Signal::SIGTTOU)), false) => return,
                // Ctrl-Z reached only the borrower. Stop as if it had reached us.
                (Ok(WaitStatus::Stopped(..)), true) if self.is_held_by(group) => {
                    self.take_from(group);
                    let _ = raise(Signal::SIGTSTP);
                }
                // This hands it over again once the shell has brought us back to the foreground.
                (_, true) => self.pass_to(group),
                _ => {}
            }
        }
    }
}

impl Loan<'_> {
    /// Tells whether there is a terminal, so that Ctrl-C now goes to the group and not to us.
    pub fn give_to(&self, group: Pid) -> bool {
        self.terminal.borrower.set(Some(group));
        self.terminal.pass_to(group);
        self.terminal.device.is_some()
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        if let Some(group) = self.terminal.borrower.take() {
            self.terminal.take_from(group);
        }
        if let Some(modes) = self.modes.as_ref()
            && self.terminal.is_held_by(getpgrp())
        {
            self.terminal.change(|device| tcsetattr(device, SetArg::TCSANOW, modes));
        }
    }
}

/// Whether stderr is a terminal on which another job is in the foreground.
pub fn is_in_background() -> bool {
    tcgetpgrp(std::io::stderr()).is_ok_and(|group| group != getpgrp())
}

/// Lets this thread write while a step has the terminal, which `stty tostop` would stop it for.
pub fn allow_background_writes() {
    let _ = SigSet::from(Signal::SIGTTOU).thread_block();
}

pub fn forbid_background_writes() {
    let _ = SigSet::from(Signal::SIGTTOU).thread_unblock();
}
