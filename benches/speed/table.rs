//! A line of the table: what was measured, beside what, and whether its goal holds.

use std::fmt;
use std::time::Duration;

pub const HEADER: &str = "| Case | flowrun | Baseline | Ratio | Goal | Result |\n\
                          |---|--:|--:|--:|--:|---|";

#[derive(Clone, Copy)]
pub enum Amount {
    Time(Duration),
    Kib(u64),
    ShareOfCore(f64),
    Times(f64),
}

impl Amount {
    pub const fn mib(mib: u64) -> Self {
        Self::Kib(mib * 1024)
    }

    pub const fn millis(millis: u64) -> Self {
        Self::Time(Duration::from_millis(millis))
    }

    fn number(self) -> f64 {
        match self {
            Self::Time(time) => time.as_secs_f64(),
            Self::Kib(kib) => kib as f64,
            Self::ShareOfCore(number) | Self::Times(number) => number,
        }
    }
}

impl From<Duration> for Amount {
    fn from(time: Duration) -> Self {
        Self::Time(time)
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let number = self.number();
        match self {
            Self::Time(_) if number < 0.1 => write!(out, "{:.1} ms", number * 1e3),
            Self::Time(_) if number < 1.0 => write!(out, "{:.0} ms", number * 1e3),
            Self::Time(_) => write!(out, "{number:.2} s"),
            Self::Kib(_) => write!(out, "{:.1} MiB", number / 1024.0),
            Self::ShareOfCore(_) => write!(out, "{:.2}%", number * 100.0),
            Self::Times(_) => write!(out, "{number:.2}x"),
        }
    }
}

pub struct Row {
    what: String,
    ours: Amount,
    baseline: Option<(String, Amount)>,
    /// The most allowed: of the ratio if it is `Times`, and of our own amount otherwise.
    goal: Amount,
}

impl Row {
    pub fn new(what: impl Into<String>, ours: impl Into<Amount>, goal: Amount) -> Self {
        Self { what: what.into(), ours: ours.into(), baseline: None, goal }
    }

    pub fn memory(peak_kib: u64, goal_mib: u64) -> Self {
        Self::new("peak memory", Amount::Kib(peak_kib), Amount::mib(goal_mib))
    }

    pub fn beside(mut self, name: impl Into<String>, amount: impl Into<Amount>) -> Self {
        self.baseline = Some((name.into(), amount.into()));
        self
    }

    pub fn line(&self, case: &str) -> String {
        let Self { what, ours, goal, .. } = self;
        let (ratio, baseline) = match &self.baseline {
            Some((name, amount)) => {
                let ratio = ours.number() / amount.number();
                let cells = format!("{amount} ({name}) | {}", Amount::Times(ratio));
                (ratio, cells)
            }
            None => (f64::NAN, "|".into()),
        };
        let met = match goal {
            Amount::Times(most) => ratio <= *most,
            most => ours.number() <= most.number(),
        };
        let result = if met { "met" } else { "**missed**" };
        format!("| {case}: {what} | {ours} | {baseline} | ≤ {goal} | {result} |")
    }
}
