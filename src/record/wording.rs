//! Small pieces of the sentences that flowrun says.

use std::borrow::Cow;
use std::time::Duration;

/// The name that `given` is most likely a slip for.
pub fn nearest<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let allowed = given.chars().count().div_ceil(3);
    let close = |name: &&str| name.len().abs_diff(given.len()) <= allowed;
    let distance = |name: &'a str| (strsim::osa_distance(&given, &name.to_lowercase()), name);
    let best = names.into_iter().filter(close).map(distance).min()?;
    (best.0 <= allowed).then_some(best.1)
}

/// "did you mean `x`?", or else the first few valid names.
pub fn suggestion<'a>(given: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().collect();
    match nearest(given, names.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if names.is_empty() => "there are none".into(),
        None => format!("expected one of {}", listed(&names, 32)),
    }
}

/// "a, b, c and 4 more".
pub fn listed(names: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<_> = names.iter().take(most).map(AsRef::as_ref).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// The first lines of many, and one that counts the rest.
pub fn first_of(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most {
        let more = lines.drain(most..).count();
        lines.push(format!("and {more} more"));
    }
    lines
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One word of a command that can be pasted into a shell.
pub fn quoted(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(word.into())
}

/// A duration to the precision that a person cares about.
pub fn rounded(duration: Duration) -> String {
    let seconds = duration.as_secs_f64().round() as u64;
    let whole = |seconds| humantime::format_duration(Duration::from_secs(seconds)).to_string();
    match duration.as_millis() {
        millis @ 0..995 => format!("{millis}ms"),
        995..9950 => format!("{:.1}s", duration.as_secs_f64()).replace(".0", ""),
        9950..3_600_000 => whole(seconds),
        _ => whole(seconds.saturating_add(30) / 60 * 60),
    }
}

/// The start of a text, on one line and with nothing that could steer a terminal.
pub fn excerpt(text: &str, most: usize) -> String {
    let line = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut shown: String = line.take(most).collect();
    if text.chars().nth(most).is_some() {
        shown.push('…');
    }
    shown
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
