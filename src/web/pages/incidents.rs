//! The first page: the failed steps that wait for an operator, by run, since a retry is a run's.

use std::ops::ControlFlow;

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use crate::record::{Incident, Nodes, Run, StepPath};
use crate::report::Items;
use crate::store::{Store, Troubled};
use crate::web::links::Link;
use crate::web::log::glimpse;
use crate::web::reply::{Pace, Visit};

const RUNS: usize = 25;
/// So that one long loop does not push the other runs off the page.
const PER_RUN: usize = 3;

#[derive(Template)]
#[template(path = "incidents.html")]
struct Page {
    cards: Vec<Card>,
    is_first: bool,
    older: Option<Link>,
}

struct Card {
    run: Run,
    /// Each with the items of loops that it is for, and its last output.
    incidents: Vec<(Incident, String, String)>,
    more: usize,
}

fn card(store: &Store, Troubled { run, incidents, total }: Troubled) -> Result<Card> {
    let mut rows = vec![None; incidents.len()];
    store.failed_attempts(run.number, |row, key| {
        for (incident, found) in incidents.iter().zip(&mut rows) {
            if StepPath(&incident.path).names(key) {
                found.get_or_insert(row);
            }
        }
        if rows.contains(&None) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    let loops: Vec<_> = incidents.iter().flat_map(|it| StepPath(&it.path).loops()).collect();
    let is_loop = |key: &str, _| loops.iter().any(|owner| owner.names(key));
    let nodes =
        if loops.is_empty() { Nodes::default() } else { store.nodes_where(run.number, is_loop)? };
    let (items, more) = (Items::new(store, &run, &nodes.0), total.saturating_sub(incidents.len()));
    let incidents = incidents.into_iter().zip(rows).map(|(incident, row)| {
        let output = row.map(|row| glimpse(store, run.number, row)).transpose()?;
        let about = items.around(&incident.path);
        Ok((incident, about, output.unwrap_or_default()))
    });
    Ok(Card { incidents: incidents.collect::<Result<_>>()?, run, more })
}

pub fn incidents(visit: &Visit) -> Result<Response> {
    let before = visit.fields.parse("before")?;
    let mut page = Page { cards: Vec::new(), is_first: before.is_none(), older: None };
    visit.store.troubled(before, PER_RUN, |troubled| {
        if page.cards.len() == RUNS {
            let last = page.cards.last().map(|card| card.run.number);
            page.older = Some(Link::to("/").with_any("before", last));
            return Ok(ControlFlow::Break(()));
        }
        page.cards.push(card(&visit.store, troubled)?);
        Ok(ControlFlow::Continue(()))
    })?;
    visit.page("Incidents", Pace::Calm, &page)
}
