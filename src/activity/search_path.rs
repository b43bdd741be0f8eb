//! Finding a program by its name.

use std::ffi::OsStr;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// Looks a program up ourselves, since leaving it to the library would force a slow `fork`.
pub(super) fn find(program: &str, path: &OsStr, dir: &Path) -> Option<PathBuf> {
    if program.contains('/') {
        return Some(program.into());
    }
    let is_program = |file: &PathBuf| {
        file.metadata()
            .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
    };
    let folders = std::env::split_paths(path)
        .chain(std::env::split_paths(SYSTEM_PATH).filter(|_| path.is_empty() || program == "bash"));
    folders.map(|folder| dir.join(folder).join(program)).find(is_program)
}
