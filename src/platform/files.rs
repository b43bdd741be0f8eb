//! Files, pipes and descriptors.

use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{AtFlags, FcntlArg, OFlag, fcntl};
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::stat::{FileStat, SFlag, fstat, fstatat};
use nix::sys::statfs::{self, fstatfs};
pub use nix::unistd::read;
use nix::unistd::{AccessFlags, access};

/// Opens it for reading. If it is a pipe, this does not wait for a writer.
pub fn open_without_waiting(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(OFlag::O_NONBLOCK.bits()).open(path)
}

/// A file that is only in memory.
pub fn anonymous(name: &str) -> io::Result<File> {
    Ok(memfd_create(name, MFdFlags::MFD_CLOEXEC)?.into())
}

pub fn set_nonblocking(file: impl AsFd) -> io::Result<()> {
    Ok(fcntl(file, FcntlArg::F_SETFL(OFlag::O_NONBLOCK)).map(drop)?)
}

/// The system may refuse, and the pipe then works as before.
pub fn enlarge_pipe(pipe: impl AsFd, size: usize) {
    let _ = fcntl(pipe, FcntlArg::F_SETPIPE_SZ(size as i32));
}

pub fn write_all(file: impl AsFd, mut bytes: &[u8]) -> Result<(), Errno> {
    while !bytes.is_empty() {
        match nix::unistd::write(&file, bytes) {
            Ok(written) => bytes = &bytes[written..],
            // Whoever shares the file has made it non-blocking.
            Err(Errno::EAGAIN | Errno::EINTR) => std::thread::sleep(Duration::from_millis(1)),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Unlike the file's mode, this knows of a `noexec` mount.
pub fn may_execute(path: &Path) -> bool {
    access(path, AccessFlags::X_OK).is_ok()
}

pub fn is_same_file(one: impl AsFd, other: impl AsFd) -> bool {
    let identity = |file: FileStat| (file.st_dev, file.st_ino);
    fstat(one).map(identity) == fstat(other).map(identity)
}

pub fn is_pipe(file: impl AsFd) -> bool {
    fstat(file).is_ok_and(|file| file.st_mode & SFlag::S_IFMT.bits() == SFlag::S_IFIFO.bits())
}

/// Whether it is on NFS or FUSE.
pub fn is_remote(file: &File) -> io::Result<bool> {
    let remote = [statfs::NFS_SUPER_MAGIC, statfs::FUSE_SUPER_MAGIC];
    Ok(remote.contains(&fstatfs(file)?.filesystem_type()))
}

pub fn inode(dir: &File, name: &str) -> Result<u64, Errno> {
    fstatat(dir, name, AtFlags::empty()).map(|file| file.st_ino)
}
