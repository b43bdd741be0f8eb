//! A step steers its own failure through `$FLOWRUN_CONTROL`.

use std::time::{Duration, Instant};

use crate::support::{Project, each, statuses};

const RETRY: &str = "retry: {count: 2, interval: 0}";
const CATCH: &str = "catch: [{id: c, run: echo c >> log}]";

/// The step writes these lines and fails, unless the file `fixed` exists.
fn saying(lines: &str, keys: &[&str]) -> Project {
    Project::new(&format!(
        "steps: [{{id: a, run: echo a >> log; cat lines >> $FLOWRUN_CONTROL; test -e fixed, {}}}]",
        keys.join(", ")
    ))
    .with("lines", lines)
}

#[test]
fn the_step_chooses_among_the_four_behaviours() {
    let never = "retry: {count: 1, interval: 0, when: false}";
    let rows: [(_, &[_], _, _, _); _] = [
        ("retry\nretry_after=1ms", &[], 1, "failed", "a a a a"),
        ("retry", &[never], 1, "failed", "a a"),
        ("retry", &["retry: 0"], 1, "failed", "a"),
        ("retry", &[RETRY, CATCH], 0, "recovered", "a a a c"),
        ("fail", &[RETRY], 1, "failed", "a"),
        ("fail", &[RETRY, CATCH], 0, "recovered", "a c"),
        ("continue", &[RETRY, CATCH], 0, "discarded", "a"),
        ("abort", &[RETRY, CATCH], 4, "failed", "a"),
    ];
    each(rows, |(word, keys, code, status, log)| {
        let project = saying(&format!("on_failure={word}\n"), keys);
        project.run(&[]).exits(code);
        assert_eq!(statuses(&project, &["a"]), status);
        assert_eq!(project.log(), log);
    });
}

#[test]
fn the_lines_apply_only_if_the_attempt_fails() {
    each(["on_failure=abort", "on_failure=retry", "junk"], |line| {
        let project = saying(line, &[]).with("fixed", "");
        project.run(&[]).ok();
        assert_eq!(project.log(), "a");
    });
}

#[test]
fn the_lines_of_one_attempt_do_not_reach_the_next() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            retry: {count: 5, interval: 0, when: false}
            run: test $FLOWRUN_ATTEMPT != 1 || echo on_failure=retry >> "$FLOWRUN_CONTROL"; false
        "#,
    );
    project.run(&[]).exits(1);
    assert_eq!(project.step("a")["attempts"], 2);
}

#[test]
fn retry_after_replaces_the_interval() {
    let project = saying("retry_after=400ms", &["retry: {count: 1, interval: 1h}"]);
    let started = Instant::now();
    project.run(&[]).exits(1);
    assert!(started.elapsed() >= Duration::from_millis(400));
    assert_eq!(project.log(), "a a");
}

#[test]
fn message_becomes_the_errors_message() {
    let project = saying("message=quota=0, ask billing\n", &[]);
    project.run(&[]).exits(1).says("quota=0, ask billing");
    let error = &project.state()["error"];
    assert_eq!(error["message"], "quota=0, ask billing");
    assert_eq!(error["exit_code"], 1);
}

#[test]
fn a_malformed_line_is_reported_and_never_turns_a_failure_into_a_success() {
    let rows = [
        ("on_failure=contineu", "contineu"),
        ("on_fialure=continue", "on_fialure"),
        ("continue", "continue"),
        ("on_failure=", "on_failure"),
        ("retry_after=30", "unit"),
    ];
    each(rows, |(line, hint)| {
        let project = saying(line, &[]);
        project.run(&[]).exits(1).says(hint);
        assert_eq!(statuses(&project, &["a"]), "failed");
        assert_eq!(project.state()["error"]["exit_code"], 1);
    });
}

#[test]
fn a_malformed_line_voids_only_an_earlier_line_of_the_same_name() {
    each([("junk", 0), ("on_failure=abrot", 1)], |(line, code)| {
        let project = saying(&format!("on_failure=continue\n{line}\n"), &[]);
        project.run(&[]).exits(code).says("line 2");
    });
}

#[test]
fn fail_stops_this_steps_retries_but_not_those_of_the_call_around_it() {
    let project = saying("on_failure=fail", &[RETRY]);
    project.write("child.yaml", &project.read("p.yaml"));
    let parent = "steps: [{id: child, call: child.yaml, retry: {count: 1, interval: 0}}]";
    project.write("p.yaml", parent);
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "a a");
    project.touch("fixed");
    project.restart(&[]).ok();
}
