//! What an expression can read and compute, and where one may stand.

use serde_json::json;

use super::{one_step, outputs};
use crate::support::{Project, each};

/// Evaluates the template in the step `value`, after some steps that it can read.
fn evaluating(template: &str) -> Project {
    let process = json!({
        "inputs": {
            "n": {"type": "int", "default": 2},
            "dry-run": {"type": "bool", "default": true},
            "map": {"type": "map", "default": {"list": [1, "b"]}},
        },
        "steps": [
            {
                "id": "build-app",
                "run": r#"printf ' a\nb\n\n'; echo size=12 > "$FLOWRUN_OUTPUT"; exit 3"#,
                "ok_exit_codes": [3],
            },
            {"id": "off", "if": false, "run": "echo"},
            {"id": "value", "set": {"it": template}},
        ],
        "outputs": {"it": "${{ steps.value.outputs.it }}"},
    });
    Project::new(&process.to_string()).env("COLOUR", "red")
}

#[test]
fn a_value_that_is_one_expression_keeps_its_type() {
    let rows = [
        ("inputs.n * 2 + 1", json!(5)),
        ("inputs.n-1", json!(1)),
        ("inputs.dry-run", json!(true)),
        ("1.5 * 3.0", json!(4.5)),
        ("null", json!(null)),
        ("inputs.map", json!({"list": [1, "b"]})),
        ("inputs.map.list[0] + 1", json!(2)),
        ("{'a': {'b': 1}}", json!({"a": {"b": 1}})),
        ("'}}' + \"${{\"", json!("}}${{")),
        ("env.COLOUR", json!("red")),
        ("has(env.NO_SUCH_NAME) ? 1 : 2", json!(2)),
        ("run.id", json!("r")),
        ("steps.build-app.stdout", json!(" a\nb")),
        ("steps['build-app'].status", json!("succeeded")),
        ("steps.build-app.exit_code", json!(3)),
        ("steps.build-app.error", json!(null)),
        ("steps.build-app.outputs", json!({"size": "12"})),
        ("int(steps.build-app.outputs.size) - 2", json!(10)),
        ("'steps.build-app'", json!("steps.build-app")),
        ("steps.off.status", json!("skipped")),
        ("lines('a b\\nc\\n')", json!(["a b", "c"])),
        ("lines('')", json!([])),
        (r"lines('a\r\nb\r')", json!(["a", "b"])),
        ("from_json('[-123456789012345678901234]')", json!(["-123456789012345678901234"])),
        ("from_json('[18446744073709551615, -1, 1e22]')", json!([u64::MAX, -1, 1e22])),
        ("from_json('0.500000000000000000000000')", json!(0.5)),
        (r#"from_json(r'"\" 123456789012345678901234"')"#, json!("\" 123456789012345678901234")),
        ("{'e': 1, 'b': 2, 'd': 3, 'a': 4, 'c': 5}.map(k, k)", json!(["a", "b", "c", "d", "e"])),
        ("from_json('{\"n\": 1}').n + 1", json!(2)),
        ("to_json([1, 'a'])", json!("[1,\"a\"]")),
        ("range(3)", json!([0, 1, 2])),
        ("range(0)", json!([])),
        ("range(4).filter(x, x > 1).map(x, x * x)", json!([4, 9])),
        ("'v12'.matches('^v[0-9]+$')", json!(true)),
        ("size(inputs.map.list)", json!(2)),
    ];
    each(rows, |(expression, value)| {
        let project = evaluating(&format!("${{{{ {expression} }}}}"));
        assert_eq!(outputs(&project, &[])["it"], value);
    });
}

#[test]
fn inside_longer_text_a_value_becomes_text() {
    let rows = [
        ("n=${{ inputs.n }}", "n=2"),
        ("${{inputs.n}}${{inputs.n}}", "22"),
        ("${{ true }} ${{ 2.5 }}", "true 2.5"),
        ("is ${{ inputs.map }}", r#"is {"list":[1,"b"]}"#),
        ("$${{ inputs.n }}", "${{ inputs.n }}"),
        ("$${{ unclosed", "${{ unclosed"),
        ("${HOME} {{ a }} $$", "${HOME} {{ a }} $$"),
    ];
    each(rows, |(template, text)| {
        assert_eq!(outputs(&evaluating(template), &[])["it"], text);
    });
}

#[test]
fn a_mistake_at_run_time_fails_the_step_and_is_never_empty_text() {
    let rows = [
        ("steps.build-app.outputs.szie", "szie"),
        ("steps.off.outputs.size", "size"),
        ("env.NO_SUCH_NAME", "NO_SUCH_NAME"),
        ("inputs.map.absent", "absent"),
        ("inputs.map.list[5]", "5"),
        ("1 / (inputs.n - 2)", "zero"),
        ("inputs.n + 'a'", "inputs.n"),
        ("9223372036854775807 + inputs.n", "inputs.n"),
        ("from_json('{')", "from_json"),
    ];
    each(rows, |(expression, hint)| {
        let project = evaluating(&format!("is ${{{{ {expression} }}}}"));
        let run = project.run(&["--json"]).exits(1).says(hint).json();
        assert_eq!(run["error"]["kind"], "expression");
        assert_eq!(run["error"]["step"], "value");
    });
}

#[test]
fn a_condition_may_leave_the_braces_out() {
    let rows = [
        (json!("1 < 2"), "succeeded"),
        (json!("${{ 1 < 2 }}"), "succeeded"),
        (json!(true), "succeeded"),
        (json!("1 > 2"), "skipped"),
        (json!("${{ 1 > 2 }}\n"), "skipped"),
        (json!(false), "skipped"),
    ];
    each(rows, |(condition, status)| {
        let project = one_step(json!({"if": condition, "run": "true"}));
        project.run(&[]).ok();
        assert_eq!(project.step("a")["status"], status);
    });
}

#[test]
fn text_is_not_a_condition() {
    let project = one_step(json!({"if": "from_json(env.FLAG)", "run": "echo a >> log"}))
        .env("FLAG", "\"no\"");
    project.run(&[]).exits(1);
    assert_eq!(project.state()["error"]["kind"], "expression");
    assert_eq!(project.log(), "");
}

#[test]
fn process_dir_is_the_folder_of_the_file_that_reads_it() {
    let project = one_step(json!({"call": "sub/child.yaml"})).with("sub/beside", "found").with(
        "sub/child.yaml",
        "steps: [{id: a, working_dir: /, run: 'cat ${{ process.dir }}/beside'}]",
    );
    assert_eq!(project.run(&[]).ok().stdout, "found");
}

#[test]
fn expressions_work_in_directories_messages_durations_and_counts() {
    let project = Project::new(
        r#"
        inputs:
          n: {type: int, default: 2}
        env:
          DOUBLE: ${{ inputs.n * 2 }}
        steps:
          - id: nap
            sleep: ${{ inputs.n }}ms
          - id: flaky
            working_dir: dir${{ inputs.n }}
            timeout: ${{ inputs.n }}m
            retry:
              count: ${{ inputs.n }}
              interval: ${{ inputs.n }}ms
            run: echo "$DOUBLE.${{ attempt }}" >> ../log; test ${{ attempt }} = 3
          - id: end
            fail: gave up at ${{ inputs.n + 40 }}
        "#,
    );
    project.touch("dir2/.keep");
    project.run(&[]).exits(1).says("gave up at 42");
    assert_eq!(project.log(), "4.1 4.2 4.3");
}

#[test]
fn a_computed_duration_needs_its_unit_too() {
    let project = one_step(json!({"sleep": "${{ env.DELAY }}"})).env("DELAY", "30");
    project.run(&[]).exits(1);
    assert_eq!(project.state()["error"]["kind"], "expression");
}

#[test]
fn a_value_is_never_evaluated_a_second_time() {
    let project = Project::new(
        r#"
        inputs: {text: {}}
        steps:
          - {id: kept, set: {text: "${{ inputs.text }}"}}
          - {id: child, call: child.yaml, with: {text: "${{ steps.kept.outputs.text }}"}}
          - {id: shown, run: printenv TEXT, env: {TEXT: "${{ steps.child.outputs.text }}"}}
        outputs:
          text: <${{ steps.shown.stdout }}>
        "#,
    )
    .with(
        "child.yaml",
        "
        inputs: {text: {}}
        steps: [{id: a, run: 'echo ${{ inputs.text }}'}]
        outputs: {text: '${{ steps.a.stdout }}'}
        ",
    );
    let found = outputs(&project, &["--set", "text=${{ 1 + 1 }} $${{"]);
    assert_eq!(found["text"], "<${{ 1 + 1 }} $${{>");
}
