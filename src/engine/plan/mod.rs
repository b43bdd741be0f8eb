//! What a restart keeps, reopens, does again or refuses, and why. Making a plan changes nothing.

mod changed;
mod edits;
mod explain;
mod invalidated;
mod make;
mod operations;
mod refusal;
mod reopen;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

pub use changed::changes;
pub use explain::{Intent, Line};
pub use operations::Operation;
pub use refusal::Refusal;

use crate::definition::{Definition, Located, Step};
use crate::record::{Key, Node, NodeKind, Nodes, Payload, Slot, Stale, Values};

pub struct Facts<'a> {
    pub nodes: &'a Nodes,
    /// The files to go on with.
    pub definition: &'a Definition,
    /// The files that the run had, which know the steps that an edit has removed.
    pub stored: &'a Definition,
    pub dir: &'a Path,
    pub payload: &'a dyn Fn(&Key) -> Rc<Payload>,
    /// The calls whose children are being cancelled.
    pub cancels: &'a [Key],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Purpose {
    /// An operator's restart.
    #[default]
    Restart,
    /// A scheduler picks up a run that was interrupted. What failed stays failed.
    Recover,
    /// A scheduler goes on with a waiting run.
    Continue,
    /// A call or block is retried from its top.
    Retry,
    /// A call or block is retried with `resume: true`.
    Resume,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub purpose: Purpose,
    pub from: Vec<Key>,
    pub skip: Vec<Key>,
    pub force: bool,
    /// For the skipped step, sealed.
    pub outputs: Values,
}

/// Why finished work is done again.
#[derive(Clone, Debug, PartialEq)]
pub enum Why {
    From,
    Dependant,
    SetUp,
    Secret,
    Lost(String),
    Undone(Key),
    /// It was left waiting beside a failure, and cancelled when that was dealt with.
    GivenUp,
    /// It is now another kind of step.
    Replaced,
}

impl Why {
    fn is_from(&self) -> bool {
        matches!(self, Self::From | Self::Dependant)
    }
}

/// What becomes of a node. One with no move is kept as it is.
#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// Its own work goes on, keeping what is finished inside it, and its handlers start afresh.
    Reopen {
        /// Whether a retry that it was waiting for is dropped, since the operator reached inside
        /// it.
        ends_wait: bool,
    },
    /// Its own work stands, and a handler goes on.
    Handlers {
        /// Whether that is its `catch` or `on_cancel`, so that its `finally` starts afresh.
        before_finally: bool,
    },
    /// It starts again as if it had never run.
    Redo(Why),
    /// The file no longer has it.
    Remove,
}

#[derive(Debug, Default)]
pub struct Plan {
    moves: BTreeMap<Key, Move>,
    stale: BTreeMap<Key, Stale>,
    skipped: Vec<(Key, NodeKind)>,
    /// Sleeps whose duration has been edited.
    edited_sleeps: Vec<Key>,
    /// Handler steps whose `undoes` this plan acts on.
    applied_undos: Vec<Key>,
    pub refusals: Vec<Refusal>,
    /// What stands in spite of an edit, though the operator might think otherwise.
    pub remarks: Vec<String>,
}

impl Plan {
    /// The secret steps that must run again before anything can read them.
    pub fn lost_secrets(&self) -> impl Iterator<Item = &Key> {
        let is_refused = |key: &Key| self.refusals.iter().any(|refusal| key.holds(refusal.step()));
        let lost = self.moves.iter().filter(|(_, own)| **own == Move::Redo(Why::Secret));
        lost.map(|(key, _)| key).filter(move |key| !is_refused(key))
    }

    /// Whether the loop's list is to be worked out again, so that its indexes may change.
    pub fn relists(&self, key: &Key, node: &Node) -> bool {
        let mut stale = self.stale.get(key).into_iter().chain(node.stale());
        node.kind() == NodeKind::Each && stale.any(|stale| stale.items)
    }

    fn is_reopened(&self, key: &str) -> bool {
        matches!(self.moves.get(key), Some(Move::Reopen { .. }))
    }

    /// Whether the node goes, alone or along with something around it.
    pub fn discards(&self, key: &Key) -> bool {
        let around = key
            .ancestors()
            .filter_map(|outer| Some((key.handler_of(outer), self.moves.get(outer)?)));
        let own = self.moves.get(key).map(|own| (None, own));
        own.into_iter().chain(around).any(|(handler, outer)| match outer {
            Move::Redo(_) | Move::Remove => true,
            Move::Reopen { .. } => handler.is_some(),
            Move::Handlers { before_finally } => *before_finally && handler == Some(Slot::Finally),
        })
    }
}

impl Facts<'_> {
    fn locate(&self, key: &Key) -> Option<Located<'_>> {
        [self.definition, self.stored].iter().find_map(|files| files.root.locate(key.as_str()).ok())
    }

    fn step_at(&self, key: &Key) -> Option<&Step> {
        self.locate(key)?.step()
    }
}

/// Whether a reopened node is about to be retried from its top, and so keeps nothing inside it.
fn starts_over(step: &Step, node: &Node, ends_wait: bool) -> bool {
    node.retry_at().is_some() && !ends_wait && !step.resumes()
}
