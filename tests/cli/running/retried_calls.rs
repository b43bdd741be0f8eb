//! A retried call or block is one step with several iterations.

use std::collections::HashSet;

use crate::support::{Project, each};

/// The step `outer` holds `first` and `second`. Each logs the variable; `second` then fails,
/// unless the file `fixed` exists.
fn around(action: &str, retry: &str, variable: &str) -> Project {
    let steps = format!(
        "[{{id: first, run: echo first:${variable} >> log}}, \
          {{id: second, run: echo second:${variable} >> log; test -e fixed}}]"
    );
    let body = if action == "call" { "c.yaml" } else { &steps };
    Project::new(&format!(
        "steps: [{{id: outer, {action}: {body}, retry: {{interval: 0, {retry}}}}}]"
    ))
    .with("c.yaml", &format!("steps: {steps}"))
}

fn distinct_lines(project: &Project) -> usize {
    project.read("log").lines().collect::<HashSet<_>>().len()
}

#[test]
fn a_retry_starts_from_the_top_as_the_next_iteration() {
    let project = around("call", "count: 1", "FLOWRUN_INSTANCE_ITERATION");
    let run = project.run(&["--json"]).exits(1).json();
    assert_eq!(project.log(), "first:1 second:1 first:2 second:2");
    let steps: Vec<_> = (run["steps"].as_array().unwrap().iter())
        .map(|step| format!("{} {}", step["path"].as_str().unwrap(), step["attempts"]))
        .collect();
    assert_eq!(steps, ["outer 2", "outer/first 1", "outer/second 1"]);
    assert_eq!(run["error"]["step"], "outer/second");
    assert_eq!(run["error"]["exit_code"], 1);
}

#[test]
fn every_iteration_has_the_same_instance_id() {
    let project = around("call", "count: 2", "FLOWRUN_INSTANCE_ID");
    project.run(&[]).exits(1);
    assert_eq!(project.read("log").lines().count(), 6);
    assert_eq!(distinct_lines(&project), 2);
}

#[test]
fn attempts_and_keys_begin_anew_in_each_iteration() {
    each(["call", "steps"], |action| {
        let project = around(action, "count: 1", "FLOWRUN_ATTEMPT");
        project.run(&[]).exits(1);
        assert_eq!(project.log(), "first:1 second:1 first:1 second:1");

        let project = around(action, "count: 1", "FLOWRUN_IDEMPOTENCY_KEY");
        project.run(&[]).exits(1);
        assert_eq!(distinct_lines(&project), 4);
    });
}

#[test]
fn resume_keeps_finished_steps_and_the_failed_ones_key() {
    each(["call", "steps"], |action| {
        let project = around(action, "count: 2, resume: true", "FLOWRUN_IDEMPOTENCY_KEY");
        project.run(&[]).exits(1);
        assert_eq!(project.read("log").lines().count(), 4);
        assert_eq!(distinct_lines(&project), 2);
        assert_eq!(project.step("outer")["attempts"], 3);
        assert_eq!(project.step("outer/first")["status"], "succeeded");
    });
}

#[test]
fn resume_moves_on_to_the_next_iteration_with_the_kept_results() {
    let project = Project::new(
        "steps: [{id: outer, call: c.yaml, retry: {count: 1, interval: 0, resume: true}}]",
    )
    .with(
        "c.yaml",
        "
        steps:
          - {id: first, run: echo $FLOWRUN_INSTANCE_ITERATION}
          - {id: second, run: test $FLOWRUN_INSTANCE_ITERATION = 2}
        outputs: {made-in: '${{ steps.first.stdout }}'}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.step("outer")["outputs"]["made-in"], "1");
}

#[test]
fn a_restart_goes_on_inside_the_latest_iteration() {
    let project = around("call", "count: 1", "FLOWRUN_INSTANCE_ITERATION");
    project.run(&[]).exits(1);
    project.write("log", "");
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "second:2");
    assert_eq!(project.step("outer")["attempts"], 2);
}

#[test]
fn a_restart_gives_the_call_its_full_count_again() {
    let project = around("call", "count: 1", "FLOWRUN_INSTANCE_ITERATION");
    project.run(&[]).exits(1);
    project.write("log", "");
    project.restart(&[]).exits(1);
    assert_eq!(project.log(), "second:2 first:3 second:3");
}

#[test]
fn nested_retries_multiply_and_every_attempt_stays_in_the_logs() {
    let project =
        Project::new("steps: [{id: a, call: middle.yaml, retry: {attempts: 2, interval: 0}}]")
            .with(
                "middle.yaml",
                "steps: [{id: b, call: inner.yaml, retry: {attempts: 3, interval: 0}}]",
            )
            .with(
                "inner.yaml",
                "steps: [{id: c, run: echo tried; false, retry: {attempts: 2, interval: 0}}]",
            );
    assert_eq!(project.run(&[]).exits(1).stdout, "tried\n".repeat(12));
    let logs = project.cli(&["logs", "r", "a/b/c"]).ok().stdout;
    assert_eq!(logs.matches("tried").count(), 12);
}

#[test]
fn when_on_a_call_sees_the_childs_error() {
    each([(1, 3), (75, 1)], |(code, iterations)| {
        let retry = format!("count: 2, when: error.exit_code == {code}");
        let project = around("call", &retry, "FLOWRUN_ATTEMPT");
        project.run(&[]).exits(1);
        assert_eq!(project.step("outer")["attempts"], iterations);
    });
}
