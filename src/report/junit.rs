//! `--junit`: a run as a test report, with a case for each step that does something itself.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use super::{Entry, Tree, readable};
use crate::record::secret::mask;
use crate::record::{Attempt, Node, Reason, Run, RunStatus, Status};
use crate::store::Store;

const LOG_TAIL: u64 = 16 * 1024;

pub fn report(store: &Store, run: &Run) -> Result<String> {
    let mut suite = TestSuite::new(&run.process);
    // A failure inside a step that recovered or was discarded is no failure of the run.
    let mut settled_at = None;
    for row in Tree::load(store, run, false)?.rows {
        let Entry::Step { key, node, attempts } = row.entry else {
            continue;
        };
        settled_at = settled_at.filter(|depth| row.depth > *depth);
        let path = key.path();
        let began_here = node.own_error(&key).is_some();
        if node.kind().is_leaf() || began_here || node.status() == Status::Skipped {
            let mut case =
                TestCase::new(&path, status(&path, &node, &attempts, settled_at.is_some()));
            case.set_classname(&run.process).set_time(node.took().unwrap_or_default());
            // Test runners tell why they failed on stdout.
            if let Some(last) = attempts.last()
                && node.status() == Status::Failed
            {
                case.set_system_out(readable(&store.log(run.number, last.row).tail(LOG_TAIL)?));
            }
            suite.add_test_case(case);
        }
        settled_at = settled_at.or(node.status().is_finished().then_some(row.depth));
    }
    if let Some(error) = run.error.as_ref()
        && suite.failures + suite.errors == 0
        && run.status != RunStatus::Waiting
    {
        suite.add_test_case(TestCase::new(
            &run.process,
            failure(NonSuccessKind::Failure, "", error),
        ));
    }
    let mut report = Report::new(&run.id);
    report.add_test_suite(suite);
    // XML forbids these two, and the library lets them through.
    Ok(report.to_string()?.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}"))
}

fn failure(kind: NonSuccessKind, path: &str, error: &Reason) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(error.describe(path)).set_type(error.kind.name());
    status.set_description(readable(&mask(error.stderr.as_deref().unwrap_or_default())));
    status
}

fn status(path: &str, node: &Node, attempts: &[Attempt], is_settled: bool) -> TestCaseStatus {
    match (node.status(), node.error()) {
        (Status::Succeeded | Status::Recovered, _) => {
            let rerun = |error: &Reason| {
                let mut rerun = TestRerun::new(NonSuccessKind::Failure);
                rerun.set_message(error.describe(path));
                rerun
            };
            let mut status = TestCaseStatus::success();
            status.add_reruns(
                attempts.iter().filter_map(|attempt| attempt.error.as_ref()).map(rerun),
            );
            status
        }
        (Status::Failed, Some(error)) if !is_settled => {
            failure(NonSuccessKind::Failure, path, error)
        }
        (Status::Interrupted, Some(error)) if !is_settled => {
            failure(NonSuccessKind::Error, path, error)
        }
        (other, error) => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(
                error.as_ref().map_or(other.to_string(), |error| {
                    format!("{other}: {}", error.describe(path))
                }),
            );
            status
        }
    }
}
