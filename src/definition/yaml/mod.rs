//! YAML as a tree that keeps each scalar's text and place.

mod anchors;
mod hints;
mod passes;

use std::collections::HashSet;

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
    /// Gives nothing if the text is not YAML. Lesser mistakes leave a tree to check further.
    pub fn parse(source: &str, mistakes: &mut Mistakes) -> Option<Self> {
        match passes::read(source, mistakes) {
            Ok(mut tree) => {
                // The tree has the wrong shape then, so all else that is said of it would mislead.
                if let Some(at) = tree.false_indent() {
                    mistakes.push((at, hints::false_indent()));
                    return None;
                }
                tree.settle(source, mistakes);
                mistakes.extend(anchors::redefined(source));
                Some(tree)
            }
            Err(error) => {
                mistakes.push(hints::explain(source, &error));
                None
            }
        }
    }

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

    /// Where a key is indented with no-break spaces, which YAML takes for part of it.
    fn false_indent(&self) -> Option<usize> {
        match &self.data {
            Data::Text(_) | Data::Plain(_) => None,
            Data::List(items) => items.iter().find_map(Self::false_indent),
            Data::Map(entries) => entries.iter().find_map(|entry| {
                let own = entry.key.starts_with('\u{a0}').then_some(entry.at);
                own.or_else(|| entry.value.false_indent())
            }),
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

    /// Applies `<<` merges, and finds duplicate keys and the tags that the parser swallows.
    fn settle(&mut self, source: &str, mistakes: &mut Mistakes) {
        match &mut self.data {
            Data::Text(_) | Data::Plain(_) => mistakes.extend(hints::tag_before(source, self.at)),
            Data::List(items) => items.iter_mut().for_each(|item| item.settle(source, mistakes)),
            Data::Map(entries) => {
                let (mut seen, mut merged) = (HashSet::new(), Vec::new());
                entries.retain_mut(|entry| {
                    entry.value.settle(source, mistakes);
                    if entry.value.text().is_none() {
                        mistakes.extend(hints::tag_after_key(source, entry));
                    }
                    if entry.key == "<<" {
                        entry.value.give_entries(&mut merged, mistakes);
                        return false;
                    }
                    let is_new = seen.insert(entry.key.clone());
                    if !is_new {
                        let message = format!("duplicate key `{}`", entry.key);
                        mistakes.push((entry.at, Mistake::new(message, "keep one of the two")));
                    }
                    is_new
                });
                merged.retain(|entry: &Entry| seen.insert(entry.key.clone()));
                entries.splice(0..0, merged);
            }
        }
    }

    fn give_entries(&mut self, merged: &mut Vec<Entry>, mistakes: &mut Mistakes) {
        match &mut self.data {
            Data::Map(entries) => merged.append(entries),
            Data::List(maps) => maps.iter_mut().for_each(|map| map.give_entries(merged, mistakes)),
            _ => {
                let mistake = Mistake::new("only maps can be merged", "write `<<: *anchor`");
                mistakes.push((self.at, mistake));
            }
        }
    }
}
