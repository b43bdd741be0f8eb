//! YAML as a tree that keeps each scalar's text and place.

mod anchors;
mod hints;
mod parse;
mod passes;

use serde_json::Value;

use crate::expr::Mistake;

#[derive(Debug)]
pub struct Yaml {
    /// Its offset in the source, or the nearest one before it that is known.
    pub at: usize,
    pub data: Data,
    /// Whether it is unquoted text that a ` #` ended.
    pub is_cut: bool,
}

#[derive(Debug)]
pub enum Data {
    Text(String),
    /// A scalar that YAML takes for a number, a boolean or null, as it was typed.
    Plain(String),
    List(Vec<Yaml>),
    Map(Vec<Entry>),
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub at: usize,
    pub value: Yaml,
}

pub type Mistakes = Vec<(usize, Mistake)>;

impl Yaml {
    pub fn text(&self) -> Option<&str> {
        match &self.data {
            Data::Text(text) | Data::Plain(text) => Some(text),
            _ => None,
        }
    }

    /// Whether it is a key with nothing after it.
    pub fn is_blank(&self) -> bool {
        matches!(&self.data, Data::Plain(text) if matches!(&**text, "" | "null" | "~"))
    }

    pub fn described(&self) -> &'static str {
        match self.data {
            _ if self.is_blank() => "nothing",
            Data::Text(_) | Data::Plain(_) => "a single value",
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
        }
    }

    /// A scalar is a number, a boolean or null only if it prints back as it was typed.
    pub fn value(&self) -> Value {
        match &self.data {
            Data::Text(text) => text.as_str().into(),
            Data::Plain(text) if text.is_empty() => Value::Null,
            Data::Plain(text) => serde_json::from_str::<Value>(text)
                .ok()
                .filter(|value| !value.is_u64() || value.is_i64())
                .filter(|value| serde_json::to_string(value).is_ok_and(|back| back == *text))
                .unwrap_or_else(|| text.as_str().into()),
            Data::List(items) => items.iter().map(Self::value).collect(),
            Data::Map(entries) => {
                let fields = entries.iter().map(|entry| (entry.key.clone(), entry.value.value()));
                Value::Object(fields.collect())
            }
        }
    }

    /// The mistake, with its likely cause if YAML took the rest of this text for a comment.
    pub fn blame_comment(&self, mut mistake: Mistake) -> Mistake {
        if self.is_cut {
            mistake.help = "YAML takes ` #` for the start of a comment; \
                            quote the whole value, or write it under `|`"
                .into();
        }
        mistake
    }
}
