//! Stops the programs that a dead runner left running, so that two copies of a step never overlap.

use std::collections::HashSet;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all};
use nix::sys::signal::Signal;
use nix::unistd::{Pid, getpgrp};

use super::group::Living;
use super::{Roster, program, scratch};
use crate::record::Trace;

/// Takes the traces of the attempts that never ended, and tells how many of them still ran here.
pub async fn stop_orphans(
    traces: &[Trace],
    scratch: Option<&Path>,
    grace: Duration,
    hurry: LocalBoxFuture<'_, ()>,
) -> io::Result<usize> {
    let hurry = hurry.shared();
    let groups = find(traces, scratch);
    let stops = traces.iter().zip(&groups).map(|(trace, groups)| {
        program::stop(
            groups,
            trace.job.as_deref(),
            Signal::SIGTERM,
            grace,
            hurry.clone().boxed_local(),
        )
    });
    join_all(stops).await.into_iter().collect::<io::Result<()>>()?;
    for trace in traces {
        let output = Path::new(&trace.marker);
        let _ = std::fs::remove_file(output);
        output.parent().filter(|dir| Some(*dir) != scratch).map(remove_scratch);
    }
    // A scheduler's folder also lists the programs of its other runs.
    scratch.filter(|dir| Roster::survivors(dir).is_empty()).map(remove_scratch);
    Ok(groups.iter().filter(|groups| !groups.is_empty()).count())
}

fn remove_scratch(dir: &Path) {
    if dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(scratch::PREFIX)) {
        let _ = std::fs::remove_dir_all(dir);
    }
}

/// For each attempt, its groups. The roster finds a program that has cleared its environment; the
/// environment finds one that was not yet noted, has outlived its leader, or has left its group.
fn find(traces: &[Trace], scratch: Option<&Path>) -> Vec<Vec<Pid>> {
    let mut groups = vec![HashSet::new(); traces.len()];
    for (name, group) in scratch.map(Roster::survivors).unwrap_or_default() {
        let is_named = |trace: &Trace| Path::new(&trace.marker).file_stem() == Some(name.as_ref());
        if let Some(attempt) = traces.iter().position(is_named) {
            groups[attempt].insert(group);
        }
    }
    for process in Living::all().take_while(|_| !traces.is_empty()) {
        let environment =
            std::fs::read(format!("/proc/{}/environ", process.pid)).unwrap_or_default();
        let mut variables = environment.split(|byte| *byte == 0);
        let marker = variables.find_map(|variable| variable.strip_prefix(b"FLOWRUN_OUTPUT="));
        if let Some(attempt) =
            traces.iter().position(|trace| Some(trace.marker.as_bytes()) == marker)
        {
            groups[attempt].insert(process.group);
        }
    }
    let is_other = |group: &Pid| *group != getpgrp() && group.as_raw() > 1;
    groups.into_iter().map(|groups| groups.into_iter().filter(is_other).collect()).collect()
}
