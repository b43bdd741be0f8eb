//! Judges the programs that a command ran, against its plan and against all that ran before.

use std::collections::BTreeMap;

use serde_json::Value;

use super::generated::{COMPUTED, REPEATED};
use super::outline::{Outline, is_within, lineage};
use crate::support::advice::planned;

/// One start of a program.
pub struct Start {
    pub path: String,
    pub failed: bool,
}

/// Reads what `step.sh` has logged.
pub fn starts(log: &str) -> Vec<Start> {
    let lines = log.split_whitespace().map(|line| line.split_once('=').unwrap());
    lines.map(|(path, ending)| Start { path: path.into(), failed: ending == "failed" }).collect()
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub outline: Outline,
    /// For each program, whether each of its starts has failed, since `--force` last covered it.
    unforced: BTreeMap<String, Vec<bool>>,
}

impl Ledger {
    /// Asserts that each start was in the plan or is due to a retry. A first run has no plan, and
    /// may start everything once.
    pub fn assert_only_planned(&self, plan: Option<&Value>, starts: &[Start]) {
        for (n, Start { path, .. }) in starts.iter().enumerate() {
            assert!(self.outline.is_program(path), "the process has no program {path}");
            let last = starts[..n].iter().rposition(|start| start.path == *path);
            let is_planned = last.is_none() && plan.is_none_or(|plan| allows(plan, path));
            let since = &starts[last.unwrap_or(0)..n];
            assert!(
                is_planned || self.is_retried(path, &starts[..n], since),
                "{path} ran, and neither the plan nor a retry accounts for it"
            );
        }
    }

    /// `earlier` are the command's starts before this one, and `since` those from its last one on.
    fn is_retried(&self, path: &str, earlier: &[Start], since: &[Start]) -> bool {
        lineage(path).any(|outer| {
            let retry = &self.outline.at(outer)["retry"];
            let failed_in = |starts: &[Start], step: &str| {
                starts.iter().any(|start| start.failed && is_within(&start.path, step))
            };
            if retry.is_null() || !failed_in(earlier, outer) {
                return false;
            }
            // `resume` keeps finished steps. A handler is not kept, as it runs for each ending.
            let has_failed = since.first().is_some_and(|last| last.path == path && last.failed);
            retry["resume"] != true
                || has_failed
                || path[outer.len()..].contains("/@")
                || since.iter().any(|handler| self.undoes(&handler.path, path))
        })
    }

    fn undoes(&self, handler: &str, path: &str) -> bool {
        let undone = &self.outline.at(handler)["undoes"][0];
        path.split(['/', '[']).any(|id| undone == id)
    }

    /// Asserts that the programs which the plan runs have run. `state` is the run afterwards.
    pub fn assert_all_planned(&self, plan: &Value, starts: &[Start], state: &Value) {
        let status = |path: &str| {
            let step = state["steps"].as_array().unwrap().iter().find(|step| step["path"] == path);
            step.map_or("pending", |step| step["status"].as_str().unwrap())
        };
        for path in planned(plan, "run") {
            if !self.outline.is_program(path) || starts.iter().any(|start| start.path == path) {
                continue;
            }
            let is_passed_over = |outer| {
                matches!(status(outer), "recovered" | "discarded")
                    && starts.iter().any(|start| start.failed && is_within(&start.path, outer))
            };
            let is_still_to_do = state["status"] != "succeeded" && status(path) != "succeeded";
            assert!(
                is_still_to_do || lineage(path).any(is_passed_over),
                "the plan runs {path}, which did not run and is {}",
                status(path)
            );
        }
    }

    /// `--force` lets what its plan runs start once more, if only in a later command.
    pub fn force(&mut self, plan: &Value) {
        self.unforced.retain(|path, _| !allows(plan, path));
    }

    /// Lets each program in there start once more.
    pub fn forget(&mut self, outer: &str) {
        self.unforced.retain(|path, _| !is_within(path, outer));
    }

    /// Lets each program whose last start has failed start once more.
    pub fn forget_failures(&mut self) {
        self.unforced.retain(|_, failed| failed.last() != Some(&true));
    }

    /// Asserts that only its own retry repeats a program with `restartable: false`.
    pub fn assert_nothing_unsafe_repeats(&mut self, starts: &[Start]) {
        for Start { path, failed } in starts {
            let step = self.outline.at(path);
            let earlier = self.unforced.entry(path.clone()).or_default();
            let retries = step["retry"]["count"].as_u64().unwrap_or(0) as usize;
            let is_in_order = earlier.len() <= retries && earlier.iter().all(|failed| *failed);
            assert!(
                step["restartable"] != false || is_in_order,
                "{path} has `restartable: false`, and ran again without --force"
            );
            earlier.push(*failed);
        }
    }
}

/// Whether the plan runs the program, or runs something around it whose inside it cannot list.
fn allows(plan: &Value, program: &str) -> bool {
    let lines = plan["steps"].as_array().unwrap();
    let line = |path: &str| lines.iter().find(|line| line["path"] == path);
    if let Some(line) = line(program) {
        return line["action"] == "run";
    }
    let Some((outer, line)) = lineage(program).filter_map(|path| Some((path, line(path)?))).last()
    else {
        return program.starts_with("@finally/");
    };
    let (rest, reason) = (&program[outer.len()..], line["reason"].as_str().unwrap());
    let runs = line["action"] == "run";
    if rest.starts_with("/@") {
        // A plan does not list the handler steps that follow reopened work.
        return runs || reason.contains("only a handler goes on") && rest.starts_with("/@finally/");
    }
    let id = outer.rsplit('/').next().unwrap();
    let lists_items =
        lines.iter().any(|line| line["path"].as_str().unwrap().starts_with(&format!("{outer}[")));
    let is_unknown = id.starts_with(COMPUTED) || reason.contains("list is worked out again");
    runs && rest.starts_with('[') && (id.starts_with(REPEATED) || is_unknown && !lists_items)
}
