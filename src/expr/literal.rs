//! Where a quoted string ends, in CEL and in JSON.

/// The length of the CEL string literal that `text` starts with, or of all of it if that never
/// ends.
pub fn string_length(text: &str, raw: bool) -> usize {
    let triple = text.get(..3).filter(|start| matches!(*start, "'''" | "\"\"\""));
    let quote = triple.unwrap_or(&text[..1]).as_bytes();
    let mut at = quote.len();
    while at < text.len() {
        if text.as_bytes()[at..].starts_with(quote) {
            return at + quote.len();
        }
        at += if text.as_bytes()[at] == b'\\' && !raw { 2 } else { 1 };
    }
    text.len()
}
