//! Moments as they are stored, and durations as users write them.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Microseconds since 1970, by the wall clock, so that a deadline outlives its runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time(pub i64);

impl Time {
    /// The year 9000: as good as never, and still printable.
    const LATEST: i64 = 221_845_392_000_000_000;

    pub fn now() -> Self {
        let since = SystemTime::now().duration_since(UNIX_EPOCH);
        Self(micros(since.unwrap_or_default()))
    }

    pub fn after(wait: Duration) -> Self {
        let sum = Self::now().0.saturating_add(micros(wait));
        Self(sum.min(Self::LATEST))
    }

    pub fn ago(age: Duration) -> Self {
        Self::now().earlier_by(age)
    }

    /// The time that has passed since `earlier`, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros((self.0 - earlier.0).try_into().unwrap_or(0))
    }

    pub fn left(self) -> Duration {
        self.since(Self::now())
    }

    /// Resolves once the moment has come by the clock, or once the time that is left now has
    /// passed, in case the clock is set back. The timer alone stands still while the machine sleeps.
    pub async fn reached(self) {
        let (began, wait) = (Instant::now(), self.left());
        loop {
            let left = self.left().min(wait.saturating_sub(began.elapsed()));
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(left.min(Duration::from_secs(10))).await;
        }
    }

    pub fn earlier_by(self, time: Duration) -> Self {
        Self(self.0.saturating_sub(micros(time)))
    }

    pub fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0).unwrap_or_default()
    }

    /// To the second, in the machine's time zone.
    pub fn local(self) -> String {
        let zoned = self.timestamp().to_zoned_datetime(jiff::tz::TimeZone::system());
        zoned.strftime("%Y-%m-%d %H:%M:%S").to_string()
    }
}

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(0.0) => return Ok(Duration::ZERO),
        Ok(number) if number > 0.0 && number.is_finite() => {
            return Err(format!(
                "the duration `{text}` needs a unit, as in `{text}s` or `{text}m`"
            ));
        }
        _ => {}
    }
    let mut units = text.split(|c: char| !c.is_alphabetic());
    if units.any(|unit| unit == "M" || unit.starts_with("month") || unit.starts_with('y')) {
        return Err(format!(
            "the duration `{text}` is in months or years, which have no fixed length; \
             use `m` for minutes or `d` for days"
        ));
    }
    humantime::parse_duration(text)
        .map_err(|_| format!("`{text}` is not a duration, such as `250ms`, `30s` or `1h 30m`"))
}
