//! Opens a state directory, making or migrating it if need be.

use std::fs::{self, File, OpenOptions};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::claims::Claims;
use super::migrations::MIGRATIONS;
use super::{Store, trouble};
use crate::activity::private_dir;
use crate::platform::{Errno, files};
use crate::record::Problem;

const FILE: &str = "state.db";
/// "flow" in ASCII. It tells our files from other SQLite files.
const APPLICATION_ID: i32 = 0x666c_6f77;
/// Without any one of these, what a runner writes is lost, or another runner is let in.
const VITAL: [&str; 3] = [FILE, "state.db-wal", "runners.lock"];

impl Store {
    pub fn open(dir: &Path) -> Result<Self> {
        Self::connect(dir).map_err(|error| match error.downcast_ref::<rusqlite::Error>() {
            Some(sqlite) if sqlite.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                foreign(dir).into()
            }
            _ => trouble(format!("cannot open the state in {}", dir.display()), error),
        })
    }

    /// For commands that only look, and so leave no state directory behind.
    pub fn open_existing(dir: &Path) -> Result<Option<Self>> {
        let exists = dir.join(FILE).try_exists();
        let exists =
            exists.with_context(|| format!("cannot open the state in {}", dir.display()))?;
        exists.then(|| Self::open(dir)).transpose()
    }

    fn connect(dir: &Path) -> Result<Self> {
        private_dir(dir)?;
        let dir = dir.canonicalize()?;
        let claims = Claims::open(&dir)?;
        if !dir.join(FILE).exists() {
            // In a folder that holds other things, `*` would hide those from git too.
            if dir.read_dir()?.count() == 1 {
                fs::write(dir.join(".gitignore"), "*\n")?;
            }
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(dir.join(FILE))?;
        }
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut db = Connection::open_with_flags(dir.join(FILE), flags)?;
        // A read would leave files beside it that stay read-only after it is writable again.
        anyhow::ensure!(!db.is_readonly("main")?, "{FILE} is read-only");
        db.busy_handler(Some(wait_for_writer))?;
        db.set_prepared_statement_cache_capacity(64);
        let mut store = Self {
            token: String::new(),
            opened: (File::open(&dir)?, Vec::new()),
            claims,
            batch: Default::default(),
            db,
            dir,
        };
        store.migrate()?;
        // A short log is soon written over, and syncing that is twice as fast as syncing growth.
        store.db.execute_batch(
            "PRAGMA synchronous = FULL;
             PRAGMA wal_autocheckpoint = 200;
             PRAGMA journal_size_limit = 8000000;",
        )?;
        store.token = store.db.query_row("SELECT token FROM origin", [], |row| row.get(0))?;
        let vital = VITAL.into_iter().map(|name| Ok((name, store.inode(name)?)));
        store.opened.1 = vital.collect::<Result<_>>()?;
        store.claims.opened()?;
        Ok(store)
    }

    fn inode(&self, name: &str) -> Result<u64, Errno> {
        files::inode(&self.opened.0, name)
    }

    /// SQLite would go on writing to a deleted file without a word.
    pub fn check_present(&self) -> Result<()> {
        match self.opened.1.iter().find(|(name, inode)| self.inode(name) != Ok(*inode)) {
            Some((name, _)) => bail!("{} has been deleted", self.dir.join(name).display()),
            None => Ok(()),
        }
    }

    fn migrate(&self) -> Result<()> {
        let pragma = |name| self.db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let version = pragma("user_version")? as usize;
        if version > MIGRATIONS.len() {
            let message = format!(
                "{} was written by a newer flowrun: it has format version {version}, and this one \
                 knows up to {}",
                self.dir.join(FILE).display(),
                MIGRATIONS.len()
            );
            return Err(Problem::state(message)
                .hint("upgrade flowrun, or use another --state-dir")
                .into());
        }
        if pragma("application_id")? != APPLICATION_ID {
            if version > 0
                || self.one("SELECT 1 FROM sqlite_schema LIMIT 1", [], |_| Ok(()))?.is_some()
            {
                return Err(foreign(&self.dir).into());
            }
            self.db
                .execute_batch("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;")?;
        }
        if version < MIGRATIONS.len() {
            self.write(|| {
                MIGRATIONS[version..].iter().try_for_each(|migration| migration(self))?;
                self.db.pragma_update(None, "application_id", APPLICATION_ID)?;
                Ok(self.db.pragma_update(None, "user_version", MIGRATIONS.len() as i32)?)
            })?;
        }
        Ok(())
    }
}

fn foreign(dir: &Path) -> Problem {
    Problem::state(format!("{} is not a database of flowrun's", dir.join(FILE).display()))
        .hint("it was left untouched; move it away, or use another --state-dir")
}

/// Commits are short, so try often, and at uneven times so that no writer starves. The lock is
/// given up for lost after some minutes.
fn wait_for_writer(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(fastrand::u64(
        100..=200 * (tries as u64 + 1).min(25),
    )));
    tries < 100_000
}
