//! Locks that the kernel drops when their holder dies, so that none can go stale.
//!
//! Run N's lock is byte N of one file. Unlike a lock on a whole file, it can be looked at without
//! being taken, so `status` never gets in the way of `restart`.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

use super::Store;
use crate::activity::private_dir;

/// The right to change a run.
pub struct Claim(#[expect(dead_code, reason = "closing it is the release")] File);

/// A process's `lock`.
pub struct NamedLock(#[expect(dead_code, reason = "closing it is the release")] File);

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
        match file.try_lock() {
            Ok(()) => {
                std::fs::write(path, run_id).map(|()| Ok(NamedLock(file))).map_err(Into::into)
            }
            Err(TryLockError::WouldBlock) => Ok(Err(std::fs::read_to_string(path)?)),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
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
