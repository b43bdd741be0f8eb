//! The line, if any, that tells of an event.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use super::Look;
use crate::record::wording::{excerpt, rounded};
use crate::record::{Event, FailureKind, Happening, Key, NodeKind, Status, Stream, Time};
use crate::report::paint::Paint;

const PAINT: Paint = Paint(Stream::Stderr);
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// How far a loop has come, and how fast.
#[derive(Clone, Copy)]
pub struct Pace {
    /// When, and with how many items behind it, this runner first saw it move.
    start: (Instant, usize),
    done: usize,
    failed: usize,
    total: Option<usize>,
}

impl Pace {
    pub fn after(before: Option<Self>, done: usize, failed: usize, total: Option<usize>) -> Self {
        // Items that an earlier runner did go by at once, and say nothing of the pace.
        let start = before
            .map(|before| before.start)
            .filter(|start| start.1 > 0 || start.0.elapsed() > Duration::from_millis(200));
        Self { start: start.unwrap_or((Instant::now(), done + failed)), done, failed, total }
    }

    pub fn text(&self, with_estimate: bool) -> String {
        let Some(total) = self.total else {
            return crate::record::wording::counted(self.done, "round");
        };
        let mut text = format!("{}/{total} done", self.done);
        if self.failed > 0 {
            text += &format!(", {} failed", self.failed);
        }
        let (ended, (since, before)) = (self.done + self.failed, self.start);
        if with_estimate && ended > before && ended < total {
            let left = since.elapsed().mul_f64((total - ended) as f64 / (ended - before) as f64);
            text += &format!(", {} left", rounded(Duration::from_secs(left.as_secs() + 1)));
        }
        text
    }
}

pub struct Lines {
    look: Look,
    /// Whether a live view shows what is under way.
    is_live: bool,
    /// Each loop's pace, and when it was last told.
    loops: HashMap<(std::sync::Arc<str>, Key), (Pace, Instant)>,
}

impl Lines {
    pub fn new(look: Look, is_live: bool) -> Self {
        Self { look, is_live, loops: HashMap::new() }
    }

    pub fn of(&mut self, event: &Event) -> Option<String> {
        let (verb, text) = self.words(event)?;
        if self.look.quiet && !matches!(verb, "warning" | "failed") {
            return None;
        }
        let verb = PAINT.status(&format!("{verb:>11}"));
        Some(match self.look.is_log {
            true => format!("{} {} {verb} {text}\n", PAINT.faint(&Time::now().local()), event.run),
            false => format!("{verb} {text}\n"),
        })
    }

    fn words(&mut self, Event { run, key, what }: &Event) -> Option<(&'static str, String)> {
        // A long loop tells of its progress, and of its items only when something goes wrong.
        let is_routine_told = || !self.is_live && !key.is_deep_in_loop();
        let about = |text: &str| {
            if key.path().is_empty() {
                excerpt(text, 2000)
            } else {
                format!("{}: {}", key.path(), excerpt(text, 2000))
            }
        };
        Some(match what {
            Happening::Started { kind, attempt }
                if (kind.is_activity() || !kind.is_leaf()) && is_routine_told() =>
            {
                let noun = if kind.has_body() { "iteration" } else { "attempt" };
                (
                    "started",
                    if *attempt > 1 {
                        format!("{} ({noun} {attempt})", key.path())
                    } else {
                        key.path()
                    },
                )
            }
            Happening::Retrying { error, wait, retry, of } => {
                let path = key.path();
                (
                    "retrying",
                    format!(
                        "{path}: {}; retry {retry} of {of} in {}",
                        error.describe(&path),
                        rounded(*wait)
                    ),
                )
            }
            Happening::Paused { signal: Some(name), .. } if !self.is_live => {
                ("waiting", format!("{} for the signal `{name}`", key.path()))
            }
            Happening::Paused { until: Some(until), .. }
                if is_routine_told() && until.left().as_secs() >= 5 =>
            {
                ("waiting", format!("{} until {}", key.path(), until.local()))
            }
            Happening::Progress { done, failed, total } => {
                let before = self.loops.get(&(run.clone(), key.clone())).copied();
                let pace = Pace::after(before.map(|(pace, _)| pace), *done, *failed, *total);
                let last_report = before
                    .map(|(_, last_report)| last_report)
                    .filter(|last_report| last_report.elapsed() < PROGRESS_EVERY);
                self.loops.insert(
                    (run.clone(), key.clone()),
                    (pace, last_report.unwrap_or_else(Instant::now)),
                );
                let is_due = before.is_some()
                    && last_report.is_none()
                    && !self.is_live
                    && !key.is_deep_in_loop();
                is_due.then(|| ("running", format!("{}: {}", key.path(), pace.text(true))))?
            }
            Happening::Ended { kind, status, took, error } if *kind != NodeKind::Instance => {
                let pace = kind
                    .is_loop()
                    .then(|| self.loops.remove(&(run.clone(), key.clone())))
                    .flatten();
                if *status == Status::Waiting || error.is_none() && key.is_deep_in_loop() {
                    return None;
                }
                let path = key.path();
                let mut facts: Vec<_> =
                    pace.map(|(pace, _)| pace.text(false)).into_iter().collect();
                facts.extend((*status != Status::Skipped).then(|| rounded(*took)));
                let facts = if facts.is_empty() {
                    String::new()
                } else {
                    PAINT.faint(&format!(" ({})", facts.join(", ")))
                };
                // A failure is told where it began, and not again at each level above.
                let error = error.as_ref().filter(|error| {
                    error.step.as_ref() == Some(&path) || *status == Status::Recovered
                });
                let why = error
                    .filter(|error| error.kind != FailureKind::Interrupted)
                    .map(|error| format!(": {}", error.describe(&path)))
                    .unwrap_or_default();
                let is_hushed = self.look.quiet && !self.look.is_log;
                (!is_hushed).then(|| (status.name(), format!("{path}{why}{facts}")))?
            }
            Happening::Notice(text) => (if self.look.is_log { "run" } else { "note" }, about(text)),
            Happening::Warning(text) => ("warning", about(text)),
            _ => return None,
        })
    }
}
