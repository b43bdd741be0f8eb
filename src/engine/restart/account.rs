//! What a restart tells the operator, and adds to the run's history.

use std::path::Path;

use super::Restart;
use crate::definition::{Definition, PIPED};
use crate::expr::text_of;
use crate::record::Values;
use crate::record::secret::masked;
use crate::record::wording::{excerpt, first_of, listed};

const MOST_LINES: usize = 50;

impl Restart {
    /// What the restart does besides going on.
    pub fn actions(&self) -> Vec<String> {
        let names: Vec<_> = self.request.outputs.keys().collect();
        let with = match names.is_empty() {
            true => String::new(),
            false => format!(", with the outputs {}", listed(&names, 8)),
        };
        let skipped = self
            .request
            .skip
            .iter()
            .map(|key| format!("{} is skipped by an operator{with}", key.path()));
        let forced = self.plan.refusals.iter().filter(|_| self.request.force);
        let forced = forced.map(|refusal| format!("forced, though {refusal}"));
        first_of(skipped.chain(self.plan.redone()).chain(forced).collect(), MOST_LINES)
    }

    pub(super) fn history(&self) -> Vec<String> {
        let first = format!("restarted when {}", self.run.status);
        [vec![first], self.changes.clone(), self.actions()].concat()
    }
}

pub fn input_change(name: &str, before: &Values, now: &Values) -> String {
    let shown = |inputs: &Values| excerpt(&text_of(&masked(inputs[name].clone())), 60);
    format!("input {name} changes from `{}` to `{}`", shown(before), shown(now))
}

/// What stays as it was, though the operator might think otherwise.
pub fn remarks(
    stored: &Definition,
    now: &Definition,
    dir: &Path,
    changed_inputs: &[String],
) -> Vec<String> {
    let gone = now.bundle.files.keys().filter(|name| *name != PIPED && !dir.join(name).exists());
    let mut remarks: Vec<_> =
        gone.map(|name| format!("{name} is gone, so its stored copy is used")).collect();
    for (name, input) in now.root.inputs.iter().filter(|(name, _)| !changed_inputs.contains(name)) {
        if stored.root.inputs.get(name).is_some_and(|old| old.default_text != input.default_text) {
            remarks.push(format!(
                "input {name} has a new default, but a run keeps its inputs; --set {name}=VALUE \
                 changes it"
            ));
        }
    }
    remarks
}

/// Where the steps will run, if that is news.
pub fn place(before: &Path, dir: &Path) -> Option<String> {
    let (shown, is_here) = (dir.display(), std::env::current_dir().is_ok_and(|here| here == dir));
    match before == dir {
        false => Some(format!(
            "the run has moved to {shown}; stored values that name {} stand",
            before.display()
        )),
        true => (!is_here).then(|| format!("its steps run in {shown}, where it was started")),
    }
}
