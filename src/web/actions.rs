//! The changes that an operator can make. Each is recorded, and the scheduler goes on from there.

use std::sync::Mutex;

use anyhow::Result;
use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};

use super::links::Link;
use super::proposal::Proposal;
use super::reply::{Pace, Trouble, Visit};
use crate::engine::{self, Host, OnSignal, send_signal};
use crate::record::{Events, Key, Node, Problem, Run, Status};
use crate::report::nodes_of;
use crate::store::Store;

fn see(link: &Link) -> Result<Response> {
    Ok(Redirect::to(link.as_str()).into_response())
}

pub fn cancel(visit: &Visit) -> Result<Response> {
    let run = visit.very_run()?;
    engine::cancel::request(&visit.store, &run, None)?;
    see(&Link::run(&run.id, ""))
}

pub fn signal(visit: &Visit) -> Result<Response> {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let (store, fields, run) = (&visit.store, &visit.fields, visit.very_run()?);
    let name = fields.require("name")?;
    let wait = fields.get("wait").map(|id| open_wait(store, &run, name, id)).transpose()?;
    send_signal(store, &run, name, fields.values("outputs")?, wait.as_ref())?;
    see(&Link::run(&run.id, ""))
}

/// A signal that is sent early is kept, so a second click would approve the next wait unseen.
fn open_wait(store: &Store, run: &Run, name: &str, id: &str) -> Result<Key> {
    let open = |_: &str, status| matches!(status, Status::Waiting | Status::Running);
    let is_it = |node: &Node| node.signal.as_deref() == Some(name) && node.wait_id() == id;
    // One view, so that a wait cannot take its signal between the two looks.
    store.snapshot(|| {
        match nodes_of(store, run, open)?.0.into_iter().find(|(_, node)| is_it(node)) {
            Some((key, _)) if store.next_signal(run.number, name, &key)?.is_none() => Ok(key),
            _ => {
                let message = format!("that wait for `{name}` has been answered, or is over");
                Err(Problem::refused(message).hint("no signal was sent").into())
            }
        }
    })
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
    let host = Host::new(store, Events::to(drop), 1, OnSignal::Suspend);
    host.drive(async { restart.begin(&host, claim, None).await?.detach().await.map(drop) })
}
