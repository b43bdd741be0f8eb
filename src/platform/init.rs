//! As process 1, as in a container, flowrun inherits every orphan and must reap it, or
//! `kill -0` would find the zombie for ever.

use std::fs::File;

use nix::sys::signal::{SigSet, SigmaskHow, Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, fork, getpgrp, getpid, setpgid, tcgetpgrp, tcsetpgrp};

/// In process 1, goes on in a child, and stays behind to reap and to pass signals on. Reaping in
/// the runner itself would take away the exit codes that it waits for.
///
/// # Safety
///
/// No other thread may have been started.
pub unsafe fn leave_a_reaper_behind() -> nix::Result<()> {
    if getpid().as_raw() != 1 {
        return Ok(());
    }
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    // SAFETY: there is only this thread.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        std::process::exit(reap(child)?);
    }
    // In a group of its own, the child gets each signal once: from the terminal, or passed on.
    let terminal = File::open("/dev/tty").ok().filter(|device| tcgetpgrp(device) == Ok(getpgrp()));
    setpgid(getpid(), getpid())?;
    terminal.map(|device| tcsetpgrp(device, getpid())).transpose()?;
    mask.thread_set_mask()
}

/// Gives the child's exit code.
fn reap(child: Pid) -> nix::Result<i32> {
    loop {
        match SigSet::all().wait()? {
            Signal::SIGCHLD => {}
            signal => _ = kill(child, signal),
        }
        loop {
            match waitpid(None, Some(WaitPidFlag::WNOHANG | WaitPidFlag::WUNTRACED)) {
                Ok(WaitStatus::Exited(pid, code)) if pid == child => return Ok(code),
                Ok(WaitStatus::Signaled(pid, signal, _)) if pid == child => {
                    return Ok(128 + signal as i32);
                }
                // After Ctrl-Z there is no shell that could let it go on.
                Ok(WaitStatus::Stopped(pid, _)) if pid == child => _ = kill(child, Signal::SIGCONT),
                Ok(WaitStatus::StillAlive) | Err(_) => break,
                Ok(_) => {}
            }
        }
    }
}
