//! Makes a plan, by repeating the passes until they find nothing more to do again.

use std::collections::BTreeMap;

use super::{Facts, Plan, Request, Why, invalidated, reopen};
use crate::record::Key;

impl Plan {
    /// Plans for the whole run, or for the body of the call or block at `within`.
    pub fn new(facts: &Facts, request: &Request, within: &Key) -> Self {
        let mut targets: BTreeMap<_, _> =
            request.from.iter().map(|key| (key.clone(), Why::From)).collect();
        // Doing a step again reopens what is around it, which may show that more is gone.
        loop {
            let (mut plan, mut found) = reopen::plan(facts, request, within, &targets);
            found.extend(invalidated::undone(facts, request, within, &mut plan));
            found.extend(invalidated::secrets(facts, within, &plan));
            let known = targets.len();
            for (key, why) in found {
                targets.entry(key).or_insert(why);
            }
            if targets.len() == known {
                let kind = |key: &Key| {
                    let step = facts.step_at(key)?;
                    Some((key.clone(), key.index().map_or(step.kind(), |_| step.action.kind())))
                };
                return Self { skipped: request.skip.iter().filter_map(kind).collect(), ..plan };
            }
        }
    }
}
