//! The closing words of a run: how it ended, why, and the command that goes on from there.

use std::time::Duration;

use anyhow::Result;

use super::paint::Paint;
use super::{Advice, Commands, Items};
use crate::record::wording::{first_of, listed, rounded};
use crate::record::{Ending, Key, Node, Run, RunStatus, Status, StepPath, Stream};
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
    let nodes = store
        .nodes_where(run.number, |_, status| status == Status::Failed || NOTED.contains(&status))?;
    // What a cancel merely stopped has no ending of its own.
    let is_passed_over = |node: &Node| {
        node.status() != Status::Cancelled
            || matches!(node.ending(), Some(Ending::CancelHandled(_)))
    };
    let mut noted: Vec<_> = nodes.0.iter().filter(|(_, node)| is_passed_over(node)).collect();
    noted.sort_by_key(|(_, node)| node.number());
    for status in NOTED {
        let paths: Vec<_> = noted
            .iter()
            .filter(|(_, node)| node.status() == status)
            .map(|(key, _)| key.path())
            .collect();
        if !paths.is_empty() {
            out += &format!("  {status}: {}\n", listed(&paths, 20));
        }
    }
    if let Some(error) = &run.error {
        out += &format!("{} {}\n", PAINT.status("error:"), error.describe(""));
        let items = Items::new(store, run, &nodes.0);
        let item = error.step.as_ref().and_then(|path| items.holding(path));
        out.extend(item.map(|item| format!("  item: {item}\n")));
        out.extend(
            error.last_words(2).iter().map(|line| format!("  {} {line}\n", PAINT.faint("|"))),
        );
        for cause in std::iter::successors(error.cause.as_ref(), |cause| cause.cause.as_ref()) {
            out += &format!("  while handling {}\n", cause.describe(""));
        }
    }
    // A clean-up that failed is told even inside a child that was cancelled.
    let stands = |key: &Key| {
        let is_cleanup = StepPath(key.as_str()).is_in_finally();
        nodes.around(key).all(|(_, outer)| match outer.status() {
            Status::Cancelled => is_cleanup || !is_passed_over(outer),
            status => !status.is_finished(),
        })
    };
    let others = nodes.failures().filter(|(key, _, error)| {
        stands(key) && error.step != run.error.as_ref().and_then(|own| own.step.clone())
    });
    let others =
        others.map(|(.., error)| format!("{} {}", PAINT.status("error:"), error.describe("")));
    out.extend(first_of(others.collect(), MOST_ERRORS).into_iter().map(|line| line + "\n"));
    let advice = Advice::of(store, run, commands)?;
    if !advice.remedies.is_empty() {
        if !advice.restartable && matches!(run.status, RunStatus::Failed | RunStatus::Interrupted) {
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
        (status, _, Some(error)) if status.is_for_good() => {
            format!("{status}: {}", error.describe(""))
        }
        (status, _, Some(error)) => {
            format!(
                "{status}: {}; see `{}`",
                error.describe(""),
                commands.line(&["incidents"], &[])
            )
        }
        (status, _, None) => status.to_string(),
    }
}
