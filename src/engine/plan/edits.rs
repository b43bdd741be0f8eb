//! Holds the files and inputs as they are now against those that the run had. Unfinished work
//! adopts what has changed; for finished work, that is a refusal.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::changed::{Changed, EDITED, given, iteration_fingerprint};
use super::{Facts, Move, Plan, Refusal, Why};
use crate::definition::{Action, Block, Process, Step};
use crate::record::{Ending, Key, Node, Slot, Status};

struct Review<'a> {
    facts: &'a Facts<'a>,
    plan: &'a mut Plan,
}

/// The same place in the old file and in the new.
type Both<'a, T> = (&'a T, &'a T);

impl Plan {
    /// Adds what follows from the edits to the stored files, and from the new values of these
    /// inputs.
    pub fn review(&mut self, facts: &Facts, inputs: &[String]) {
        let said =
            |name: &String| (name.clone(), format!("the new value of input `{name}` reaches it"));
        let changed = Changed { inputs: inputs.iter().map(said).collect(), ..Changed::default() };
        Review { facts, plan: self }.instance(
            &Key::root(),
            (&facts.stored.root, &facts.definition.root),
            &changed,
        );
    }
}

impl Review<'_> {
    fn refuse(&mut self, step: &Key, by: Option<String>) {
        // An instance goes by the path of its call.
        let step =
            step.ancestors().next().filter(|_| step.is_instance()).map_or(step.clone(), Key::from);
        self.plan.refusals.extend(by.map(|by| Refusal::Changed { step, by }));
    }

    fn has_finished_work(&self, key: &Key) -> bool {
        self.facts.nodes.within(key).any(|(_, node)| node.status().is_finished())
    }

    /// Whether a step of its body, or an item, has finished. Its handlers do not count.
    fn has_finished_work_inside(&self, key: &Key) -> bool {
        let body = key.body();
        let is_inside = |inner: &Key| body.holds(inner) || key.item_of(inner.as_str()).is_some();
        self.facts.nodes.within(key).any(|(inner, node)| {
            is_inside(inner) && node.status().is_finished() && !self.plan.discards(inner)
        })
    }

    /// Whether finished work at or inside a step stays. A loop's items stand whatever changes.
    fn keeps_work(&self, key: &Key) -> bool {
        let body = key.body();
        let mut nodes =
            self.facts.nodes.within(key).filter(|(inner, _)| *inner == key || body.holds(inner));
        nodes.any(|(inner, node)| node.status().is_finished() && !self.plan.discards(inner))
    }

    fn instance(&mut self, key: &Key, (old, new): Both<Process>, changed: &Changed) {
        let Some(node) = self.facts.nodes.get(key) else {
            return;
        };
        let changed = changed.within(
            &old.env.fingerprint,
            &new.env.fingerprint,
            &format!("an edit to the `env` of {} reaches it", new.file),
        );
        let is_open = self.plan.is_reopened(key.as_str());
        let is_complete = !is_open && matches!(node.ending(), Some(Ending::Succeeded));
        self.block(key, (&old.steps, &new.steps), is_complete, &changed);
        if is_complete {
            self.refuse(
                key,
                changed.change_reason(
                    Some(&old.outputs.fingerprint),
                    Some(&new.outputs.fingerprint),
                    "an edit changes its outputs",
                ),
            );
        }
        self.handlers(key, |slot| (old.block(slot), new.block(slot)), &changed);
    }

    /// `is_complete` says that the block has succeeded, so that a new step in it would never run.
    fn block(
        &mut self,
        prefix: &Key,
        (old, new): Both<Block>,
        is_complete: bool,
        changed: &Changed,
    ) {
        let mut olds: IndexMap<_, _> =
            old.steps.iter().enumerate().map(|(position, step)| (&step.id, position)).collect();
        let was_at: Vec<_> = new.steps.iter().map(|step| olds.swap_remove(&step.id)).collect();
        let key = |position: usize| prefix.step(&new.steps[position].id);
        // For each step, the position of an unfinished step that the edit has put before it.
        let mut newly_behind = vec![None; new.steps.len()];
        let (mut reported, mut changed) = (HashSet::new(), changed.clone());
        for position in new.order.sorted() {
            let own = key(position);
            let is_new_need = |need: &&usize| {
                let was_before = was_at[**need]
                    .zip(was_at[position])
                    .is_some_and(|(need, own)| old.order.precedes(need, own));
                !was_before && !self.facts.nodes.status(&key(**need)).is_finished()
            };
            let needs = &new.order.needs[position];
            let inherited = needs.iter().find_map(|need| newly_behind[*need]);
            newly_behind[position] =
                inherited.or_else(|| was_at[position].and(needs.iter().find(is_new_need).copied()));
            if let Some(need) = newly_behind[position]
                && self.keeps_work(&own)
                && reported.insert(need)
            {
                self.plan
                    .refusals
                    .push(Refusal::NewBefore { step: key(need), finished: own.clone() });
            }
            match was_at[position] {
                Some(before) => {
                    let (old, new) = (&old.steps[before], &new.steps[position]);
                    self.step(&own, (old, new), &changed);
                    // What depends on a step that `--from` names is done again anyway.
                    if matches!(self.plan.moves.get(&own), Some(Move::Redo(why)) if !why.is_from())
                    {
                        changed.note_redone(old, new);
                    }
                }
                None if is_complete && !reported.contains(&position) => {
                    reported.insert(position);
                    let finished = self
                        .facts
                        .nodes
                        .around(&own)
                        .next()
                        .map_or(Key::root(), |(outer, _)| outer.clone());
                    self.plan.refusals.push(Refusal::NewInside { step: own, finished });
                }
                None => {}
            }
        }
        let is_redone = |own: &Move| matches!(own, Move::Redo(why) if why.is_from());
        let redone: Vec<_> = (0..new.steps.len())
            .filter(|position| self.plan.moves.get(&key(*position)).is_some_and(is_redone))
            .filter_map(|position| was_at[position])
            .collect();
        olds.sort_by(|_, a, _, b| a.cmp(b));
        for (id, before) in olds {
            let gone = prefix.step(id);
            // With a new step in its place, it may only have been renamed.
            let has_begun = self.facts.nodes.get(&gone).is_some_and(|node| node.may_have_acted());
            let may_be_repeated =
                has_begun && !old.steps[before].restartable && was_at.contains(&None);
            let is_redone = redone.iter().any(|redone| old.order.precedes(*redone, before));
            if self.has_finished_work(&gone) && !is_redone || may_be_repeated {
                self.plan.refusals.push(Refusal::Removed(gone.clone()));
            }
            self.plan.moves.insert(gone, Move::Remove);
        }
    }

    fn step(&mut self, key: &Key, (old, new): Both<Step>, changed: &Changed) {
        let Some(node) = self.facts.nodes.get(key) else {
            return;
        };
        match self.plan.moves.get(key) {
            Some(Move::Redo(Why::Replaced)) if self.has_finished_work(key) => {
                return self.refuse(key, Some(EDITED.into()));
            }
            Some(Move::Redo(_)) => return,
            _ if matches!(node.ending(), Some(Ending::Skipped)) => return,
            // Nothing builds on what a cancelled child did.
            _ if node.status() == Status::Cancelled => return,
            _ => {}
        }
        let inside = changed.inside(old, new);
        let condition =
            |step: &Step| step.condition.as_ref().map(|condition| condition.fingerprint.clone());
        let mut condition = inside.change_reason(
            condition(old).as_ref(),
            condition(new).as_ref(),
            "an edit changes its `if`",
        );
        let iteration =
            inside.change_reason(iteration_fingerprint(old), iteration_fingerprint(new), EDITED);
        let is_open = self.plan.is_reopened(key.as_str());
        if is_open && !self.has_finished_work_inside(key) {
            condition = condition.or_else(|| changed.of_step(old, new));
        }
        if is_open && (condition.is_some() || iteration.is_some()) {
            let stale = self.plan.stale.entry(key.clone()).or_default();
            stale.condition = condition.is_some();
            stale.items = iteration.is_some();
            // Another list is judged afresh.
            self.plan.refusals.retain(|refusal| {
                iteration.is_none() || *refusal != Refusal::Relisted(key.clone())
            });
        } else if !is_open
            && (node.status() == Status::Skipped || condition.is_some() || iteration.is_some())
        {
            return self
                .refuse(key, condition.or(iteration.filter(|_| node.status() != Status::Skipped)));
        }
        if !node.kind().is_loop() {
            return self.unit(key, node, (old, new), changed);
        }
        let items = || (0..node.total() as usize).map(|index| key.item(index));
        if is_open
            && changed.of_own_work(old, new).is_some()
            && items().any(|item| self.keeps_work(&item))
        {
            let path = key.path();
            self.plan.remarks.push(format!(
                "the finished items of {path} stand as they were done; \
                --from {path} does them again"
            ));
        }
        let refusals = self.plan.refusals.len();
        for item in items() {
            // The finished items of a loop that goes on stand, whatever has changed.
            let matters =
                self.plan.moves.get(&item).map_or(!is_open, |own| !matches!(own, Move::Redo(_)));
            if let Some(node) = self.facts.nodes.get(&item)
                && matters
            {
                self.unit(&item, node, (old, new), changed);
            }
            if !is_open && self.plan.refusals.len() > refusals {
                self.plan.refusals.truncate(refusals + 1);
                let first = self.plan.refusals.pop();
                return self.refuse(
                    key,
                    Some(if let Some(Refusal::Changed { by, .. }) = first {
                        by
                    } else {
                        EDITED.into()
                    }),
                );
            }
        }
        self.handlers(key, |slot| (old.block(slot), new.block(slot)), changed);
    }

    fn unit(&mut self, key: &Key, node: &Node, (old, new): Both<Step>, changed: &Changed) {
        let is_edited = changed.of_step(old, new).is_some();
        let (own, changed) = (changed.of_own_work(old, new), changed.inside(old, new));
        let is_open = self.plan.is_reopened(key.as_str());
        if matches!(node.ending(), Some(Ending::Skipped)) {
            return;
        } else if !is_open && (own.is_some() || old.action.kind() != new.action.kind()) {
            return self.refuse(key, own.or(Some(EDITED.into())));
        } else if own.is_some() && node.paused_until().is_some() {
            self.plan.edited_sleeps.push(key.clone());
        }
        let starts_over = matches!(
            self.plan.moves.get(key),
            Some(Move::Reopen { ends_wait }) if super::starts_over(new, node, *ends_wait)
        );
        match (&old.action, &new.action) {
            _ if starts_over => {}
            (Action::Block { block: old, .. }, Action::Block { block: new, .. }) => {
                let is_complete = !is_open && matches!(node.ending(), Some(Ending::Succeeded));
                self.block(&key.body(), (old, new), is_complete, &changed);
            }
            (Action::Call { child: old, with: old_with }, Action::Call { child: new, with }) => {
                let surroundings = changed.surroundings.clone();
                let mut inner = Changed { surroundings, ..Changed::default() };
                for name in new.inputs.keys() {
                    let edited =
                        format!("an edit to the input `{name}` of {} reaches it", new.file);
                    // A default may read `env`, but not the caller's inputs.
                    let change_reason = changed.change_reason(
                        given(old, old_with, name),
                        given(new, with, name),
                        &edited,
                    );
                    inner
                        .inputs
                        .extend(change_reason.map(|change_reason| (name.clone(), change_reason)));
                }
                // While nothing builds on them, an edited call gets all of its inputs anew.
                let renews_all = is_open && is_edited && !self.has_finished_work_inside(key);
                let outdated = new.inputs.keys();
                let outdated =
                    outdated.filter(|name| renews_all || inner.inputs.contains_key(*name));
                let outdated: Vec<_> = outdated.cloned().collect();
                if is_open && !outdated.is_empty() {
                    self.plan.stale.entry(key.body()).or_default().inputs.extend(outdated);
                }
                self.instance(&key.body(), (old, new), &inner);
            }
            _ => {}
        }
        self.handlers(key, |slot| (old.block(slot), new.block(slot)), &changed);
    }

    fn handlers<'b>(
        &mut self,
        key: &Key,
        blocks: impl Fn(Slot) -> (Option<&'b Block>, Option<&'b Block>),
        changed: &Changed,
    ) {
        for slot in Slot::HANDLERS {
            let prefix = key.slot(slot);
            match blocks(slot) {
                _ if self.plan.discards(&prefix.step("-")) => {}
                (Some(old), Some(new)) => self.block(&prefix, (old, new), false, changed),
                (Some(_), None) if self.plan.moves.contains_key(key) => {
                    self.plan.moves.insert(prefix, Move::Remove);
                }
                _ => {}
            }
        }
    }
}
