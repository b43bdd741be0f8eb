//! Puts a step's path in front of each of its lines.

use super::lane::LONG_LINE;

/// The line that one stream of a program is writing.
#[derive(Default)]
pub struct Line {
    held: Vec<u8>,
    /// Whether its prefix has gone out.
    is_begun: bool,
}

impl Line {
    pub fn is_open(&self) -> bool {
        self.is_begun || !self.held.is_empty()
    }

    /// What can go out now. For a terminal, a line that is drawn again and again, as a progress bar
    /// is, comes out in its last state: the others would erase the prefix, or wrap and pile up.
    pub fn prefixed(&mut self, prefix: &str, bytes: &[u8], is_terminal: bool) -> Vec<u8> {
        let mut out = Vec::with_capacity(bytes.len() * 2);
        for piece in bytes.split_inclusive(|byte| *byte == b'\n' || is_terminal && *byte == b'\r') {
            if self.held.ends_with(b"\r") && !matches!(piece, b"\n" | b"\r") {
                self.held.clear();
            }
            self.held.extend_from_slice(piece);
            let is_ended = piece.ends_with(b"\n");
            if is_ended || !is_terminal || self.held.len() > LONG_LINE {
                if !std::mem::replace(&mut self.is_begun, !is_ended) {
                    out.extend_from_slice(prefix.as_bytes());
                }
                out.append(&mut self.held);
            }
        }
        out
    }
}
