//! Steps as the rows of a table, each with its line of the timeline.

use askama::Template;

use super::links::Link;
use super::timeline::{Scale, Span};
use crate::record::wording::rounded;
use crate::record::{Attempt, Key, Node, NodeKind, Run, Status, StepPath, Time};
use crate::report::{Items, tally};

/// Of one row. The step's own page has them all.
const MOST_BARS: usize = 30;
const DEEPEST: usize = 8;

#[derive(Template)]
#[template(path = "rows.html")]
pub struct Table {
    rows: Vec<Row>,
    scale: Scale,
}

pub struct Row {
    depth: usize,
    name: String,
    link: Link,
    /// Nothing for the items that are only counted.
    status: Option<Status>,
    facts: Vec<String>,
    error: Option<String>,
    took: String,
    bars: Vec<Bar>,
    /// Whether work was done all through its bars.
    is_work: bool,
}

struct Bar {
    span: Span,
    status: Status,
    /// `work`, `around` other steps, or `wait`.
    shape: &'static str,
    title: String,
}

fn bars(run: &Run, node: &Node, attempts: &[Attempt]) -> Vec<Bar> {
    let end = |ended: Option<Time>, status| match status {
        Status::Running | Status::Waiting if run.final_status.is_none() => {
            ended.unwrap_or_else(Time::now)
        }
        _ => ended.unwrap_or(run.updated),
    };
    let shape = match node.kind() {
        NodeKind::Sleep | NodeKind::Wait => "wait",
        kind if kind.is_leaf() => "work",
        _ => "around",
    };
    let bar = |(from, to): Span, status, shape, what: String| Bar {
        span: (from, to.max(from)),
        status,
        shape,
        title: format!("{what}, {} from {}", rounded(to.since(from)), from.local()),
    };
    let mut bars: Vec<Bar> = Vec::new();
    for attempt in &attempts[attempts.len().saturating_sub(MOST_BARS)..] {
        let pause = bars.last().map(|last| (last.span.1, attempt.started));
        bars.extend(
            pause.map(|span| bar(span, Status::Pending, "wait", "between attempts".into())),
        );
        let status = attempt.status;
        let what = format!("{} {status}", attempt.label(node.kind(), attempt.iteration > 1));
        bars.push(bar((attempt.started, end(attempt.ended, status)), status, shape, what));
    }
    match (bars.last(), node.started()) {
        (Some(last), _) if node.retry_at().is_some() => {
            let span = (last.span.1, end(node.ended(), node.status()));
            bars.push(bar(span, Status::Waiting, "wait", "waits for its retry".into()));
        }
        (None, Some(started)) if node.status() != Status::Skipped => {
            let span = (started, end(node.ended(), node.status()));
            bars.push(bar(span, node.status(), shape, node.status().to_string()));
        }
        _ => {}
    }
    bars
}

impl Row {
    pub fn step(
        run: &Run,
        depth: usize,
        key: &Key,
        node: &Node,
        attempts: &[Attempt],
        items: &Items,
    ) -> Self {
        let path = key.path();
        // A failure is told where it began, and not again at each level above.
        let error = node.own_error(key);
        Self {
            depth: depth.min(DEEPEST),
            name: StepPath(&path).name().into(),
            link: Link::step(&run.id, &path),
            status: Some(node.status()),
            facts: items.at(&path).into_iter().chain(node.facts()).collect(),
            error: error.map(|error| error.describe(&path)),
            took: node.took_text().unwrap_or_default(),
            bars: bars(run, node, attempts),
            is_work: node.kind().is_activity() || node.total() as usize > Key::FEW,
        }
    }

    pub fn folded(run: &Run, depth: usize, key: &Key, counts: &[(Status, usize)]) -> Self {
        let path = key.path();
        Self {
            depth: depth.min(DEEPEST),
            name: format!("{}[…]", StepPath(&path).name()),
            link: Link::step(&run.id, &path),
            status: None,
            facts: vec![tally(counts)],
            error: None,
            took: String::new(),
            bars: Vec::new(),
            is_work: false,
        }
    }
}

impl Table {
    /// Gives nothing if there are no rows.
    pub fn of(rows: Vec<Row>) -> Option<Self> {
        let spans = || rows.iter().flat_map(|row| &row.bars).map(|bar| bar.span);
        let from = spans().map(|span| span.0).min().unwrap_or_else(Time::now);
        let whole = (from, spans().map(|span| span.1).max().unwrap_or(from));
        let working = rows.iter().filter(|row| row.is_work).flat_map(|row| &row.bars);
        let busy = working.filter(|bar| bar.shape != "wait").map(|bar| bar.span).collect();
        (!rows.is_empty()).then(|| Self { scale: Scale::new(whole, busy), rows })
    }

    fn length(&self, (from, to): &Span) -> String {
        rounded(to.since(*from))
    }

    fn place(&self, span: &Span) -> String {
        let (left, width) = self.scale.place(*span);
        format!(r#"x="{left:.2}%" width="{width:.2}%""#)
    }
}
