//! A hard limit of 256 open files, and more work than that.

use std::collections::BTreeSet;

use super::{RESUME, assert_chain_ran, numbered_chain};
use crate::support::{Finished, Project};

const MANY: usize = 300;

fn with_few_descriptors(project: &Project, command: &str) -> Finished {
    project.shell(&format!("ulimit -n 256; {command}"))
}

#[track_caller]
fn assert_all_logged(project: &Project) {
    let log = project.read("log");
    assert_eq!(log.lines().collect::<BTreeSet<_>>().len(), MANY);
}

#[test]
fn a_long_chain_leaks_no_descriptors() {
    let script = r#"echo out; echo err >&2; echo a=1 >> "$FLOWRUN_OUTPUT""#;
    let project = numbered_chain(MANY, script);
    with_few_descriptors(&project, RESUME).ok();
    assert_chain_ran(&project, MANY);
    with_few_descriptors(&project, "flowrun logs r").ok();
}

#[test]
fn steps_that_wait_for_a_job_slot_hold_no_descriptors() {
    let project = Project::new(&format!(
        "steps:
           - id: each
             for_each: ${{{{ range({MANY}) }}}}
             concurrency: {MANY}
             run: echo $FLOWRUN_INDEX | tee -a log"
    ));
    with_few_descriptors(&project, &format!("{RESUME} --jobs 8")).ok();
    assert_all_logged(&project);
}

#[test]
fn more_jobs_than_descriptors_work_or_fail_clearly_and_can_be_restarted() {
    let project = Project::new(&format!(
        "steps:
           - id: each
             for_each: ${{{{ range({MANY}) }}}}
             concurrency: {MANY}
             run: echo $FLOWRUN_INDEX; sleep 0.3; echo $FLOWRUN_INDEX >> log"
    ));
    let command = format!("{RESUME} --jobs {MANY}");
    let first = with_few_descriptors(&project, &command);
    if first.code != 0 {
        assert!([1, 70].contains(&first.code), "{first:?}");
        first.says("open files");
    }
    project.shell(&format!("ulimit -Sn hard; {command}")).ok();
    assert_all_logged(&project);
}

#[test]
fn the_scheduler_clears_more_runs_than_it_has_descriptors() {
    let project = Project::new("steps: [{id: a, run: echo $FLOWRUN_RUN_ID | tee -a log}]");
    let detach = format!("for _ in $(seq {MANY}); do flowrun run p.yaml --detach || exit; done");
    project.shell(&detach).ok();
    with_few_descriptors(&project, "flowrun scheduler --once").ok();
    assert_all_logged(&project);
}
