//! Says which item of its list `deploy[1]` is.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::expr::text_of;
use crate::record::secret::masked;
use crate::record::wording::excerpt;
use crate::record::{Key, Node, NodeKind, Payload, Run, StepPath};
use crate::store::Store;

const LONGEST: usize = 60;

pub struct Items<'a> {
    store: &'a Store,
    run: i64,
    /// By path. A list can be long, so it is read once, and only if an item of it is shown.
    loops: HashMap<String, (&'a Node, OnceCell<Rc<Payload>>)>,
}

impl<'a> Items<'a> {
    /// Knows the loops that are among `nodes`.
    pub fn new(
        store: &'a Store,
        run: &Run,
        nodes: impl IntoIterator<Item = (&'a Key, &'a Node)>,
    ) -> Self {
        let loops = nodes.into_iter().filter(|(_, node)| node.kind() == NodeKind::Each);
        let loops = loops.map(|(key, node)| (key.path(), (node, OnceCell::new())));
        Self { store, run: run.number, loops: loops.collect() }
    }

    /// The start of the item, as it may be shown, if `path` is that of an item.
    pub fn at(&self, path: &str) -> Option<String> {
        let (owner, index) = StepPath(path).as_item()?;
        let (node, list) = self.loops.get(owner.0)?;
        // A row is of use without its item too.
        let list = list.get_or_init(|| self.store.payload(self.run, node).unwrap_or_default());
        let item = list.items.get(index)?;
        Some(excerpt(&text_of(&masked(item.clone())), LONGEST))
    }

    /// The items that `path` is or is in, the outermost first.
    pub fn holding(&self, path: &str) -> Option<String> {
        let items = StepPath(path).items().filter_map(|item| self.at(item.0));
        items.reduce(|outer, inner| format!("{outer}, {inner}"))
    }

    /// "for eu, web". Empty outside loops.
    pub fn around(&self, path: &str) -> String {
        self.holding(path).map(|items| format!("for {items}")).unwrap_or_default()
    }
}
