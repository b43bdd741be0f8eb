//! The changes that an operator can make. Each is recorded, and the scheduler goes on from there.

use anyhow::Result;
use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::links::Link;
use super::proposal::Proposal;
use super::reply::{Pace, Trouble, Visit};
use crate::engine::{self, Addressee, Mode, OnSignal, Runtime, send_signal};
use crate::record::{Events, Problem};
use crate::store::Store;

fn see(link: &Link) -> Result<Response> {
    Ok(Redirect::to(link.as_str()).into_response())
}

pub fn cancel(visit: &Visit) -> Result<Response> {
    let run = visit.very_run()?;
    engine::cancel::request(&visit.store, &run)?;
    see(&Link::run(&run.id, ""))
}

pub fn signal(visit: &Visit) -> Result<Response> {
    let (fields, run) = (&visit.fields, visit.very_run()?);
    let addressee = match (fields.get("wait"), fields.get("early")) {
        (Some(id), _) => Addressee::Wait(id),
        (None, Some(_)) => Addressee::Next,
        (None, None) => Addressee::Open,
    };
    send_signal(&visit.store, &run, fields.require("name")?, fields.values("outputs")?, addressee)?;
    see(&Link::run(&run.id, ""))
}

/// How each of several retries came out, if one was refused.
#[derive(Template)]
#[template(path = "retried.html")]
struct Retried<'a> {
    runs: Vec<(&'a str, Option<Trouble>)>,
}

/// Each `run` comes with the fingerprint of its `plan`.
pub fn retry(visit: &Visit) -> Result<Response> {
    let fields = &visit.fields;
    let first = fields.require("run")?;
    if fields.all("run").count() != fields.all("plan").count() {
        let problem = Problem::usage("each run needs the fingerprint of the plan that was shown");
        return Err(problem.into());
    }
    let asked = fields.all("run").zip(fields.all("plan"));
    let runs: Vec<_> =
        asked.map(|(id, plan)| (id, restart(visit, id, plan).err().map(Trouble::from))).collect();
    match runs.iter().find_map(|(_, trouble)| trouble.as_ref()).map(|trouble| trouble.status) {
        None if runs.len() == 1 => see(&Link::run(first, "")),
        None => see(&Link::to("/runs")),
        Some(status) => {
            Ok((status, visit.page("Refused", Pace::Still, &Retried { runs })?).into_response())
        }
    }
}

/// As `flowrun restart --detach`.
fn restart(visit: &Visit, id: &str, shown: &str) -> Result<()> {
    let outputs = visit.fields.values("outputs")?;
    if !outputs.is_empty() {
        visit.fields.require("skip")?;
    }
    let store = Store::open(visit.store.dir())?;
    let (run, claim) = engine::claim(&store, &visit.run_with_id(id)?)?;
    let Proposal { restart, fingerprint, lack, .. } =
        Proposal::new(&store, run, &visit.fields, outputs)?;
    if let Some(refusal) = lack.or(restart.refusals().first().map(ToString::to_string)) {
        return Err(Problem::refused(refusal).into());
    }
    if fingerprint != shown {
        return Err(
            Problem::refused("the run or its files have changed since the plan was shown").into()
        );
    }
    let runtime = Runtime::new(store, Events::to(drop), 1, OnSignal::Suspend);
    runtime.drive(async {
        restart.begin(&runtime, claim, Mode::Detached).await?.detach().await.map(drop)
    })
}
