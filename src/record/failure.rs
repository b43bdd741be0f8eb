//! Why a step did not succeed. This is a value; `Err` is for flowrun's own troubles.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Key;
use super::status::named;

named! {
    FailureKind {
        Exit = "exit",
        Signal = "signal",
        Timeout = "timeout",
        Spawn = "spawn",
        Expression = "expression",
        Output = "output",
        Fail = "fail",
        Http = "http",
        Limit = "limit",
        Interrupted = "interrupted",
        Cancelled = "cancelled",
    }
}

/// What expressions see as `error`. Its text is sealed once the engine has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// The path where it began.
    pub step: Option<String>,
    pub exit_code: Option<i32>,
    pub status: Option<u16>,
    pub stderr: Option<String>,
    /// The failure that a `catch` was handling when this one came.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Reason>,
}

/// A failure as it travels up through the steps around it.
pub type Reason = Arc<Failure>;

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            step: None,
            exit_code: None,
            status: None,
            stderr: None,
            cause: None,
        }
    }

    pub fn expression(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Expression, message)
    }

    pub fn runner_died() -> Self {
        Self::new(FailureKind::Interrupted, "its runner died")
    }

    pub fn unsafe_to_repeat() -> Self {
        Self::new(FailureKind::Interrupted, "it was interrupted, and is not safe to repeat")
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Limit, message)
    }

    pub fn at(mut self, key: &Key) -> Reason {
        self.step = Some(key.path()).filter(|path| !path.is_empty());
        Arc::new(self)
    }

    /// Up to `most` of the last lines of its stderr, as they may be shown.
    pub fn last_words(&self, most: usize) -> Vec<String> {
        let stderr = super::secret::mask(self.stderr.as_deref().unwrap_or_default());
        let stderr = console::strip_ansi_codes(&stderr);
        let lines = stderr.lines().rev().filter(|line| !line.trim().is_empty()).take(most);
        let mut lines: Vec<_> = lines.map(|line| super::wording::excerpt(line, 200)).collect();
        lines.reverse();
        lines
    }

    /// The message as it may be shown, on one line, after the step's path unless that is
    /// `seen_from`.
    pub fn describe(&self, seen_from: &str) -> String {
        let message = super::wording::excerpt(&super::secret::mask(&self.message), 2000);
        match &self.step {
            Some(step) if step != seen_from => format!("{step}: {message}"),
            _ => message,
        }
    }
}
