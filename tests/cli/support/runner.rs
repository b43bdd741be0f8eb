//! A command that runs beside the test, and is killed by its id if the test leaves it behind.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::Once;

use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, kill, sigaction};
use nix::unistd::Pid;

use super::{Finished, until};

pub struct Runner {
    child: Child,
    stdout: File,
    stderr: File,
}

impl Runner {
    /// Both streams go to files, so that nothing blocks on a full pipe.
    pub fn spawn(command: &mut Command) -> Self {
        let stdout = tempfile::tempfile().unwrap();
        let stderr = tempfile::tempfile().unwrap();
        command.stdout(stdout.try_clone().unwrap());
        command.stderr(stderr.try_clone().unwrap());
        let child = command.spawn().unwrap();
        Self { child, stdout, stderr }
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id() as i32), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn stdout(&self) -> String {
        text(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        text(&self.stderr)
    }

    #[track_caller]
    pub fn wait(mut self) -> Finished {
        until("the command to end", || self.has_ended());
        let status = self.child.wait().unwrap();
        Finished {
            code: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()),
            stdout: self.stdout(),
            stderr: self.stderr(),
        }
    }

    /// Sends the signal and waits for the end.
    #[track_caller]
    pub fn stop(self, signal: Signal) -> Finished {
        self.signal(signal);
        self.wait()
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Under `nohup cargo test &`, HUP, INT and QUIT are ignored, and every program that a test starts
/// would inherit that. A handler that does nothing spares the tests as well, and is not inherited.
pub(super) fn pass_on_no_ignored_signals() {
    extern "C" fn carry_on(_: std::ffi::c_int) {}
    static DONE: Once = Once::new();
    DONE.call_once(|| {
        let handler = SigHandler::Handler(carry_on);
        let action = SigAction::new(handler, SaFlags::SA_RESTART, SigSet::empty());
        for signal in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM] {
            // SAFETY: the handler does nothing, and what is put back was there before.
            unsafe {
                let before = sigaction(signal, &action).unwrap();
                if !matches!(before.handler(), SigHandler::SigIgn) {
                    sigaction(signal, &before).unwrap();
                }
            }
        }
    });
}

fn text(file: &File) -> String {
    let mut bytes = vec![0; file.metadata().unwrap().len() as usize];
    file.read_exact_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes).into_owned()
}
