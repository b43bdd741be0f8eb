//! What a retry would do, shown before it is confirmed; or why it is refused, and the ways out.

use anyhow::Result;
use askama::Template;
use axum::response::Response;

use crate::engine::Intent;
use crate::record::wording::counted;
use crate::record::{Problem, Run, Values};
use crate::report::{Advice, plan::folded};
use crate::web::links::Link;
use crate::web::proposal::{OPTIONS, Proposal};
use crate::web::reply::{Pace, Trouble, Visit};

const MOST_RUNS: usize = 100;
const MOST_LINES: usize = 200;

#[derive(Template)]
#[template(path = "plan.html")]
struct Page<'a> {
    plans: Vec<Plan>,
    options: Vec<(&'a str, &'a str)>,
    skips: bool,
}

struct Plan {
    run: Run,
    /// Only a plan that can go ahead has one.
    fingerprint: Option<String>,
    trouble: Option<Trouble>,
    refusals: Vec<String>,
    /// Each with its flags, and the link to its own plan.
    remedies: Vec<(&'static str, String, Link)>,
    notes: Vec<String>,
    lines: Vec<(Intent, String, String)>,
    unlisted: usize,
}

/// The link that adds flags of `flowrun restart` to those of `link`.
fn with_flags(mut link: Link, flags: &[String]) -> Link {
    let mut words = flags.iter().map(String::as_str);
    while let Some(name) = words.next().map(|flag| flag.trim_start_matches('-')) {
        let value = matches!(name, "from" | "skip").then(|| words.next()).flatten();
        link = link.with(name, value.unwrap_or("1"));
    }
    link
}

fn plan_of(visit: &Visit, run: Run, options: &[(&str, &str)]) -> Plan {
    let link = options.iter().fold(Link::retry(&run.id), |link, (name, it)| link.with(name, it));
    let remedy =
        |meaning, flags: &[String]| (meaning, flags.join(" "), with_flags(link.clone(), flags));
    let mut plan = Plan {
        run: run.clone(),
        fingerprint: None,
        trouble: None,
        refusals: Vec::new(),
        remedies: Vec::new(),
        notes: Vec::new(),
        lines: Vec::new(),
        unlisted: 0,
    };
    let store = &visit.store;
    let Proposal { restart, lines, fingerprint, lack } =
        match Proposal::new(store, run, &visit.fields, Values::new()) {
            Ok(proposal) => proposal,
            Err(error) => {
                if error.is::<crate::definition::Invalid>() && visit.fields.get("pinned").is_none()
                {
                    plan.remedies
                        .push(remedy("go on with the files as they were", &["--pinned".into()]));
                }
                return Plan { trouble: Some(error.into()), ..plan };
            }
        };
    plan.notes = [&restart.changes[..], &restart.remarks].concat();
    if let Some(lack) = lack {
        return Plan { refusals: vec![lack], ..plan };
    }
    if !restart.refusals().is_empty() {
        plan.refusals = Advice::for_restart(store, &restart, &[], &visit.commands).reasons;
        plan.remedies =
            restart.remedies(store).iter().map(|out| remedy(out.meaning, &out.flags)).collect();
        return plan;
    }
    plan.notes.extend(restart.actions());
    let lines = folded(&lines);
    // In a long plan, what will run matters more than what is kept.
    let listed = lines.iter().filter(|line| lines.len() <= MOST_LINES || line.0 != Intent::Keep);
    let listed =
        listed.take(MOST_LINES).map(|(action, path, why)| (*action, path.clone(), why.to_string()));
    plan.lines = listed.collect();
    Plan { fingerprint: Some(fingerprint), unlisted: lines.len() - plan.lines.len(), ..plan }
}

impl Page<'_> {
    fn ready(&self) -> usize {
        self.plans.iter().filter(|plan| plan.fingerprint.is_some()).count()
    }
}

pub fn plan(visit: &Visit) -> Result<Response> {
    let fields = &visit.fields;
    let ids: indexmap::IndexSet<_> = fields.all("run").collect();
    if !(1..=MOST_RUNS).contains(&ids.len()) {
        let problem = Problem::usage(format!("choose from 1 to {MOST_RUNS} runs to retry"));
        return Err(problem.hint("tick their boxes among the incidents").into());
    }
    let given = |name: &'static str| fields.all(name).map(move |value| (name, value));
    let options: Vec<_> = OPTIONS.into_iter().flat_map(given).collect();
    let plans = ids.into_iter().map(|id| Ok(plan_of(visit, visit.run_with_id(id)?, &options)));
    let plans = plans.collect::<Result<_>>()?;
    visit.page("Retry", Pace::Still, &Page { plans, options, skips: fields.get("skip").is_some() })
}
