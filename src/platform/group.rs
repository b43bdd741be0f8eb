//! Process groups: who is in them, and how they are ended.

use std::io;
use std::time::Duration;

use futures_util::FutureExt;
use nix::errno::Errno;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::time::{sleep, timeout};

use super::processes::{Living, Reach, marked};

/// How long a killed program may take to go. One that takes longer is stuck in the kernel.
const DYING: Duration = Duration::from_secs(30);

/// Whether any process is in it, though that may be a zombie.
pub fn exists(group: Pid) -> bool {
    killpg(group, None).is_ok()
}

/// A zombie still counts for `kill`, and where nothing reaps orphans it does so for ever.
fn has_members(group: Pid) -> bool {
    let is_member = |process: Living| process.group == group;
    killpg(group, None) != Err(Errno::ESRCH)
        && (Living::find(group).is_some_and(is_member) || Living::all().any(is_member))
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

/// Ends these groups and all programs that have one of the markers, and tells whether there were any.
pub async fn end_all(
    known: impl IntoIterator<Item = Pid>,
    markers: &[&str],
    signal: Signal,
    grace: Duration,
    hurry: impl Future<Output = ()>,
) -> io::Result<bool> {
    let hurry = hurry.shared();
    let mut groups = marked(markers.iter().copied(), Reach::Own);
    groups.extend(known);
    let had_any = !groups.is_empty();
    end(groups.into_iter().collect(), signal, grace, hurry.clone()).await?;
    // A trap may have started more, and a flowrun that was killed has left its steps.
    let rest = marked(markers.iter().copied(), Reach::Nested);
    end(rest.into_iter().collect(), Signal::SIGKILL, grace, hurry).await?;
    Ok(had_any)
}

/// Sends the signal, then KILL after the grace period, and waits until no member is left.
async fn end(
    mut groups: Vec<Pid>,
    signal: Signal,
    grace: Duration,
    hurry: impl Future<Output = ()>,
) -> io::Result<()> {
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
