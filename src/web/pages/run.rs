//! One run: its tree and timeline, what it waits for, and what its steps are saying.

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use super::{Listed, Pager};
use crate::engine::has_cleanup_left;
use crate::record::wording::excerpt;
use crate::record::{Note, Run, RunStatus, Status};
use crate::report::{Entry, Items, Tree};
use crate::store::Store;
use crate::web::links::Link;
use crate::web::log::glimpse;
use crate::web::reply::{Pace, Visit};
use crate::web::rows::{Row, Table};

const ROWS: usize = 300;
/// The others get their cards as these are answered.
const MOST_WAITS: usize = 50;
const MOST_VOICES: usize = 4;
const MOST_NOTES: usize = 100;

#[derive(Template)]
#[template(path = "run.html")]
struct Page<'a> {
    run: &'a Run,
    waits: Vec<Wait>,
    table: Option<Table>,
    pager: Pager,
    /// The paths and last lines of the steps that are running or have failed.
    voices: Vec<(String, String)>,
    values: Vec<Listed>,
    notes: &'a [Note],
}

/// A step that waits for a signal.
struct Wait {
    name: String,
    path: String,
    /// Which items of loops it is for.
    about: String,
    id: String,
    is_sent: bool,
}

#[derive(Template)]
#[template(path = "cancel.html")]
struct Cancel {
    run: Run,
    has_cleanup_left: bool,
}

impl Run {
    /// A run that waits may hold a failure too, in a child that does not escalate.
    pub(super) fn needs_retry(&self) -> bool {
        matches!(self.status, RunStatus::Failed | RunStatus::Interrupted)
            || self.status == RunStatus::Waiting && self.error.is_some()
    }
}

fn waits(store: &Store, run: &Run, tree: &Tree, items: &Items) -> Result<Vec<Wait>> {
    let mut waits = Vec::new();
    if !run.status.is_for_good() {
        for (key, node, _) in tree.steps() {
            if let (Some(name), Status::Waiting | Status::Running) = (node.signal(), node.status())
                && waits.len() < MOST_WAITS
            {
                let is_sent = store.next_signal(run.number, name, key)?.is_some();
                waits.push(Wait {
                    name: name.to_string(),
                    path: key.path(),
                    about: items.around(&key.path()),
                    id: node.wait_id(),
                    is_sent,
                });
            }
        }
    }
    Ok(waits)
}

fn voices(store: &Store, run: &Run, tree: &Tree) -> Result<Vec<(String, String)>> {
    let mut voices = Vec::new();
    for (key, node, attempts) in tree.steps() {
        let is_of_note =
            matches!(node.status(), Status::Running | Status::Failed | Status::Interrupted);
        if let Some(attempt) = attempts.last()
            && (is_of_note || node.retry_at().is_some())
            && node.kind().is_activity()
            && voices.len() < MOST_VOICES
        {
            let text = glimpse(store, run.number, attempt.row)?;
            voices.extend((!text.is_empty()).then(|| (key.path(), text)));
        }
    }
    Ok(voices)
}

pub fn run(visit: &Visit) -> Result<Response> {
    let (store, run) = (&visit.store, &visit.run()?);
    let tree = Tree::load(store, run, true)?;
    let items = tree.items(store, run);
    let mut pager = Pager::new(&visit.fields, "page", ROWS, Link::run(&run.id, ""))?;
    let rows = tree.rows.iter().filter(|_| pager.admits()).map(|row| match &row.entry {
        Entry::Step { key, node, attempts } => {
            Row::step(run, row.depth, key, node, attempts, &items)
        }
        Entry::Folded { key, counts } => Row::folded(run, row.depth, key, counts),
    });
    let table = Table::of(rows.collect());
    let payload = store.payload(run.number, &tree.root)?;
    let mut values = vec![Listed::new("Inputs", &payload.inputs)];
    values.extend(
        (run.status == RunStatus::Succeeded).then(|| Listed::new("Outputs", &payload.outputs)),
    );
    let notes = store.notes(run.number)?;
    let page = Page {
        waits: waits(store, run, &tree, &items)?,
        voices: voices(store, run, &tree)?,
        notes: &notes[notes.len().saturating_sub(MOST_NOTES)..],
        run,
        table,
        pager,
        values,
    };
    visit.page(&format!("Run {}", run.id), Pace::of(run), &page)
}

pub fn cancel(visit: &Visit) -> Result<Response> {
    let run = visit.run()?;
    let has_cleanup_left = run.status.is_for_good() && has_cleanup_left(&visit.store, &run)?;
    visit.page("Cancel a run", Pace::Still, &Cancel { run, has_cleanup_left })
}
