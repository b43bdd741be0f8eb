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
use sha2::{Digest, Sha256};

use crate::platform::Errno;
use crate::platform::files::is_remote;
use crate::platform::locks::{ByteLock, is_locked};
use crate::platform::processes::{boot_id, host_name};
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

impl Claims {
    /// Waits for the turn to open the database, since switching a new file to WAL ignores the busy
    /// timeout. `opened` ends that turn.
    pub fn open(dir: &Path) -> Result<Rc<Self>> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(true).truncate(false).mode(0o600);
        let claims =
            Self { file: options.open(dir.join("runners.lock"))?, own: RefCell::default() };
        ByteLock::Exclusive.wait_and_set(&claims.file, OPENING)?;
        claims.keep_other_hosts_out(dir)?;
        Ok(claims.into())
    }

    pub fn opened(&self) -> io::Result<()> {
        Ok(ByteLock::Released.set(&self.file, OPENING)?)
    }

    /// SQLite's write-ahead log is indexed in shared memory, which two hosts do not share.
    fn keep_other_hosts_out(&self, dir: &Path) -> Result<()> {
        let name = host_name()?;
        // Containers share a kernel, but each may have its own cache of a remote file.
        let is_remote = is_remote(&self.file)?;
        let digest = Sha256::digest([&*boot_id(), if is_remote { &name } else { "" }].concat());
        let byte = HOSTS + 1 + i64::from(u32::from_le_bytes(digest[..4].try_into()?));
        let mut last = String::new();
        (&self.file).read_to_string(&mut last)?;
        if is_locked(&self.file, HOSTS, byte - HOSTS)? || is_locked(&self.file, byte + 1, 0)? {
            let message = format!(
                "the host {} has {} open, and two hosts at once would corrupt it",
                last.trim(),
                dir.display()
            );
            let hint = "give the command on that host, or wait until its flowrun has ended, or \
                give each host a --state-dir on its own disk";
            return Err(Problem::refused(message).hint(hint).into());
        }
        ByteLock::Shared.set(&self.file, byte)?;
        if last.trim() != name {
            // It is only for that message, so a full disk need not keep a reader out.
            let _ = self.file.write_all_at(format!("{name:64}").as_bytes(), 0);
        }
        Ok(())
    }

    pub fn claim(self: &Rc<Self>, run: i64) -> Result<Option<Claim>> {
        match ByteLock::Exclusive.set(&self.file, run) {
            Ok(()) => {
                let is_new = self.own.borrow_mut().insert(run);
                Ok(is_new.then(|| Claim(self.clone(), run)))
            }
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub fn is_claimed(&self, run: i64) -> Result<bool> {
        Ok(self.own.borrow().contains(&run) || is_locked(&self.file, run, 1)?)
    }

    /// The same for a state directory that is moved, and different for a copy.
    pub fn identity(&self) -> Result<(u64, u64)> {
        let file = self.file.metadata()?;
        let born = file.created().ok().and_then(|born| born.duration_since(UNIX_EPOCH).ok());
        Ok((file.ino(), born.map_or(file.dev(), |born| born.as_nanos() as u64)))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.own.borrow_mut().remove(&self.1);
        let _ = ByteLock::Released.set(&self.0.file, self.1);
    }
}
