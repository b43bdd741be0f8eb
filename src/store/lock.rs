//! Locks that the kernel drops when their holder dies, so that none can go stale.
//!
//! Run N's lock is byte N of one file. Unlike a lock on a whole file, it can be looked at without
//! being taken, so `status` never gets in the way of `restart`.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use super::Store;
use crate::activity::private_dir;
use crate::record::Run;

/// The right to change a run.
pub struct Claim(#[expect(dead_code, reason = "closing it is the release")] File);

/// A process's `lock`. Its file holds the id of the run that took it last.
pub struct NamedLock(File);

const RESERVED: &str = "\nreserved";

impl NamedLock {
    /// Keeps others out after it is dropped, for as long as its run is due to be picked up. A
    /// scheduler's run must not lose its turn to a sleep that a runner in the foreground sits out.
    pub fn reserve(&self) -> Result<()> {
        Ok(self.0.write_all_at(RESERVED.as_bytes(), self.0.metadata()?.len())?)
    }
}

fn private_file(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).create(true).truncate(false).mode(0o600).open(path)
}

pub fn open(dir: &Path) -> io::Result<File> {
    private_file(&dir.join("runners.lock"))
}

fn byte(number: i64) -> libc::flock {
    libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: number as _,
        l_len: 1,
        l_pid: 0,
    }
}

/// Runs are numbered from 1, which leaves byte 0 for this.
pub fn turn_to_open(dir: &Path) -> io::Result<File> {
    let file = open(dir)?;
    fcntl(&file, FcntlArg::F_OFD_SETLKW(&byte(0)))?;
    Ok(file)
}

impl Store {
    /// Gives nothing if the run has a runner.
    pub fn claim(&self, run: i64) -> Result<Option<Claim>> {
        let file = open(&self.dir)?;
        match fcntl(&file, FcntlArg::F_OFD_SETLK(&byte(run))) {
            Ok(_) => Ok(Some(Claim(file))),
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn has_runner(&self, run: i64) -> Result<bool> {
        let mut lock = byte(run);
        fcntl(&self.locks, FcntlArg::F_OFD_GETLK(&mut lock))?;
        Ok(i32::from(lock.l_type) != libc::F_UNLCK)
    }

    /// Takes the name for a run, or gives the id of the run that holds it.
    pub fn lock(&self, name: &str, run_id: &str) -> Result<Result<NamedLock, String>> {
        let dir = self.dir.join("locks");
        private_dir(&dir)?;
        let path = dir.join(super::runs::digest(name));
        let file = private_file(&path)?;
        let is_taken = match file.try_lock() {
            Ok(()) => false,
            Err(TryLockError::WouldBlock) => true,
            Err(TryLockError::Error(error)) => return Err(error.into()),
        };
        let text = std::fs::read_to_string(&path)?;
        let holder = text.lines().next().unwrap_or_default();
        let is_due = |run: Run| run.wake.is_some() && !run.status.is_for_good();
        let is_reserved = text.ends_with(RESERVED) && holder != run_id;
        if is_taken || is_reserved && self.with_id(holder)?.is_some_and(is_due) {
            return Ok(Err(holder.into()));
        }
        std::fs::write(path, run_id)?;
        Ok(Ok(NamedLock(file)))
    }

    /// SQLite would go on writing to a deleted file without a word.
    pub fn check_present(&self) -> Result<()> {
        anyhow::ensure!(
            self.locks.metadata()?.nlink() > 0,
            "{} has been deleted",
            self.dir.display()
        );
        Ok(())
    }

    /// The same for a state directory that is moved, and different for a copy.
    pub fn identity(&self) -> Result<(u64, u64)> {
        let file = self.locks.metadata()?;
        let born = file.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        Ok((file.ino(), born.map_or(file.dev(), |born| born.as_nanos() as u64)))
    }
}
