//! From text to a tree with its merges applied.

use std::collections::HashSet;

use super::{Data, Entry, Mistakes, Yaml, anchors, hints, passes};
use crate::expr::Mistake;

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
