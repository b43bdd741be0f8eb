//! The README, the docs and the examples say what the binary does.

mod claims;
mod examples;
mod files;
mod pages;
mod recipes;
mod reference;
mod transcripts;

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::Project;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The files below a folder of the repository that end this way, relative to its root.
fn files_in(folder: &str, ending: &str) -> Vec<String> {
    let root = PathBuf::from(glob::Pattern::escape(root().to_str().unwrap()));
    let pattern = root.join(format!("{folder}/**/*{ending}"));
    let found = glob::glob(pattern.to_str().unwrap()).unwrap().map(Result::unwrap);
    found.map(|path| path.strip_prefix(self::root()).unwrap().display().to_string()).collect()
}

fn read(name: &str) -> String {
    fs::read_to_string(root().join(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

/// A scratch folder with the examples, as a fresh clone has them.
fn clone() -> Project {
    let copy = |project: Project, name: &String| project.with(name, &read(name));
    files_in("processes", ".yaml").iter().fold(Project::empty(), copy)
}
