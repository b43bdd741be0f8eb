//! Null and bytes that are not UTF-8 never turn into other text.

use serde_json::json;

use super::one_step;
use crate::support::{Project, each};

fn with_tag(mut keys: serde_json::Value) -> Project {
    keys["id"] = json!("a");
    Project::new(&json!({"inputs": {"tag": {"default": null}}, "steps": [keys]}).to_string())
}

#[test]
fn null_fails_wherever_it_would_become_text() {
    let steps = [
        json!({"run": "echo app:${{ inputs.tag }} >> log"}),
        json!({"run": "touch ${{ inputs.tag }}"}),
        json!({"run": ["touch", "${{ inputs.tag }}"]}),
        json!({"run": "${{ ['touch', inputs.tag] }}"}),
        json!({"run": "cat >> log", "stdin": "${{ inputs.tag }}"}),
        json!({"run": "true", "env": {"IMAGE": "app:${{ inputs.tag }}"}}),
        json!({"run": "true", "working_dir": "${{ inputs.tag }}"}),
        json!({"run": "true", "creates": ["${{ inputs.tag }}"]}),
        json!({"set": {"image": "app:${{ inputs.tag }}"}}),
        json!({"http": {"url": "http://127.0.0.1:9/${{ inputs.tag }}"}}),
    ];
    each(steps, |step| {
        let project = with_tag(step);
        project.run(&[]).exits(1).says("gives null").says("!= null");
        assert_eq!(project.state()["error"]["kind"], "expression");
        assert!(project.log().is_empty() && !project.path("null").exists());
    });
}

#[test]
fn null_in_env_leaves_the_variable_unset() {
    let env = json!({"A": "${{ inputs.tag }}", "B": null, "C": "null"});
    let run = "echo ${A-unset} ${B-unset} $C ${{ has(env.A) }}";
    let project = with_tag(json!({"env": env, "run": run})).env("A", "inherited");
    assert_eq!(project.run(&[]).ok().stdout, "unset unset null false\n");
}

#[test]
fn an_if_guards_an_env_that_needs_the_value() {
    let env = json!({"IMAGE": "app:${{ inputs.tag }}"});
    let condition = "inputs.tag != null && env.IMAGE != ''";
    let project = with_tag(json!({"if": condition, "env": env, "run": "false"}));
    project.run(&[]).ok();
    assert_eq!(project.step("a")["status"], "skipped");
}

fn reading(expression: &str) -> Project {
    let process = r#"
        steps:
          - id: a
            run: |
              printf 'caf\351\n'
              printf 'bad=caf\351\ngood=café\nblock<<END\n\351\nEND\n' >> "$FLOWRUN_OUTPUT"
          - {id: each, for_each: [1], run: printf '\351'}
          - {id: gate, run: test -e ok}
          - id: b
            run: echo ${{ EXPRESSION }}
        "#;
    let project = Project::new(&process.replace("EXPRESSION", expression));
    project.run(&[]).exits(1);
    project.with("ok", "")
}

#[test]
fn an_expression_that_reads_bytes_which_are_not_utf8_fails() {
    let expressions = [
        "steps.a.stdout",
        "lines(steps.a.stdout)",
        "steps.a.stdout == 'x'",
        "steps.a.outputs.bad",
        "steps.a.outputs.block + ''",
        "to_json(steps.a.outputs)",
        "steps.each.results.map(r, r.stdout.trim())",
        "env.NAME",
    ];
    each(expressions, |expression| {
        let restart = r"NAME=$'caf\351' flowrun restart r";
        reading(expression).shell(restart).exits(1).says("not UTF-8");
    });
}

#[test]
fn the_values_beside_such_bytes_can_be_read_and_all_can_be_shown() {
    let project = reading("steps.a.outputs.good + steps.each.results[0].status");
    assert_eq!(project.restart(&[]).ok().stdout, "cafésucceeded\n");
    assert_eq!(project.step("a")["outputs"]["bad"], "caf\u{fffd}");
}

#[test]
fn a_killed_program_has_the_same_exit_code_wherever_it_stands() {
    let runs = [json!("sh hog"), json!("sh hog; true"), json!(["sh", "hog"])];
    each(runs, |run| {
        let project = one_step(json!({"run": run, "ok_exit_codes": [137]}));
        let project = project.with("hog", "kill -9 $$");
        project.run(&[]).ok();
        assert_eq!(project.step("a")["exit_code"], 137);
    });
}
