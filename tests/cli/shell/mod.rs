//! flowrun among terminals, shell scripts and CI systems.

mod files;
mod github;
mod inputs;
mod install;
mod junit;
mod logs;
mod output;
mod prune;
mod readers;
mod secrets;
mod terminal;
mod tools;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Project;

/// A project whose steps can wait for a file with `. ./await NAME`. The wait ends with the project.
fn gated(process: &str) -> Project {
    Project::new(process).with("await", "until test -e $1 || ! test -e await; do sleep 0.02; done")
}

fn files_under(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "{part:?} in:\n{text}");
}
