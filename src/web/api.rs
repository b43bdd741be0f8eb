//! The documents of `--json`, for scripts.

use anyhow::Result;
use axum::Json;
use axum::response::{IntoResponse, Response};

use super::proposal::Proposal;
use super::reply::Visit;
use crate::record::Values;
use crate::report::{incidents, json};
use crate::store::Filter;

fn reply(document: impl serde::Serialize) -> Result<Response> {
    Ok(Json(document).into_response())
}

pub fn incidents(visit: &Visit) -> Result<Response> {
    let limit = visit.fields.parse("limit")?.unwrap_or(usize::MAX);
    reply(incidents::json(&visit.store, limit, &visit.commands)?)
}

/// The filters of `flowrun status`, and `before`, which is the id of the last run already seen.
pub fn filter(visit: &Visit, limit: usize) -> Result<Filter> {
    let before = visit.fields.get("before").map(|id| visit.run_with_id(id)).transpose()?;
    Ok(Filter {
        status: visit.fields.parse("state")?,
        process: visit.fields.get("process").map(String::from),
        before: before.map(|run| run.number),
        limit,
    })
}

pub fn runs(visit: &Visit) -> Result<Response> {
    let filter = filter(visit, visit.fields.parse("limit")?.unwrap_or(20))?;
    reply(visit.store.runs(&filter)?.iter().map(json::brief).collect::<Vec<_>>())
}

pub fn run(visit: &Visit) -> Result<Response> {
    reply(json::document(&visit.store, &visit.run()?, &visit.commands)?)
}

pub fn plan(visit: &Visit) -> Result<Response> {
    let proposal = Proposal::new(&visit.store, visit.run()?, &visit.fields, Values::new())?;
    let mut plan = json::plan(&visit.store, &proposal.restart);
    plan["fingerprint"] = proposal.fingerprint.into();
    if let (Some(lack), Some(refusals)) = (proposal.lack, plan["refusals"].as_array_mut()) {
        refusals.push(serde_json::json!({"step": "", "reason": lack}));
    }
    reply(plan)
}
