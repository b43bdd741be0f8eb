//! The documents of `--json`, which the console serves too.

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::tree::{nodes_of, seen};
use super::{Advice, Commands};
use crate::engine::Restart;
use crate::record::secret::masked;
use crate::record::{Attempt, Key, NodeKind, Reason, Run, RunStatus, Status, Time};
use crate::store::Store;

#[derive(Serialize)]
pub struct Document {
    #[serde(flatten)]
    run: Value,
    inputs: Value,
    outputs: Value,
    steps: Vec<Step>,
    /// Every attempt, those of earlier iterations too.
    history: Vec<Past>,
    notes: Vec<Value>,
    restart: Advice,
}

#[derive(Serialize)]
struct Step {
    path: String,
    status: Status,
    attempts: u32,
    /// Kept as text, which for a long loop takes a tenth of the memory.
    outputs: Box<serde_json::value::RawValue>,
    kind: NodeKind,
    exit_code: Option<i32>,
    error: Option<Shown>,
    started: Option<Moment>,
    ended: Option<Moment>,
}

#[derive(Serialize)]
struct Past {
    path: String,
    attempt: u32,
    iteration: u32,
    status: Status,
    error: Option<Shown>,
    started: Moment,
    ended: Option<Moment>,
}

pub(super) struct Moment(pub Time);

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0.timestamp())
    }
}

pub(super) struct Shown(pub Reason);

impl Serialize for Shown {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        masked(json!(self.0)).serialize(serializer)
    }
}

/// An entry of `status --json`.
pub fn brief(run: &Run) -> Value {
    json!({
        "id": run.id,
        "process": run.process,
        "status": run.status,
        "error": run.error.clone().map(Shown),
        "started": Moment(run.created),
        "updated": Moment(run.updated),
        "due": run.wake.map(Moment),
    })
}

pub fn document(store: &Store, run: &Run, commands: &Commands) -> Result<Document> {
    let restart = Advice::of(store, run, commands)?;
    store.snapshot(|| {
        let nodes = nodes_of(store, run, |_, _| true)?;
        let root =
            store.payload(run.number, &nodes.get(&Key::root()).cloned().unwrap_or_default())?;
        let mut nodes: Vec<_> = nodes.0.iter().filter(|(key, _)| !key.is_instance()).collect();
        nodes.sort_by_key(|(_, node)| node.number());
        let steps = nodes.into_iter().map(|(key, node)| {
            let outputs = store.payload_less_stdout(run.number, node)?.outputs.clone();
            Ok(Step {
                path: key.path(),
                status: node.status(),
                attempts: node.executions(),
                outputs: serde_json::value::to_raw_value(&masked(outputs.into()))?,
                kind: node.kind(),
                exit_code: node.exit_code(),
                error: node.error().cloned().map(Shown),
                started: node.started().map(Moment),
                ended: node.ended().map(Moment),
            })
        });
        let past = |attempt: Attempt| Past {
            path: attempt.key.path(),
            attempt: attempt.number,
            iteration: attempt.iteration,
            status: seen(run, attempt.status),
            error: attempt.error.map(Shown),
            started: Moment(attempt.started),
            ended: attempt.ended.map(Moment),
        };
        let outputs = (run.status == RunStatus::Succeeded).then(|| root.outputs.clone());
        Ok(Document {
            run: brief(run),
            inputs: masked(root.inputs.clone().into()),
            outputs: masked(outputs.unwrap_or_default().into()),
            steps: steps.collect::<Result<_>>()?,
            history: store.attempts(run.number, 0, |_, _| true)?.into_iter().map(past).collect(),
            notes: store
                .notes(run.number)?
                .into_iter()
                .map(|note| json!({"at": Moment(note.at), "text": note.text}))
                .collect(),
            restart,
        })
    })
}

/// `restart --dry-run --json`.
pub fn plan(store: &Store, restart: &Restart) -> Value {
    let refusals = restart
        .refusals()
        .iter()
        .map(|refusal| json!({"step": refusal.step().path(), "reason": refusal.to_string()}));
    json!({
        "id": restart.run.id,
        "changes": restart.changes,
        "refusals": refusals.collect::<Value>(),
        "steps": restart.lines(store, true),
    })
}
