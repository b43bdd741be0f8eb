//! What a step's programs print from the background, after the step has ended.
//!
//! Their pipes must stay open, or their next write would kill them. So each goes to a reader that
//! outlives the runner.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::rc::Rc;

use tokio::net::unix::pipe::Receiver;
use tokio::process::Command;

use crate::platform::{Errno, files};
use crate::record::secret::{Masker, Secrets};

/// Copies the pipe to `sink`, and once that is closed, to nowhere.
pub fn relay(pipe: OwnedFd, sink: impl Into<Stdio>) {
    let mut reader = Command::new("/bin/sh");
    reader.args(["-c", "cat; exec cat > /dev/null"]).stdin(pipe).stdout(sink).stderr(Stdio::null());
    let _ = reader.current_dir("/").process_group(0).spawn();
}

/// Masks one such pipe into a log, for as long as the runner lives.
pub struct MaskedRelay {
    pipe: Receiver,
    masker: Masker,
    secrets: Rc<RefCell<Secrets>>,
    log: PathBuf,
}

impl MaskedRelay {
    pub fn new(pipe: &OwnedFd, secrets: Rc<RefCell<Secrets>>, log: PathBuf) -> io::Result<Self> {
        let (reader, writer) = io::pipe()?;
        let ours = Receiver::from_owned_fd(reader.into())?;
        relay(pipe.try_clone()?, writer);
        Ok(Self { pipe: ours, masker: Masker::default(), secrets, log })
    }

    pub async fn run(mut self) {
        while self.pipe.readable().await.is_ok() && self.copy() {
            tokio::task::consume_budget().await;
        }
    }

    /// Copies some of what has come, and tells whether more may come.
    fn copy(&mut self) -> bool {
        let mut buffer = vec![0; 64 * 1024];
        let size = match files::read(&self.pipe, &mut buffer) {
            Err(Errno::EAGAIN) => {
                // This tells the runtime to wait for more.
                let _ = self.pipe.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
                return true;
            }
            read => read.unwrap_or(0),
        };
        let shown = self.masker.push(&self.secrets.borrow(), &buffer[..size], size == 0);
        // The log is not kept open, so that a relay costs one descriptor.
        let _ =
            File::options().append(true).open(&self.log).and_then(|mut log| log.write_all(&shown));
        size > 0
    }
}

impl Drop for MaskedRelay {
    fn drop(&mut self) {
        self.copy();
    }
}
