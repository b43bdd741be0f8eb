//! Runs in format 1 that lean on rules which have changed since. `write` in their folder made them.

use super::status;
use crate::support::Project;

fn stored() -> Project {
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/changed-rules");
    let project = Project::empty().with("ok", "");
    project.shell(&format!("cp -r '{fixture}'/state .flowrun; cp '{fixture}'/*.yaml .")).ok();
    project
}

#[test]
fn a_run_whose_file_the_check_now_refuses_opens_and_goes_on_once_that_is_fixed() {
    let project = stored();
    project.cli(&["validate", "compare.yaml"]).exits(2);
    assert_eq!(status(&project, "compare")["status"], "failed");
    project.cli(&["restart", "compare"]).exits(1).says("cannot compare text with a number");
    project.edit("compare.yaml", "!= 0", "!= '0'");
    project.cli(&["restart", "compare"]).exits(2).says("single quotes");
    project.edit("compare.yaml", "\"", "'");
    project.cli(&["restart", "compare"]).ok();
    assert_eq!(project.log(), "compare");
}

#[test]
fn two_steps_that_shared_a_path_each_have_their_own() {
    let project = stored();
    project.cli(&["restart", "shared"]).ok();
    assert_eq!(project.log(), "caller");
    let run = status(&project, "shared");
    let steps = run["steps"].as_array().unwrap().iter();
    let steps: Vec<_> =
        steps.map(|step| format!("{} {}", step["path"], step["attempts"])).collect();
    let expected =
        [r#""c" 1"#, r#""c/work" 1"#, r#""c/@finally/tidy" 1"#, r#""c/@finally/tidy@call" 2"#];
    assert_eq!(steps, expected);
}

#[test]
fn a_parked_run_still_has_its_lock() {
    stored().cli(&["run", "locked.yaml"]).exits(5).says("run holder holds the lock");
}

#[test]
fn its_secrets_are_masked_in_other_runs() {
    let project = stored().with("p.yaml", "steps: [{id: a, run: echo $OLD_KEY}]");
    assert_eq!(project.env("OLD_KEY", "plum-7").run(&[]).ok().stdout, "***\n");
}

#[test]
fn an_interrupted_run_is_an_incident() {
    let incidents = stored().cli(&["incidents", "--json"]).ok().json();
    assert_eq!(incidents[0]["command"], "flowrun restart stopped");
}
