//! Watches over a running program until it and, if it is stopped, its whole group have ended.

use std::io::{self, PipeReader, PipeWriter};
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::net::unix::pipe::Receiver;
use tokio::process::Child;
use tokio::time::{Instant, sleep_until};

use super::{Capture, Exit, backend};
use crate::platform::processes::{realm, ticks_since_boot};
use crate::platform::terminal::Terminal;
use crate::platform::{Errno, Pid, Signal, files, group};
use crate::record::{Events, NotedGroup, Stream, Trace};

/// How long output may trail the exit, as from `> >(tee log)`. A program left in the background
/// holds the pipes open for ever, so their end cannot be waited for.
const LINGER: Duration = Duration::from_millis(100);
/// More than a pipe holds, so that all that was written before the exit is read, however late.
const DRAINED: usize = 2 * 1024 * 1024;
const CHUNK: usize = 256 * 1024;

/// When and how to end a program early.
pub struct Stopping<'a> {
    /// Resolves to the signal to send.
    pub asked: LocalBoxFuture<'a, Signal>,
    /// Resolves if the grace period is to be cut short.
    pub hurry: LocalBoxFuture<'a, ()>,
    pub grace: Duration,
    pub trace: &'a Trace,
}

pub(super) struct Pipe(Option<Receiver>);

/// For stdout and stderr.
pub(super) struct Pipes {
    pub ours: [Pipe; 2],
    pub theirs: [PipeWriter; 2],
}

impl Pipes {
    pub fn new() -> io::Result<Self> {
        let ((stdout, out), (stderr, err)) = (io::pipe()?, io::pipe()?);
        Ok(Self { ours: [Pipe::new(stdout)?, Pipe::new(stderr)?], theirs: [out, err] })
    }
}

pub struct Running {
    child: Child,
    pub group: Pid,
    pipes: [Pipe; 2],
}

thread_local! {
    static BUFFER: std::cell::RefCell<Vec<u8>> = vec![0; CHUNK].into();
}

impl Pipe {
    fn new(reader: PipeReader) -> io::Result<Self> {
        files::set_nonblocking(&reader)?;
        Ok(Self(Some(Receiver::from_owned_fd_unchecked(reader.into())?)))
    }

    /// Reads once, without waiting, and tells how much came.
    fn read(&mut self, stream: Stream, capture: &mut Capture) -> usize {
        let Some(pipe) = &self.0 else { return 0 };
        let size = BUFFER.with_borrow_mut(|buffer| match files::read(pipe, buffer) {
            Ok(size @ 1..) => {
                if size == 64 * 1024 {
                    // It writes faster than we read; a larger pipe means fewer switches between us.
                    files::enlarge_pipe(pipe, CHUNK);
                }
                capture.push(stream, &buffer[..size]);
                Some(size)
            }
            Err(Errno::EAGAIN) => {
                // This tells the runtime to wait for more.
                let _ = pipe.try_io(|| Err::<(), _>(io::ErrorKind::WouldBlock.into()));
                Some(0)
            }
            _ => None,
        });
        size.unwrap_or_else(|| {
            self.0 = None;
            0
        })
    }

    async fn readable(&self) {
        match &self.0 {
            Some(pipe) => drop(pipe.readable().await),
            None => std::future::pending().await,
        }
    }
}

async fn either_readable([stdout, stderr]: &[Pipe; 2]) -> Stream {
    tokio::select! {
        () = stdout.readable() => Stream::Stdout,
        () = stderr.readable() => Stream::Stderr,
    }
}

impl Running {
    pub(super) fn new(child: Child, pipes: [Pipe; 2]) -> Self {
        let group = Pid::from_raw(child.id().expect("it has not been waited for") as i32);
        Self { child, group, pipes }
    }

    pub async fn watch(
        &mut self,
        capture: &mut Capture<'_>,
        events: &Events,
        terminal: &Terminal,
        stopping: Stopping<'_>,
    ) -> io::Result<Exit> {
        let exit = {
            let mut end = pin!(end(&mut self.child, self.group, terminal, stopping));
            loop {
                tokio::select! {
                    biased;
                    exit = &mut end => break exit,
                    stream = events.room().then(|()| either_readable(&self.pipes)) => {
                        self.pipes[stream as usize].read(stream, capture);
                        tokio::task::consume_budget().await;
                    }
                }
            }
        };
        self.drain(capture).await;
        exit
    }

    async fn drain(&mut self, capture: &mut Capture<'_>) {
        let (deadline, mut total) = (Instant::now() + LINGER, 0);
        while total < DRAINED {
            let [stdout, stderr] = &mut self.pipes;
            let size = stdout.read(Stream::Stdout, capture) + stderr.read(Stream::Stderr, capture);
            total += size;
            if self.pipes.iter().all(|pipe| pipe.0.is_none()) {
                return;
            }
            if size == 0 {
                tokio::select! {
                    biased;
                    () = sleep_until(deadline) => return,
                    _ = either_readable(&self.pipes) => {}
                }
            }
        }
    }

    /// Its process group, if programs in the background are still in it.
    pub fn remaining_group(&self) -> Option<NotedGroup> {
        group::exists(self.group).then_some(())?;
        Some(NotedGroup { id: self.group.as_raw(), ticks: ticks_since_boot()?, realm: realm() })
    }

    /// The pipes that a program in the background still holds.
    pub fn open_pipes(self) -> impl Iterator<Item = OwnedFd> {
        self.pipes.into_iter().filter_map(|pipe| pipe.0?.into_blocking_fd().ok())
    }
}

async fn end(
    child: &mut Child,
    group: Pid,
    terminal: &Terminal,
    stopping: Stopping<'_>,
) -> io::Result<Exit> {
    let (signal, exit) = tokio::select! {
        biased;
        status = child.wait() => {
            let status = status?;
            if status.signal().is_some() {
                backend::stop_abandoned_job(stopping.trace, stopping.grace, stopping.hurry).await?;
            }
            return Ok(Exit::Status(status));
        }
        signal = stopping.asked => (signal, Exit::Stopped),
        () = terminal.wanted_by(group) => (Signal::SIGTERM, Exit::WantedTerminal),
    };
    let stop = backend::stop(Some(group), stopping.trace, signal, stopping.grace, stopping.hurry);
    let (status, stopped) = tokio::join!(child.wait(), stop);
    status.and(stopped).map(|_| exit)
}
