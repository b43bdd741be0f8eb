//! `logs`: the stored output of every attempt, streamed.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::time::Duration;

use anyhow::{Context, Result};

use super::paint::Paint;
use crate::record::{Attempt, Run, RunStatus, Status, StepPath, Stream};
use crate::store::Store;

const POLL: Duration = Duration::from_millis(50);
const CHUNK: u64 = 256 * 1024;

impl Attempt {
    fn is_running_program(&self) -> bool {
        self.status == Status::Running && self.trace.is_some()
    }
}

struct Printer<'a> {
    store: &'a Store,
    run: i64,
    with_titles: bool,
    /// The attempt that was printed last, and whether its last line is open.
    last: Option<(u32, bool)>,
}

/// With `follow`, goes on for as long as the run has a runner or is due to get one.
pub fn print(
    store: &Store,
    run: &Run,
    path: Option<&str>,
    follow: bool,
    with_titles: bool,
) -> Result<()> {
    let mut printer = Printer { store, run: run.number, with_titles, last: None };
    let (mut next_row, mut open) = (0, Vec::new());
    loop {
        let goes_on = |run: Run| run.status == RunStatus::Running || run.wake.is_some();
        let goes_on = follow && store.run(run.number)?.is_some_and(goes_on);
        let last_row = store.last_attempt(run.number)?;
        let new = store.attempts(run.number, next_row, |key, _| {
            path.is_none_or(|path| StepPath(path).holds(key))
        })?;
        next_row = new.last().map_or(0, |attempt| attempt.row).max(last_row) + 1;
        open.extend(new.into_iter().map(|attempt| (attempt, 0)));
        let (mut still_open, has_company) = (
            Vec::new(),
            open.iter().filter(|(attempt, _)| attempt.is_running_program()).count() > 1,
        );
        for (attempt, offset) in open {
            let is_live = goes_on
                && attempt.is_running_program()
                && store
                    .attempt(run.number, attempt.row)?
                    .is_some_and(|now| now.is_running_program());
            let offset = printer
                .print(&attempt, offset, is_live && has_company)
                .context("cannot copy a log to stdout")?;
            still_open.extend(is_live.then_some((attempt, offset)));
        }
        if !goes_on {
            return Ok(());
        }
        open = still_open;
        std::thread::sleep(POLL);
    }
}

impl Printer<'_> {
    /// Prints from `offset` on, and gives the next offset.
    fn print(&mut self, attempt: &Attempt, mut offset: u64, whole_lines: bool) -> io::Result<u64> {
        let Some(mut file) = self.store.log(self.run, attempt.row).read()? else {
            return Ok(offset);
        };
        let (mut out, mut chunk) = (io::stdout().lock(), Vec::new());
        loop {
            chunk.clear();
            file.seek(SeekFrom::Start(offset))?;
            if (&file).take(CHUNK).read_to_end(&mut chunk)? < CHUNK as usize && whole_lines {
                chunk.truncate(memchr::memrchr(b'\n', &chunk).map_or(0, |end| end + 1));
            }
            if chunk.is_empty() {
                return out.flush().map(|()| offset);
            }
            if self.last.is_none_or(|(row, _)| row != attempt.row) {
                out.write_all(if matches!(self.last, Some((_, true))) { b"\n" } else { b"" })?;
                out.flush()?;
                let title = format!(
                    "==> {}, {} <==",
                    attempt.key.path(),
                    attempt.label(crate::record::NodeKind::Program, attempt.iteration > 1)
                );
                if self.with_titles {
                    let _ = writeln!(io::stderr(), "{}", Paint(Stream::Stderr).strong(&title));
                }
            }
            out.write_all(&chunk)?;
            self.last = Some((attempt.row, !chunk.ends_with(b"\n")));
            offset += chunk.len() as u64;
        }
    }
}
