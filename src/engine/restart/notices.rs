//! What a restart tells the operator of the changes that it finds.

use std::path::Path;

use crate::definition::{Definition, PIPED};
use crate::expr::text_of;
use crate::record::Values;
use crate::record::secret::masked;
use crate::record::wording::excerpt;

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
