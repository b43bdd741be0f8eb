//! What is different between the files and inputs that a run had and those that it has now.

use indexmap::IndexMap;

use crate::definition::{Action, Definition, Fingerprint, Iteration, Process, Step, With};
use crate::expr::Name;
use crate::record::wording::listed;

pub const EDITED: &str = "an edit changes what it does";

/// What has changed around a step, each with the words for it.
#[derive(Clone, Default)]
pub struct Changed {
    pub inputs: IndexMap<String, String>,
    /// The `env` or `working_dir` that its programs get.
    pub surroundings: Option<String>,
    /// The steps before it that are done again, and will do something else this time.
    pub steps: IndexMap<String, String>,
}

impl Changed {
    /// Why something with this fingerprint now does something else, if it does.
    pub fn change_reason(
        &self,
        old: Option<&Fingerprint>,
        new: Option<&Fingerprint>,
        edited: &str,
    ) -> Option<String> {
        if old.map(|fingerprint| fingerprint.digest) != new.map(|fingerprint| fingerprint.digest) {
            return Some(edited.into());
        }
        new?.reads.iter().find_map(|read| match (read.name, read.field(0)) {
            (Name::Inputs, Some(name)) => self.inputs.get(name).cloned(),
            (Name::Inputs, None) => self.inputs.values().next().cloned(),
            (Name::Steps, Some(id)) => self.steps.get(id).cloned(),
            (Name::Env, _) => self.surroundings.clone(),
            _ => None,
        })
    }

    pub fn within(&self, old: &Fingerprint, new: &Fingerprint, edited: &str) -> Self {
        let surroundings =
            self.surroundings.clone().or_else(|| self.change_reason(Some(old), Some(new), edited));
        Self { surroundings, ..self.clone() }
    }

    pub fn inside(&self, old: &Step, new: &Step) -> Self {
        let edited = "an edit changes its `env` or `working_dir`";
        self.within(&old.surroundings.fingerprint, &new.surroundings.fingerprint, edited)
    }

    /// What changes the step's action, leaving the steps inside it aside.
    pub fn of_own_work(&self, old: &Step, new: &Step) -> Option<String> {
        let inside = self.inside(old, new);
        let own = inside.change_reason(Some(&old.fingerprint), Some(&new.fingerprint), EDITED);
        own.or(inside.surroundings.filter(|_| matches!(new.action, Action::Run(_))))
    }

    /// What changes the step's action, or the inputs of its child.
    pub fn of_step(&self, old: &Step, new: &Step) -> Option<String> {
        let by_inputs = || match (&old.action, &new.action) {
            (Action::Call { child: old, with: before }, Action::Call { child: new, with }) => {
                new.inputs.keys().find_map(|name| {
                    self.change_reason(given(old, before, name), given(new, with, name), EDITED)
                })
            }
            _ => None,
        };
        self.of_own_work(old, new).or_else(by_inputs)
    }

    /// Finished steps that have read a redone step stand only if it does the same as before.
    pub fn note_redone(&mut self, old: &Step, new: &Step) {
        if self.of_step(old, new).is_some() {
            let change_reason =
                format!("it has read {}, which is to do something else now", new.id);
            self.steps.insert(new.id.clone(), change_reason);
        }
    }
}

pub fn iteration_fingerprint(step: &Step) -> Option<&Fingerprint> {
    Some(match step.iteration.as_deref()? {
        Iteration::Each { items, .. } => &items.fingerprint,
        Iteration::Repeat(repeat) => &repeat.until.fingerprint,
    })
}

pub fn given<'a>(child: &'a Process, with: &'a With, name: &str) -> Option<&'a Fingerprint> {
    let given = with.get(name).or_else(|| child.inputs.get(name)?.default.as_ref());
    given.map(|given| &given.fingerprint)
}

/// A line for each file that is not as it was stored.
pub fn changes(old: &Definition, new: &Definition) -> Vec<String> {
    let differing =
        new.bundle.files.iter().filter(|(name, text)| old.bundle.files.get(*name) != Some(text));
    let describe = |(name, _): (&String, _)| {
        let (Some(old), Some(new)) = (old.file(name), new.file(name)) else {
            return format!("{name} is new to this run");
        };
        let digests = |step: &Step| {
            let condition = step.condition.as_ref().map(|condition| &condition.fingerprint);
            [
                Some(&step.fingerprint),
                Some(&step.surroundings.fingerprint),
                condition,
                iteration_fingerprint(step),
            ]
            .map(|fingerprint| fingerprint.map(|fingerprint| fingerprint.digest))
        };
        let ids = |process: &Process, wanted: &dyn Fn(&Step) -> bool| -> Vec<_> {
            process.all_steps().filter(|step| wanted(step)).map(|step| step.id.clone()).collect()
        };
        let parts = [
            (
                "edited",
                ids(new, &|step| {
                    old.step(&step.id).is_some_and(|old| digests(old) != digests(step))
                }),
            ),
            ("added", ids(new, &|step| old.step(&step.id).is_none())),
            ("removed", ids(old, &|step| new.step(&step.id).is_none())),
        ];
        let parts = parts.iter().filter(|(_, ids)| !ids.is_empty());
        let parts: Vec<_> = parts.map(|(verb, ids)| format!("{verb} {}", listed(ids, 8))).collect();
        format!(
            "{name} has changed{}{}",
            if parts.is_empty() { "" } else { ": " },
            parts.join("; ")
        )
    };
    differing.map(describe).collect()
}
