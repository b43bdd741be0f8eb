//! Bytes from outside that are not UTF-8. They are kept in a form that can be shown, and marked,
//! so that no expression takes that form for the real thing.

/// Starts such a text. Unicode sets this character aside for a program's inner use.
const MARK: char = '\u{FDD2}';

/// The bytes as text, marked if they are not UTF-8.
pub fn decode(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| marked(&String::from_utf8_lossy(bytes)), String::from)
}

/// Marks text in which some bytes have been replaced.
pub fn marked(text: &str) -> String {
    format!("{MARK}{text}")
}

pub fn is_marked(text: &str) -> bool {
    text.starts_with(MARK)
}

/// The text as it is shown.
pub fn unmarked(text: &str) -> &str {
    text.strip_prefix(MARK).unwrap_or(text)
}
