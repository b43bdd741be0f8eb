//! `status RUN`: one run's tree, with attempts, times, errors and history.

use std::fmt::Write;

use anyhow::Result;

use super::paint::Paint;
use super::{Advice, Commands, Entry, Items, Tree};
use crate::expr::text_of;
use crate::record::secret::{mask, masked};
use crate::record::wording::{excerpt, rounded};
use crate::record::{Attempt, Key, Node, Run, RunStatus, Stream, Values};
use crate::store::Store;

const PAINT: Paint = Paint(Stream::Stdout);
const STDERR_LINES: usize = 5;

pub fn text(store: &Store, run: &Run, commands: &Commands, folds: bool) -> Result<String> {
    let tree = Tree::load(store, run, folds)?;
    let payload = store.payload(run.number, &tree.root)?;
    let mut out = format!(
        "run {} of {}: {}\n",
        PAINT.strong(&run.id),
        excerpt(&run.process, 80),
        PAINT.status(run.status.name())
    );
    writeln!(out, "started {}, last changed {}", run.created.local(), run.updated.local())?;
    values(&mut out, "inputs", &payload.inputs)?;
    if run.status == RunStatus::Succeeded {
        values(&mut out, "outputs", &payload.outputs)?;
    }
    out += if tree.rows.is_empty() { "" } else { "\n" };
    let items = tree.items(store, run);
    for row in &tree.rows {
        let indent = "  ".repeat(row.depth);
        match &row.entry {
            Entry::Step { key, node, attempts } => {
                step(&mut out, &indent, key, node, attempts, &items)?
            }
            Entry::Folded { key, counts } => writeln!(
                out,
                "{:11}  {indent}{}[…]: {}",
                "",
                key.path(),
                super::tree::tally(counts)
            )?,
        }
    }
    let notes = store.notes(run.number)?;
    out += if notes.is_empty() { "" } else { "\nhistory\n" };
    for note in notes {
        writeln!(out, "  {}  {}", PAINT.faint(&note.at.local()), excerpt(&note.text, 500))?;
    }
    if let Some(error) = &run.error {
        writeln!(out, "\n{} {}", PAINT.status("error:"), error.describe(""))?;
    }
    let advice = Advice::of(store, run, commands)?;
    let verdict = match advice.restartable {
        true if run.status == RunStatus::Waiting => "it is waiting, and can be restarted",
        true => "it can be restarted",
        false if advice.remedies.is_empty() || run.status.is_for_good() => "it cannot be restarted",
        false => "it cannot be restarted until something is decided",
    };
    write!(out, "\n{verdict}\n{}", advice.text())?;
    Ok(out)
}

fn values(out: &mut String, title: &str, values: &Values) -> std::fmt::Result {
    if !values.is_empty() {
        writeln!(out, "{title}")?;
    }
    values.iter().try_for_each(|(name, value)| {
        writeln!(
            out,
            "  {} = {}",
            excerpt(&mask(name), 60),
            excerpt(&text_of(&masked(value.clone())), 200)
        )
    })
}

fn step(
    out: &mut String,
    indent: &str,
    key: &Key,
    node: &Node,
    attempts: &[Attempt],
    items: &Items,
) -> std::fmt::Result {
    let path = key.path();
    let facts: Vec<_> =
        items.at(&path).into_iter().chain(node.took_text()).chain(node.facts()).collect();
    let facts = if facts.is_empty() {
        String::new()
    } else {
        PAINT.faint(&format!("  {}", facts.join(", ")))
    };
    writeln!(out, "{}  {indent}{path}{facts}", PAINT.status(&format!("{:11}", node.status())))?;
    let under = format!("{:11}  {indent}  ", "");
    let is_one_good =
        matches!(attempts, [only] if only.status == node.status()) || attempts.is_empty();
    let with_outer = attempts.iter().any(|attempt| attempt.iteration > 1);
    if !is_one_good {
        for attempt in attempts.iter() {
            let took =
                attempt.took().map(|took| format!(" after {}", rounded(took))).unwrap_or_default();
            let why = attempt
                .error
                .as_ref()
                .map(|error| format!(": {}", error.describe(&path)))
                .unwrap_or_default();
            writeln!(
                out,
                "{under}{} {}{took}{why}",
                attempt.label(node.kind(), with_outer),
                attempt.status
            )?;
        }
    }
    // A failure is told where it began, and not again at each level above.
    let Some(error) = node.own_error(key) else {
        return Ok(());
    };
    if is_one_good || attempts.last().is_some_and(|last| last.error.as_ref() != Some(error)) {
        writeln!(out, "{under}{}", error.describe(&path))?;
    }
    let last_words = error.last_words(STDERR_LINES);
    last_words.iter().try_for_each(|line| writeln!(out, "{under}{} {line}", PAINT.faint("|")))
}
