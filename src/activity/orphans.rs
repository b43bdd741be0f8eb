//! Finds and stops what earlier attempts left running, so that two copies of a step never overlap.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all};

use super::{PidFile, backend, scratch};
use crate::platform::processes::{Living, Reach, marked, realm};
use crate::platform::{Pid, Signal, group};
use crate::record::{Trace, Values};

/// Takes the traces of the attempts that never ended, and tells how many of them still ran here.
pub async fn stop_orphans(
    traces: &[Trace],
    scratch: Option<&Path>,
    grace: Duration,
    hurry: LocalBoxFuture<'_, ()>,
) -> io::Result<usize> {
    let hurry = hurry.shared();
    // The pid file also finds a program that has cleared its environment.
    let noted = scratch.map(PidFile::survivors).unwrap_or_default();
    let stops = traces.iter().map(|trace| {
        backend::stop(
            leader(trace, &noted),
            trace,
            Signal::SIGTERM,
            grace,
            hurry.clone().boxed_local(),
        )
    });
    let found = join_all(stops).await.into_iter().collect::<io::Result<Vec<_>>>()?;
    Ok(found.into_iter().filter(|found| *found).count())
}

/// Whether a program of these attempts, which never ended, may still be running.
pub fn has_orphans(traces: &[Trace], scratch: Option<&Path>) -> bool {
    let noted = scratch.map(PidFile::survivors).unwrap_or_default();
    // A job on a cluster stays until its run is restarted or cancelled.
    traces.iter().any(|trace| trace.job.is_some() || leader(trace, &noted).is_some())
        || !marked(traces.iter().map(|trace| &*trace.marker), Reach::Nested).is_empty()
}

fn leader(trace: &Trace, noted: &[(String, Pid)]) -> Option<Pid> {
    let name = Path::new(&trace.marker).file_stem();
    noted.iter().find(|(own, _)| name == Some(own.as_ref())).map(|(_, pid)| *pid)
}

/// Removes the files of attempts whose programs have been stopped, and gives the outputs that each
/// had written.
pub fn collect_orphans(traces: &[Trace], scratch: Option<&Path>) -> Vec<Values> {
    let outputs =
        traces.iter().map(|trace| scratch::read_outputs(trace.marker.as_ref()).0).collect();
    for output in traces.iter().map(|trace| Path::new(&trace.marker)) {
        let _ = std::fs::remove_file(output);
        output.parent().filter(|dir| Some(*dir) != scratch).map(remove_scratch);
    }
    // A scheduler's folder also holds the files of its other runs.
    scratch
        .filter(|dir| PidFile::survivors(dir).is_empty() && !scratch::has_outputs(dir))
        .map(remove_scratch);
    outputs
}

/// Stops what these failed attempts left in the background, and tells whether there was anything.
pub async fn stop_leftovers(
    traces: &[Trace],
    grace: Duration,
    hurry: LocalBoxFuture<'_, ()>,
) -> io::Result<bool> {
    let noted = traces.iter().filter_map(|trace| trace.group.as_ref());
    let noted: HashMap<_, _> =
        noted.filter(|group| group.realm == realm()).map(|group| (group.id, group.ticks)).collect();
    // A group is the one that was noted if it has a member from before the note.
    let is_noted = |process: &Living| {
        noted.get(&process.group.as_raw()).is_some_and(|ticks| process.started <= *ticks)
    };
    let members = (!noted.is_empty()).then(Living::all).into_iter().flatten().filter(is_noted);
    let markers: Vec<_> = traces.iter().map(|trace| &*trace.marker).collect();
    group::end_all(members.map(|it| it.group), &markers, Signal::SIGTERM, grace, hurry).await
}

fn remove_scratch(dir: &Path) {
    if dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(scratch::PREFIX)) {
        let _ = std::fs::remove_dir_all(dir);
    }
}
