//! The files through which an attempt talks back. They may hold secrets, so they are private, lie
//! outside the state directory, and go as soon as they are read.

use std::cell::{Cell, RefCell};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::SystemTime;

use super::program::Pipes;
use super::{Control, files};
use crate::platform::files::open_without_waiting;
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
    /// Empty files of attempts that have ended, to be removed while the next program runs. That
    /// makes a chain about 2% faster.
    spent: RefCell<Vec<PathBuf>>,
    /// Made while a program runs and the runner has nothing to do.
    spare: RefCell<Option<Files>>,
}

pub struct Files {
    /// Unique among all attempts on the machine.
    pub name: String,
    pub output: PathBuf,
    pub control: PathBuf,
    /// Tells the output file from another that has taken its name.
    identity: Identity,
    /// Set if the script was too long to be an argument.
    pub(super) script: OnceLock<PathBuf>,
    /// For the first try at starting the program.
    pub(super) pipes: Mutex<Option<Pipes>>,
}

type Identity = (u64, Option<SystemTime>);

fn identity(file: &Metadata) -> Identity {
    (file.ino(), file.created().ok())
}

/// What an attempt wrote.
pub struct Written {
    /// As far as they could be read.
    pub outputs: Values,
    /// Why they are not all that the program meant to give.
    pub flaw: Option<Failure>,
    pub control: Control,
}

/// Reads up to a little past the limit.
fn read(path: &Path) -> io::Result<Vec<u8>> {
    // A step may have put a pipe in its place.
    let file = open_without_waiting(path)?;
    let mut bytes = Vec::new();
    file.take(limits::OUTPUTS.most as u64 + 4096).read_to_end(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn read_outputs(path: &Path) -> (Values, Option<Failure>) {
    let flaw = match read(path) {
        Ok(bytes) if bytes.len() <= limits::OUTPUTS.most => return files::outputs(&bytes),
        Ok(_) => Failure::limit(format!(
            "$FLOWRUN_OUTPUT is past {}; write the data to a file, and output its path",
            limits::OUTPUTS
        )),
        Err(error) => {
            Failure::new(FailureKind::Output, format!("cannot read $FLOWRUN_OUTPUT: {error}"))
        }
    };
    (Values::new(), Some(flaw))
}

/// Whether an attempt's outputs still lie in this folder of a dead runner.
pub(super) fn has_outputs(dir: &Path) -> bool {
    let mut entries = dir.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        entry.path().extension().is_some_and(|extension| extension == "output")
            && entry.metadata().is_ok_and(|file| file.len() > 0)
    })
}

impl Scratch {
    pub fn inside(parent: &Path) -> Self {
        let token = format!("{:016x}", fastrand::u64(..));
        Self {
            dir: parent.join([PREFIX, &token].concat()),
            token,
            made: Cell::new(0),
            spent: RefCell::default(),
            spare: RefCell::default(),
        }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn take(&self) -> io::Result<Files> {
        // A step, or the system's cleaner, may have emptied the temporary folder meanwhile.
        let spare =
            self.spare.take().filter(|spare| spare.output.exists() && spare.control.exists());
        spare.map_or_else(|| self.make_files(), Ok)
    }

    /// Makes the next attempt's files and pipes while a program runs. That makes a chain about 3%
    /// faster, of which the pipes are 1%.
    pub fn get_ahead(&self) {
        let mut spare = self.spare.borrow_mut();
        *spare = spare.take().or_else(|| self.make_files().ok());
    }

    pub fn remove_spent(&self) {
        self.spent.take().iter().for_each(|path| _ = fs::remove_file(path));
    }

    fn make_files(&self) -> io::Result<Files> {
        let name = format!("{}-{}", self.token, self.made.replace(self.made.get() + 1));
        let output = self.dir.join(format!("{name}.output"));
        let control = output.with_extension("control");
        let identity = identity(&self.make(&output)?.metadata()?);
        self.make(&control)?;
        Ok(Files {
            name,
            output,
            control,
            identity,
            script: OnceLock::new(),
            pipes: Mutex::new(Pipes::new().ok()),
        })
    }

    /// No file is used twice, since a program that an earlier attempt left may still have it open.
    fn make(&self, path: &Path) -> io::Result<File> {
        File::create_new(path).or_else(|_| {
            // Not recursive: if the name is taken, the folder is someone else's.
            DirBuilder::new().mode(0o700).create(&self.dir)?;
            File::create_new(path)
        })
    }

    /// Reads a file and disposes of it.
    fn consume<T: Default>(
        &self,
        path: PathBuf,
        found: &io::Result<Metadata>,
        read: impl Fn(&Path) -> T,
    ) -> T {
        if found.as_ref().is_ok_and(|file| file.is_file() && file.len() == 0) {
            self.spent.borrow_mut().push(path);
            return T::default();
        }
        let content = read(&path);
        let _ = fs::remove_file(path);
        content
    }

    pub fn collect(&self, files: Files) -> Written {
        files.script.get().map(fs::remove_file);
        let [output, control] = [&files.output, &files.control].map(|path| path.symlink_metadata());
        // A step may put another file in the place of its outputs. But if the control file is gone
        // too, both were cleaned away, and the step's next `>>` has made a new one.
        let is_lost = match &output {
            Ok(output) => control.is_err() && identity(output) != files.identity,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        let (outputs, flaw) = self.consume(files.output, &output, read_outputs);
        let control = self.consume(files.control, &control, |path| read(path).unwrap_or_default());
        let lost = || {
            let message = format!(
                "$FLOWRUN_OUTPUT was removed while the step ran, so its outputs may be lost; keep \
                 whatever cleans {} away from it, or give flowrun another TMPDIR",
                self.dir.parent().unwrap_or(&self.dir).display()
            );
            Failure::new(FailureKind::Output, message)
        };
        let control = Control::parse(&String::from_utf8_lossy(&control));
        Written { outputs, flaw: is_lost.then(lost).or(flaw), control }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if self.made.get() > 0 {
            let _ = fs::remove_dir_all(&self.dir);
        }
    }
}
