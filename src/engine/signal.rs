//! Records a signal for a `wait_for`. Whoever next walks the run takes it from there.

use anyhow::Result;

use super::base_scope::secrets_of;
use crate::definition::{Action, Definition};
use crate::record::wording::suggestion;
use crate::record::{Ending, Key, Node, NodeKind, Problem, Run, Status, Time, Values};
use crate::store::Store;

/// Which wait a signal is for.
#[derive(Clone, Copy)]
pub enum Addressee<'a> {
    /// The first that is open and has no signal. If there is none, the run's first of that name.
    Open,
    /// As `Open`, but if there is none, the next to open.
    Next,
    /// The one whose `wait_id` this is.
    Wait(&'a str),
}

struct Waits<'a> {
    store: &'a Store,
    run: &'a Run,
    definition: &'a Definition,
    name: &'a str,
}

fn is_expired(node: &Node) -> bool {
    node.deadline().is_some_and(|deadline| deadline.left().is_zero())
}

impl Waits<'_> {
    fn has_name(&self, key: &str) -> bool {
        let step = self.definition.root.locate(key).ok().and_then(|at| at.step());
        step.is_some_and(|step| matches!(&step.action, Action::WaitFor(own) if own == self.name))
    }

    /// Those that the run is at, or that a restart goes on with, and that no signal is there for.
    fn unanswered(&self, unused: &[Option<Key>]) -> Result<Vec<(Key, Node)>> {
        let nodes =
            self.store.nodes_where(self.run.number, |_, status| status != Status::Succeeded)?;
        let is_open = |(key, node): &(&Key, &Node)| {
            node.kind() == NodeKind::Wait
                && node.attempts() > 0
                && !node.status().is_finished()
                && matches!(node.ending(), None | Some(Ending::Failed(_)))
                && !nodes.around(key).any(|(_, outer)| outer.status().is_finished())
                && !unused.iter().flatten().any(|answered| answered == *key)
                && self.has_name(key.as_str())
        };
        let mut open: Vec<_> = nodes.0.iter().filter(is_open).collect();
        open.sort_by_key(|(_, node)| (is_expired(node), node.number()));
        let early = unused.iter().filter(|wait| wait.is_none()).count();
        Ok(open.into_iter().skip(early).map(|(key, node)| (key.clone(), node.clone())).collect())
    }

    fn has_any_opened(&self) -> Result<bool> {
        Ok(!self.store.attempts(self.run.number, 0, |key, _| self.has_name(key))?.is_empty())
    }

    /// Nothing, if the signal is to be kept for a wait that has yet to open.
    fn choose(&self, addressee: Addressee) -> Result<Option<(Key, Node)>> {
        let (name, unused) = (self.name, self.store.unused_signals(self.run.number, self.name)?);
        let mut open = self.unanswered(&unused)?.into_iter();
        let refusal = match addressee {
            Addressee::Wait(id) => {
                match open.find(|(_, node)| node.signal().is_some() && node.wait_id() == id) {
                    None => Problem::refused(format!(
                        "that wait for `{name}` has been answered, or is over"
                    )),
                    found => return Ok(found),
                }
            }
            Addressee::Open
                if open.len() == 0 && (!unused.is_empty() || self.has_any_opened()?) =>
            {
                Problem::refused(format!(
                    "each wait for `{name}` that run {} has come to is answered or over",
                    self.run.id
                ))
                .hint(
                    "send it when the next wait is open, or add --early to answer that one unseen",
                )
            }
            Addressee::Open | Addressee::Next => return Ok(open.next()),
        };
        Err(refusal.hint("no signal was sent").into())
    }
}

/// Gives the deadline of the wait that it was sent to, if it comes too late for that.
pub fn send_signal(
    store: &Store,
    run: &Run,
    name: &str,
    values: Values,
    addressee: Addressee,
) -> Result<Option<Time>> {
    let definition = Definition::stored(&store.bundle(run)?)?;
    let names = definition.signals();
    if !names.contains(name) {
        let help = if names.is_empty() {
            "it has no `wait_for` step".into()
        } else {
            suggestion(name, names)
        };
        return Err(Problem::usage(format!("run {} never waits for `{name}`", run.id))
            .hint(help)
            .into());
    }
    let values = secrets_of(&definition, &store.secret_names()?).0.seal_all(values);
    let sent = store.request(run.number, || {
        let wait = Waits { store, run, definition: &definition, name }.choose(addressee)?;
        store.add_signal(run.number, name, &values, wait.as_ref().map(|(key, _)| key))?;
        Ok(wait.filter(|(_, node)| is_expired(node)).and_then(|(_, node)| node.deadline()))
    })?;
    let ended =
        || Problem::refused(format!("run {} has ended for good, and waits for nothing", run.id));
    Ok(sent.ok_or_else(ended)?)
}
