//! Stops the programs that a dead runner left running, so that two copies of a step never overlap.

use std::io;
use std::path::Path;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join_all};
use nix::sys::signal::Signal;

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
    // The roster also finds a program that has cleared its environment.
    let noted = scratch.map(Roster::survivors).unwrap_or_default();
    let stops = traces.iter().map(|trace| {
        let name = Path::new(&trace.marker).file_stem();
        let leader = noted.iter().find(|(own, _)| name == Some(own.as_ref())).map(|(_, pid)| *pid);
        program::stop(leader, trace, Signal::SIGTERM, grace, hurry.clone().boxed_local())
    });
    let found = join_all(stops).await.into_iter().collect::<io::Result<Vec<_>>>()?;
    for trace in traces {
        let output = Path::new(&trace.marker);
        let _ = std::fs::remove_file(output);
        output.parent().filter(|dir| Some(*dir) != scratch).map(remove_scratch);
    }
    // A scheduler's folder also lists the programs of its other runs.
    scratch.filter(|dir| Roster::survivors(dir).is_empty()).map(remove_scratch);
    Ok(found.into_iter().filter(|found| *found).count())
}

fn remove_scratch(dir: &Path) {
    if dir.file_name().is_some_and(|name| name.to_string_lossy().starts_with(scratch::PREFIX)) {
        let _ = std::fs::remove_dir_all(dir);
    }
}
