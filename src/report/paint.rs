//! Colour, for a terminal that wants it. A status is always told by its word too.

use console::Style;

use crate::record::Stream;

#[derive(Clone, Copy)]
pub struct Paint(pub Stream);

impl Paint {
    fn style(self) -> Style {
        match self.0 {
            Stream::Stdout => Style::new().for_stdout(),
            Stream::Stderr => Style::new().for_stderr(),
        }
    }

    /// `text` may be the word with padding.
    pub fn status(self, text: &str) -> String {
        let style = match text.trim() {
            "succeeded" | "keep" => self.style().green(),
            "failed" | "aborted" | "error:" => self.style().red(),
            "running" | "started" | "run" => self.style().cyan(),
            "skipped" | "pending" | "note" => self.style(),
            _ => self.style().yellow(),
        };
        style.bold().apply_to(text).to_string()
    }

    pub fn faint(self, text: &str) -> String {
        self.style().dim().apply_to(text).to_string()
    }

    pub fn strong(self, text: &str) -> String {
        self.style().bold().apply_to(text).to_string()
    }
}

/// Text as a terminal would leave it: without colours, or the earlier states of a progress bar.
pub fn readable(text: &str) -> String {
    let text = console::strip_ansi_codes(text);
    let lines = text
        .split('\n')
        .map(|line| line.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default());
    lines
        .collect::<Vec<_>>()
        .join("\n")
        .replace(|c: char| c.is_control() && !c.is_whitespace(), "\u{fffd}")
}
