//! The files beside the database: a log for each attempt that said something, and checkpoints.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::Store;
use crate::activity::private_dir;

/// Both streams of one attempt, as they came. The file is made by the first write.
pub struct Log {
    path: PathBuf,
    file: Option<File>,
}

impl Log {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn file(&mut self) -> io::Result<&File> {
        let file = match self.file.take() {
            Some(file) => file,
            None => {
                private_dir(self.path.parent().expect("a log is in a folder"))?;
                OpenOptions::new().append(true).create(true).mode(0o600).open(&self.path)?
            }
        };
        Ok(self.file.insert(file))
    }

    pub fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.file()?.write_all(bytes)
    }

    /// Its last bytes, up to `most`, as text.
    pub fn tail(&self, most: u64) -> io::Result<String> {
        let mut bytes = Vec::new();
        if let Some(mut file) = self.read()? {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(most)))?;
            file.take(most).read_to_end(&mut bytes)?;
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Gives nothing if the attempt has said nothing.
    pub fn read(&self) -> io::Result<Option<File>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }
}

impl Store {
    pub(super) fn logs_dir(&self, run: i64) -> PathBuf {
        self.dir.join(format!("logs/{}-{run}", self.token))
    }

    pub fn log(&self, run: i64, attempt: u32) -> Log {
        let path = self.logs_dir(run).join(format!("{attempt}.log"));
        Log { path, file: None }
    }

    /// The last row that has a log. It is past the run's last attempt if the database has lost its
    /// newest commits, as in a copy that lacks `state.db-wal`.
    pub fn last_logged(&self, run: i64) -> u32 {
        let logs = self.logs_dir(run).read_dir().into_iter().flatten().flatten();
        let rows =
            logs.filter_map(|log| log.file_name().to_str()?.strip_suffix(".log")?.parse().ok());
        rows.max().unwrap_or(0)
    }

    pub fn checkpoints_dir(&self, run: i64) -> PathBuf {
        self.dir.join(format!("checkpoints/{}-{run}", self.token))
    }
}

/// What came of removing files.
#[derive(Default)]
pub struct Removed {
    pub bytes: u64,
    /// Each path that had to stay, and why.
    pub left: Vec<String>,
}

impl Removed {
    /// Removes a file, or as much of a folder as it can.
    pub fn remove(&mut self, path: &Path) {
        match self.try_remove(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                self.left.push(format!("{}: {error}", path.display()));
            }
            _ => {}
        }
    }

    fn try_remove(&mut self, path: &Path) -> io::Result<()> {
        let found = path.symlink_metadata()?;
        if !found.is_dir() {
            return fs::remove_file(path).map(|()| self.bytes += found.len());
        }
        // Tools such as Go leave read-only folders. If it is someone else's, what follows fails.
        if found.permissions().mode() & 0o700 != 0o700 {
            let _ = fs::set_permissions(path, Permissions::from_mode(0o700));
        }
        let left = self.left.len();
        for entry in path.read_dir()? {
            self.remove(&entry?.path());
        }
        if self.left.len() == left { fs::remove_dir(path) } else { Ok(()) }
    }
}
