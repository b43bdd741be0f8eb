//! `restart --dry-run`, as text.

use super::paint::Paint;
use crate::engine::{Intent, Line};
use crate::record::{Key, StepPath, Stream};

/// The loop that a path is an item of, and the index.
fn item_of(line: &Line) -> Option<(StepPath<'_>, usize)> {
    StepPath(&line.path).as_item()
}

/// Makes one line of a long stretch of items that are alike.
pub fn folded(lines: &[Line]) -> Vec<(Intent, String, &str)> {
    let are_alike = |a: &Line, b: &Line| {
        let same_loop = item_of(a).zip(item_of(b)).is_some_and(|(a, b)| a.0 == b.0);
        same_loop && a.action == b.action && a.reason == b.reason
    };
    let mut folded = Vec::new();
    for stretch in lines.chunk_by(are_alike) {
        let first = &stretch[0];
        match item_of(first).zip(stretch.last().and_then(item_of)) {
            Some(((StepPath(owner), from), (_, to))) if stretch.len() > Key::FEW => {
                folded.push((
                    first.action,
                    format!("{owner}[{from}] to {owner}[{to}]"),
                    &*first.reason,
                ));
            }
            _ => folded
                .extend(stretch.iter().map(|line| (line.action, line.path.clone(), &*line.reason))),
        }
    }
    folded
}

pub fn text(lines: &[Line]) -> String {
    let (paint, lines) = (Paint(Stream::Stdout), folded(lines));
    let width = lines.iter().map(|(_, path, _)| path.chars().count()).max().unwrap_or(0).min(40);
    let line = |(action, path, reason): &(Intent, String, &str)| {
        format!(
            "{}  {path:width$}  {}\n",
            paint.status(&format!("{action:4}")),
            paint.faint(reason)
        )
    };
    lines.iter().map(line).collect()
}
