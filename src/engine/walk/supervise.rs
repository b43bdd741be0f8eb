//! A program from its spawn to its end, and all that it leaves: output, outputs, its directive on
//! failure.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Context as _;
use futures_util::FutureExt;
use tokio::sync::oneshot;

use super::Context;
use super::attempt::ActiveAttempt;
use super::checkpoints::Workspace;
use crate::activity::background::{self, MaskedRelay};
use crate::activity::{Backend, Capture, Exit, Files, Invocation, Running, Stopping, Written};
use crate::definition::written_id;
use crate::engine::outcome::Outcome;
use crate::platform::Signal;
use crate::platform::terminal::Loan;
use crate::record::{Failure, Happening, Key, Trace, Transition, limits};
use crate::store::Log;

/// A service manager signals all of us at once, and a program may die of it before we hear.
const SIGNAL_LAG: Duration = Duration::from_millis(20);

pub struct Launch<'a> {
    pub workspace: Workspace<'a>,
    /// The attempt's row, which names its log.
    pub row: u32,
    pub trace: Trace,
    pub backend: Backend,
}

pub struct Ran {
    /// `Err` if it was stopped.
    pub exit: Result<Exit, Outcome>,
    /// What is wrong with its outputs.
    pub flaw: Option<Failure>,
    /// The end of it, sealed.
    pub stderr: String,
}

impl<'a> Context<'a> {
    /// Fails if the program cannot be started.
    pub(super) async fn supervise(
        &self,
        act: &mut ActiveAttempt<'a>,
        invocation: Invocation,
        mut launch: Launch<'a>,
    ) -> Result<Ran, Failure> {
        let loan = match invocation.interactive {
            true => Some(self.borrow_terminal(&act.key).await),
            false => None,
        };
        let spawned;
        (spawned, launch.workspace.files) = self.spawn(invocation, launch.workspace.files).await;
        let ran = match spawned {
            Ok(running) => {
                let has_terminal = loan.as_ref().is_some_and(|loan| loan.give_to(running.group));
                Ok(self.attend(act, running, launch, has_terminal).await)
            }
            Err(failure) => {
                launch.workspace.discard();
                Err(failure)
            }
        };
        if let Some(loan) = loan {
            drop(loan);
            self.runner.emit(&act.key, Happening::Returned);
        }
        ran
    }

    async fn borrow_terminal(&self, key: &Key) -> Loan<'a> {
        let (ask, cleared) = oneshot::channel();
        self.runner.emit(key, Happening::Borrowing(ask));
        let _ = self.hold(key, false, cleared).await;
        self.runtime().terminal.offer()
    }

    /// Starting a program blocks until it is loaded. If others are running, another thread waits
    /// for that, so that they are not kept waiting in turn. Parallel work is about 7% faster so.
    async fn spawn(
        &self,
        invocation: Invocation,
        files: Files,
    ) -> (Result<Running, Failure>, Files) {
        let spawn = move || (invocation.spawn(&files), files);
        let runtime = self.runtime();
        match runtime.spawners.try_acquire() {
            Ok(_turn) if runtime.is_shared() => {
                tokio::task::spawn_blocking(spawn).await.expect("starting a program does not panic")
            }
            _ => spawn(),
        }
    }

    async fn attend(
        &self,
        act: &mut ActiveAttempt<'a>,
        mut running: Running,
        launch: Launch<'a>,
        has_terminal: bool,
    ) -> Ran {
        let (runtime, journal, key) = (self.runtime(), self.journal(), act.key.clone());
        let Workspace { scratch, files, .. } = launch.workspace;
        let entry = runtime.pid_file.enter(&files.name, running.group);
        scratch.remove_spent();
        // The first step may well be the last.
        if launch.row > 1 && !runtime.is_shared() {
            scratch.get_ahead();
        }

        let mut log = runtime.store.log(journal.run, launch.row);
        let unwritable = || format!("cannot write a log in {}", runtime.store.dir().display());
        let mut pass_on = |stream, bytes: Vec<u8>| {
            runtime.or_fail(log.append(&bytes).with_context(unwritable));
            self.runner.emit(&key, Happening::Output(stream, bytes));
        };
        let is_read = self.instance.process.stdout_read.contains(written_id(&act.step.id));
        let keep = if is_read { limits::STDOUT.most } else { limits::UNREAD_STDOUT };
        let mut capture = Capture::new(&journal.secrets, keep, &mut pass_on);
        capture.backend = launch.backend;
        if act.step.secret {
            capture.conceal(has_terminal);
        }
        let stopping = Stopping {
            asked: self.stop.wait().map(|request| request.signal).boxed_local(),
            hurry: runtime.second_signal.wait().boxed_local(),
            grace: self.runner.run.options.grace(),
            trace: &launch.trace,
        };
        let exit = running.watch(&mut capture, &runtime.events, &runtime.terminal, stopping).await;
        drop(entry);
        let exit = exit.unwrap_or_else(|error| {
            self.runner.give_up_stopping(&key, &error);
            journal.apply(&key, Transition::AbandonAttempt);
            Exit::Stopped
        });
        let exit = tokio::select! {
            biased;
            exit = std::mem::take(&mut capture.backend).judge(exit) => exit,
            _ = self.stop.wait() => Exit::Stopped,
        };
        let exit = self.judge(&key, exit, has_terminal).await;

        // A secret step's values are learnt before its stderr is let out.
        let Written { outputs, flaw, control } = scratch.collect(files);
        act.payload.outputs = self.published(act, outputs);
        self.keep_stdout(act, &mut capture);
        let stderr = capture.finish();
        self.runner.emit(&key, Happening::OutputEnded);
        if exit.is_ok() {
            act.leftover =
                Some(Trace { job: None, group: running.remaining_group(), ..launch.trace });
        }
        for pipe in running.open_pipes() {
            self.relay(pipe, &mut log, act.step.secret);
        }
        for complaint in &control.complaints {
            let complaint = journal.secrets.borrow().hide(complaint);
            runtime.or_fail(
                log.append(format!("flowrun: {complaint}\n").as_bytes()).with_context(unwritable),
            );
            self.runner.emit(&key, Happening::Warning(complaint));
        }
        act.control = control;
        Ran { exit, flaw, stderr }
    }

    /// Sends what a program in the background prints to the log, or nowhere if it may be a secret.
    fn relay(&self, pipe: OwnedFd, log: &mut Log, is_secret: bool) {
        let (runtime, secrets) = (self.runtime(), &self.journal().secrets);
        let needs_masks = self.runner.definition.has_secrets() || !secrets.borrow().is_empty();
        let file = log.file().and_then(File::try_clone);
        match file {
            Ok(file) if !needs_masks => return background::relay(pipe, file),
            Ok(_) if !is_secret && runtime.has_room_for_relay() => {
                if let Ok(relay) = MaskedRelay::new(&pipe, secrets.clone(), log.path().into()) {
                    return runtime.add_relay(relay);
                }
            }
            _ => {}
        }
        background::relay(pipe, Stdio::null());
    }

    fn keep_stdout(&self, act: &mut ActiveAttempt, capture: &mut Capture) {
        match capture.take_stdout() {
            Ok(stdout) => {
                if act.step.secret {
                    self.learn(&act.key, "", &stdout.as_str().into());
                }
                act.payload.stdout = self.journal().seal_text(&stdout);
            }
            Err(size) => act.payload.unkept = Some(size),
        }
    }

    /// Tells a program that was stopped, by us or along with us, from one that ended.
    async fn judge(&self, key: &Key, exit: Exit, has_terminal: bool) -> Result<Exit, Outcome> {
        if let (Exit::Status(_), Some(code)) = (&exit, exit.code()) {
            match Signal::try_from(code - 128).ok() {
                // Ctrl-C went to the terminal's borrower alone, and was meant for the run.
                Some(Signal::SIGINT) if has_terminal => {
                    self.runtime().took_keyboard_interrupt.set(true);
                    self.runtime().interrupt(Signal::SIGINT);
                }
                Some(Signal::SIGINT | Signal::SIGTERM | Signal::SIGHUP) => {
                    let _ = tokio::time::timeout(SIGNAL_LAG, self.stop.wait()).await;
                }
                _ => return Ok(exit),
            }
        }
        self.stop.outcome(key).map_or(Ok(exit), Err)
    }
}
