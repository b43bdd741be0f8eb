//! What all runs in one flowrun process share: the store, the job slots, the terminal, the signals.

use std::cell::{Cell, OnceCell, RefCell};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, Notify, Semaphore};

use super::stop::{Stop, StopRequest, StopTrigger};
use crate::activity::background::MaskedRelay;
use crate::activity::{PidFile, Scratch, http};
use crate::platform::Signal;
use crate::platform::resources::allow_descriptors;
use crate::platform::signals::is_under_nohup;
use crate::platform::terminal::Terminal;
use crate::record::{Events, FailureKind, Happening, Home};
use crate::store::{Change, Removed, Store};

/// How often the store is asked whether another process has written to it.
const POLL: Duration = Duration::from_millis(50);
/// A wrapper such as `timeout` passes Ctrl-C on, so that it comes twice within this time.
const ECHO: Duration = Duration::from_millis(2);
/// Descriptors that a running program takes, and that flowrun needs besides.
const PER_PROGRAM: u64 = 6;
const RESERVED: u64 = 48;

#[derive(Clone, Copy, PartialEq)]
pub enum OnSignal {
    /// The runs end, so their `finally` steps run.
    Interrupt,
    /// The runs are only put down, to be picked up again.
    Suspend,
}

pub struct Runtime {
    pub store: Store,
    pub(super) events: Events,
    pub(super) jobs: usize,
    pub(super) slots: Semaphore,
    /// The threads that may be starting programs.
    pub(super) spawners: Semaphore,
    pub(super) scratch: Scratch,
    pub(super) pid_file: PidFile,
    pub(super) terminal: Terminal,
    /// Held by the step that has the terminal.
    pub(super) prompt: Mutex<()>,
    pub(super) http: http::Client,
    /// Pulses when another process has committed.
    pub(super) changed: Notify,
    /// Relays of background output that have yet to be started, and how many more there may be.
    relays: RefCell<Vec<MaskedRelay>>,
    relay_added: Notify,
    room_for_relays: Cell<usize>,
    /// Whether Ctrl-C has reached a step that had the terminal, and so nobody else.
    pub(super) took_keyboard_interrupt: Cell<bool>,
    on_signal: OnSignal,
    signalled: OnceCell<Instant>,
    first_signal: Rc<StopTrigger>,
    pub(super) second_signal: Rc<StopTrigger>,
    faulted: Rc<StopTrigger>,
    fault: RefCell<Option<anyhow::Error>>,
    /// Once a commit is lost, later ones would build on what it did not write.
    lost_commit: Cell<bool>,
    dirty: Notify,
    committed: Notify,
    obsolete: RefCell<Vec<PathBuf>>,
}

/// Raises the limit on descriptors if the jobs need it, and tells how many jobs it then allows,
/// and how many descriptors those leave.
fn affordable(jobs: usize) -> (usize, usize) {
    let wanted = (jobs as u64).saturating_mul(PER_PROGRAM).saturating_add(RESERVED);
    let room = allow_descriptors(wanted).saturating_sub(RESERVED);
    let jobs = (jobs as u64).min(room / PER_PROGRAM).max(1);
    (jobs as usize, room.saturating_sub(jobs * PER_PROGRAM) as usize)
}

impl Runtime {
    pub fn new(store: Store, events: Events, jobs: usize, on_signal: OnSignal) -> Self {
        let temp = std::env::temp_dir();
        let scratch = Scratch::inside(&std::path::absolute(&temp).unwrap_or(temp));
        let (jobs, spare_descriptors) = affordable(jobs);
        Self {
            store,
            events,
            jobs,
            on_signal,
            slots: Semaphore::new(jobs),
            spawners: Semaphore::new(2),
            pid_file: PidFile::inside(scratch.dir()),
            scratch,
            terminal: Terminal::default(),
            prompt: Mutex::default(),
            http: http::Client::default(),
            changed: Notify::new(),
            signalled: OnceCell::new(),
            relays: RefCell::default(),
            relay_added: Notify::new(),
            room_for_relays: Cell::new(spare_descriptors / 2),
            took_keyboard_interrupt: Cell::new(false),
            first_signal: Rc::default(),
            second_signal: Rc::default(),
            faulted: Rc::default(),
            fault: RefCell::default(),
            lost_commit: Cell::new(false),
            dirty: Notify::new(),
            committed: Notify::new(),
            obsolete: RefCell::default(),
        }
    }

    /// Runs work to its end on this thread, with the commits and signals that it depends on.
    pub fn drive<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let done = runtime.block_on(async {
            tokio::select! {
                biased;
                Err(error) = self.heed_signals() => Err(error),
                done = work => done,
                never = self.keep_committing() => never,
                never = self.keep_polling() => never,
                never = self.keep_relaying() => never,
            }
        });
        // A name look-up that was timed out may still be blocking a thread.
        runtime.shutdown_background();
        self.flush();
        self.fault.take().map_or(done, Err)
    }

    async fn heed_signals(&self) -> Result<()> {
        let listen = |number: Signal| signal(SignalKind::from_raw(number as i32));
        let mut hangup = (!is_under_nohup()).then(|| listen(Signal::SIGHUP)).transpose()?;
        let (mut int, mut term, mut suspend) =
            (listen(Signal::SIGINT)?, listen(Signal::SIGTERM)?, listen(Signal::SIGTSTP)?);
        loop {
            tokio::select! {
                _ = int.recv() => self.interrupt(Signal::SIGINT),
                _ = term.recv() => self.interrupt(Signal::SIGTERM),
                // A closing terminal and its shell both send this one, and mean it once.
                Some(()) = async { hangup.as_mut()?.recv().await } => if self.signal().is_none() {
                    self.interrupt(Signal::SIGHUP);
                },
                _ = suspend.recv() => self.suspend().await,
            }
        }
    }

    async fn suspend(&self) {
        // The shell is about to write where the live view stands.
        let _ = tokio::time::timeout(Duration::from_millis(500), self.events.drain()).await;
        self.pid_file.suspend();
    }

    pub(super) fn interrupt(&self, signal: Signal) {
        let request = StopRequest {
            signal,
            ..StopRequest::new(FailureKind::Interrupted, format!("interrupted by {signal}"))
        };
        match (self.signal(), self.on_signal) {
            (None, OnSignal::Interrupt) => {
                self.first_signal.fire(request);
                let notice =
                    "stopping; a second signal kills the steps at once, and skips `finally`";
                self.events.tell(Happening::Notice(notice.into()));
            }
            (None, OnSignal::Suspend) => self.first_signal.fire(request.skipping_finally()),
            (Some(_), _) if self.signalled.get().is_some_and(|first| first.elapsed() < ECHO) => {}
            (Some(_), _) => self.second_signal.fire(request.skipping_finally()),
        }
        self.signalled.get_or_init(Instant::now);
    }

    /// The signal that stopped this process's runs.
    pub fn signal(&self) -> Option<Signal> {
        self.first_signal.request().map(|request| request.signal)
    }

    pub(super) fn stop(&self) -> Stop {
        Stop::by([&self.first_signal, &self.second_signal, &self.faulted].map(Rc::clone))
    }

    /// Resolves once a signal or a fault has told everything to stop.
    pub async fn stopped(&self) {
        self.stop().wait().await;
    }

    /// flowrun itself has failed. Everything stops, and `drive` ends with this error.
    pub(super) fn fail(&self, error: anyhow::Error) {
        self.faulted.fire(
            StopRequest::new(FailureKind::Interrupted, format!("{error:#}")).skipping_finally(),
        );
        self.fault.borrow_mut().get_or_insert(error);
    }

    /// Whether more than one program or request is under way.
    pub(super) fn is_shared(&self) -> bool {
        self.slots.available_permits() + 1 < self.jobs
    }

    pub fn has_failed(&self) -> bool {
        self.faulted.request().is_some()
    }

    pub(super) fn or_fail<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.fail(error)).ok()
    }

    pub(super) fn queue(&self, run: i64, change: Change) {
        if !self.lost_commit.get() {
            self.store.queue(run, change);
            self.dirty.notify_one();
        }
    }

    /// Removes a file once what is queued now is durable.
    pub(super) fn remove_after_commit(&self, path: PathBuf) {
        self.obsolete.borrow_mut().push(path);
    }

    /// Resolves once all that is queued is on the disk, or could not be written: then the runs'
    /// stops have fired.
    pub(super) async fn commit(&self) {
        let committed = self.committed.notified();
        self.dirty.notify_one();
        committed.await;
    }

    async fn keep_committing<T>(&self) -> T {
        loop {
            self.dirty.notified().await;
            // Whatever is about to ask for a commit too gets to share this one.
            tokio::task::yield_now().await;
            self.flush();
            self.committed.notify_waiters();
        }
    }

    fn flush(&self) {
        if self.or_fail(self.store.commit()).is_none() {
            self.lost_commit.set(true);
        }
        let obsolete = self.obsolete.take();
        if !self.lost_commit.get() {
            for path in &obsolete {
                Removed::default().remove(path);
            }
        }
    }

    async fn keep_polling<T>(&self) -> T {
        let mut seen = None;
        loop {
            tokio::time::sleep(POLL).await;
            let version = self.or_fail(self.store.version());
            if std::mem::replace(&mut seen, version) != version {
                self.changed.notify_waiters();
            }
        }
    }

    pub(super) fn has_room_for_relay(&self) -> bool {
        self.room_for_relays.get() > 0
    }

    pub(super) fn add_relay(&self, relay: MaskedRelay) {
        self.room_for_relays.update(|room| room - 1);
        self.relays.borrow_mut().push(relay);
        self.relay_added.notify_one();
    }

    async fn keep_relaying<T>(&self) -> T {
        let mut running = FuturesUnordered::new();
        loop {
            tokio::select! {
                () = self.relay_added.notified() => {
                    running.extend(self.relays.take().into_iter().map(MaskedRelay::run));
                }
                Some(()) = running.next() => self.room_for_relays.update(|room| room + 1),
            }
        }
    }

    /// Whether those who started us have missed a Ctrl-C that was meant for them too.
    pub fn took_keyboard_interrupt(&self) -> bool {
        self.took_keyboard_interrupt.get()
    }

    /// The home of a run that this process is about to run in `dir`.
    pub(super) fn home(&self, dir: &Path) -> Result<Home> {
        Ok(Home {
            dir: dir.into(),
            state_dir: self.store.dir().into(),
            identity: self.store.identity()?,
            scratch: Some(self.scratch.dir().into()),
        })
    }
}
