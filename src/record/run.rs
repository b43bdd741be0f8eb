//! What is remembered of a run as a whole.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::secret::Secrets;
use super::{FailureKind, Key, Node, OnFailure, Reason, RunStatus, Status, Time};

#[derive(Clone, Debug)]
pub struct Run {
    /// Never used again in a state directory, unlike the id of a run that was pruned.
    pub number: i64,
    pub id: String,
    pub process: String,
    /// As users see it: a run whose runner has died is not `running`.
    pub status: RunStatus,
    /// `Cancelled` or `Aborted`, stored before the clean-up so that a crash cannot revive the run.
    pub final_status: Option<RunStatus>,
    /// Whether its last runner died without recording an end.
    pub crashed: bool,
    pub created: Time,
    pub updated: Time,
    /// When a scheduler should next look at it.
    pub wake: Option<Time>,
    pub error: Option<Reason>,
    /// The digest of its stored process files.
    pub definition: String,
    pub home: Home,
    pub options: Options,
}

/// Where a run was when a runner last had it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Home {
    /// Where steps start.
    pub dir: PathBuf,
    pub state_dir: PathBuf,
    /// Tells a state directory from a copy of it, whose runs must not touch the original's
    /// programs.
    pub identity: (u64, u64),
    /// Where that runner noted its programs' process ids.
    pub scratch: Option<PathBuf>,
}

impl Home {
    /// Where `dir` is, now that the state directory is found at `state_dir`: if the two have moved
    /// together, it has moved too.
    pub fn dir_beside(&self, state_dir: &Path) -> PathBuf {
        let moved = || {
            let mut roots = self.dir.ancestors();
            let root = roots.find(|root| self.state_dir.starts_with(root))?;
            let inner = self.state_dir.strip_prefix(root).ok()?;
            let new_root = state_dir.ancestors().nth(inner.iter().count())?;
            let dir = new_root.join(self.dir.strip_prefix(root).ok()?);
            (state_dir.ends_with(inner) && dir.is_dir()).then(|| dir.iter().collect())
        };
        moved().unwrap_or_else(|| self.dir.clone())
    }
}

/// The flags that a run was started with, which its restarts keep.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub jobs: Option<usize>,
    pub grace: Option<Duration>,
    pub keep_going: bool,
    pub retry_count: Option<u32>,
    pub retry_interval: Option<Duration>,
    pub on_failure: Option<OnFailure>,
    pub launcher: Vec<String>,
}

impl Options {
    /// A launcher may have a secret among its words. Those that are sealed already stay so.
    pub fn seal(&mut self, secrets: &Secrets) {
        for word in &mut self.launcher {
            *word =
                secrets.seal(&secrets.unseal(word).unwrap_or(word.as_str().into())).into_owned();
        }
    }

    pub fn jobs(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        self.jobs.unwrap_or_else(|| cores().max(8))
    }

    pub fn grace(&self) -> Duration {
        self.grace.unwrap_or(Duration::from_secs(10))
    }
}

/// A line of a run's history: something that an operator or a scheduler did to it.
#[derive(Clone, Debug)]
pub struct Note {
    pub at: Time,
    pub text: String,
}

/// A step that has failed or was interrupted, and waits for an operator.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Incident {
    /// Empty if the process itself failed.
    pub path: String,
    pub attempts: u32,
    pub error: Reason,
}

impl Incident {
    pub fn at(key: &Key, node: &Node, error: Reason) -> Self {
        Self { path: key.path(), attempts: node.attempts(), error }
    }

    pub fn status(&self) -> Status {
        if self.error.kind == FailureKind::Interrupted {
            Status::Interrupted
        } else {
            Status::Failed
        }
    }

    /// For a run that has stopped with this error, though none of its steps has failed.
    pub fn of_run(error: Reason) -> Self {
        Self { path: error.step.clone().unwrap_or_default(), attempts: 1, error }
    }
}
