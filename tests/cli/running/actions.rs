//! Calls, blocks, `set`, `fail`, `sleep` and `if`.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::support::{Project, statuses};

#[test]
fn a_call_passes_inputs_down_and_outputs_up() {
    let project = Project::new(
        "
        steps:
          - {id: outer, call: sub/outer.yaml, with: {n: 20}}
        outputs:
          answer: ${{ steps.outer.outputs.n }}
        ",
    )
    .with(
        "sub/outer.yaml",
        "
        inputs: {n: {type: int}}
        steps:
          - {id: inner, call: inner.yaml, with: {n: '${{ inputs.n + 1 }}'}}
        outputs:
          n: ${{ steps.inner.outputs.n }}
        ",
    )
    .with(
        "sub/inner.yaml",
        "
        inputs: {n: {type: int}, by: {type: int, default: 2}}
        steps:
          - {id: where, run: echo $FLOWRUN_STEP >> log}
        outputs:
          n: ${{ inputs.n * inputs.by }}
        ",
    );
    let run = project.run(&["--json"]).ok().json();
    assert_eq!(run["outputs"], json!({"answer": 42}));
    assert_eq!(project.log(), "outer/inner/where");
}

#[test]
fn one_file_called_twice_makes_two_instances() {
    let project = Project::new("steps: [{id: a, call: c.yaml}, {id: b, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: work, run: echo $FLOWRUN_INSTANCE_ID >> log}]");
    project.run(&[]).ok();
    let log = project.log();
    let (first, second) = log.split_once(' ').unwrap();
    assert_ne!(first, second);
}

#[test]
fn blocks_add_a_path_segment_and_have_outputs() {
    let project = Project::new(
        "
        steps:
          - id: outer
            steps:
              - id: fan
                parallel:
                  - {id: a, run: echo $FLOWRUN_STEP}
                  - {id: b, set: {n: 2, list: [x, '${{ 1 + 1 }}']}}
                outputs:
                  both: ['${{ steps.a.stdout }}', '${{ steps.b.outputs.list }}']
            outputs:
              all: ${{ steps.fan.outputs.both }}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.step("outer")["outputs"], json!({"all": ["outer/fan/a", ["x", 2]]}));
}

#[test]
fn a_fail_step_ends_the_run_with_its_message() {
    let project = Project::new(
        "steps: [{id: check, fail: out of stock}, {id: after, run: echo after >> log}]",
    );
    let run = project.run(&["--json"]).exits(1).json();
    assert_eq!(run["error"]["kind"], "fail");
    assert_eq!(run["error"]["message"], "out of stock");
    assert_eq!(run["error"]["step"], "check");
    assert_eq!(project.log(), "");
}

#[test]
fn a_mistake_in_the_outputs_fails_the_run() {
    let project = Project::new(
        "
        steps: [{id: a, run: echo a >> log}]
        outputs: {colour: '${{ env.COLOUR }}'}
        ",
    );
    project.run(&[]).exits(1).says("COLOUR");
    let project = project.env("COLOUR", "red");
    let run = project.restart(&["--json"]).ok().json();
    assert_eq!(run["outputs"]["colour"], "red");
    assert_eq!(project.log(), "a");
}

#[test]
fn a_sleep_lasts_at_least_its_duration() {
    let started = Instant::now();
    Project::new("steps: [{id: a, sleep: 500ms}]").run(&[]).ok();
    assert!(started.elapsed() >= Duration::from_millis(500));
}

#[test]
fn a_skipped_step_counts_as_done() {
    let project = Project::new(
        "
        steps:
          - id: off
            if: 1 > 2
            steps: [{id: inner, run: echo inner >> log}]
          - {id: unevaluated, if: false, run: 'echo ${{ env.NO_SUCH_NAME }}'}
          - {id: after, needs: [off], run: echo after >> log}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "after");
    assert_eq!(statuses(&project, &["off", "after"]), "skipped succeeded");
}
