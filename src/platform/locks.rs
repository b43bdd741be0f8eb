//! Locks on single bytes of a file. They belong to the open file, and go when it is closed.

use std::fs::File;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc;

#[derive(Clone, Copy)]
pub enum ByteLock {
    Exclusive = libc::F_WRLCK as isize,
    Shared = libc::F_RDLCK as isize,
    Released = libc::F_UNLCK as isize,
}

impl ByteLock {
    fn over(self, start: i64, length: i64) -> libc::flock {
        libc::flock {
            l_type: self as _,
            l_whence: libc::SEEK_SET as _,
            l_start: start as _,
            l_len: length as _,
            l_pid: 0,
        }
    }

    /// Fails with `EAGAIN` or `EACCES` if another's lock is in the way.
    pub fn set(self, file: &File, byte: i64) -> Result<(), Errno> {
        fcntl(file, FcntlArg::F_OFD_SETLK(&self.over(byte, 1))).map(drop)
    }

    pub fn wait_and_set(self, file: &File, byte: i64) -> Result<(), Errno> {
        fcntl(file, FcntlArg::F_OFD_SETLKW(&self.over(byte, 1))).map(drop)
    }
}

/// Whether another process has a lock in there. A length of 0 goes to the end.
pub fn is_locked(file: &File, start: i64, length: i64) -> Result<bool, Errno> {
    let mut lock = ByteLock::Exclusive.over(start, length);
    fcntl(file, FcntlArg::F_OFD_GETLK(&mut lock))?;
    Ok(i32::from(lock.l_type) != libc::F_UNLCK)
}
