//! Puts a step's path in front of each of its lines.

use std::sync::LazyLock;

use super::interleaver::LONG_LINE;
use crate::report::github;

static IS_ON_GITHUB: LazyLock<bool> = LazyLock::new(github::is_in_use);

/// The line that one stream of a program is writing.
#[derive(Default)]
pub struct Line {
    held: Vec<u8>,
    /// Whether its prefix has gone out.
    is_begun: bool,
}

/// Whether GitHub takes a line that starts like this for a command, as it does `::add-mask::`.
/// Nothing, if that cannot be told yet.
fn is_workflow_command(start: &[u8]) -> Option<bool> {
    let start = start.trim_ascii_start();
    let marks = [&b"::"[..], b"##["];
    let is_command = marks.iter().any(|mark| start.starts_with(mark));
    (is_command || !marks.iter().any(|mark| mark.starts_with(start))).then_some(is_command)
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
            let is_command = if *IS_ON_GITHUB && !self.is_begun {
                is_workflow_command(&self.held)
            } else {
                Some(false)
            };
            if is_ended || !is_terminal && is_command.is_some() || self.held.len() > LONG_LINE {
                if !std::mem::replace(&mut self.is_begun, !is_ended) && is_command != Some(true) {
                    out.extend_from_slice(prefix.as_bytes());
                }
                out.append(&mut self.held);
            }
        }
        out
    }
}
