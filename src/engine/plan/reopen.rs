//! One pass down through the unfinished part of a run, deciding each node's move.

use std::collections::{BTreeMap, HashSet};

use super::{Facts, Move, Plan, Purpose, Refusal, Request, Why};
use crate::definition::{Action, Block, Process, Step, With};
use crate::expr::{Name, Read};
use crate::record::{Dispute, Ending, Key, Node, NodeKind, Slot, Status, secret};

struct Pass<'a> {
    facts: &'a Facts<'a>,
    request: &'a Request,
    targets: &'a BTreeMap<Key, Why>,
    /// Every key that holds a target or a skipped step, finished or not.
    entered: HashSet<&'a str>,
    has_unrestartable: bool,
    plan: Plan,
    /// Items of finished loops that must be done again, for the next pass.
    found: Vec<(Key, Why)>,
}

pub fn plan(
    facts: &Facts,
    request: &Request,
    within: &Key,
    targets: &BTreeMap<Key, Why>,
) -> (Plan, Vec<(Key, Why)>) {
    let mut pass = Pass {
        facts,
        request,
        targets,
        entered: targets.keys().chain(&request.skip).flat_map(Key::ancestors).collect(),
        has_unrestartable: facts.definition.steps().any(|step| !step.restartable),
        plan: Plan::default(),
        found: Vec::new(),
    };
    match (facts.step_at(within), request.purpose) {
        (None, _) => pass.instance(within, &facts.definition.root),
        (Some(_), Purpose::Retry) => pass.check_repeatable(&within.body()),
        (Some(step), _) => pass.body(within, step),
    }
    (pass.plan, pass.found)
}

impl Pass<'_> {
    fn is_entered(&self, key: &Key) -> bool {
        !self.entered.is_empty() && self.entered.contains(key.as_str())
    }

    fn block(&mut self, prefix: &Key, block: &Block) {
        let mut is_redone = vec![false; block.steps.len()];
        for position in block.order.sorted() {
            let step = &block.steps[position];
            let key = prefix.step(&step.id);
            let is_behind = block.order.needs[position].iter().any(|need| is_redone[*need]);
            is_redone[position] = is_behind || self.request.from.iter().any(|from| key.holds(from));
            if is_behind {
                self.redo(key, Why::Dependant);
            } else {
                self.node(key, step, step.kind());
            }
        }
    }

    /// A step, or one of its items or rounds.
    fn node(&mut self, key: Key, step: &Step, kind: NodeKind) {
        let Some(node) = self.facts.nodes.get(&key).filter(|_| !self.request.skip.contains(&key))
        else {
            return;
        };
        let is_replaced = node.kind() != kind && !node.status().is_finished();
        let why = self.targets.get(&key).cloned().or(is_replaced.then_some(Why::Replaced));
        if let Some(why) = why.or_else(|| self.why_again(&key, step, node)) {
            return self.redo(key, why);
        }
        let is_entered_within = match kind {
            NodeKind::Each | NodeKind::Repeat => self.entered_items(&key).next().is_some(),
            _ => self.is_entered(&key.body()),
        };
        match self.next_move(&key, node, is_entered_within) {
            // The walk must find it under way, to go in and clean its child up.
            Some(Move::Reopen { .. })
                if self.facts.cancels.contains(&key) && node.ending().is_none() => {}
            Some(Move::Reopen { ends_wait }) => {
                let is_repeated = node.may_have_acted()
                    && node.retry_at().is_none()
                    && !matches!(node.status(), Status::Waiting | Status::Pending);
                if is_repeated && !step.restartable && !kind.is_loop() {
                    self.plan.refusals.push(Refusal::Unrestartable(key.clone()));
                }
                self.plan.moves.insert(key.clone(), Move::Reopen { ends_wait });
                let starts_over = super::starts_over(step, node, ends_wait);
                match kind {
                    NodeKind::Each | NodeKind::Repeat => self.items(&key, step, node),
                    _ if starts_over || self.facts.cancels.contains(&key) => {}
                    _ => self.body(&key, step),
                }
                let has_body = step.action.kind().has_body() && !starts_over;
                self.drop_handlers(&key, has_body, |_| vec![key.clone()]);
            }
            Some(Move::Handlers { before_finally }) => {
                self.go_on_handling(&key, before_finally, |slot| step.block(slot))
            }
            _ if kind == NodeKind::Each => self.find_items_to_redo(&key, step, node),
            _ => {}
        }
    }

    fn next_move(&self, key: &Key, node: &Node, is_entered_within: bool) -> Option<Move> {
        let reopens_failed = matches!(self.request.purpose, Purpose::Restart | Purpose::Resume);
        let is_settled =
            node.status().is_finished() || node.status() == Status::Failed && !reopens_failed;
        if is_settled && !self.is_entered(key) {
            return None;
        }
        let is_catch_entered = Slot::handlers(true).any(|slot| self.is_entered(&key.slot(slot)));
        Some(match node.ending() {
            _ if is_entered_within => Move::Reopen {
                ends_wait: !self.request.from.is_empty() || !self.request.skip.is_empty(),
            },
            None => Move::Reopen { ends_wait: false },
            // Skipping a handler's step does not make the failure stand.
            Some(Ending::Failed(_)) if reopens_failed => Move::Reopen { ends_wait: false },
            Some(Ending::Catching { .. } | Ending::ChildCancelled(_)) => {
                Move::Handlers { before_finally: true }
            }
            Some(_) => Move::Handlers { before_finally: is_catch_entered },
        })
    }

    fn body(&mut self, key: &Key, step: &Step) {
        match &step.action {
            Action::Block { block, .. } => self.block(&key.body(), block),
            Action::Call { child, with } => {
                self.outdate_inputs(key, with);
                self.instance(&key.body(), child);
            }
            _ => {}
        }
    }

    /// An input that reads the environment is stored, and must still follow a step that is redone.
    fn outdate_inputs(&mut self, key: &Key, with: &With) {
        let is_redone = |read: &Read| {
            let id = read.field(0).filter(|_| read.name == Name::Steps)?;
            let step = self.facts.definition.root.locate(key.as_str()).ok()?.key_beside(id)?;
            Some(self.plan.discards(&step) || self.plan.is_reopened(step.as_str()))
        };
        let outdated = with.iter().filter(|(_, given)| {
            given.fingerprint.reads.iter().any(Read::depends_on_surroundings)
                && given.fingerprint.reads.iter().any(|read| is_redone(read) == Some(true))
        });
        let outdated: Vec<_> = outdated.map(|(name, _)| name.clone()).collect();
        if !outdated.is_empty() {
            self.plan.stale.entry(key.body()).or_default().inputs = outdated;
        }
    }

    fn instance(&mut self, key: &Key, process: &Process) {
        // A cancelled one is only ever walked to finish its clean-up.
        let Some(node) = self.facts.nodes.get(key).filter(|node| node.cancelled().is_none()) else {
            return;
        };
        let is_entered_within = self.is_entered(key) && {
            let finally = key.slot(Slot::Finally);
            self.targets
                .keys()
                .chain(&self.request.skip)
                .any(|target| key.holds(target) && !finally.holds(target))
        };
        match self.next_move(key, node, is_entered_within) {
            Some(reopen @ Move::Reopen { .. }) => {
                self.plan.moves.insert(key.clone(), reopen);
                self.block(key, &process.steps);
                self.drop_handlers(key, true, |pass| match key.ancestors().next() {
                    Some(call) => vec![call.into()],
                    None => pass.first_kept(key, &process.steps),
                });
            }
            Some(_) => self.go_on_handling(key, false, |slot| process.block(slot)),
            None => {}
        }
    }

    /// The indexes of the loop's items that are targets, or hold one.
    fn entered_items<'s>(&'s self, key: &'s Key) -> impl Iterator<Item = usize> + 's {
        let inside = self.targets.range(key.clone()..).map(|(target, _)| target);
        let inside = inside
            .take_while(|target| target.as_str().starts_with(key.as_str()))
            .chain(&self.request.skip);
        inside.filter_map(|target| key.item_of(target.as_str()))
    }

    fn items(&mut self, key: &Key, step: &Step, node: &Node) {
        if node.stale().is_some_and(|stale| stale.dispute == Dispute::Open) {
            self.plan.refusals.push(Refusal::Relisted(key.clone()));
        }
        // Each round builds on the one before.
        let mut is_behind = false;
        for item in (0..node.total() as usize).map(|index| key.item(index)) {
            if is_behind {
                self.redo(item, Why::Dependant);
                continue;
            }
            is_behind = node.kind() == NodeKind::Repeat
                && self.request.from.iter().any(|from| item.holds(from));
            self.node(item, step, step.action.kind());
        }
    }

    fn find_items_to_redo(&mut self, key: &Key, step: &Step, node: &Node) {
        let may_be_redone = step.rerun_on_restart || step.secret || !step.creates.is_empty();
        for item in
            (0..node.total() as usize).take_while(|_| may_be_redone).map(|index| key.item(index))
        {
            let why =
                self.facts.nodes.get(&item).and_then(|node| self.why_again(&item, step, node));
            self.found.extend(why.map(|why| (item, why)));
        }
    }

    /// Why a step that has succeeded, in a block that is entered again, must not be built on.
    fn why_again(&self, key: &Key, step: &Step, node: &Node) -> Option<Why> {
        let is_round = step.kind() == NodeKind::Repeat && node.kind() != NodeKind::Repeat;
        // A round needs the values of the one before, so a secret `repeat` starts over.
        if step.secret
            && node.kind() == NodeKind::Repeat
            && (self.facts.payload)(&key.item(0)).concealed
        {
            return Some(Why::Secret);
        }
        if node.status() == Status::Cancelled
            && !matches!(node.ending(), Some(Ending::CancelHandled(_)))
        {
            return Some(Why::GivenUp);
        }
        if !matches!(node.status(), Status::Succeeded | Status::Recovered)
            || node.kind() == NodeKind::Each
            || is_round
        {
            return None;
        }
        if step.secret && (self.facts.payload)(key).concealed {
            return Some(Why::Secret);
        }
        if !matches!(self.request.purpose, Purpose::Restart | Purpose::Recover) {
            return None;
        }
        if step.rerun_on_restart {
            return Some(Why::SetUp);
        }
        self.created(key, step)
            .into_iter()
            .find(|path| !self.facts.dir.join(path).exists())
            .map(Why::Lost)
    }

    /// The paths as they were worked out when the step ran, or as an edit has written them since.
    fn created(&self, key: &Key, step: &Step) -> Vec<String> {
        if step.creates.is_empty() {
            return Vec::new();
        }
        let stored = (self.facts.payload)(key);
        let mut paths: Vec<_> =
            stored.creates.iter().map(|path| path.as_stored().to_owned()).collect();
        paths.retain(|path| secret::references(path).next().is_none());
        let written: Option<Vec<_>> =
            step.creates.iter().map(|path| path.literal().map(String::from)).collect();
        let is_in_run_dir = || {
            let located = self.facts.definition.root.locate(key.as_str());
            let keys = key.ancestors().map(Key::from).chain([key.clone()]);
            let mut steps = keys.filter_map(|key| self.facts.step_at(&key));
            located.is_ok_and(|at| at.process.defaults.working_dir.value.is_none())
                && steps.all(|step| step.surroundings.value.working_dir.is_none())
        };
        written.filter(|written| *written != paths && is_in_run_dir()).unwrap_or(paths)
    }

    fn redo(&mut self, key: Key, why: Why) {
        if self.facts.nodes.get(&key).is_some() && !self.request.skip.contains(&key) {
            self.check_repeatable(&key);
            self.plan.moves.insert(key, Move::Redo(why));
        }
    }

    /// Refuses for each step in there that has started and is not restartable.
    fn check_repeatable(&mut self, key: &Key) {
        let begun = self.facts.nodes.within(key).take_while(|_| self.has_unrestartable);
        for (inner, _) in begun.filter(|(_, node)| node.may_have_acted() && !node.kind().is_loop())
        {
            let is_skipped = self.request.skip.iter().any(|skip| skip.holds(inner));
            if !is_skipped && self.facts.step_at(inner).is_some_and(|step| !step.restartable) {
                self.plan.refusals.push(Refusal::Unrestartable(inner.clone()));
            }
        }
    }

    fn go_on_handling<'b>(
        &mut self,
        key: &Key,
        before_finally: bool,
        blocks: impl Fn(Slot) -> Option<&'b Block>,
    ) {
        self.plan.moves.insert(key.clone(), Move::Handlers { before_finally });
        let slots = Slot::handlers(before_finally);
        for (slot, block) in slots.filter_map(|slot| Some((slot, blocks(slot)?))) {
            self.block(&key.slot(slot), block);
        }
        if before_finally {
            self.check_repeatable(&key.slot(Slot::Finally));
        }
    }

    /// Checks that a reopened node's handlers may start afresh, and have not undone what it keeps.
    fn drop_handlers(&mut self, key: &Key, has_body: bool, from: impl Fn(&Self) -> Vec<Key>) {
        for prefix in Slot::HANDLERS.map(|slot| key.slot(slot)) {
            self.check_repeatable(&prefix);
            if has_body
                && self.request.purpose != Purpose::Resume
                && let Some(handler) = self.first_silent(&prefix)
                && self.keeps_work(key)
            {
                self.plan.refusals.push(Refusal::MaybeUndone { handler, from: from(self) });
            }
        }
    }

    /// The first handler step that ran, could have changed something, and has no `undoes`.
    fn first_silent(&self, prefix: &Key) -> Option<Key> {
        let nodes = self.facts.nodes;
        let mut acted: Vec<_> = nodes
            .within(prefix)
            .filter(|(_, node)| node.may_have_acted() && node.kind().is_activity())
            .collect();
        acted.sort_by_key(|(_, node)| node.number());
        acted.into_iter().find_map(|own| {
            let mut trail: Vec<_> =
                nodes.around(own.0).take_while(|(outer, _)| prefix.holds(outer)).collect();
            trail.insert(0, own);
            // What a child's steps undo is the child's own work, so it is the call that must say.
            let named = trail.iter().rposition(|(_, node)| node.kind() != NodeKind::Block)?;
            let says = |(key, _): &(&Key, &Node)| {
                self.facts.step_at(key).is_some_and(|step| step.undoes.is_some())
            };
            (!trail[named..].iter().any(says)).then(|| trail[named].0.clone())
        })
    }

    fn keeps_work(&self, key: &Key) -> bool {
        let mut inside = self.facts.nodes.within(key);
        inside.any(|(inner, node)| {
            node.kind().is_leaf()
                && matches!(node.status(), Status::Succeeded | Status::Recovered)
                && !self.plan.discards(inner)
        })
    }

    /// The fewest steps of a block from which all of its kept work would be done again.
    fn first_kept(&self, prefix: &Key, block: &Block) -> Vec<Key> {
        let (mut first, mut is_covered) = (Vec::new(), vec![false; block.steps.len()]);
        for position in block.order.sorted() {
            let key = prefix.step(&block.steps[position].id);
            is_covered[position] = block.order.needs[position].iter().any(|need| is_covered[*need]);
            if !is_covered[position] && self.keeps_work(&key) {
                is_covered[position] = true;
                first.push(key);
            }
        }
        first
    }
}
