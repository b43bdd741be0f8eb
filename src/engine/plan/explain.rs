//! A plan as `--dry-run` shows it: each step, whether it is kept or will run, and why.

use serde::{Deserialize, Serialize};

use super::{Facts, Move, Plan, Request, Why};
use crate::definition::{Action, Block, Process, Step};
use crate::record::{Key, Node, NodeKind, Slot, Status, named};

named! {
    Intent {
        Keep = "keep",
        Run = "run",
        Skip = "skip",
    }
}

#[derive(Debug, Serialize)]
pub struct Line {
    pub path: String,
    pub action: Intent,
    pub reason: String,
}

impl std::fmt::Display for Why {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::From => write!(f, "--from names it"),
            Self::Dependant => write!(f, "it depends on the step that --from names"),
            Self::SetUp => write!(f, "it has `rerun_on_restart`"),
            Self::Secret => write!(f, "it is a secret step, whose values are not stored"),
            Self::Lost(path) => write!(f, "it creates {path}, which is gone"),
            Self::Undone(handler) => write!(f, "{} has undone it", handler.path()),
            Self::GivenUp => write!(f, "it was given up while it waited"),
            Self::Replaced => write!(f, "an edit has made it another kind of step"),
        }
    }
}

struct Listing<'a> {
    plan: &'a Plan,
    facts: &'a Facts<'a>,
    request: &'a Request,
    /// Whether kept steps, and the insides of those that start anew, are listed.
    in_full: bool,
    lines: Vec<Line>,
}

impl Plan {
    pub fn lines(&self, facts: &Facts, request: &Request, in_full: bool) -> Vec<Line> {
        let mut listing = Listing { plan: self, facts, request, in_full, lines: Vec::new() };
        listing.instance(&Key::root(), &facts.definition.root);
        listing.lines
    }

    /// A line of history for each finished step that is done again.
    pub fn redone(&self) -> impl Iterator<Item = String> {
        self.moves.iter().filter_map(|(key, own)| match own {
            Move::Redo(why) if *why != Why::Dependant => {
                Some(format!("{} is done again: {why}", key.path()))
            }
            _ => None,
        })
    }
}

impl Listing<'_> {
    /// `is_point` says that it is where the work goes on, and not something around or after that.
    fn push(&mut self, key: &Key, action: Intent, reason: impl Into<String>, is_point: bool) {
        if self.in_full || is_point {
            self.lines.push(Line { path: key.path(), action, reason: reason.into() });
        }
    }

    fn instance(&mut self, key: &Key, process: &Process) {
        let is_new = self.facts.nodes.get(key).is_none() || self.plan.discards(key);
        match self.plan.moves.get(key) {
            None if !is_new
                && self.facts.nodes.get(key).is_some_and(|node| node.cancelled().is_some()) => {}
            own => {
                self.block(key, &process.steps, is_new);
                if let (Some(Move::Handlers { .. }), Some(finally)) = (own, &process.finally) {
                    self.block(&key.slot(Slot::Finally), finally, false);
                }
            }
        }
    }

    fn block(&mut self, prefix: &Key, block: &Block, is_new: bool) {
        for step in &block.steps {
            self.node(&prefix.step(&step.id), step, step.kind(), is_new);
        }
    }

    fn node(&mut self, key: &Key, step: &Step, kind: NodeKind, is_new: bool) {
        if self.request.skip.contains(key) {
            return self.push(key, Intent::Skip, "--skip says that it was done by hand", false);
        }
        // A step may have been skipped before the run came to the step around it.
        let is_kept =
            |node: &&Node| !is_new || node.status().is_finished() && !self.plan.discards(key);
        let node = self.facts.nodes.get(key).filter(is_kept);
        let decides = if step.condition.is_some() && kind == step.kind() {
            ", if its condition holds"
        } else {
            ""
        };
        let Some(node) = node else {
            let has_run = self.facts.nodes.get(key).is_some();
            self.push(
                key,
                Intent::Run,
                format!("{}{decides}", if has_run { "it starts anew" } else { "it has not run" }),
                false,
            );
            return self.inside(key, step, kind, None);
        };
        match self.plan.moves.get(key) {
            None if self.facts.cancels.contains(key) && node.ending().is_none() => {
                self.push(key, Intent::Run, "its child is cancelled, and cleans up", true);
            }
            None | Some(Move::Remove) => self.push(key, Intent::Keep, node.status().name(), false),
            Some(Move::Redo(why)) => {
                self.push(key, Intent::Run, format!("{why}{decides}"), *why == Why::From);
                self.inside(key, step, kind, None);
            }
            Some(Move::Handlers { before_finally }) => {
                self.push(
                    key,
                    Intent::Keep,
                    "its own work has ended, and only a handler goes on",
                    false,
                );
                let slots = Slot::handlers(*before_finally);
                for (slot, block) in
                    slots.filter_map(|slot| Some((key.slot(slot), step.block(slot)?)))
                {
                    if self.facts.nodes.within(&slot).next().is_some() || !before_finally {
                        self.block(&slot, block, false);
                    }
                }
            }
            Some(Move::Reopen { ends_wait }) => {
                let starts_over = super::starts_over(step, node, *ends_wait);
                let reason = match node.status() {
                    _ if node.retry_at().is_some() && !ends_wait => "its retry is still to come",
                    _ if !kind.is_leaf() => "it goes on from where it stopped",
                    Status::Failed => "it failed",
                    Status::Waiting => "it is waiting",
                    Status::Pending => "it has not run since it was reopened",
                    _ => "it was interrupted",
                };
                let is_relisted = self.plan.relists(key, node);
                let note = if is_relisted {
                    "; its list is worked out again, and finished items stand"
                } else {
                    ""
                };
                let listed = self.lines.len();
                self.push(
                    key,
                    Intent::Run,
                    format!("{reason}{note}"),
                    kind.is_leaf() || starts_over,
                );
                if !is_relisted {
                    self.inside(
                        key,
                        step,
                        kind,
                        Some(node.total() as usize).filter(|_| !starts_over),
                    );
                }
                if !self.in_full && self.lines.len() == listed && !node.status().is_finished() {
                    self.push(key, Intent::Run, reason, true);
                }
            }
        }
    }

    /// `stored` is the length of its stored list, unless all inside it starts anew.
    fn inside(&mut self, key: &Key, step: &Step, kind: NodeKind, stored: Option<usize>) {
        if stored.is_none() && !self.in_full {
            return;
        }
        match (&step.action, step.iteration.as_deref().filter(|_| kind.is_loop())) {
            (_, Some(iteration)) => {
                // A `repeat` is sure to have a first round.
                let written =
                    iteration.written_length().unwrap_or((kind == NodeKind::Repeat).into());
                for index in 0..stored.filter(|stored| *stored > 0).unwrap_or(written) {
                    self.node(&key.item(index), step, step.action.kind(), stored.is_none());
                }
            }
            (Action::Block { block, .. }, None) => self.block(&key.body(), block, stored.is_none()),
            (Action::Call { child, .. }, None) if stored.is_none() => {
                self.block(&key.body(), &child.steps, true)
            }
            (Action::Call { child, .. }, None) => self.instance(&key.body(), child),
            _ => {}
        }
    }
}
