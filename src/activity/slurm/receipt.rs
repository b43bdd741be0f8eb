//! Learns the id of a step in an allocation, which the controller forgets as soon as the step ends.
//!
//! `srun` runs its epilog on our machine, with the id in the environment. Ours is a script that
//! appends the id to itself.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::platform::files::may_execute;

const SCRIPT: &str = "#!/bin/sh\necho \"$SLURM_JOB_ID.$SLURM_STEP_ID\" >> \"$0\"; exit\n";

pub struct Receipt(PathBuf);

impl Receipt {
    /// There is none if no script can run there, as on a `noexec` mount.
    pub fn beside(file: &Path) -> Option<Self> {
        let path = file.with_extension("epilog");
        let mut script =
            File::options().write(true).create_new(true).mode(0o700).open(&path).ok()?;
        let receipt = Self(path);
        script.write_all(SCRIPT.as_bytes()).ok()?;
        may_execute(&receipt.0).then_some(receipt)
    }

    pub fn option(&self) -> String {
        format!("--epilog={}", self.0.display())
    }

    /// The ids of the job and of the step in it, if the step was started.
    pub fn ids(&self) -> Option<(String, String)> {
        let text = fs::read_to_string(&self.0).ok()?;
        let (job, step) = text.strip_prefix(SCRIPT)?.trim().split_once('.')?;
        (!job.is_empty() && !step.is_empty()).then(|| (job.into(), step.into()))
    }
}

impl Drop for Receipt {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
