//! What a `Content-Type` header says. Stray spaces and semicolons are common, and are passed over.

use reqwest::header::{CONTENT_TYPE, HeaderMap};

pub struct MediaType(String);

impl MediaType {
    pub const FORM: &str = "application/x-www-form-urlencoded";

    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let text = String::from_utf8_lossy(headers.get(CONTENT_TYPE)?.as_bytes());
        (!text.trim().is_empty()).then(|| Self(text.into()))
    }

    fn name(&self) -> String {
        self.0.split(';').next().unwrap_or_default().trim().to_lowercase()
    }

    pub fn is_form(&self) -> bool {
        self.name() == Self::FORM
    }

    /// Also for such types as `application/problem+json` and `application/x-ndjson`.
    pub fn is_json(&self) -> bool {
        self.name().contains("json")
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        let mut parameters = self.0.split(';').filter_map(|parameter| parameter.split_once('='));
        let (_, value) = parameters.find(|(known, _)| known.trim().eq_ignore_ascii_case(name))?;
        Some(value.trim().trim_matches('"')).filter(|value| !value.is_empty())
    }
}
