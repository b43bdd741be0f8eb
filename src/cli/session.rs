//! A command during which steps may run: its watcher, its closing words and its exit code.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::flags::Attending;
use super::global::{Global, json_line};
use crate::engine::{OnSignal, Runner, Runtime};
use crate::platform::Signal;
use crate::platform::processes::check_visible;
use crate::platform::signals::Interrupt;
use crate::record::{Events, Happening, Problem, Run, RunStatus, Stream};
use crate::report::{self, Look, github, json, junit, summary};
use crate::store::Store;

/// After a signal, how long a reader that has stopped reading is waited for.
const LAST_WORDS: Duration = Duration::from_secs(1);

pub struct Session<'a> {
    pub runtime: Runtime,
    global: &'a Global,
    events: Events,
}

impl<'a> Session<'a> {
    pub fn new(
        global: &'a Global,
        store: Store,
        jobs: usize,
        on_signal: OnSignal,
        look: Look,
    ) -> Self {
        let events = report::watch(Look { quiet: global.quiet, ..look });
        Self { runtime: Runtime::new(store, events.clone(), jobs, on_signal), global, events }
    }

    /// For `run` and `restart`.
    pub fn for_run(
        global: &'a Global,
        store: Store,
        jobs: usize,
        flags: &Attending,
    ) -> Result<Self> {
        if !flags.detach {
            check_visible()?;
        }
        // A report that cannot be written is better known of before the run than after it.
        flags.junit.iter().try_for_each(|path| try_report(path))?;
        let look = Look { prefix: flags.prefix, reserves_stdout: flags.json, ..Look::default() };
        Ok(Self::new(global, store, jobs, OnSignal::Interrupt, look))
    }

    pub fn print(&self, stream: Stream, text: String) {
        self.events.tell(Happening::Text(stream, text));
    }

    pub fn say(&self, line: &str) {
        if !self.global.quiet {
            self.print(Stream::Stderr, format!("{line}\n"));
        }
    }

    /// Does the work, and sees all of its output out.
    pub fn drive<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let done = self.drive_service(work);
        if self.runtime.signal() == Some(Signal::SIGINT) {
            self.global.interrupt.set(Some(match self.runtime.took_keyboard_interrupt() {
                true => Interrupt::Group,
                false => Interrupt::Own,
            }));
        }
        done
    }

    /// As `drive`, for work whose proper end is a signal.
    pub fn drive_service<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.drive(async {
            let done = work.await;
            tokio::select! {
                () = self.events.drain() => {}
                () = async { self.runtime.stopped().await; tokio::time::sleep(LAST_WORDS).await } => {}
            }
            done
        })
    }

    /// Walks the run that `begin` gives, and reports how it came out.
    pub fn walk<'r>(
        &'r self,
        begin: impl Future<Output = Result<Runner<'r>>>,
        flags: &Attending,
    ) -> Result<u8> {
        let (began, id) = (Instant::now(), std::cell::OnceCell::new());
        let walked = self.drive(async {
            let runner = begin.await?;
            id.get_or_init(|| runner.run().id.clone());
            if flags.detach {
                return self.hand_over(&runner.detach().await?, flags);
            }
            let run = runner.walk().await?;
            if self.runtime.has_failed() {
                return Ok(70);
            }
            if !self.global.quiet
                || !matches!(run.status, RunStatus::Succeeded | RunStatus::Waiting)
            {
                self.annotate(&run)?;
                let text = summary::text(
                    &self.runtime.store,
                    &run,
                    began.elapsed(),
                    &self.global.commands(),
                )?;
                self.print(Stream::Stderr, text);
            }
            self.report(&run, flags)
        });
        walked.map_err(|error| match id.get() {
            Some(id) if !error.is::<Problem>() && self.runtime.store.check_present().is_ok() => {
                let hint = format!(
                    "finished steps are kept; once that is put right, continue the run:\n    {}",
                    self.global.commands().restart(id, &[])
                );
                Problem::state(format!("{error:#}")).hint(hint).into()
            }
            _ => error,
        })
    }

    pub fn hand_over(&self, run: &Run, flags: &Attending) -> Result<u8> {
        let commands = self.global.commands();
        let text = if flags.json {
            json_line(&json::document(&self.runtime.store, run, &commands)?)?
        } else {
            format!("{}\n", run.id)
        };
        self.print(Stream::Stdout, text);
        self.say(&format!(
            "left to the scheduler; if none is running, start `{}`",
            commands.line(&["scheduler"], &[])
        ));
        Ok(0)
    }

    fn annotate(&self, run: &Run) -> Result<()> {
        if github::is_in_use() {
            self.print(Stream::Stderr, github::annotations(&self.runtime.store, run)?);
        }
        Ok(())
    }

    /// Writes the reports that were asked for, and gives the exit code.
    pub fn report(&self, run: &Run, flags: &Attending) -> Result<u8> {
        let (store, commands) = (&self.runtime.store, self.global.commands());
        let warn = |problem: Problem| self.events.tell(Happening::Warning(problem.message));
        if let Some(path) = &flags.junit {
            let report = junit::report(store, run)?;
            write_report(path, OpenOptions::new().write(true).truncate(true), &report)
                .unwrap_or_else(warn);
        }
        if let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY")
            && github::is_in_use()
        {
            let summary = github::summary(store, run, &commands)?;
            write_report(path.as_ref(), OpenOptions::new().append(true), &summary)
                .unwrap_or_else(warn);
        }
        if flags.json {
            self.print(Stream::Stdout, json_line(&json::document(store, run, &commands)?)?);
        }
        Ok(match (run.status, self.runtime.signal()) {
            (RunStatus::Succeeded, _) => 0,
            (RunStatus::Waiting, _) => 3,
            (RunStatus::Cancelled | RunStatus::Aborted, _) => 4,
            (RunStatus::Interrupted, Some(signal)) => 128 + signal as u8,
            _ => 1,
        })
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    Problem::usage(format!("cannot write the report {}: {error}", path.display()))
}

fn open_report(path: &Path, how: &mut OpenOptions) -> Result<File, Problem> {
    let folder = std::fs::create_dir_all(path.with_file_name(""));
    folder.and_then(|()| how.create(true).open(path)).map_err(|error| unwritable(path, &error))
}

fn write_report(path: &Path, how: &mut OpenOptions, text: &str) -> Result<(), Problem> {
    open_report(path, how)?.write_all(text.as_bytes()).map_err(|error| unwritable(path, &error))
}

/// Leaves the report of an earlier run as it is, and no empty file.
fn try_report(path: &Path) -> Result<(), Problem> {
    let existed = path.exists();
    open_report(path, OpenOptions::new().append(true))?;
    if !existed {
        let _ = std::fs::remove_file(path);
    }
    Ok(())
}
