//! Samples, taken in pairs so that a machine that slows down slows both sides alike.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

const MIN_PAIRS: usize = 3;
const MAX_PAIRS: usize = 101;
/// Once it has its fewest pairs, a comparison takes more until this much time has gone.
const BUDGET: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    pub time: Duration,
    /// The peak resident memory of the command or of its largest descendant.
    pub peak_kib: u64,
}

impl Sample {
    pub fn median(samples: impl Iterator<Item = Self> + Clone) -> Self {
        Self {
            time: median(samples.clone().map(|sample| sample.time)),
            peak_kib: median(samples.map(|sample| sample.peak_kib)),
        }
    }
}

pub fn median<T: Ord>(values: impl IntoIterator<Item = T>) -> T {
    let mut values: Vec<T> = values.into_iter().collect();
    values.sort();
    values.swap_remove(values.len() / 2)
}

/// Every sample of both sides, which take turns at going first.
pub fn pairs<T>(
    mut ours: impl FnMut() -> Result<T>,
    mut baseline: impl FnMut() -> Result<T>,
) -> Result<(Vec<T>, Vec<T>)> {
    let start = Instant::now();
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for pair in 0..MAX_PAIRS {
        if pair % 2 == 0 {
            left.push(ours()?);
            right.push(baseline()?);
            // Only an odd number of samples has a middle one.
            if left.len() >= MIN_PAIRS && start.elapsed() > BUDGET {
                break;
            }
        } else {
            right.push(baseline()?);
            left.push(ours()?);
        }
    }
    Ok((left, right))
}

/// The median of each side.
pub fn compare(
    ours: impl FnMut() -> Result<Sample>,
    baseline: impl FnMut() -> Result<Sample>,
) -> Result<(Sample, Sample)> {
    let (left, right) = pairs(ours, baseline)?;
    Ok((Sample::median(left.into_iter()), Sample::median(right.into_iter())))
}

/// Waits until `condition` holds, looking every millisecond.
pub fn until(what: &str, mut condition: impl FnMut() -> bool) -> Result<()> {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}
