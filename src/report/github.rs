//! On GitHub Actions: an annotation for each failure, and a job summary.

use anyhow::Result;

use super::{Advice, Commands, Entry, Tree, readable};
use crate::record::secret::mask;
use crate::record::wording::rounded;
use crate::record::{Failure, Run, RunStatus};
use crate::store::Store;

/// A job summary may take 1 MiB.
const MOST_ROWS: usize = 500;
/// GitHub shows no more for one of its steps.
const MOST_ANNOTATIONS: usize = 10;

pub fn is_in_use() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

pub fn annotations(store: &Store, run: &Run) -> Result<String> {
    let Some(error) = run.error.as_ref().filter(|_| run.status != RunStatus::Waiting) else {
        return Ok(String::new());
    };
    let incidents = store.incidents(run.number, MOST_ANNOTATIONS)?;
    let others = incidents.iter().map(|it| &it.error).filter(|it| it.step != error.step);
    let all = [error].into_iter().chain(others).take(MOST_ANNOTATIONS);
    Ok(all.map(|error| annotation(run, error)).collect())
}

fn annotation(run: &Run, error: &Failure) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let title = format!("{} {}", error.step.as_ref().unwrap_or(&run.process), run.status);
    let title = data(&title).replace(':', "%3A").replace(',', "%2C");
    let message =
        format!("{}\n{}", error.describe(""), mask(error.stderr.as_deref().unwrap_or_default()));
    format!("::error title={title}::{}\n", data(readable(&message).trim_end()))
}

/// Text that stays text in Markdown, in a table's cell too.
fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        c if c.is_control() => " ".into(),
        c if "\\`*_[]|~!#$@".contains(c) => format!("\\{c}"),
        c => c.to_string(),
    };
    text.chars().map(escape).collect()
}

pub fn summary(store: &Store, run: &Run, commands: &Commands) -> Result<String> {
    let mut out =
        format!("### {} {}\n\nRun {}\n\n", escaped(&run.process), run.status, escaped(&run.id));
    if let Some(error) = &run.error {
        out += &format!("**Error:** {}\n\n", escaped(&error.describe("")));
    }
    out += "| Step | Status | Attempts | Time | Error |\n|---|---|---|---|---|\n";
    let rows = Tree::load(store, run, true)?.rows;
    for row in rows.iter().take(MOST_ROWS) {
        out += &match &row.entry {
            Entry::Step { key, node, .. } => {
                let error =
                    node.error().map(|error| error.describe(&key.path())).unwrap_or_default();
                let took = node.took().map(rounded).unwrap_or_default();
                format!(
                    "| {} | {} | {} | {took} | {} |\n",
                    escaped(&key.path()),
                    node.status(),
                    node.executions(),
                    escaped(&error)
                )
            }
            Entry::Folded { key, counts } => format!(
                "| {} | {} | | | |\n",
                escaped(&format!("{}[…]", key.path())),
                super::tree::tally(counts)
            ),
        };
    }
    if rows.len() > MOST_ROWS {
        out += &format!("\nAnd {} more steps.\n", rows.len() - MOST_ROWS);
    }
    if !run.status.is_for_good() {
        // An indented block cannot be closed from inside, as a fenced one can.
        out.push('\n');
        out.extend(
            Advice::of(store, run, commands)?.text().lines().map(|line| format!("    {line}\n")),
        );
    }
    Ok(out + "\n")
}
