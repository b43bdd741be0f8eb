//! The files through which an attempt talks back. They may hold secrets, so they are private, lie
//! outside the state directory, and go as soon as they are read.

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use super::program::Pipes;
use super::{Control, files};
use crate::record::{Failure, FailureKind, Values, limits};

pub const PREFIX: &str = "flowrun-";

pub fn private_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

/// A runner's folder of such files. It is made when first needed, and removed at the end.
pub struct Scratch {
    dir: PathBuf,
    token: String,
    made: Cell<u64>,
    /// Files that were left empty. Renaming one takes a third of the time of making and removing
    /// it.
    blanks: RefCell<Vec<PathBuf>>,
    /// Made while a program runs and the runner has nothing to do.
    spare: RefCell<Option<Files>>,
}

pub struct Files {
    /// Unique among all attempts on the machine.
    pub name: String,
    pub output: PathBuf,
    pub control: PathBuf,
    /// Set if the script was too long to be an argument.
    pub(super) script: OnceLock<PathBuf>,
    /// For the first try at starting the program.
    pub(super) pipes: Mutex<Option<Pipes>>,
}

impl Scratch {
    pub fn inside(parent: &Path) -> Self {
        let token = format!("{:016x}", fastrand::u64(..));
        Self {
            dir: parent.join([PREFIX, &token].concat()),
            token,
            made: Cell::new(0),
            blanks: RefCell::default(),
            spare: RefCell::default(),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn take(&self) -> io::Result<Files> {
        // A step, or the system's cleaner, may have emptied the temporary folder meanwhile.
        let spare = self.spare.take().filter(|spare| spare.output.exists());
        spare.map_or_else(|| self.make_files(), Ok)
    }

    /// Does the work that would otherwise stand between two steps.
    pub fn get_ahead(&self) {
        let mut spare = self.spare.borrow_mut();
        *spare = spare.take().or_else(|| self.make_files().ok());
    }

    fn make_files(&self) -> io::Result<Files> {
        let name = format!("{}-{}", self.token, self.made.replace(self.made.get() + 1));
        let output = self.dir.join(format!("{name}.output"));
        let control = output.with_extension("control");
        self.make(&output).and_then(|()| self.make(&control))?;
        Ok(Files {
            name,
            output,
            control,
            script: OnceLock::new(),
            pipes: Mutex::new(Pipes::new().ok()),
        })
    }

    fn make(&self, path: &Path) -> io::Result<()> {
        let blank = self.blanks.borrow_mut().pop();
        if blank.is_none_or(|blank| fs::rename(blank, path).is_err())
            && File::create_new(path).is_err()
        {
            // Not recursive: if the name is taken, the folder is someone else's.
            DirBuilder::new().mode(0o700).create(&self.dir)?;
            File::create_new(path)?;
        }
        Ok(())
    }

    /// Reads a file, up to a little past the limit, and disposes of it.
    fn consume(&self, path: PathBuf, is_abandoned: bool) -> io::Result<Vec<u8>> {
        let is_blank =
            |file: Metadata| file.is_file() && file.len() == 0 && !file.permissions().readonly();
        let mut bytes = Vec::new();
        if is_abandoned && path.symlink_metadata().is_ok_and(is_blank) {
            self.blanks.borrow_mut().push(path);
            return Ok(bytes);
        }
        // A step may have put a pipe in its place.
        let opened = File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(&path);
        let _ = fs::remove_file(path);
        match opened {
            Ok(file) => file.take(limits::OUTPUTS.most as u64 + 4096).read_to_end(&mut bytes)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            Err(error) => return Err(error),
        };
        Ok(bytes)
    }

    /// `are_abandoned` says that the attempt has left nothing running that could still write to
    /// them.
    pub fn collect(&self, files: Files, are_abandoned: bool) -> (Result<Values, Failure>, Control) {
        files.script.get().map(fs::remove_file);
        let outputs = match self.consume(files.output, are_abandoned) {
            Ok(bytes) if bytes.len() > limits::OUTPUTS.most => Err(Failure::limit(format!(
                "$FLOWRUN_OUTPUT is past {}; write the data to a file, and output its path",
                limits::OUTPUTS
            ))),
            Ok(bytes) => files::outputs(&String::from_utf8_lossy(&bytes)),
            Err(error) => Err(Failure::new(
                FailureKind::Output,
                format!("cannot read $FLOWRUN_OUTPUT: {error}"),
            )),
        };
        let control = self.consume(files.control, are_abandoned).unwrap_or_default();
        (outputs, Control::parse(&String::from_utf8_lossy(&control)))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.made.get() > 0 {
            let _ = fs::remove_dir_all(&self.dir);
        }
    }
}
