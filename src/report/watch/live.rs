//! On a terminal: a few lines at the bottom that show what is under way.

use std::io::{Write, stderr};
use std::time::{Duration, Instant};

use console::{Term, truncate_str};
use indexmap::IndexMap;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::lines::Pace;
use crate::platform::terminal;
use crate::record::wording::{excerpt, rounded};
use crate::record::{Event, Happening, Key, NodeKind, Stream, Time};
use crate::report::paint::Paint;

pub const FRAME: Duration = Duration::from_millis(100);
/// How long output waits for more, since each write takes the view away and draws it again.
pub const GATHER: Duration = Duration::from_millis(15);
/// Long enough for the process to have exited or been suspended.
const ASIDE: Duration = Duration::from_secs(1);
const MOST_ROWS: usize = 8;
const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];

enum Doing {
    /// With the line that the program has begun and not ended, such as its own progress bar.
    Working {
        attempt: u32,
        begun: String,
    },
    Retrying {
        at: Time,
        retry: u32,
        of: u32,
    },
    Paused {
        until: Option<Time>,
        signal: Option<String>,
    },
    Looping {
        pace: Pace,
        next_round: Option<Time>,
    },
}

pub struct Live {
    bar: Option<ProgressBar>,
    rows: IndexMap<Key, (Instant, Doing)>,
    began: Instant,
    drawn: Instant,
    hidden_until: Instant,
}

impl Live {
    pub fn new() -> Self {
        Self {
            bar: None,
            rows: IndexMap::new(),
            began: Instant::now(),
            drawn: Instant::now(),
            hidden_until: Instant::now(),
        }
    }

    pub fn note(&mut self, Event { key, what, .. }: &Event) {
        let before = self.rows.get_mut(key).map(|(_, doing)| doing);
        let doing = match (what, before) {
            (Happening::Started { kind, attempt }, _) if kind.is_activity() => {
                self.rows.shift_remove(key);
                Doing::Working { attempt: *attempt, begun: String::new() }
            }
            (Happening::Output(_, bytes), Some(Doing::Working { begun, .. })) => {
                let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
                let start = memchr::memrchr2(b'\n', b'\r', bytes)
                    .inspect(|_| begun.clear())
                    .map_or(0, |end| end + 1);
                if begun.len() < 500 {
                    *begun += &String::from_utf8_lossy(&bytes[start..bytes.len().min(start + 500)]);
                }
                return;
            }
            (Happening::Retrying { wait, retry, of, .. }, _) => {
                Doing::Retrying { at: Time::after(*wait), retry: *retry, of: *of }
            }
            (Happening::Paused { .. }, Some(Doing::Retrying { .. })) => return,
            (Happening::Paused { until, .. }, Some(Doing::Looping { next_round, .. })) => {
                *next_round = *until;
                return;
            }
            (Happening::Paused { until, signal }, _) => {
                Doing::Paused { until: *until, signal: signal.clone() }
            }
            (Happening::Progress { done, failed, total }, before) => {
                let before =
                    if let Some(Doing::Looping { pace, .. }) = before { Some(*pace) } else { None };
                Doing::Looping {
                    pace: Pace::after(before, *done, *failed, *total),
                    next_round: None,
                }
            }
            (
                Happening::Started { kind: NodeKind::Call | NodeKind::Block, .. }
                | Happening::Ended { .. },
                Some(_),
            ) => {
                self.rows.shift_remove(key);
                return;
            }
            _ => return,
        };
        let since = self.rows.get(key).map_or_else(Instant::now, |(since, _)| *since);
        self.rows.insert(key.clone(), (since, doing));
    }

    pub fn is_due(&self) -> bool {
        self.drawn.elapsed() >= FRAME
    }

    /// Leaves the terminal to the shell, which is about to get it back.
    pub fn step_aside(&mut self) {
        self.hidden_until = Instant::now() + ASIDE;
    }

    /// Takes the view away while `write` writes, and then draws it again if there is room for it.
    pub fn around(&mut self, has_room: bool, has_output: bool, write: impl FnOnce()) {
        // A job in the background would draw over the shell's prompt.
        let is_behind = terminal::is_in_background;
        let shows = has_room
            && !self.rows.is_empty()
            && Instant::now() >= self.hidden_until
            && !is_behind();
        if !shows {
            self.bar.take().inspect(|bar| bar.finish_and_clear());
        }
        match &self.bar {
            Some(bar) if has_output => bar.suspend(write),
            _ => write(),
        }
        if self.is_due() {
            self.drawn = Instant::now();
            if shows {
                self.draw();
            }
        }
        if self.bar.is_some() {
            // From the last column, the echo of `^C` would wrap and leave a row behind for good.
            let _ = stderr().write_all(b"\r");
        }
    }

    fn draw(&mut self) {
        let frame = self.frame();
        let style = || ProgressStyle::with_template("{msg}").expect("the template is fixed");
        let new = || {
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr()).with_style(style())
        };
        self.bar.get_or_insert_with(new).set_message(frame);
    }

    fn frame(&self) -> String {
        let (height, width) = Term::stderr().size();
        // A line that fills the last column makes some terminals wrap.
        let (width, most) =
            (usize::from(width).saturating_sub(1), usize::from(height / 2).clamp(1, MOST_ROWS));
        let spinner = SPINNER
            [(self.began.elapsed().as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let paint = Paint(Stream::Stderr);
        let row = |(key, (since, doing)): (&Key, &(Instant, Doing))| {
            let state = doing.text(*since);
            // In a narrow window the end of a path says more than its start.
            let (path, room) =
                (key.path(), width.saturating_sub(state.chars().count() + 4).max(width / 3));
            let cut = path.chars().count().saturating_sub(room);
            let path = if cut > 0 {
                format!("…{}", path.chars().skip(cut + 1).collect::<String>())
            } else {
                path
            };
            let begun = if let Doing::Working { begun, .. } = doing {
                excerpt(&console::strip_ansi_codes(begun), 200)
            } else {
                String::new()
            };
            let line =
                format!("{spinner} {}  {state}  {}", paint.strong(&path), paint.faint(&begun));
            truncate_str(&line, width, "").into_owned()
        };
        let mut rows: Vec<_> = self.rows.iter().collect();
        if rows.len() > most {
            rows.sort_by_key(|(_, (_, doing))| doing.rank());
        }
        let mut lines: Vec<_> = rows.into_iter().take(most).map(row).collect();
        if self.rows.len() > most {
            lines.push(
                truncate_str(&format!("  and {} more", self.rows.len() - most), width, "")
                    .into_owned(),
            );
        }
        lines.join("\n")
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.bar.take().inspect(|bar| bar.finish_and_clear());
    }
}

impl Doing {
    /// Where not all rows fit, those that say the most come first.
    fn rank(&self) -> u8 {
        match self {
            Self::Looping { .. } => 0,
            Self::Retrying { .. } | Self::Paused { signal: Some(_), .. } => 1,
            Self::Working { .. } | Self::Paused { .. } => 2,
        }
    }

    fn text(&self, since: Instant) -> String {
        let seconds = |time: Duration| {
            if time.as_secs() == 0 {
                "0s".into()
            } else {
                rounded(Duration::from_secs(time.as_secs()))
            }
        };
        let left = |time: &Time| seconds(time.left() + Duration::from_millis(999));
        match self {
            Self::Working { attempt: 1, .. } => seconds(since.elapsed()),
            Self::Working { attempt, .. } => {
                format!("{}, attempt {attempt}", seconds(since.elapsed()))
            }
            Self::Retrying { at, retry, of } => format!("retry {retry} of {of} in {}", left(at)),
            Self::Paused { signal: Some(name), .. } => format!("waits for `{name}`"),
            Self::Paused { until, .. } => {
                format!("{} left", until.as_ref().map(left).unwrap_or_default())
            }
            Self::Looping { pace, next_round } => match next_round {
                Some(at) if !at.left().is_zero() => {
                    format!("{}, next in {}", pace.text(true), left(at))
                }
                _ => pace.text(true),
            },
        }
    }
}
