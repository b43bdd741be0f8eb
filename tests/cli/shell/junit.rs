//! `--junit`.

use super::{assert_has, assert_lacks};
use crate::support::Project;

const REPORT: [&str; 2] = ["--junit", "reports/junit.xml"];

/// The element of the test case with this name.
#[track_caller]
fn case(project: &Project, name: &str) -> String {
    let report = project.read(REPORT[1]);
    let found =
        report.split("<testcase ").find(|case| case.starts_with(&format!("name=\"{name}\"")));
    found.unwrap_or_else(|| panic!("no case {name} in {report}")).into()
}

#[test]
fn each_step_is_a_case_and_only_what_failed_the_run_is_a_failure() {
    let project = Project::new(
        "
        steps:
          - {id: flaky, run: test $FLOWRUN_ATTEMPT = 2, retry: {count: 1, interval: 0}}
          - {id: unwanted, if: 'false', run: 'true'}
          - {id: optional, run: 'false', on_failure: continue}
          - {id: caught, steps: [{id: inner, run: 'false'}], catch: [{id: mend, run: 'true'}]}
          - {id: each, for_each: [0, 7], run: 'echo detail; echo why >&2; exit ${{ item }}'}
        ",
    );
    project.run(&REPORT).exits(1);
    assert_has(&project.read(REPORT[1]), &[r#"tests="7""#, r#"failures="1""#]);
    assert_has(&case(&project, "flaky"), &["<flakyFailure"]);
    assert_has(&case(&project, "unwanted"), &["<skipped"]);
    assert_has(&case(&project, "optional"), &["<skipped", "discarded"]);
    assert_lacks(&case(&project, "caught/inner"), "<failure");
    assert_lacks(&case(&project, "each[0]"), "<failure");
    assert_has(
        &case(&project, "each[1]"),
        &["<failure", "exited with code 7", ">why<", "<system-out>", "detail"],
    );
}

#[test]
fn a_restarts_report_covers_the_whole_run() {
    let project = Project::new("steps: [{id: a, run: 'true'}, {id: b, run: test -e ok}]");
    project.run(&REPORT).exits(1);
    project.touch("ok");
    project.restart(&REPORT).ok();
    assert_has(&project.read(REPORT[1]), &[r#"tests="2""#, r#"failures="0""#]);
}

#[test]
fn a_resumed_run_that_had_succeeded_writes_its_report_again() {
    let project = Project::new("steps: [{id: a, run: 'true'}]");
    project.run(&[]).ok();
    project.run(&["--resume", REPORT[0], REPORT[1]]).ok();
    assert_lacks(&case(&project, "a"), "<failure");
}

#[test]
fn a_run_that_fails_outside_any_step_is_not_reported_as_green() {
    let project = Project::new(
        "{steps: [{id: a, run: 'true'}], outputs: {x: '${{ steps.a.outputs.missing }}'}}",
    );
    project.run(&REPORT).exits(1);
    assert_has(&project.read(REPORT[1]), &[r#"failures="1""#, "missing"]);
}

#[test]
fn markup_and_control_characters_cannot_break_the_report() {
    let project = Project::new(
        r#"steps: [{id: a, run: 'printf "\033[31m</failure> & \0\377 é" >&2; false'}]"#,
    );
    project.run(&REPORT).exits(1);
    let case = case(&project, "a");
    assert_has(&case, &["&lt;/failure&gt; &amp;", "é"]);
    assert!(!case.contains(['\x1b', '\0']), "{case:?}");
}

#[test]
fn a_report_that_cannot_be_written_is_refused_before_anything_runs() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}]");
    project.run(&["--junit", "p.yaml/junit.xml"]).exits(2).says("p.yaml/junit.xml");
    assert_eq!(project.log(), "");
}

#[test]
fn a_refused_run_leaves_no_file_that_is_not_xml() {
    let project = Project::new("steps: [{id: a, run: 'true'}]");
    project.run(&REPORT).ok();
    project.run(&REPORT).exits(5);
    assert_has(&project.read(REPORT[1]), &["<testsuites"]);
}

#[test]
fn the_characters_that_xml_forbids_are_left_out() {
    let project =
        Project::new(r#"steps: [{id: a, run: 'printf "x\357\277\276\357\277\277y" >&2; false'}]"#);
    project.run(&REPORT).exits(1);
    let report = project.read(REPORT[1]);
    assert!(report.contains("x\u{fffd}\u{fffd}y") && !report.contains(['\u{fffe}', '\u{ffff}']));
}
