//! Where a program's files are: `$FLOWRUN_OUTPUT`, `$FLOWRUN_CONTROL` and `$FLOWRUN_CHECKPOINT`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result};

use super::Context;
use crate::activity::{Files, Scratch, private_dir};
use crate::engine::Runner;
use crate::record::{Key, Run};

/// In the run's directory, for launched steps: a cluster's nodes share that, but may see neither
/// the runner's temporary folder nor the state directory.
const SHARED: &str = ".flowrun-shared";

pub struct Workspace<'a> {
    pub scratch: &'a Scratch,
    pub files: Files,
    pub checkpoint: PathBuf,
}

impl Workspace<'_> {
    /// For a program that never started.
    pub fn discard(self) {
        self.scratch.collect(self.files);
        self.scratch.remove_spent();
    }
}

pub fn shared_checkpoints(run: &Run, dir: &Path) -> PathBuf {
    dir.join(SHARED).join(format!("checkpoints-{}-{}", run.id, run.created.0))
}

fn name(nonce: u64) -> OsString {
    format!("{nonce:016x}").into()
}

impl<'a> Context<'a> {
    pub(super) fn workspace(&self, key: &Key, is_launched: bool) -> Result<Workspace<'a>> {
        let (runner, runtime) = (self.runner, self.runtime());
        let home = &runner.run.home.dir;
        let made = |dir: &Path| {
            private_dir(dir).with_context(|| format!("cannot make the folder {}", dir.display()))
        };
        let (local, shared) = (
            runtime.store.checkpoints_dir(runner.run.number),
            shared_checkpoints(&runner.run, home),
        );
        let (scratch, checkpoints, other) = if is_launched {
            if runner.shared_scratch.get().is_none() {
                made(&shared)?;
                std::fs::write(shared.with_file_name(".gitignore"), "*\n")?;
            }
            (
                runner.shared_scratch.get_or_init(|| Scratch::inside(&home.join(SHARED))),
                shared,
                local,
            )
        } else {
            if !runner.has_checkpoints.replace(true) {
                made(&local)?;
            }
            (&runtime.scratch, local, shared)
        };
        let files = scratch.take().with_context(|| {
            format!("cannot make a step's files in {}", scratch.dir().display())
        })?;
        let name = name(self.journal().node(key).nonce());
        let (checkpoint, elsewhere) = (checkpoints.join(&name), other.join(name));
        // A restart has added or dropped the launcher. It may be a folder, on another file system.
        if self.attempt > 1 && elsewhere.exists() {
            let moved = Command::new("mv").arg("-T").args([&elsewhere, &checkpoint]).status()?;
            anyhow::ensure!(moved.success(), "cannot move the checkpoint {}", elsewhere.display());
        }
        Ok(Workspace { scratch, files, checkpoint })
    }
}

/// Removes the checkpoints that no step can come back to, once the run's end is stored.
pub fn sweep(runner: &Runner, is_for_good: bool) {
    let (runtime, run, nodes) = (runner.journal.runtime, &runner.run, runner.journal.nodes());
    let unfinished = nodes.0.values().filter(|node| !is_for_good && !node.status().is_finished());
    let wanted: HashSet<_> = unfinished.map(|node| name(node.nonce())).collect();
    for dir in [runtime.store.checkpoints_dir(run.number), shared_checkpoints(run, &run.home.dir)] {
        let entries = dir.read_dir().into_iter().flatten().flatten();
        let (kept, spent): (Vec<_>, Vec<_>) =
            entries.partition(|entry| wanted.contains(&entry.file_name()));
        if kept.is_empty() {
            runtime.remove_after_commit(dir);
        } else {
            spent.iter().for_each(|entry| runtime.remove_after_commit(entry.path()));
        }
    }
}
