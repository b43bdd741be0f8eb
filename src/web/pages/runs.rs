//! The list of runs, newest first.

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use crate::record::wording::{excerpt, rounded};
use crate::record::{Run, RunStatus, Time};
use crate::store::Filter;
use crate::web::api;
use crate::web::links::Link;
use crate::web::reply::{Pace, Visit};

const SIZE: usize = 50;

#[derive(Template)]
#[template(path = "runs.html")]
struct Page {
    runs: Vec<Run>,
    filter: Filter,
    processes: Vec<String>,
    has_older: bool,
}

impl Page {
    fn link(&self, state: Option<&str>) -> Link {
        Link::to("/runs").with_any("state", state).with_any("process", self.filter.process.as_ref())
    }

    fn state(&self) -> Option<&'static str> {
        self.filter.status.map(RunStatus::name)
    }
}

impl Run {
    pub(super) fn took(&self) -> String {
        let goes_on = matches!(self.status, RunStatus::Running | RunStatus::Waiting);
        rounded(if goes_on { Time::now() } else { self.updated }.since(self.created))
    }

    fn detail(&self) -> String {
        let error = self.error.as_ref().map(|error| excerpt(&error.describe(""), 140));
        let due = if self.status != RunStatus::Running { self.wake } else { None };
        error.or_else(|| due.map(|wake| format!("due {}", wake.local()))).unwrap_or_default()
    }
}

pub fn runs(visit: &Visit) -> Result<Response> {
    let filter = api::filter(visit, SIZE + 1)?;
    let mut runs = visit.store.runs(&filter)?;
    let has_older = runs.len() > SIZE;
    runs.truncate(SIZE);
    let page = Page { runs, filter, processes: visit.store.processes(200)?, has_older };
    visit.page("Runs", Pace::Calm, &page)
}
