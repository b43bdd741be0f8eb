//! The `run` action: commit that it starts, start it, and take in what it left.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use anyhow::Context as _;
use futures_util::FutureExt;
use nix::sys::signal::Signal;
use tokio::sync::oneshot;

use super::Context;
use super::attempt::Act;
use crate::activity::{Capture, Exit, Files, Invocation, Line, Stopping, slurm};
use crate::definition::{Command, Program};
use crate::engine::outcome::Outcome;
use crate::expr::{Template, text_of};
use crate::record::{Attempt, Failure, Happening, Trace, limits};
use crate::store::Change;

/// A service manager signals all of us at once, and a program may die of it before we hear.
const SIGNAL_LAG: Duration = Duration::from_millis(20);

impl<'a> Context<'a> {
    pub(super) async fn program(
        &self,
        act: &mut Act<'a>,
        program: &'a Program,
    ) -> Result<Outcome, Failure> {
        let (host, key) = (self.host(), act.key.clone());
        let (line, values) = self.line(program)?;
        let mut launcher = self.launcher(program)?;
        let stdin = program
            .stdin
            .as_ref()
            .map(|stdin| stdin.value(self))
            .transpose()?;
        let Some((scratch, files, checkpoint)) =
            host.or_fail(self.files(&key, !launcher.is_empty()))
        else {
            return Ok(self.stop.stopped(&key).await);
        };
        let job = slurm::name_job(&mut launcher, &files.name);
        let attempt = act
            .row
            .take()
            .expect("a program's attempt is never carried on");
        let trace = Trace {
            marker: files.output.to_string_lossy().into(),
            job: job.clone(),
        };
        self.journal().queue(Change::Attempt(Attempt {
            trace: Some(trace),
            ..attempt.clone()
        }));
        let had_begun = self
            .journal()
            .update(&key, |node| std::mem::replace(&mut node.began, true));
        let given = self
            .env
            .iter()
            .chain(&values)
            .map(|(name, value)| (name.as_str(), Some(value.into())));
        let invocation = Invocation {
            line,
            launcher,
            env: given
                .chain(self.variables(act, &files, &checkpoint))
                .collect(),
            dir: self.dir.to_path_buf(),
            stdin: stdin.as_ref().map(text_of),
            interactive: program.interactive,
        };
        host.commit().await;
        let ran = match self.stop.outcome(&key) {
            Some(stopped) => Err(stopped),
            None => {
                self.supervise(
                    act,
                    attempt.row,
                    invocation,
                    (scratch, files),
                    job.as_deref(),
                )
                .await
            }
        };
        let (exit, outputs, stderr) = match ran {
            Ok(ran) => ran,
            Err(outcome) => {
                self.journal().update(&key, |node| node.began = had_begun);
                return Ok(outcome);
            }
        };
        let with_stderr = |failure: &Failure| {
            Failure {
                stderr: Some(stderr),
                ..failure.clone()
            }
            .into()
        };
        Ok(match (exit, outputs) {
            (Err(Outcome::Interrupted(stopped)), _) => Outcome::Interrupted(with_stderr(&stopped)),
            (Err(stopped), _) => stopped,
            (Ok(exit), outputs) => {
                match exit.failure(&program.ok_exit_codes).map_or(outputs, Err) {
                    Ok(outputs) => {
                        act.payload.outputs = outputs;
                        if checkpoint.symlink_metadata().is_ok() {
                            host.remove_after_commit(checkpoint);
                        }
                        Outcome::Done
                    }
                    Err(failure) => {
                        Outcome::Failed(with_stderr(&self.journal().reason(&key, failure)))
                    }
                }
            }
        })
    }

    /// What to start, and the variables that carry a script's values.
    fn line(&self, program: &'a Program) -> Result<(Line<'a>, Vec<(String, String)>), Failure> {
        Ok(match &program.command {
            Command::Script(script) => {
                let values = script.variables(self)?;
                (
                    Line::Script {
                        text: &script.text,
                        words: script.words(&values),
                    },
                    values,
                )
            }
            Command::Words(words) => (Line::Words(self.texts(words)?), Vec::new()),
        })
    }

    fn texts(&self, templates: &[Template]) -> Result<Vec<String>, Failure> {
        templates
            .iter()
            .map(|template| template.text(self))
            .collect()
    }

    fn launcher(&self, program: &Program) -> Result<Vec<String>, Failure> {
        match program
            .launcher
            .as_ref()
            .or(self.instance.process.defaults.launcher.as_ref())
        {
            Some(words) => self.texts(words),
            None => Ok(self.runner.run.options.launcher.clone()),
        }
    }

    /// One with no value is unset, in case flowrun itself runs as a step.
    fn variables(
        &self,
        act: &Act,
        files: &Files,
        checkpoint: &Path,
    ) -> [(&'static str, Option<OsString>); 12] {
        let text = |text: String| Some(OsString::from(text));
        [
            ("FLOWRUN_RUN_ID", text(self.runner.run.id.clone())),
            ("FLOWRUN_STEP", text(act.key.path())),
            ("FLOWRUN_ATTEMPT", text(self.attempt.to_string())),
            (
                "FLOWRUN_INSTANCE_ID",
                text(format!("{:016x}", self.instance.id)),
            ),
            (
                "FLOWRUN_INSTANCE_ITERATION",
                text(self.instance.iteration.to_string()),
            ),
            (
                "FLOWRUN_INDEX",
                self.index.map(|index| index.to_string().into()),
            ),
            ("FLOWRUN_RESTARTING", act.restarting.then(|| "1".into())),
            (
                "FLOWRUN_RESTARTABLE",
                text(u8::from(act.step.restartable).to_string()),
            ),
            (
                "FLOWRUN_IDEMPOTENCY_KEY",
                text(self.idempotency_key(&act.key)),
            ),
            ("FLOWRUN_OUTPUT", Some(files.output.clone().into())),
            ("FLOWRUN_CONTROL", Some(files.control.clone().into())),
            ("FLOWRUN_CHECKPOINT", Some(checkpoint.into())),
        ]
    }

    /// Runs the program to its end. Gives how it exited unless it was stopped, its sealed outputs
    /// and its last words; or, if it could not start, the outcome.
    async fn supervise(
        &self,
        act: &mut Act<'a>,
        row: u32,
        invocation: Invocation<'_>,
        (scratch, files): (&crate::activity::Scratch, Files),
        job: Option<&str>,
    ) -> Result<Ran, Outcome> {
        let (host, journal, key) = (self.host(), self.journal(), act.key.clone());
        let interactive = invocation.interactive;
        let loan = interactive.then(|| host.terminal.offer());
        if interactive {
            let (ask, cleared) = oneshot::channel();
            self.runner.emit(&key, Happening::Borrowing(ask));
            let _ = self.hold(&key, false, cleared).await;
        }
        let give_back = || {
            if interactive {
                self.runner.emit(&key, Happening::Returned);
            }
        };
        let mut running = invocation.spawn(&files).map_err(|failure| {
            give_back();
            self.failed(&key, failure)
        })?;
        let entry = host.roster.enter(&files.name, running.group);
        let has_terminal = loan
            .as_ref()
            .is_some_and(|loan| loan.give_to(running.group));
        scratch.get_ahead();

        let mut log = host.store.log(journal.run, row);
        let mut pass_on =
            |stream, bytes: Vec<u8>| {
                host.or_fail(log.append(&bytes).with_context(|| {
                    format!("cannot write a log in {}", host.store.dir().display())
                }));
                self.runner.emit(&key, Happening::Output(stream, bytes));
            };
        let is_read = self.instance.process.stdout_read.contains(&act.step.id);
        let mut capture = Capture::new(
            &journal.secrets,
            if is_read {
                limits::STDOUT.most
            } else {
                limits::UNREAD_STDOUT
            },
            &mut pass_on,
        );
        if act.step.secret {
            capture.conceal(interactive);
        }
        let stopping = Stopping {
            asked: self.stop.wait().map(|halt| halt.signal).boxed_local(),
            hurry: host.second_signal.wait().boxed_local(),
            grace: self.runner.run.options.grace(),
            job,
        };
        let exit = running
            .watch(&mut capture, &host.events, &host.terminal, stopping)
            .await;
        drop((entry, loan));
        let exit = host.or_fail(exit.with_context(|| format!("cannot stop {}", key.path())));
        let exit = self
            .judge(&key, exit.unwrap_or(Exit::Stopped), has_terminal)
            .await;

        let (outputs, control) = scratch.collect(files);
        let outputs = outputs.map(|outputs| self.published(act, outputs));
        match capture.take_stdout() {
            Ok(stdout) => {
                if act.step.secret {
                    self.learn(&key, "", &stdout.as_str().into());
                }
                act.payload.stdout = journal.seal_text(&stdout);
            }
            Err(size) => act.payload.unkept = Some(size),
        }
        let stderr = capture.finish();
        self.runner.emit(&key, Happening::OutputEnded);
        give_back();
        // What the background writes from now on is past our masks.
        running.leave_behind(|| {
            (!self.runner.definition.has_secrets()).then(|| log.file().ok()?.try_clone().ok())?
        });
        for complaint in &control.complaints {
            let complaint = journal.secrets.borrow().hide(complaint);
            let _ = log.append(format!("flowrun: {complaint}\n").as_bytes());
            self.runner.emit(&key, Happening::Warning(complaint));
        }
        act.control = control;
        if let Ok(Exit::Status(status)) = &exit {
            act.exit_code = status.code();
        }
        Ok((exit, outputs, stderr))
    }

    /// Tells a program that was stopped, by us or along with us, from one that ended.
    async fn judge(
        &self,
        key: &crate::record::Key,
        exit: Exit,
        has_terminal: bool,
    ) -> Result<Exit, Outcome> {
        let Exit::Status(status) = &exit else {
            return self.stop.outcome(key).map_or(Ok(exit), Err);
        };
        let signal = status
            .signal()
            .or(status.code().map(|code| code - 128))
            .and_then(|number| Signal::try_from(number).ok());
        match signal {
            // Ctrl-C went to the terminal's borrower alone, and was meant for the run.
            Some(Signal::SIGINT) if has_terminal => self.host().interrupt(Signal::SIGINT),
            Some(Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP) => {
                drop(tokio::time::timeout(SIGNAL_LAG, self.stop.wait()).await)
            }
            _ => return Ok(exit),
        }
        self.stop.outcome(key).map_or(Ok(exit), Err)
    }
}

type Ran = (
    Result<Exit, Outcome>,
    Result<crate::record::Values, Failure>,
    String,
);
