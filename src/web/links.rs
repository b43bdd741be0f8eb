//! The addresses of pages.

use std::fmt::{self, Display};

use percent_encoding::utf8_percent_encode;

use crate::record::secret::URL_PIECE;

pub fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, URL_PIECE)
}

#[derive(Clone)]
pub struct Link(String);

impl Link {
    pub fn to(path: &str) -> Self {
        Self(path.into())
    }

    /// `page` is empty, or starts with a slash.
    pub fn run(id: &str, page: &str) -> Self {
        Self(format!("/runs/{}{page}", escaped(id)))
    }

    /// The run's own page, if the path is the process's.
    pub fn step(id: &str, path: &str) -> Self {
        if path.is_empty() { Self::run(id, "") } else { Self::run(id, "/step").with("path", path) }
    }

    pub fn retry(id: &str) -> Self {
        Self::to("/retry").with("run", id)
    }

    pub fn with(&self, name: &str, value: impl Display) -> Self {
        let joint = if self.0.contains('?') { '&' } else { '?' };
        Self(format!("{}{joint}{name}={}", self.0, escaped(&value.to_string())))
    }

    pub fn with_any(&self, name: &str, value: Option<impl Display>) -> Self {
        value.map_or_else(|| self.clone(), |value| self.with(name, value))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
