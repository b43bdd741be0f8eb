//! The files through which an attempt talks back. They may hold secrets, so they are private, lie
//! outside the state directory, and go as soon as they are read.

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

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
    /// Made, and the spent ones removed, while a program runs and the runner has nothing to do.
    spare: RefCell<Option<Files>>,
    spent: RefCell<Vec<PathBuf>>,
}

pub struct Files {
    /// Unique among all attempts on the machine.
    pub name: String,
    pub output: PathBuf,
    pub control: PathBuf,
}

impl Scratch {
    pub fn inside(parent: &Path) -> Self {
        let token = format!("{:016x}", fastrand::u64(..));
        Self {
            dir: parent.join([PREFIX, &token].concat()),
            token,
            made: Cell::new(0),
            spare: RefCell::default(),
            spent: RefCell::default(),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn take(&self) -> io::Result<Files> {
        // A step, or the system's cleaner, may have emptied the temporary folder meanwhile.
        let spare = self.spare.take().filter(|spare| spare.output.exists());
        spare.map_or_else(|| self.make(), Ok)
    }

    fn make(&self) -> io::Result<Files> {
        let name = format!("{}-{}", self.token, self.made.replace(self.made.get() + 1));
        let output = self.dir.join(format!("{name}.output"));
        let control = output.with_extension("control");
        if File::create_new(&output).is_err() {
            // Not recursive: if the name is taken, the folder is someone else's.
            DirBuilder::new().mode(0o700).create(&self.dir)?;
            File::create_new(&output)?;
        }
        File::create_new(&control)?;
        Ok(Files { name, output, control })
    }

    /// Does the file work that would otherwise stand between two steps.
    pub fn get_ahead(&self) {
        for path in self.spent.take() {
            let _ = fs::remove_file(path);
        }
        let mut spare = self.spare.borrow_mut();
        *spare = spare.take().or_else(|| self.make().ok());
    }

    /// Reads a file, up to a little past the limit, and disposes of it.
    fn consume(&self, path: PathBuf) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        // A step may have put a pipe in its place.
        match File::options().read(true).custom_flags(nix::libc::O_NONBLOCK).open(&path) {
            Ok(file) => file.take(limits::OUTPUTS.most as u64 + 4096).read_to_end(&mut bytes)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => 0,
            Err(error) => return Err(error),
        };
        if bytes.is_empty() {
            self.spent.borrow_mut().push(path);
        } else {
            let _ = fs::remove_file(path);
        }
        Ok(bytes)
    }

    pub fn collect(&self, files: Files) -> (Result<Values, Failure>, Control) {
        let _ = fs::remove_file(files.output.with_extension("script"));
        let outputs = match self.consume(files.output) {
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
        let control = self.consume(files.control).unwrap_or_default();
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
