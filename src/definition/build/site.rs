//! Where in its file a key stands.

use crate::expr::Name;

/// Where the key in hand stands, which decides what it may read and hold.
#[derive(Clone, Default)]
pub struct Site {
    pub step: Option<usize>,
    /// Whether the steps inside that step, or the process's steps, have ended by then.
    pub after_body: bool,
    /// The names that exist only in some places, and do here.
    pub names: Vec<Name>,
    /// The innermost loops that give `item`, and `result` and `previous`.
    pub each: Option<usize>,
    pub repeat: Option<usize>,
    pub depth: usize,
    pub in_handler: bool,
    pub in_finally: bool,
}

impl Site {
    /// Adds names that the step in hand gives.
    pub fn learn(&mut self, names: &[Name]) {
        self.names.extend(names);
        if names.contains(&Name::Item) {
            self.each = self.step;
        }
        if names.contains(&Name::Previous) {
            self.repeat = self.step;
        }
    }
}
