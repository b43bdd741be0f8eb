//! `incidents`: what needs an operator, with the remedies that `status` gives for each run.

use std::ops::ControlFlow;

use anyhow::Result;
use serde_json::{Value, json};

use super::json::{Moment, Shown};
use super::paint::Paint;
use super::{Advice, Commands};
use crate::record::wording::{counted, excerpt};
use crate::record::{Incident, Run, Stream};
use crate::store::{Store, Troubled};

const PAINT: Paint = Paint(Stream::Stdout);

impl Incident {
    pub fn tries(&self) -> String {
        counted(self.attempts.max(1) as usize, "attempt")
    }
}

/// The newest `limit` incidents, by run.
fn by_run(
    store: &Store,
    mut limit: usize,
    commands: &Commands,
) -> Result<Vec<(Run, Vec<Incident>, Advice)>> {
    let mut runs = Vec::new();
    store.troubled(None, limit, |Troubled { run, mut incidents, .. }| {
        incidents.truncate(limit);
        limit -= incidents.len();
        if !incidents.is_empty() {
            // One run that cannot be read must not hide the others.
            let advice = Advice::to_go_on(store, &run, commands).unwrap_or_else(|error| Advice {
                reasons: vec![format!("{error:#}")],
                ..Advice::default()
            });
            runs.push((run, incidents, advice));
        }
        Ok(if limit == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    })?;
    Ok(runs)
}

pub fn json(store: &Store, limit: usize, commands: &Commands) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (run, incidents, advice) in by_run(store, limit, commands)? {
        let first = advice.remedies.first().filter(|remedy| !remedy.repeats_unsafe_work);
        let command = first.map_or_else(
            || commands.line(&["status", &run.id], &[]),
            |remedy| remedy.command.clone(),
        );
        all.extend(incidents.into_iter().map(|incident| {
            json!({
                "run": run.id,
                "process": run.process,
                "step": incident.path,
                "attempts": incident.attempts,
                "error": Shown(incident.error),
                "since": Moment(run.updated),
                "command": command,
                "reasons": advice.reasons,
                "ways": advice.remedies,
            })
        }));
    }
    Ok(all)
}

pub fn text(store: &Store, limit: usize, commands: &Commands) -> Result<String> {
    let run_text = |(run, incidents, advice): (Run, Vec<Incident>, Advice)| {
        incidents.iter().map(|incident| incident_text(&run, incident)).collect::<String>()
            + &advice.text()
    };
    let runs: Vec<_> = by_run(store, limit, commands)?.into_iter().map(run_text).collect();
    Ok(runs.join("\n"))
}

fn incident_text(run: &Run, incident: &Incident) -> String {
    let last_words: String =
        incident.error.last_words(2).iter().map(|line| format!("  | {line}\n")).collect();
    let step = if incident.path.is_empty() { "the process" } else { &incident.path };
    format!(
        "{} in run {} of {}, after {} ({})\n  {}\n{last_words}",
        PAINT.strong(step),
        run.id,
        excerpt(&run.process, 40),
        incident.tries(),
        run.updated.local(),
        incident.error.describe(&incident.path),
    )
}
