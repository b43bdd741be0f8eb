//! The closing words of a run: how it ended, why, and the command that goes on from there.

use std::time::Duration;

use anyhow::Result;

use super::paint::Paint;
use super::{Advice, Commands};
use crate::record::wording::{listed, rounded};
use crate::record::{Ending, Node, Run, RunStatus, Status, Stream};
use crate::store::Store;

const PAINT: Paint = Paint(Stream::Stderr);
/// The ways in which a run goes on without a step.
const NOTED: [Status; 3] = [Status::Discarded, Status::Recovered, Status::Cancelled];
const MOST_ERRORS: usize = 10;

pub fn text(store: &Store, run: &Run, took: Duration, commands: &Commands) -> Result<String> {
    let mut out = format!(
        "\nrun {} {} after {}\n",
        PAINT.strong(&run.id),
        PAINT.status(run.status.name()),
        rounded(took)
    );
    let noted = store.nodes_where(run.number, |_, status| NOTED.contains(&status))?;
    // What a cancel merely stopped has no ending of its own.
    let is_passed_over = |node: &Node| {
        node.status != Status::Cancelled || matches!(node.ending, Some(Ending::CancelHandled(_)))
    };
    let mut noted: Vec<_> = noted.0.iter().filter(|(_, node)| is_passed_over(node)).collect();
    noted.sort_by_key(|(_, node)| node.number);
    for status in NOTED {
        let paths: Vec<_> = noted
            .iter()
            .filter(|(_, node)| node.status == status)
            .map(|(key, _)| key.path())
            .collect();
        if !paths.is_empty() {
            out += &format!("  {status}: {}\n", listed(&paths, 20));
        }
    }
    if let Some(error) = &run.error {
        out += &format!("{} {}\n", PAINT.status("error:"), error.told(""));
        out.extend(
            error.last_words(2).iter().map(|line| format!("  {} {line}\n", PAINT.faint("|"))),
        );
        for cause in std::iter::successors(error.cause.as_ref(), |cause| cause.cause.as_ref()) {
            out += &format!("  while handling {}\n", cause.told(""));
        }
        let incidents = store.incidents(Some(run.number), None, usize::MAX)?;
        let others = incidents.iter().map(|(.., incident)| &incident.error);
        let mut others = others.filter(|other| other.step != error.step);
        for other in others.by_ref().take(MOST_ERRORS) {
            out += &format!("{} {}\n", PAINT.status("error:"), other.told(""));
        }
        if let more @ 1.. = others.count() {
            out += &format!("  and {more} more; `flowrun incidents` lists them\n");
        }
    }
    if !run.status.is_for_good() {
        let advice = Advice::of(store, run, commands)?;
        if !advice.restartable && run.status != RunStatus::Waiting {
            out += "before it can be restarted, something must be decided\n";
        }
        out += &advice.text();
    }
    Ok(out)
}

/// For a scheduler's log.
pub fn line(run: &Run, commands: &Commands) -> String {
    match (run.status, run.wake, &run.error) {
        (RunStatus::Waiting, Some(wake), _) => format!("waiting, due {}", wake.local()),
        (RunStatus::Waiting, None, _) => "waiting for a signal".into(),
        (RunStatus::Interrupted, Some(_), _) => "put down, to be picked up again".into(),
        (status, _, Some(error)) if status.is_for_good() => format!("{status}: {}", error.told("")),
        (status, _, Some(error)) => {
            format!("{status}: {}; see `{}`", error.told(""), commands.line(&["incidents"], &[]))
        }
        (status, _, None) => status.to_string(),
    }
}
