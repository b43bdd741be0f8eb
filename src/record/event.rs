//! What the engine tells whoever is watching. The engine itself never prints.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::Thread;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};

use super::{Key, NodeKind, Reason, Status, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

#[derive(Debug)]
pub struct Event {
    pub run: Arc<str>,
    pub key: Key,
    pub what: Happening,
}

#[derive(Debug)]
pub enum Happening {
    Started {
        kind: NodeKind,
        attempt: u32,
    },
    /// A program's output, masked.
    Output(Stream, Vec<u8>),
    /// The program that gave that output has ended.
    OutputEnded,
    Retrying {
        error: Reason,
        wait: Duration,
        retry: u32,
        of: u32,
    },
    /// It holds still until then, or until the named signal.
    Paused {
        until: Option<Time>,
        signal: Option<String>,
    },
    Progress {
        done: usize,
        failed: usize,
        total: Option<usize>,
    },
    Ended {
        kind: NodeKind,
        status: Status,
        took: Duration,
        error: Option<Reason>,
    },
    /// The step wants the terminal. The watcher answers once it has cleared its own view away.
    Borrowing(oneshot::Sender<()>),
    Returned,
    Notice(String),
    /// A notice that `--quiet` does not hide.
    Warning(String),
    /// A command's own text, to come out in its turn.
    Text(Stream, String),
    /// The watcher answers once all before this is written.
    Drain(oneshot::Sender<()>),
}

/// How much output may wait for a slow reader before programs are held up.
const BACKLOG: usize = 1024 * 1024;

#[derive(Default)]
struct Backlog {
    bytes: AtomicUsize,
    eased: Notify,
}

/// The sending end. A watcher that is slow holds up programs' output, but never the engine.
#[derive(Clone)]
pub struct Events {
    sender: mpsc::Sender<Event>,
    watcher: Thread,
    backlog: Arc<Backlog>,
}

pub struct Inbox {
    receiver: mpsc::Receiver<Event>,
    backlog: Arc<Backlog>,
}

impl Happening {
    fn size(&self) -> usize {
        match self {
            Self::Output(_, bytes) => bytes.len(),
            _ => 0,
        }
    }
}

impl Events {
    /// Starts the watcher on a thread of its own.
    pub fn to(watch: impl FnOnce(Inbox) + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        let backlog = Arc::<Backlog>::default();
        let inbox = Inbox { receiver, backlog: backlog.clone() };
        let watcher = std::thread::spawn(move || watch(inbox)).thread().clone();
        Self { sender, backlog, watcher }
    }

    pub fn send(&self, run: &Arc<str>, key: &Key, what: Happening) {
        self.backlog.bytes.fetch_add(what.size(), Ordering::Relaxed);
        // The watcher naps between batches, which a line of progress can wait out.
        let is_urgent =
            what.size() > 4096 || matches!(what, Happening::Borrowing(_) | Happening::Drain(_));
        let (run, key) = (run.clone(), key.clone());
        // A run goes on without its watcher.
        let _ = self.sender.send(Event { run, key, what });
        if is_urgent {
            self.watcher.unpark();
        }
    }

    /// Sends what is about no run in particular.
    pub fn tell(&self, what: Happening) {
        self.send(&"".into(), &Key::root(), what);
    }

    /// Resolves once all that has been sent is written.
    pub async fn drain(&self) {
        let (ask, drained) = oneshot::channel();
        self.tell(Happening::Drain(ask));
        let _ = drained.await;
    }

    /// Resolves once the watcher has caught up enough to be given more output.
    pub async fn room(&self) {
        loop {
            let eased = self.backlog.eased.notified();
            if self.backlog.bytes.load(Ordering::Acquire) <= BACKLOG {
                return;
            }
            eased.await;
        }
    }
}

impl Inbox {
    pub fn next(&self, patience: Duration) -> Result<Event, mpsc::RecvTimeoutError> {
        let event = self.receiver.recv_timeout(patience)?;
        let size = event.what.size();
        if size > 0 && self.backlog.bytes.fetch_sub(size, Ordering::AcqRel) > BACKLOG {
            self.backlog.eased.notify_waiters();
        }
        Ok(event)
    }
}
