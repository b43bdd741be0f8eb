//! All of a run's nodes, by key.

use std::collections::BTreeMap;
use std::ops::Bound;

use super::Node;
use crate::record::{Key, Reason, Status};

/// A run's nodes. Keys sort so that whatever lies inside one is two ranges.
#[derive(Clone, Debug, Default)]
pub struct Nodes(pub BTreeMap<Key, Node>);

impl Nodes {
    pub fn get(&self, key: &Key) -> Option<&Node> {
        self.0.get(key)
    }

    pub fn status(&self, key: &Key) -> Status {
        self.get(key).map_or(Status::Pending, |node| node.status())
    }

    /// The node at `key` and all inside it.
    pub fn within(&self, key: &Key) -> impl Iterator<Item = (&Key, &Node)> {
        let between = |from: &str, to: &str| {
            let (from, to) = ([key.as_str(), from].concat(), [key.as_str(), to].concat());
            let bounds = (Bound::Included(&*from), Bound::Excluded(&*to));
            self.0.range::<str, _>(bounds)
        };
        // `0` follows `/`, and `\` follows `[`.
        let inside = between("/", "0").chain(between("[", "\\"));
        self.0.get_key_value(key).into_iter().chain(inside)
    }

    /// The steps at which failures began, in the order that the steps did.
    pub fn failures(&self) -> impl Iterator<Item = (&Key, &Node, &Reason)> {
        let failed = self
            .0
            .iter()
            .filter(|(key, node)| node.status() == Status::Failed && !key.is_instance());
        let mut failures: Vec<_> =
            failed.filter_map(|(key, node)| Some((key, node, node.own_error(key)?))).collect();
        failures.sort_by_key(|(_, node, _)| node.number());
        failures.into_iter()
    }

    /// The nodes that hold `key`, innermost first.
    pub fn around<'a>(&'a self, key: &'a Key) -> impl Iterator<Item = (&'a Key, &'a Node)> {
        key.ancestors().filter_map(|key| self.0.get_key_value(key))
    }
}
