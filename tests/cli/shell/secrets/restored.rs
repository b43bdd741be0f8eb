//! No step ever receives a mask in place of a value, whichever runner goes on with the run.

use super::{TOKEN, assert_no_leak, guarded};
use crate::support::Project;

/// Finished work that holds the secret, and an expression that reads it from there.
const HOLDERS: [(&str, &str); 7] = [
    ("run: echo $TOKEN", "steps.a.stdout"),
    ("run: echo v=$TOKEN >> $FLOWRUN_OUTPUT", "steps.a.outputs.v"),
    (r#"set: {v: "${{ {'k': [secrets.TOKEN]} }}"}"#, "steps.a.outputs.v.k[0]"),
    (r#"for_each: ["${{ secrets.TOKEN }}"], run: "true""#, "steps.a.results[0].item"),
    ("for_each: [1, 2], run: echo $TOKEN", "steps.a.results[1].stdout"),
    (r#"call: echo.yaml, with: {v: "${{ secrets.TOKEN }}"}"#, "steps.a.outputs.v"),
    ("run: echo $TOKEN >&2; false, on_failure: continue", "steps.a.error.stderr"),
];

/// Finished work with a secret step in it, an expression, and what that gives the second runner.
const FETCHERS: [(&str, &str, &str); 6] = [
    ("secret: true, run: . ./mint", "steps.a.stdout", "hunter2-2"),
    ("call: login.yaml", "steps.a.outputs.v", "hunter2-2"),
    ("for_each: [1, 2], secret: true, run: . ./mint", "steps.a.results[0].stdout", "hunter2-3"),
    ("for_each: [1, 2], call: login.yaml", "steps.a.results[1].outputs.v", "hunter2-4"),
    (
        "repeat: {until: index == 1, max: 2}, secret: true, run: . ./mint",
        "steps.a.stdout",
        "hunter2-4",
    ),
    (
        r#"steps: [{id: b, call: login.yaml}], outputs: {v: "Bearer ${{ steps.b.outputs.v }}"}"#,
        "steps.a.outputs.v",
        "Bearer hunter2-2",
    ),
];

/// Step `a`, then a `gate` that ends the first runner, then a step that logs the expression.
fn across(gate: &str, work: &str, read: &str) -> Project {
    let process = r#"
        secrets: [TOKEN]
        steps:
          - {id: a, WORK}
          - {id: gate, GATE}
          - {id: use, run: "echo ${{ READ }} | tee log"}
        "#;
    guarded(&process.replace("WORK", work).replace("GATE", gate).replace("READ", read))
        .with(
            "echo.yaml",
            r#"
            inputs: {v: {}}
            steps: [{id: echo, run: "echo ${{ inputs.v }}"}]
            outputs: {v: "${{ steps.echo.stdout }}"}
            "#,
        )
        .with(
            "login.yaml",
            r#"
            steps: [{id: login, secret: true, run: . ./mint}]
            outputs: {v: "${{ steps.login.stdout }}"}
            "#,
        )
}

fn cases() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    HOLDERS.into_iter().map(|(work, read)| (work, read, TOKEN)).chain(FETCHERS)
}

#[test]
fn a_restart_restores_secret_values_in_finished_work() {
    for (work, read, value) in cases() {
        let project = across("run: test -e ok", work, read);
        project.run(&[]).exits(1);
        project.touch("ok");
        assert_no_leak(&project, &project.restart(&[]).ok());
        assert_eq!(project.log(), value, "{work}");
    }
}

#[test]
fn a_scheduler_restores_secret_values_in_finished_work() {
    for (work, read, value) in cases() {
        let project = across("run: 'true', async: true", work, read);
        project.run(&[]).exits(3);
        assert_no_leak(&project, &project.cli(&["scheduler", "--once"]).ok());
        assert_eq!(project.log(), value, "{work}");
    }
}

#[test]
fn a_restart_needs_the_secret_again_and_takes_a_rotated_one() {
    let project = across("run: test -e ok", "run: echo $TOKEN", "steps.a.stdout");
    project.run(&[]).exits(1);
    project.touch("ok");
    project.shell("env -u TOKEN flowrun restart r").exits(2).says("missing secret: TOKEN");
    assert_eq!(project.state()["status"], "failed");
    assert_no_leak(&project, &project.shell("TOKEN=hunter2-rotated flowrun restart r").ok());
    assert_eq!(project.log(), "hunter2-rotated");
}

#[test]
fn a_scheduler_without_the_secret_leaves_the_run_waiting_and_says_why() {
    let project = across("run: 'true', async: true", "run: echo $TOKEN", "steps.a.stdout");
    project.run(&[]).exits(3);
    project.shell("env -u TOKEN flowrun scheduler --once").ok().says("missing secret: TOKEN");
    assert_eq!(project.state()["status"], "waiting");
    project.cli(&["scheduler", "--once"]).ok();
    assert_eq!(project.log(), TOKEN);
}

#[test]
fn text_that_looks_like_a_mask_stays_as_it_is() {
    let project = across("run: test -e ok", r#"run: "echo '***'""#, "steps.a.stdout");
    project.run(&[]).exits(1);
    project.touch("ok");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "***");
}

#[test]
fn the_way_on_names_the_failed_step_and_not_the_finished_call_that_logs_in() {
    let project = across("run: 'false'", "call: login.yaml", "steps.a.outputs.v");
    project.run(&[]).exits(1).says("continue it from gate:");
}

#[test]
fn cleaning_up_after_a_cancel_gets_a_secret_steps_value() {
    let project = guarded(
        r#"
        steps:
          - {id: login, secret: true, run: . ./mint}
          - {id: approval, wait_for: go}
        finally:
          - {id: tear-down, run: "echo ${{ steps.login.stdout }} | tee log"}
        "#,
    );
    project.run(&[]).exits(3);
    assert_no_leak(&project, &project.cli(&["cancel", "r"]).ok());
    assert_eq!(project.log(), "hunter2-2");
}
