//! Steps behind a launcher: ordinary programs here, a stand-in for `srun` in `srun`, and a real
//! cluster in `slurm`.

mod choosing;
mod passing;
mod slurm;
mod srun;

use std::fs;
use std::path::{Path, PathBuf};

/// The files under a folder that hold this text.
fn files_holding(dir: &Path, text: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let search = |path: PathBuf| {
        if path.is_dir() {
            return files_holding(&path, text);
        }
        let holds = String::from_utf8_lossy(&fs::read(&path).unwrap()).contains(text);
        Vec::from_iter(holds.then_some(path))
    };
    paths.flat_map(search).collect()
}
