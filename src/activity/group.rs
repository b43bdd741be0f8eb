//! Process groups: who is in them, and how they are ended.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, getpgrp};
use tokio::time::{sleep, timeout};

/// How long a killed program may take to go. One that takes longer is stuck in the kernel.
const DYING: Duration = Duration::from_secs(30);

/// A process that has not ended, as `/proc` tells of it.
pub struct Living {
    pub pid: Pid,
    pub group: Pid,
    /// In clock ticks since boot.
    pub started: u64,
}

impl Living {
    pub fn find(pid: Pid) -> Option<Self> {
        let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let group = Pid::from_raw(fields.get(2)?.parse().ok()?);
        let started = fields.get(19)?.parse().ok()?;
        (!matches!(fields[0], "Z" | "X")).then_some(Self { pid, group, started })
    }
}

fn all_pids() -> impl Iterator<Item = Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten();
    entries.filter_map(|entry| Some(Pid::from_raw(entry.ok()?.file_name().to_str()?.parse().ok()?)))
}

/// The groups of the programs that have this `FLOWRUN_OUTPUT`, and the leader's. That finds one
/// which was never noted, has outlived its leader, or has a group of its own, as under `timeout`.
pub fn marked(marker: &str, leader: Option<Pid>) -> Vec<Pid> {
    let variable = format!("FLOWRUN_OUTPUT={marker}");
    let is_marked = |pid: &Pid| {
        let environment = std::fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(|own| own == variable.as_bytes())
    };
    let found = all_pids().filter(is_marked).filter_map(Living::find).map(|process| process.group);
    let groups: BTreeSet<_> = found.chain(leader).collect();
    groups.into_iter().filter(|group| *group != getpgrp() && group.as_raw() > 1).collect()
}

/// A zombie still counts for `kill`, and where nothing reaps orphans it does so for ever.
fn has_members(group: Pid) -> bool {
    let is_member = |process: Living| process.group == group;
    killpg(group, None) != Err(Errno::ESRCH)
        && (Living::find(group).is_some_and(is_member)
            || all_pids().filter_map(Living::find).any(is_member))
}

/// Drops each group from the list as it empties, since its id may then go to another.
async fn emptied(groups: &mut Vec<Pid>) {
    let mut pause = Duration::from_millis(1);
    while !groups.is_empty() {
        sleep(pause).await;
        groups.retain(|group| has_members(*group));
        pause = (pause * 2).min(Duration::from_millis(50));
    }
}

pub fn send(groups: impl IntoIterator<Item = Pid>, signal: Signal) {
    for group in groups {
        let _ = killpg(group, signal);
    }
}

/// Sends the signal, then KILL after the grace period, and waits until no member is left.
pub async fn end(
    groups: &[Pid],
    signal: Signal,
    grace: Duration,
    hurry: impl Future<Output = ()>,
) -> io::Result<()> {
    let mut groups = groups.to_vec();
    send(groups.clone(), signal);
    // A stopped program acts on no signal until it goes on.
    send(groups.clone(), Signal::SIGCONT);
    tokio::select! {
        _ = timeout(grace, emptied(&mut groups)) => {}
        () = hurry => {}
    }
    send(groups.clone(), Signal::SIGKILL);
    let gone = timeout(DYING, emptied(&mut groups)).await;
    gone.map_err(|_| {
        io::Error::other(format!("process group {} does not end, even on KILL", groups[0]))
    })
}
