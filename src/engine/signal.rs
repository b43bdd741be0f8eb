//! Records a signal for a `wait_for`. Whoever next walks the run takes it from there.

use anyhow::Result;

use super::ambient::secrets_of;
use crate::definition::Definition;
use crate::record::wording::suggestion;
use crate::record::{Key, Problem, Run, Status, Time, Values};
use crate::store::Store;

/// With `wait`, no other wait of that name can take it.
/// Gives the deadline of the wait that it was meant for, if it comes too late for that.
pub fn send_signal(
    store: &Store,
    run: &Run,
    name: &str,
    values: Values,
    wait: Option<&Key>,
) -> Result<Option<Time>> {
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
    if !store.send_signal(run.number, name, &secrets_of(&definition).0.seal_all(values), wait)? {
        return Err(Problem::refused(format!(
            "run {} has ended for good, and waits for nothing",
            run.id
        ))
        .into());
    }
    let waiting = store.nodes_where(run.number, |_, status| status == Status::Waiting)?;
    let waits = waiting.0.values().filter(|node| node.signal.as_deref() == Some(name));
    let latest = waits
        .map(|node| node.deadline)
        .collect::<Option<Vec<_>>>()
        .and_then(|all| all.into_iter().max());
    Ok(latest.filter(|deadline| deadline.left().is_zero()))
}
