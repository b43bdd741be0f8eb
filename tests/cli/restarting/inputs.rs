//! `restart --set`: a new input is adopted unless it reaches finished work.

use serde_json::json;

use crate::support::advice::{harmless, refused};
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    inputs:
      version: {default: v1}
      host: {default: old, choices: [old, new]}
      port: {type: int, default: 80}
    steps:
      - {id: build, run: "sh work ${{ inputs.version }}"}
      - {id: ship, run: "sh work ${{ inputs.host }}:${{ inputs.port + 1 }}"}
    "#;

#[test]
fn a_new_input_for_unfinished_steps_is_adopted_and_kept() {
    let p = failed(PROCESS, "old:81").broken("new:81");
    p.restart(&["--set", "host=new"]).exits(1).says("host");
    p.restart(&["--set", "port=90"]).ok();
    assert_eq!(p.ran(), "new:81 new:91");
    let inputs = json!({"version": "v1", "host": "new", "port": 90});
    assert_eq!(p.state()["inputs"], inputs);
    p.cli(&["status", "r"]).ok().prints("host").prints("port");
}

#[test]
fn an_input_that_reaches_a_finished_step_needs_from_or_force() {
    for (args, ran) in [(&["--from", "build"][..], "v2 old:81"), (&["--force"], "old:81")] {
        let p = failed(PROCESS, "old:81");
        let refusal = refused(&p, &["--set", "version=v2"]);
        refusal.says("version").says("--from build");
        p.restart(&[&["--set", "version=v2"], args].concat()).ok();
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn giving_an_input_the_value_that_it_has_is_no_change() {
    let p = failed(PROCESS, "old:81");
    p.restart(&["--set", "version=v1"]).ok();
    assert_eq!(p.ran(), "old:81");
}

#[test]
fn a_bad_input_is_an_error_that_changes_nothing() {
    let p = failed(PROCESS, "old:81");
    for (setting, said) in [("hots=new", "host"), ("host=x", "new"), ("port=x", "port")] {
        let finished = harmless(&p, &["restart", "r", "--set", setting]);
        finished.exits(2).says(said);
    }
}

#[test]
fn an_input_is_traced_along_every_route_to_a_finished_step() {
    for (top, first) in [
        ("env: {V: '${{ inputs.v }}'}", "run: sh work"),
        ("", "run: sh work, env: {V: '${{ inputs.v }}'}"),
        ("", "run: sh work, stdin: '${{ inputs.v }}'"),
        ("", "run: sh work, if: inputs.v == 'old'"),
        ("", "run: sh work, if: inputs.v == 'new'"),
        ("", "run: sh work, for_each: ['${{ inputs.v }}']"),
        ("", "set: {v: \"${{ inputs['v'] }}\"}"),
        ("", "set: {all: '${{ to_json(inputs) }}'}"),
        ("", "call: c.yaml, with: {w: '${{ inputs.v }}'}"),
        ("", "env: {V: '${{ inputs.v }}'}, steps: [{id: a, run: sh work}]"),
    ] {
        let p = project(&format!(
            "inputs: {{v: {{default: old}}}}\n{top}\nsteps: [{{id: first, {first}}}, {{id: last, run: sh work}}]"
        ))
        .with(
            "c.yaml",
            "{inputs: {w: {}}, steps: [{id: a, run: 'echo ${{ inputs.w }}'}]}",
        )
        .failed_at("last");
        refused(&p, &["--set", "v=new"]).says("first");
    }
}

#[test]
fn an_input_that_only_sets_a_finished_steps_timeout_or_retries_may_change() {
    let p = failed(
        r#"
        inputs: {patience: {default: 1m}}
        steps:
          - id: first
            run: sh work
            timeout: ${{ inputs.patience }}
            retry: {count: 1, interval: "${{ inputs.patience }}"}
          - {id: last, run: sh work}
        "#,
        "last",
    );
    p.restart(&["--set", "patience=1h"]).ok();
    assert_eq!(p.ran(), "last");
}

#[test]
fn a_failed_steps_decisions_are_worked_out_again_from_the_new_input() {
    for (keys, ran) in [
        ("if: inputs.v == 'old', run: sh work old", ""),
        ("for_each: [kept, '${{ inputs.v }}'], run: 'sh work ${{ item }}'", "new"),
        ("for_each: [kept, '${{ inputs.v }}'], call: c.yaml, with: {w: '${{ item }}'}", "new"),
        ("call: c.yaml, with: {w: '${{ inputs.v }}'}", "new"),
    ] {
        let p = project(&format!("inputs: {{v: {{default: old}}}}\nsteps: [{{id: it, {keys}}}]"))
            .with("c.yaml", "{inputs: {w: {}}, steps: [{id: a, run: 'sh work ${{ inputs.w }}'}]}")
            .failed_at("old");
        p.restart(&["--set", "v=new"]).ok();
        assert_eq!(p.ran(), ran, "{keys}");
    }
}

#[test]
fn a_default_from_the_environment_is_fixed_when_the_run_starts() {
    let p = project(
        r#"
        inputs: {day: {default: "${{ env.DAY }}"}}
        steps: [{id: a, run: "sh work ${{ inputs.day }}:$DAY"}]
        "#,
    )
    .env("DAY", "mon")
    .failed_at("mon:mon")
    .env("DAY", "tue");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "mon:tue");
}

#[test]
fn a_required_input_that_an_edit_adds_must_be_given() {
    let p = failed(PROCESS, "old:81");
    p.edit("p.yaml", "inputs:\n", "inputs:\n  user: {}\n");
    p.edit("p.yaml", "inputs.host", "inputs.user");
    harmless(&p, &["restart", "r"]).exits(2).says("user");
    p.restart(&["--set", "user=ann"]).ok();
    assert_eq!(p.ran(), "ann:81");
}

#[test]
fn an_input_that_an_edit_removes_is_dropped() {
    let p = failed(PROCESS, "old:81");
    p.edit("p.yaml", "  port: {type: int, default: 80}\n", "");
    p.edit("p.yaml", ":${{ inputs.port + 1 }}", "");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "old");
}
