//! How progress is to be shown.

#[derive(Clone, Copy, Default)]
pub struct Look {
    pub quiet: bool,
    pub prefix: bool,
    /// Stdout is kept for one document, so steps' stdout goes to stderr.
    pub reserves_stdout: bool,
    /// A log of many runs, each line with its time and run.
    pub is_log: bool,
}
