//! How a program ended, and whether that is a failure.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use crate::platform::Signal;
use crate::record::{Failure, FailureKind};

pub enum Exit {
    Status(ExitStatus),
    /// We ended it, so its exit code means nothing.
    Stopped,
    /// It tried to use a terminal that it had not been lent.
    WantedTerminal,
    /// The cluster ended it, so no exit code makes it a success.
    Ended(Failure),
}

impl Exit {
    /// As a shell gives it: 128 + N for a program that signal N killed.
    pub fn code(&self) -> Option<i32> {
        match self {
            Self::Status(status) => status.code().or(status.signal().map(|number| 128 + number)),
            Self::Ended(failure) => failure.exit_code,
            Self::Stopped | Self::WantedTerminal => None,
        }
    }

    /// Why this is a failure, if it is one.
    pub fn failure(&self, ok_exit_codes: &[i32]) -> Option<Failure> {
        let status = match self {
            Self::Status(status) => status,
            Self::Stopped => return None,
            Self::Ended(failure) => return Some(failure.clone()),
            Self::WantedTerminal => {
                let message = "it tried to read the terminal; give the step `interactive: true`, \
                    or give it `stdin`";
                return Some(Failure::new(FailureKind::Signal, message));
            }
        };
        let code = self.code().filter(|code| !ok_exit_codes.contains(code))?;
        let meaning = match code {
            126 => " (a command is not executable)",
            141 => " (SIGPIPE: a reader such as `head` or `grep -q` closed a pipe early)",
            127 => " (a command was not found)",
            _ => "",
        };
        let failure = match status.signal() {
            Some(number) => {
                let name = Signal::try_from(number).map_or("unnamed", Signal::as_str);
                Failure::new(FailureKind::Signal, format!("killed by signal {number} ({name})"))
            }
            None => Failure::new(FailureKind::Exit, format!("exited with code {code}{meaning}")),
        };
        Some(Failure { exit_code: Some(code), ..failure })
    }
}
