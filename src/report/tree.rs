//! A stored run as a tree, in which a long loop's finished items are counted and not read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;

use super::{Items, wait_of};
use crate::record::wording::{counted, rounded};
use crate::record::{
    Attempt, Ending, Key, Node, NodeKind, Nodes, Run, RunStatus, Status, StepPath, Time,
};
use crate::store::Store;

/// How many of a long loop's other items are shown, such as its failed ones.
const MOST_ITEMS: usize = 50;

pub struct Tree {
    pub root: Node,
    /// Each step comes before those inside it.
    pub rows: Vec<Row>,
}

pub struct Row {
    pub depth: usize,
    pub entry: Entry,
}

pub enum Entry {
    Step {
        key: Key,
        node: Box<Node>,
        attempts: Vec<Attempt>,
    },
    /// The items of the loop at `key` that are not shown, by status.
    Folded {
        key: Key,
        counts: Vec<(Status, usize)>,
    },
}

/// "998 succeeded, 2 skipped".
pub fn tally(counts: &[(Status, usize)]) -> String {
    let counts: Vec<_> = counts.iter().map(|(status, count)| format!("{count} {status}")).collect();
    counts.join(", ")
}

impl Node {
    /// Its attempts. A loop has none of its own, and counts as one.
    pub fn executions(&self) -> u32 {
        self.attempts().max(self.started().is_some().into())
    }

    pub fn took(&self) -> Option<Duration> {
        let ended = self
            .ended()
            .or_else(|| matches!(self.status(), Status::Running | Status::Waiting).then(Time::now));
        Some(ended?.since(self.started()?))
    }

    pub fn took_text(&self) -> Option<String> {
        self.took().filter(|_| self.status() != Status::Skipped).map(rounded)
    }

    /// What there is to say of it besides its status.
    pub fn facts(&self) -> Vec<String> {
        let count = match self.kind() {
            NodeKind::Each => Some(counted(self.total() as usize, "item")),
            NodeKind::Repeat => Some(counted(self.total() as usize, "round")),
            _ if self.attempts() < 2 => None,
            kind if kind.has_body() => Some(counted(self.attempts() as usize, "iteration")),
            _ => Some(counted(self.attempts() as usize, "attempt")),
        };
        let by_hand =
            matches!(self.ending(), Some(Ending::Skipped)).then(|| "by an operator".into());
        [count, wait_of(self), by_hand].into_iter().flatten().collect()
    }
}

/// Decides, node by node as they are read, which are left out.
#[derive(Default)]
struct Folder {
    shown: HashSet<String>,
    loops: HashMap<String, Fold>,
}

#[derive(Default)]
struct Fold {
    shown: usize,
    counts: BTreeMap<&'static str, (Status, usize)>,
}

fn is_dull(status: Status) -> bool {
    matches!(status, Status::Succeeded | Status::Skipped)
}

impl Fold {
    fn count(&mut self, status: Status) {
        self.counts.entry(status.name()).or_insert((status, 0)).1 += 1;
    }
}

impl Folder {
    /// An item is read before the steps inside it.
    fn wants(&mut self, key: &str, status: Status) -> bool {
        // A key's items are written as a path's are.
        let mut items = StepPath(key).items().rev();
        let Some(item) = items.next() else { return true };
        let Some((StepPath(owner), index)) = StepPath(key).as_item() else {
            return self.shown.contains(item.0);
        };
        if items.next().is_some_and(|outer| !self.shown.contains(outer.0)) {
            return false;
        }
        if !self.loops.contains_key(owner) {
            self.loops.insert(owner.into(), Fold::default());
        }
        let fold = self.loops.get_mut(owner).expect("it has just been put there");
        let is_early = index < Key::FEW;
        let is_shown = is_early || !is_dull(status) && fold.shown < MOST_ITEMS;
        if is_shown {
            fold.shown += usize::from(!is_early);
            self.shown.insert(key.into());
        } else {
            fold.count(status);
        }
        is_shown
    }
}

/// Reads what `wanted` picks. Where the runner has died, what was running is interrupted.
pub fn nodes_of(
    store: &Store,
    run: &Run,
    mut wanted: impl FnMut(&str, Status) -> bool,
) -> Result<Nodes> {
    let mut nodes = store.nodes_where(run.number, |key, status| wanted(key, seen(run, status)))?;
    if run.status != RunStatus::Running {
        nodes.0.values_mut().for_each(Node::show_as_unattended);
    }
    Ok(nodes)
}

pub fn seen(run: &Run, status: Status) -> Status {
    if status == Status::Running && run.status != RunStatus::Running {
        Status::Interrupted
    } else {
        status
    }
}

impl Tree {
    pub fn load(store: &Store, run: &Run, folds: bool) -> Result<Self> {
        let mut folder = Folder::default();
        let (mut nodes, attempts) = store.snapshot(|| {
            let nodes = nodes_of(store, run, |key, status| !folds || folder.wants(key, status))?;
            let keys: HashSet<_> = nodes.0.keys().map(Key::as_str).collect();
            let attempts = store.attempts(run.number, 0, |key, _| keys.contains(key))?;
            Ok((nodes, attempts))
        })?;
        let mut history: HashMap<_, Vec<_>> = HashMap::new();
        for attempt in attempts {
            let status = seen(run, attempt.status);
            history.entry(attempt.key.clone()).or_default().push(Attempt { status, ..attempt });
        }
        let mut children: HashMap<_, Vec<_>> = HashMap::new();
        for (key, node) in nodes.0.iter().filter(|(key, _)| !key.is_instance()) {
            let parent =
                nodes.around(key).map(|(outer, _)| outer).find(|outer| !outer.is_instance());
            let is_handler = key.ancestors().next().is_some_and(|prefix| !prefix.ends_with('.'))
                && key.index().is_none();
            children.entry(parent.cloned()).or_default().push((
                is_handler,
                key.index(),
                node.number(),
                key.clone(),
            ));
        }
        let mut growing =
            Growing { nodes: &mut nodes, history, children, folder, folds, rows: Vec::new() };
        growing.add_children(None, 0);
        let rows = growing.rows;
        Ok(Self { root: nodes.0.remove(&Key::root()).unwrap_or_default(), rows })
    }

    pub fn steps(&self) -> impl Iterator<Item = (&Key, &Node, &[Attempt])> {
        self.rows.iter().filter_map(|row| match &row.entry {
            Entry::Step { key, node, attempts } => Some((key, &**node, &attempts[..])),
            Entry::Folded { .. } => None,
        })
    }

    pub fn items<'a>(&'a self, store: &'a Store, run: &Run) -> Items<'a> {
        Items::new(store, run, self.steps().map(|(key, node, _)| (key, node)))
    }
}

/// Sorts by: handlers last, then index, then when it began.
type Child = (bool, Option<usize>, u32, Key);

struct Growing<'a> {
    nodes: &'a mut Nodes,
    history: HashMap<Key, Vec<Attempt>>,
    children: HashMap<Option<Key>, Vec<Child>>,
    folder: Folder,
    folds: bool,
    rows: Vec<Row>,
}

impl Growing<'_> {
    fn add_children(&mut self, parent: Option<(&Key, &Node)>, depth: usize) {
        let mut children =
            self.children.remove(&parent.map(|(key, _)| key.clone())).unwrap_or_default();
        children.sort();
        if let Some((key, _)) =
            parent.filter(|(_, node)| self.folds && node.total() as usize > Key::FEW)
        {
            let mut fold = self.folder.loops.remove(key.as_str()).unwrap_or_default();
            children.retain(|(_, index, _, item)| {
                let status = self.nodes.status(item);
                let is_folded = index.is_some() && is_dull(status);
                is_folded.then(|| fold.count(status)).is_none()
            });
            if !fold.counts.is_empty() {
                let entry =
                    Entry::Folded { key: key.clone(), counts: fold.counts.into_values().collect() };
                self.rows.push(Row { depth, entry });
            }
        }
        for (.., key) in children {
            let Some(node) = self.nodes.0.remove(&key) else {
                continue;
            };
            let attempts = self.history.remove(&key).unwrap_or_default();
            self.rows.push(Row {
                depth,
                entry: Entry::Step { key: key.clone(), node: Box::new(node.clone()), attempts },
            });
            if !node.kind().is_leaf() || self.children.contains_key(&Some(key.clone())) {
                self.add_children(Some((&key, &node)), depth + 1);
            }
        }
    }
}

impl Attempt {
    /// "attempt 2", or "iteration 2" for a call or block, with the iteration around it.
    pub fn label(&self, kind: NodeKind, with_outer: bool) -> String {
        let noun = if kind.has_body() { "iteration" } else { "attempt" };
        match with_outer {
            true => format!("{noun} {} in iteration {}", self.number, self.iteration),
            false => format!("{noun} {}", self.number),
        }
    }

    pub fn took(&self) -> Option<Duration> {
        let ended = self.ended.or_else(|| (self.status == Status::Running).then(Time::now));
        Some(ended?.since(self.started))
    }
}
