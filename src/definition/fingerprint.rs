//! Fingerprints, by which a restart tells whether an edit or an input changes what a step does.
//! They are compared within one process and never stored.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::yaml::{Data, Yaml};
use crate::expr::Read;

#[derive(Clone, Debug, Default)]
pub struct Fingerprint {
    /// Of the text. Comments, layout and the order of keys do not show in it.
    pub digest: u64,
    pub reads: Vec<Read>,
}

#[derive(Debug, Default)]
pub struct Traced<T> {
    pub value: T,
    pub fingerprint: Fingerprint,
}

impl Fingerprint {
    pub(super) fn take_in(&mut self, part: impl Hash) {
        self.digest = self.digest.wrapping_add(digest(part));
    }

    /// For a value in which `1` and `"1"` differ, as they do not in a script or a variable.
    pub(super) fn take_in_types(&mut self, yaml: &Yaml) {
        match &yaml.data {
            Data::List(items) => items.iter().for_each(|item| self.take_in_types(item)),
            Data::Map(entries) => entries.iter().for_each(|entry| self.take_in_types(&entry.value)),
            Data::Plain(text) if !yaml.value().is_string() => self.take_in(text),
            Data::Plain(_) | Data::Text(_) => {}
        }
    }

    pub(super) fn join(&mut self, other: &Self) {
        self.digest = self.digest.wrapping_add(other.digest);
        self.reads.extend_from_slice(&other.reads);
    }
}

fn digest(part: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    part.hash(&mut hasher);
    hasher.finish()
}

impl Hash for Yaml {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.data {
            Data::Text(text) | Data::Plain(text) => text.hash(state),
            Data::List(items) => items.hash(state),
            Data::Map(entries) => {
                let digests = entries.iter().map(|entry| digest((&entry.key, &entry.value)));
                digests.fold(0, u64::wrapping_add).hash(state);
            }
        }
    }
}
