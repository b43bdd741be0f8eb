//! Annotations and the job summary on GitHub Actions.

use super::{assert_has, assert_lacks};
use crate::support::{Finished, Project};

fn on_github(process: &str) -> Project {
    Project::new(process).env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", "summary.md")
}

fn annotations(run: &Finished) -> Vec<&str> {
    run.stderr.lines().filter(|line| line.starts_with("::")).collect()
}

#[test]
fn a_failure_is_one_annotation_with_the_step_the_cause_and_its_last_words() {
    let project = on_github(
        r#"steps: [{id: each, for_each: [x], run: 'printf "50%% done\nno luck" >&2; exit 7'}]"#,
    );
    let run = project.run(&["--json", "--quiet"]).exits(1);
    let expected =
        "::error title=each[0] failed::each[0]: exited with code 7%0A50%25 done%0Ano luck";
    assert_eq!(annotations(&run), [expected]);
    assert_eq!(run.json()["status"], "failed");
}

#[test]
fn each_failed_step_is_annotated_on_a_line_of_its_own() {
    let step = "run: 'printf out; printf err >&2; false'";
    let project = on_github(&format!("steps: [{{id: a, for_each: [1, 2], {step}}}]"));
    for (id, redirection) in [("apart", ""), ("together", ">&2")] {
        let run =
            project.shell(&format!("flowrun run p.yaml -kq --id {id} {redirection}")).exits(1);
        let titles: Vec<_> = annotations(&run).iter().map(|line| &line[..25]).collect();
        assert_eq!(titles, ["::error title=a[0] failed", "::error title=a[1] failed"]);
    }
}

#[test]
fn an_annotation_holds_no_colour_codes() {
    let project = on_github(r#"steps: [{id: a, run: 'printf "\033[31mred\033[0m\n" >&2; false'}]"#);
    let run = project.run(&[]).exits(1);
    assert!(annotations(&run)[0].ends_with("%0Ared"), "{:?}", run.stderr);
}

#[test]
fn a_run_that_has_not_failed_is_not_annotated() {
    for (step, code) in [("run: 'false', on_failure: continue", 0), ("wait_for: go", 3)] {
        let run = on_github(&format!("steps: [{{id: a, {step}}}]")).run(&[]).exits(code);
        assert_eq!(annotations(&run), [""; 0]);
    }
}

#[test]
fn the_job_summary_is_appended_to_with_each_step_and_the_way_on() {
    let project = on_github("steps: [{id: a, run: 'true'}, {id: b, run: test -e ok}]")
        .with("summary.md", "earlier\n");
    project.run(&[]).exits(1);
    let summary = project.read("summary.md");
    assert!(summary.starts_with("earlier\n"), "{summary}");
    assert_has(&summary, &["p failed", "| a | succeeded |", "| b | failed |", "flowrun restart r"]);
    project.touch("ok");
    project.restart(&[]).ok();
    assert_has(&project.read("summary.md"), &[&summary, "p succeeded"]);
}

#[test]
fn a_message_stays_text_in_its_cell() {
    let project = on_github(r#"steps: [{id: a, fail: "x | y\n<img src=z> [link](z)"}]"#);
    project.run(&[]).exits(1);
    let summary = project.read("summary.md");
    assert_has(&summary, &[r"x \| y", "&lt;img", r"\[link\]"]);
    assert_lacks(&summary, "<img");
}

#[test]
fn a_summary_that_cannot_be_written_does_not_fail_the_run() {
    let project =
        on_github("steps: [{id: a, run: 'true'}]").env("GITHUB_STEP_SUMMARY", "p.yaml/summary.md");
    project.run(&[]).ok().says("cannot write the report p.yaml/summary.md");
}

#[test]
fn elsewhere_there_is_neither() {
    let project =
        Project::new("steps: [{id: a, run: 'false'}]").env("GITHUB_STEP_SUMMARY", "summary.md");
    assert_eq!(annotations(&project.run(&[]).exits(1)), [""; 0]);
    assert!(!project.path("summary.md").exists());
}
