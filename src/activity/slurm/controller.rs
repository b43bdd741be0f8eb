//! Calls `squeue` and `scancel`. Slurm's manual asks programs to spare the controller, so jobs that
//! want the same call at about the same time share one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::rc::Rc;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use tokio::process::Command;
use tokio::time::sleep;

use crate::platform::Signal;

/// How long a call waits for others to join it.
const GATHERING: Duration = Duration::from_millis(20);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(1600);

pub struct Record {
    pub id: String,
    pub state: String,
    pub name: String,
}

/// The user's jobs, with those that have ended in the last few minutes.
pub async fn records() -> io::Result<Vec<Record>> {
    let listed = squeue(&["--states=all", "--format=%i %T %j"]).await?;
    let record = |line: &str| {
        let mut fields = line.splitn(3, ' ').map(String::from);
        Some(Record { id: fields.next()?, state: fields.next()?, name: fields.next()? })
    };
    Ok(listed.lines().filter_map(record).collect())
}

/// The ids of the jobs of this name that are queued, running or completing.
pub async fn jobs(name: &str) -> io::Result<Vec<String>> {
    Ok(named(name, &squeue(&["--format=%i %j"]).await?))
}

/// The ids of the running job steps of this name.
pub async fn steps(name: &str) -> io::Result<Vec<String>> {
    Ok(named(name, &squeue(&["--format=%i %j", "--steps"]).await?))
}

/// Sends the signal, or with none cancels. `scancel` fails for what has just ended, so only the
/// next look tells whether it worked.
pub async fn scancel(signal: Option<Signal>, ids: &[String]) {
    if !ids.is_empty() {
        let option = signal.map(|signal| format!("--signal={}", signal as i32));
        let _ = share(["scancel".into()].into_iter().chain(option).collect(), ids).await;
    }
}

fn named(name: &str, listed: &str) -> Vec<String> {
    let rows = listed.lines().filter_map(|line| line.split_once(' '));
    rows.filter(|(_, its)| *its == name).map(|(id, _)| id.into()).collect()
}

async fn squeue(options: &[&str]) -> io::Result<Rc<str>> {
    let words = ["squeue", "--noheader", "--all", "--me"].iter().chain(options);
    share(words.map(|word| word.to_string()).collect(), &[]).await.map_err(|why| {
        io::Error::other(format!(
            "cannot tell whether a step still runs on the cluster: squeue: {why}"
        ))
    })
}

/// Growing pauses between looks. They end on the beats of one clock, so that jobs which began to
/// wait at different times still look together.
pub struct Pace(Duration);

impl Pace {
    pub fn new() -> Self {
        Self(FIRST_PAUSE)
    }

    pub async fn pause(&mut self) {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        let since_beat = START.elapsed().as_nanos() % self.0.as_nanos();
        sleep(self.0 - Duration::from_nanos_u128(since_beat)).await;
        self.0 = (self.0 * 2).min(LONGEST_PAUSE);
    }
}

type Answer = Result<Rc<str>, String>;

/// The calls of one command.
#[derive(Default)]
struct Calls {
    /// The one that has not started. Only that can be joined, so no answer predates its question.
    next: RefCell<Option<Shared<LocalBoxFuture<'static, Answer>>>>,
    ids: RefCell<Vec<String>>,
}

thread_local! {
    static CALLS: RefCell<HashMap<Vec<String>, Rc<Calls>>> = RefCell::default();
}

/// Runs the command once for all who ask for it in time, followed by the ids of them all.
async fn share(command: Vec<String>, ids: &[String]) -> Answer {
    let calls = CALLS.with_borrow_mut(|all| all.entry(command.clone()).or_default().clone());
    calls.ids.borrow_mut().extend_from_slice(ids);
    let call = {
        let calls = calls.clone();
        async move {
            sleep(GATHERING).await;
            calls.next.take();
            run(&[command, calls.ids.take()].concat()).await
        }
    };
    let call = calls.next.borrow_mut().get_or_insert_with(|| call.boxed_local().shared()).clone();
    call.await
}

async fn run(words: &[String]) -> Answer {
    let mut command = Command::new(&words[0]);
    // A user's standing filters, such as SQUEUE_STATES, would hide the job.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") {
            command.env_remove(name);
        }
    }
    // In a group of its own, a second Ctrl-C does not reach it.
    command.args(&words[1..]).stdin(Stdio::null()).process_group(0);
    let output = command.kill_on_drop(true).output().await.map_err(|error| error.to_string())?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).trim().into());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
