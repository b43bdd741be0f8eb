//! The files beside the database: a log for each attempt that said something, and checkpoints.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::Store;
use crate::activity::private_dir;

/// Both streams of one attempt, as they came. The file is made by the first write.
pub struct Log {
    path: PathBuf,
    file: Option<File>,
}

impl Log {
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

    pub fn checkpoints_dir(&self, run: i64) -> PathBuf {
        self.dir.join(format!("checkpoints/{}-{run}", self.token))
    }
}

/// Removes a file or a whole folder, and tells how many bytes that freed.
pub fn remove(path: &Path) -> io::Result<u64> {
    let found = match path.symlink_metadata() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(0),
        found => found?,
    };
    if !found.is_dir() {
        return fs::remove_file(path).map(|()| found.len());
    }
    let inside = path.read_dir()?.map(|entry| remove(&entry?.path())).sum();
    fs::remove_dir(path).and(inside)
}
