//! A run's nodes in memory. Every change to them is also queued for the store.

use std::cell::{Cell, Ref, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::Result;
use serde_json::Value;

use super::Runtime;
use super::plan::Operation;
use crate::record::secret::{MASK, Secrets};
use crate::record::{
    Attempt, Failure, Key, Node, NodeKind, Nodes, Payload, Reason, Sealed, Status, Time, Trace,
    Transition, Values,
};
use crate::store::Change;

pub struct Journal<'r> {
    pub runtime: &'r Runtime,
    pub run: i64,
    pub secrets: Rc<RefCell<Secrets>>,
    nodes: RefCell<Nodes>,
    last_node: Cell<u32>,
    last_attempt: Cell<u32>,
    /// Values that may be secret and so are not stored, by their nodes' numbers.
    concealed: RefCell<HashMap<u32, Rc<Payload>>>,
    /// The failed attempts that may have left programs in the background, each with its row.
    leftovers: RefCell<BTreeMap<Key, (u32, Trace)>>,
}

impl<'r> Journal<'r> {
    pub fn new(runtime: &'r Runtime, run: i64, nodes: Nodes, secrets: Secrets) -> Result<Self> {
        Ok(Self {
            runtime,
            run,
            secrets: Rc::new(secrets.into()),
            last_node: nodes.0.values().map(|node| node.number()).max().unwrap_or(0).into(),
            last_attempt: runtime
                .store
                .last_attempt(run)?
                .max(runtime.store.last_logged(run))
                .into(),
            nodes: nodes.into(),
            concealed: RefCell::default(),
            leftovers: RefCell::default(),
        })
    }

    pub fn nodes(&self) -> Ref<'_, Nodes> {
        self.nodes.borrow()
    }

    /// A pending one, if there is none.
    pub fn node(&self, key: &Key) -> Node {
        self.nodes().get(key).cloned().unwrap_or_default()
    }

    pub fn queue(&self, change: Change) {
        self.runtime.queue(self.run, change);
    }

    /// Changes a node, making it first if need be, and gives it as it then is.
    pub fn apply(&self, key: &Key, transition: Transition) -> Node {
        let mut nodes = self.nodes.borrow_mut();
        let node = nodes.0.entry(key.clone()).or_insert_with(|| {
            self.last_node.update(|last| last + 1);
            Node::new(self.last_node.get())
        });
        if let Some(update) = node.apply(transition, Time::now()) {
            if let Some(trace) = &update.trace {
                self.add_leftover(key.clone(), update.row, trace.clone());
            }
            self.queue(Change::AttemptIs(update));
        }
        self.queue(Change::Node(key.clone(), node.clone()));
        node.clone()
    }

    /// Starts the node's next attempt, and gives it, unless one that is still open goes on.
    pub fn start_attempt(&self, key: &Key, iteration: u32) -> Option<Attempt> {
        let row = self.last_attempt.get() + 1;
        let node = self.apply(key, Transition::StartAttempt { row });
        if node.open_attempt() != Some(row) {
            return None;
        }
        self.last_attempt.set(row);
        let attempt = Attempt {
            row,
            iteration,
            key: key.clone(),
            number: node.attempts(),
            status: Status::Running,
            started: Time::now(),
            ended: None,
            error: None,
            trace: None,
        };
        self.queue(Change::Attempt(attempt.clone()));
        Some(attempt)
    }

    /// Carries out a plan. All of it goes into one commit.
    pub fn carry_out(&self, operations: Vec<Operation>) {
        for operation in operations {
            match operation {
                Operation::Apply(key, transition) => _ = self.apply(&key, transition),
                Operation::Reset(key) => self.reset(&key),
                Operation::Remove(key) => self.remove_within(&key),
                Operation::SetPayload(key, payload) => self.set_payload(&key, payload),
            }
        }
    }

    fn take_within(&self, key: &Key) -> Vec<(Key, Node)> {
        let keys: Vec<_> = self.nodes().within(key).map(|(key, _)| key.clone()).collect();
        let mut nodes = self.nodes.borrow_mut();
        keys.iter().filter_map(|key| nodes.0.remove_entry(key)).collect()
    }

    fn forget(&self, key: &Key, mut node: Node) {
        self.drop_cancel(key, &node);
        self.concealed.borrow_mut().remove(&node.number());
        if let Some(update) = node.apply(Transition::Forget, Time::now()) {
            self.queue(Change::AttemptIs(update));
        }
        self.queue(Change::NoNode(node.number()));
    }

    /// A request to cancel a call's child must not reach the child that takes its place.
    fn drop_cancel(&self, key: &Key, node: &Node) {
        if node.kind() == NodeKind::Call && !node.status().is_finished() {
            self.queue(Change::NoCancel(key.clone()));
        }
    }

    /// Forgets the node at `key` and all inside it. Their attempts stay, as history.
    pub fn remove_within(&self, key: &Key) {
        self.take_within(key).into_iter().for_each(|(key, node)| self.forget(&key, node));
    }

    /// Makes a node as if it had never run, and forgets its values and all inside it.
    pub fn reset(&self, key: &Key) {
        for (inner, node) in self.take_within(key) {
            if inner == *key {
                self.drop_cancel(key, &node);
                self.nodes.borrow_mut().0.insert(inner, node);
                self.set_payload(key, Payload::default());
                self.apply(key, Transition::Reset);
            } else {
                self.forget(&inner, node);
            }
        }
    }

    /// Moves each item of a loop to its new index, and forgets those that have none.
    pub fn renumber(&self, key: &Key, new_indexes: &[Option<usize>]) {
        self.move_history(key, new_indexes);
        let moves = new_indexes.iter().enumerate().filter(|(old, new)| Some(*old) != **new);
        let taken: Vec<_> = moves
            .map(|(old, new)| (key.item(old), *new, self.take_within(&key.item(old))))
            .collect();
        // A signal that was sent to one item's wait must not pass to the item that takes its place.
        if !taken.is_empty() {
            self.queue(Change::NoSignals);
        }
        for (old, new, nodes) in taken {
            for (inner, node) in nodes {
                let Some(new) = new else {
                    self.forget(&inner, node);
                    continue;
                };
                let moved = inner.moved(&old, &key.item(new));
                self.queue(Change::Node(moved.clone(), node.clone()));
                self.nodes.borrow_mut().0.insert(moved, node);
            }
        }
    }

    fn move_history(&self, key: &Key, new_indexes: &[Option<usize>]) {
        if new_indexes.is_empty() {
            return;
        }
        let attempts =
            self.runtime.store.attempts(self.run, 0, |inner, _| key.item_of(inner).is_some());
        for attempt in self.runtime.or_fail(attempts).unwrap_or_default() {
            let Some(old) = key.item_of(attempt.key.as_str()) else { continue };
            let new = match new_indexes.get(old).copied().flatten() {
                Some(new) if new == old => continue,
                Some(new) => key.item(new),
                None => format!("{}[dropped]", key.as_str()).as_str().into(),
            };
            self.queue(Change::AttemptMoved(attempt.row, attempt.key.moved(&key.item(old), &new)));
        }
    }

    pub fn payload(&self, key: &Key) -> Rc<Payload> {
        let nodes = self.nodes();
        let Some(node) = nodes.get(key) else {
            return Rc::default();
        };
        let concealed = self.concealed.borrow().get(&node.number()).cloned();
        concealed
            .or_else(|| self.runtime.or_fail(self.runtime.store.payload(self.run, node)))
            .unwrap_or_default()
    }

    pub fn set_payload(&self, key: &Key, payload: Payload) {
        let (has_payload, before) = (payload != Payload::default(), self.node(key));
        self.concealed.borrow_mut().remove(&before.number());
        if has_payload || before.has_payload() {
            let number = self.apply(key, Transition::HasPayload(has_payload)).number();
            self.queue(Change::Payload(number, payload.into()));
        }
    }

    /// A secret step's values are kept in memory, and only their names are stored.
    pub fn set_result(&self, key: &Key, payload: Payload, is_secret: bool) {
        if !is_secret {
            return self.set_payload(key, payload);
        }
        let outputs = payload.outputs.keys().map(|name| (name.clone(), MASK.into())).collect();
        let creates = payload.creates.clone();
        self.set_payload(key, Payload { outputs, creates, concealed: true, ..Payload::default() });
        self.conceal(key, payload);
    }

    /// Gives a node values that last only as long as this runner.
    pub fn conceal(&self, key: &Key, payload: Payload) {
        self.concealed.borrow_mut().insert(self.node(key).number(), payload.into());
    }

    pub fn seal(&self, mut value: Value) -> Value {
        self.secrets.borrow().seal_value(&mut value);
        value
    }

    pub fn seal_all(&self, values: Values) -> Values {
        self.secrets.borrow().seal_all(values)
    }

    pub fn seal_text(&self, text: &str) -> Sealed {
        Sealed::new(text, &self.secrets.borrow())
    }

    /// For a `Failure`, whose message is plain until the engine has it.
    pub fn seal_message(&self, text: &str) -> String {
        self.secrets.borrow().seal(text).into_owned()
    }

    /// Seals a failure's message, and notes where it began.
    pub fn reason(&self, key: &Key, failure: Failure) -> Reason {
        let message = self.seal_message(&failure.message);
        Failure { message, ..failure }.at(key)
    }

    pub fn add_leftover(&self, key: Key, row: u32, trace: Trace) {
        self.leftovers.borrow_mut().insert(key, (row, trace));
    }

    /// Takes the leftovers at or inside `key` whose nodes are `wanted`, or are gone.
    pub fn take_leftovers(&self, key: &Key, wanted: impl Fn(&Node) -> bool) -> Vec<(u32, Trace)> {
        let (mut leftovers, nodes) = (self.leftovers.borrow_mut(), self.nodes());
        let near = leftovers.range(key.clone()..).map(|(inner, _)| inner);
        let near = near.take_while(|inner| inner.as_str().starts_with(key.as_str()));
        let keys: Vec<_> = near
            .filter(|inner| key.holds(inner) && nodes.get(inner).is_none_or(&wanted))
            .cloned()
            .collect();
        keys.iter().filter_map(|key| leftovers.remove(key)).collect()
    }
}
