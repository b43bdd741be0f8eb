//! Finds the notices of a job whose launcher sends its stderr to a file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::notices::{Notice, Notices};

/// Only what a program writes while it is being ended comes after a notice.
const TAIL: u64 = 1024 * 1024;

/// `pattern` is the value of `--error` or `--output`, joined to the job's directory.
pub fn notices(pattern: &Path, name: Option<&str>, job: &str, step: &str) -> Vec<Notice> {
    let files = glob::glob(&as_glob(&pattern.to_string_lossy(), name, job, step));
    let tails = files.into_iter().flatten().flatten().filter_map(|file| tail(file).ok());
    let mut notices = Notices::new();
    tails.for_each(|tail| notices.push(&tail));
    // The program writes there too, so a notice without an id may be its own.
    notices.heard.into_iter().filter(|notice| notice.about.is_some()).collect()
}

/// Fills in the fields that we know, such as `%j` or `%4s`, and lets the others match anything.
fn as_glob(mut pattern: &str, name: Option<&str>, job: &str, step: &str) -> String {
    let mut glob = String::new();
    while let Some((text, field)) = pattern.split_once('%') {
        let mut rest = field.trim_start_matches(|c: char| c.is_ascii_digit()).chars();
        // Slurm pads to ten digits at most.
        let width = field[..field.len() - rest.as_str().len()].parse().unwrap_or(0).min(10);
        glob += &Pattern::escape(text);
        glob += &match rest.next() {
            Some('%') => "%".into(),
            Some('j') => format!("{job:0>width$}"),
            Some('J') => format!("{job:0>width$}.{step}"),
            Some('s') => format!("{step:0>width$}"),
            Some('x') if let Some(name) = name => name.into(),
            _ if glob.ends_with('*') => String::new(),
            _ => "*".into(),
        };
        pattern = rest.as_str();
    }
    glob + &Pattern::escape(pattern)
}

fn tail(path: PathBuf) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // Opening a named pipe would block.
    if path.is_file() {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL)))?;
        file.take(TAIL).read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}
