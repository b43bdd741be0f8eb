//! Finished work that no longer counts: a handler has undone it, or its secret values are lost.

use serde_json::json;

use super::{Facts, Plan, Purpose, Request, Why};
use crate::definition::written_id;
use crate::record::{Key, NodeKind, Status, secret};

/// The steps that started handlers have undone, where the run goes on around both.
pub fn undone(facts: &Facts, request: &Request, within: &Key, plan: &mut Plan) -> Vec<(Key, Why)> {
    let mut found = Vec::new();
    if matches!(request.purpose, Purpose::Continue | Purpose::Retry)
        || !facts.definition.steps().chain(facts.stored.steps()).any(|step| step.undoes.is_some())
    {
        return found;
    }
    let handlers = facts.nodes.within(within).filter(|(key, node)| {
        node.may_have_acted() && !node.is_undo_applied() && key.is_in_handler()
    });
    for (key, _) in handlers {
        let Some(at) = facts.locate(key) else {
            continue;
        };
        for target in at
            .step()
            .and_then(|step| step.undoes.as_ref())
            .into_iter()
            .flatten()
            .filter_map(|id| at.key_beside(id))
        {
            // Clean-up inside a block that has finished is part of that block's finished work.
            let shared =
                facts.nodes.around(key).map(|(outer, _)| outer).find(|outer| outer.holds(&target));
            let goes_on = shared.is_some_and(|shared| {
                plan.is_reopened(shared.as_str())
                    || request.purpose == Purpose::Resume && shared == within && *shared != target
            });
            let is_redone = plan.discards(&target);
            if (goes_on || is_redone) && facts.nodes.status(&target) != Status::Discarded {
                plan.applied_undos.push(key.clone());
                found.extend((!is_redone).then(|| (target, Why::Undone(key.clone()))));
            }
        }
    }
    found
}

/// The secret steps inside finished work whose values the rest of the run may still need.
pub fn secrets(facts: &Facts, within: &Key, plan: &Plan) -> Vec<(Key, Why)> {
    if !facts.definition.steps().any(|step| step.secret) {
        return Vec::new();
    }
    let goes_on = |key: &Key| plan.moves.contains_key(key) || key == within && *key != Key::root();
    let mut needed = Vec::new();
    for (key, node) in
        facts.nodes.within(within).filter(|(key, node)| node.has_payload() && !plan.discards(key))
    {
        // What a kept step gave may be read, and so may each item of a kept loop.
        let mut around = facts.nodes.around(key).skip_while(|(_, outer)| {
            outer.kind() == NodeKind::Each && outer.status().is_finished()
        });
        let is_in_reach = goes_on(key) || around.next().is_some_and(|(outer, _)| goes_on(outer));
        let is_read_from_afar = || {
            let at = facts.definition.root.locate(key.as_str()).ok()?;
            let mut items = at.trail.iter().rev().skip(1).filter(|(_, key)| key.index().is_some());
            Some(
                at.process.read_from_outside.contains(written_id(&at.step()?.id))
                    && goes_on(&at.instance)
                    && items.all(|(_, item)| goes_on(item)),
            )
        };
        let is_read_from_afar = is_read_from_afar() == Some(true);
        if !is_in_reach && !is_read_from_afar {
            continue;
        }
        let payload = (facts.payload)(key);
        needed.extend(
            (payload.concealed && is_read_from_afar && node.status() == Status::Succeeded)
                .then(|| key.clone()),
        );
        let text = json!([&*payload, payload.stdout]).to_string();
        needed.extend(
            secret::references(&text).filter_map(|name| Some(Key::from(name.split_once('#')?.0))),
        );
    }
    needed.retain(|key| within.holds(key) && !plan.discards(key) && (facts.payload)(key).concealed);
    needed.into_iter().map(|key| (key, Why::Secret)).collect()
}
