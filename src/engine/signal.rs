//! Records a signal for a `wait_for`. Whoever next walks the run takes it from there.

use anyhow::Result;

use super::ambient::secrets_of;
use crate::definition::Definition;
use crate::record::wording::suggestion;
use crate::record::{Problem, Run, Values};
use crate::store::Store;

pub fn send_signal(store: &Store, run: &Run, name: &str, values: Values) -> Result<()> {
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
    if !store.send_signal(run.number, name, &secrets_of(&definition).0.seal_all(values))? {
        return Err(Problem::refused(format!(
            "run {} has ended for good, and waits for nothing",
            run.id
        ))
        .into());
    }
    Ok(())
}
