//! A node's history, and the traces by which its programs are found.

use serde::{Deserialize, Serialize};

use super::{Key, Reason, Status, Time};

/// One execution of a node. Attempts are only ever appended and ended.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// Its place among all of the run's attempts. It names the log file.
    pub row: u32,
    pub key: Key,
    pub number: u32,
    /// The iteration of the call or block around it.
    pub iteration: u32,
    pub status: Status,
    pub started: Time,
    pub ended: Option<Time>,
    pub error: Option<Reason>,
    pub trace: Option<Trace>,
}

/// How to find an attempt's programs after their runner has died, or after the attempt has failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trace {
    /// The attempt's `FLOWRUN_OUTPUT`, which no other program has in its environment.
    pub marker: String,
    /// The name of its Slurm job.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// Its process group, if that still had members when the attempt failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<NotedGroup>,
}

/// A process group, with what tells it from a later one that has the same id.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NotedGroup {
    pub id: i32,
    /// When it was noted, in clock ticks since boot.
    pub ticks: u64,
    /// The boot and the namespace in which the id has its meaning.
    pub realm: String,
}

/// How an attempt that is in the history now stands.
#[derive(Clone, Debug)]
pub struct AttemptUpdate {
    pub row: u32,
    pub status: Status,
    pub ended: Option<Time>,
    pub error: Option<Reason>,
    /// Kept while programs of the attempt may be left.
    pub trace: Option<Trace>,
}
