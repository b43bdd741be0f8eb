//! From a request to a plain function that may block, and from its result or error to a response.

use std::sync::Arc;

use anyhow::Result;
use askama::Template;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{MethodRouter, get, post};
use axum::{Form, Json};
use serde_json::json;

use super::console::Console;
use super::fields::Fields;
use crate::definition::Invalid;
use crate::record::{Problem, ProblemKind, Run};
use crate::report::Commands;
use crate::store::Store;

/// One request, with a store of its own.
pub struct Visit {
    pub store: Store,
    pub commands: Commands,
    pub fields: Fields,
    run: String,
}

/// How often a page reads itself again, in milliseconds.
#[derive(Clone, Copy)]
pub enum Pace {
    Still = 0,
    Brisk = 1000,
    Calm = 3000,
}

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    incidents: usize,
    pace: u32,
    body: String,
}

/// An error as it is shown.
#[derive(Template)]
#[template(path = "trouble.html")]
pub struct Trouble {
    pub status: StatusCode,
    pub message: String,
    pub hints: Vec<String>,
}

#[derive(Debug)]
struct Missing(Problem);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

pub fn missing(message: impl Into<String>) -> anyhow::Error {
    anyhow::Error::msg(Missing(Problem::usage(message)))
}

impl From<anyhow::Error> for Trouble {
    fn from(error: anyhow::Error) -> Self {
        let of = |status, message, hints: &[String]| Self { status, message, hints: hints.into() };
        if let Some(invalid) = error.downcast_ref::<Invalid>() {
            return of(StatusCode::BAD_REQUEST, invalid.render(false), &[]);
        }
        let (status, problem) = match (error.downcast_ref(), error.downcast_ref::<Problem>()) {
            (Some(Missing(problem)), _) => (StatusCode::NOT_FOUND, problem),
            (_, Some(it)) if it.kind == ProblemKind::Usage => (StatusCode::BAD_REQUEST, it),
            (_, Some(it)) if it.kind == ProblemKind::Refused => (StatusCode::CONFLICT, it),
            _ => return of(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}"), &[]),
        };
        of(status, problem.message.clone(), &problem.hints)
    }
}

impl Pace {
    pub fn of(run: &Run) -> Self {
        use crate::record::RunStatus::{Running, Waiting};
        match run.status {
            Running | Waiting => Self::Brisk,
            _ if run.wake.is_some() => Self::Brisk,
            status if status.is_for_good() => Self::Still,
            _ => Self::Calm,
        }
    }
}

impl Visit {
    /// The run that the address names, by its id, a unique start of it, or `last`.
    pub fn run(&self) -> Result<Run> {
        self.store.find(&self.run).map_err(|error| match error.downcast() {
            Ok(problem) => anyhow::Error::msg(Missing(problem)),
            Err(error) => error,
        })
    }

    /// For a change: once a run is pruned, its id may be the start of another's.
    pub fn very_run(&self) -> Result<Run> {
        self.run_with_id(&self.run)
    }

    pub fn run_with_id(&self, id: &str) -> Result<Run> {
        self.store.with_id(id)?.ok_or_else(|| missing(format!("there is no run `{id}`")))
    }

    pub fn page(&self, title: &str, pace: Pace, body: &impl Template) -> Result<Response> {
        let frame = Frame {
            title,
            incidents: self.store.count_incidents(1000)?,
            pace: pace as u32,
            body: body.render()?,
        };
        Ok(Html(frame.render()?).into_response())
    }
}

type Work = fn(&Visit) -> Result<Response>;
type Parts = (State<Arc<Console>>, Option<Path<String>>, Form<Vec<(String, String)>>);

pub fn page(work: Work) -> MethodRouter<Arc<Console>> {
    get(move |parts| visit(parts, work, trouble_page))
}

pub fn action(work: Work) -> MethodRouter<Arc<Console>> {
    post(move |parts| visit(parts, work, trouble_page))
}

pub fn document(work: Work) -> MethodRouter<Arc<Console>> {
    get(move |parts| visit(parts, work, trouble_json))
}

async fn visit(
    (State(console), run, Form(fields)): Parts,
    work: Work,
    tell: fn(Option<&Visit>, &Trouble) -> Response,
) -> Response {
    let done = tokio::task::spawn_blocking(move || {
        let visit = Store::open(&console.state_dir).map(|store| Visit {
            store,
            commands: console.commands.clone(),
            fields: Fields(fields),
            run: run.map(|Path(run)| run).unwrap_or_default(),
        });
        match visit {
            Ok(visit) => work(&visit).unwrap_or_else(|error| tell(Some(&visit), &error.into())),
            Err(error) => tell(None, &error.into()),
        }
    });
    done.await.unwrap_or_else(|panic| tell(None, &anyhow::Error::new(panic).into()))
}

fn trouble_page(visit: Option<&Visit>, trouble: &Trouble) -> Response {
    match visit.and_then(|visit| visit.page(trouble.title(), Pace::Still, trouble).ok()) {
        Some(page) => (trouble.status, page).into_response(),
        None => (trouble.status, trouble.message.clone()).into_response(),
    }
}

fn trouble_json(_: Option<&Visit>, trouble: &Trouble) -> Response {
    let body = json!({"error": trouble.message, "hints": trouble.hints});
    (trouble.status, Json(body)).into_response()
}

impl Trouble {
    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::CONFLICT => "Refused",
            StatusCode::BAD_REQUEST => "That cannot be done",
            _ => "Something went wrong",
        }
    }
}
