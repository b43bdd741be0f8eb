//! A reason why a command cannot do what it was asked, with what to do instead.

/// Any error that is not a `Problem` is trouble with the state, and exits 70.
#[derive(Debug)]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub hints: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProblemKind {
    /// Bad usage, file or input. Nothing ran.
    Usage,
    /// Refused because of a run's state.
    Refused,
    State,
}

impl Problem {
    fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), hints: Vec::new() }
    }

    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ProblemKind::Usage, message)
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ProblemKind::Refused, message)
    }

    pub fn state(message: impl Into<String>) -> Self {
        Self::new(ProblemKind::State, message)
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hints.push(hint.into());
        self
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Problem {}
