//! Who is at work in a state directory, told by locks on the bytes of one file. The kernel drops
//! them when their holder dies, so none can go stale.
//!
//! Run N's lock is byte N. Unlike a lock on a whole file, it can be looked at without being taken,
//! so `status` never gets in the way of `restart`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::rc::Rc;
use std::time::UNIX_EPOCH;

use anyhow::Result;
use nix::errno::Errno;
use nix::fcntl::{FcntlArg, fcntl};
use nix::libc::{self, F_RDLCK, F_UNLCK, F_WRLCK};
use nix::sys::statfs::{self, fstatfs};
use sha2::{Digest, Sha256};

use super::Store;
use crate::activity::boot_id;
use crate::record::Problem;

/// Runs are numbered from 1, which leaves this byte for the turn to open the database.
const OPENING: i64 = 0;
/// From here on, each host that has the database open shares one byte.
const HOSTS: i64 = 1 << 60;

/// All of one process's claims are on one descriptor, so that a run costs none.
pub struct Claims {
    file: File,
    own: RefCell<HashSet<i64>>,
}

/// The right to change a run.
pub struct Claim(Rc<Claims>, i64);

fn bytes(kind: i32, start: i64, length: i64) -> libc::flock {
    libc::flock {
        l_type: kind as _,
        l_whence: libc::SEEK_SET as _,
        l_start: start as _,
        l_len: length as _,
        l_pid: 0,
    }
}

impl Claims {
    /// Waits for the turn to open the database, since switching a new file to WAL ignores the busy
    /// timeout. `opened` ends that turn.
    pub fn open(dir: &Path) -> Result<Rc<Self>> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        let claims =
            Self { file: options.open(dir.join("runners.lock"))?, own: RefCell::default() };
        fcntl(&claims.file, FcntlArg::F_OFD_SETLKW(&bytes(F_WRLCK, OPENING, 1)))?;
        claims.keep_other_hosts_out(dir)?;
        Ok(claims.into())
    }

    pub fn opened(&self) -> io::Result<()> {
        Ok(self.set(F_UNLCK, OPENING)?)
    }

    fn set(&self, kind: i32, byte: i64) -> nix::Result<()> {
        fcntl(&self.file, FcntlArg::F_OFD_SETLK(&bytes(kind, byte, 1))).map(drop)
    }

    /// Whether another process has a lock in there. A length of 0 goes to the end.
    fn is_locked(&self, start: i64, length: i64) -> Result<bool> {
        let mut lock = bytes(F_WRLCK, start, length);
        fcntl(&self.file, FcntlArg::F_OFD_GETLK(&mut lock))?;
        Ok(i32::from(lock.l_type) != F_UNLCK)
    }

    /// SQLite's write-ahead log is indexed in shared memory, which two hosts do not share.
    fn keep_other_hosts_out(&self, dir: &Path) -> Result<()> {
        let name = nix::sys::utsname::uname()?.nodename().to_string_lossy().into_owned();
        // Containers share a kernel, but each may have its own cache of a remote file.
        let remote = [statfs::NFS_SUPER_MAGIC, statfs::FUSE_SUPER_MAGIC];
        let is_remote = remote.contains(&fstatfs(&self.file)?.filesystem_type());
        let digest = Sha256::digest([&*boot_id(), if is_remote { &name } else { "" }].concat());
        let byte = HOSTS + 1 + i64::from(u32::from_le_bytes(digest[..4].try_into()?));
        let mut last = String::new();
        (&self.file).read_to_string(&mut last)?;
        if self.is_locked(HOSTS, byte - HOSTS)? || self.is_locked(byte + 1, 0)? {
            let message = format!(
                "the host {} has {} open, and two hosts at once would corrupt it",
                last.trim(),
                dir.display()
            );
            let hint = "give the command on that host, or wait until its flowrun has ended, or \
                give each host a --state-dir on its own disk";
            return Err(Problem::refused(message).hint(hint).into());
        }
        self.set(F_RDLCK, byte)?;
        if last.trim() != name {
            // It is only for that message, so a full disk need not keep a reader out.
            let _ = self.file.write_all_at(format!("{name:64}").as_bytes(), 0);
        }
        Ok(())
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.own.borrow_mut().remove(&self.1);
        let _ = self.0.set(F_UNLCK, self.1);
    }
}

impl Store {
    /// Gives nothing if the run has a runner.
    pub fn claim(&self, run: i64) -> Result<Option<Claim>> {
        match self.claims.set(F_WRLCK, run) {
            Ok(()) => {
                let is_new = self.claims.own.borrow_mut().insert(run);
                Ok(is_new.then(|| Claim(self.claims.clone(), run)))
            }
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn has_runner(&self, run: i64) -> Result<bool> {
        Ok(self.claims.own.borrow().contains(&run) || self.claims.is_locked(run, 1)?)
    }

    /// The same for a state directory that is moved, and different for a copy.
    pub fn identity(&self) -> Result<(u64, u64)> {
        let file = self.claims.file.metadata()?;
        let born = file.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        Ok((file.ino(), born.map_or(file.dev(), |born| born.as_nanos() as u64)))
    }
}
