//! Something wrong in a file, with what to do about it.

/// Something wrong in a process file's text.
#[derive(Debug)]
pub struct Mistake {
    pub message: String,
    pub help: String,
    /// The piece of the text to point at.
    pub near: String,
}

impl Mistake {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), near: String::new() }
    }

    pub fn near(self, near: &str) -> Self {
        let near = near.into();
        Self { near, ..self }
    }
}
