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
