//! One step: its attempts and their logs, its values, and the steps or items directly inside it.

use std::collections::HashMap;

use anyhow::Result;
use askama::Template;
use axum::response::Response;
use indicatif::HumanBytes;

use super::{Listed, Pager};
use crate::engine::Restart;
use crate::record::wording::rounded;
use crate::record::{Attempt, Key, Node, NodeKind, Nodes, Relation, Run, Status, StepPath};
use crate::report::{Items, nodes_of, seen};
use crate::web::links::Link;
use crate::web::log::{self, Anchor, Window};
use crate::web::reply::{Pace, Visit, missing};
use crate::web::rows::{Row, Table};

const ROWS: usize = 100;
const ATTEMPTS: usize = 20;

#[derive(Template)]
#[template(path = "step.html")]
struct Page<'a> {
    run: &'a Run,
    path: &'a str,
    /// Which items of loops it is for.
    about: String,
    link: Link,
    /// Nothing for a step that only an earlier iteration came to.
    node: Option<&'a Node>,
    values: Vec<Listed>,
    inside: Inside,
    table: Option<Table>,
    /// The latest first.
    attempts: Vec<&'a Attempt>,
    attempt_pager: Pager,
    log: Option<Log<'a>>,
}

/// Which of the steps or items inside are listed.
struct Inside {
    state: Option<Status>,
    counts: Vec<(Status, usize)>,
    pager: Pager,
}

struct Log<'a> {
    attempt: &'a Attempt,
    window: Window,
    reads_on: bool,
}

impl Inside {
    fn admits(&mut self, status: Status) -> bool {
        match self.counts.iter_mut().find(|(own, _)| *own == status) {
            Some((_, count)) => *count += 1,
            None => self.counts.push((status, 1)),
        }
        self.state.is_none_or(|state| state == status) && self.pager.admits()
    }
}

impl Page<'_> {
    /// Each part of the path, with the path of the step around this one that it names.
    fn trail(&self) -> Vec<(&str, Option<&str>)> {
        let trail = StepPath(self.path).trail();
        trail
            .map(|(part, outer)| (part, outer.map(|it| it.0).filter(|it| *it != self.path)))
            .collect()
    }

    fn label(&self, attempt: &Attempt) -> String {
        let kind = self.node.map_or(NodeKind::Program, |node| node.kind());
        attempt.label(kind, attempt.iteration > 1)
    }

    fn can_restart(&self, has_from: bool) -> bool {
        Restart::check_status(self.run, has_from).is_ok()
    }
}

fn log<'a>(visit: &Visit, run: &Run, attempts: &[&'a Attempt]) -> Result<Option<Log<'a>>> {
    let wanted: Option<u32> = visit.fields.parse("attempt")?;
    let Some(attempt) = attempts.iter().find(|it| wanted.is_none_or(|row| row == it.row)) else {
        return wanted.map_or(Ok(None), |_| Err(missing("the step has no such attempt")));
    };
    let (from, to) = (visit.fields.parse("from")?, visit.fields.parse("to")?);
    let anchor = from.map(Anchor::From).or(to.map(Anchor::To)).unwrap_or(Anchor::END);
    let window = Window::read(&visit.store, run.number, attempt.row, anchor, log::PAGE)?;
    Ok(Some(Log { attempt, window, reads_on: from.is_some() }))
}

fn values(visit: &Visit, run: &Run, nodes: &Nodes, key: &Key) -> Result<Vec<Listed>> {
    let payload = |key: &Key| {
        visit.store.payload_less_stdout(run.number, &nodes.get(key).cloned().unwrap_or_default())
    };
    Ok(vec![
        Listed::new("Inputs", &payload(&key.body())?.inputs),
        Listed::new("Outputs", &payload(key)?.outputs),
    ])
}

pub fn step(visit: &Visit) -> Result<Response> {
    let (store, fields, run) = (&visit.store, &visit.fields, &visit.run()?);
    let path = fields.require("path")?;
    let (link, state) = (Link::step(&run.id, path), fields.parse("state")?);
    let pager = Pager::new(fields, "page", ROWS, link.with_any("state", state))?;
    let mut inside = Inside { state, counts: Vec::new(), pager };
    let loops: Vec<_> = StepPath(path).loops().collect();
    let (nodes, mut attempts) = store.snapshot(|| {
        let nodes = nodes_of(store, run, |key, status| match StepPath(path).relation_of(key) {
            Some(Relation::Same | Relation::Instance) => true,
            Some(Relation::Child) => inside.admits(status),
            Some(Relation::Deeper) => false,
            None => loops.iter().any(|owner| owner.names(key)),
        })?;
        let attempts =
            store.attempts(run.number, 0, |key, _| match StepPath(path).relation_of(key) {
                Some(Relation::Same) => true,
                Some(Relation::Child) => nodes.0.contains_key(key),
                _ => false,
            })?;
        Ok((nodes, attempts))
    })?;
    attempts.iter_mut().for_each(|attempt| attempt.status = seen(run, attempt.status));
    let (own_attempts, inner): (Vec<_>, _) =
        attempts.into_iter().partition(|it| StepPath(path).names(it.key.as_str()));
    let (own, mut children): (Vec<_>, _) = (nodes.0.iter())
        .filter(|(key, _)| !key.is_instance() && StepPath(path).holds(key.as_str()))
        .partition(|(key, _)| StepPath(path).names(key.as_str()));
    if own.is_empty() && own_attempts.is_empty() {
        return Err(missing(format!("run {} has not come to a step `{path}`", run.id)));
    }
    let (key, node) = own.first().copied().unzip();
    let mut history: HashMap<Key, Vec<_>> = HashMap::new();
    inner.into_iter().for_each(|it| history.entry(it.key.clone()).or_default().push(it));
    let items = Items::new(store, run, &nodes.0);
    children.sort_by_key(|(key, node)| (key.index().unwrap_or(usize::MAX), node.number()));
    let rows = children.into_iter().map(|(key, node)| {
        Row::step(run, 0, key, node, history.get(key).map_or(&[], Vec::as_slice), &items)
    });
    let latest_first: Vec<_> = own_attempts.iter().rev().collect();
    let has_log = node.is_none_or(|node| node.kind().is_activity());
    let mut attempt_pager = Pager::new(fields, "attempts", ATTEMPTS, link.clone())?;
    let page = Page {
        values: key.map_or(Ok(Vec::new()), |key| values(visit, run, &nodes, key))?,
        table: Table::of(rows.collect()),
        log: if has_log { log(visit, run, &latest_first)? } else { None },
        attempts: latest_first.into_iter().filter(|_| attempt_pager.admits()).collect(),
        about: items.around(path),
        attempt_pager,
        run,
        path,
        link,
        node,
        inside,
    };
    visit.page(&format!("{path} in {}", run.id), Pace::of(run), &page)
}
