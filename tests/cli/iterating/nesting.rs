//! Loops over every kind of action, and within one another.

use serde_json::json;

use crate::support::work::{Work, failed, project};

const CHILD: &str = r#"
    inputs:
      name: {}
    steps:
      - {id: say, run: "sh work; echo ${{ inputs.name }}"}
    outputs:
      name: ${{ steps.say.stdout }}
    "#;

#[test]
fn any_action_can_be_iterated_by_either_iterator() {
    let outputs = "outputs: {name: 'n${{ index }}'}";
    for (action, ran) in [
        ("run: 'echo name=n${{ index }} >> $FLOWRUN_OUTPUT'", ""),
        ("set: {name: 'n${{ index }}'}", ""),
        ("call: c.yaml, with: {name: 'n${{ index }}'}", "it[0]/say it[1]/say"),
        (&format!("steps: [{{id: a, run: sh work}}], {outputs}"), "it[0]/a it[1]/a"),
        (&format!("parallel: [{{id: a, run: sh work}}], {outputs}"), "it[0]/a it[1]/a"),
    ] {
        for iterator in ["for_each: [a, b]", "repeat: {until: result.outputs.name == 'n1', max: 5}"]
        {
            let process = format!("steps: [{{id: it, {iterator}, {action}}}]");
            let p = project(&process).with("c.yaml", CHILD);
            p.run(&[]).ok();
            assert_eq!(p.ran(), ran, "{process}");
            assert_eq!(p.step("it[1]")["outputs"], json!({"name": "n1"}));
        }
    }
}

#[test]
fn sleeps_and_failures_can_be_iterated() {
    let p = project(
        r#"
        steps:
          - {id: nap, for_each: [1ms, 2ms], sleep: "${{ item }}"}
          - {id: complain, for_each: [disk], fail: "no ${{ item }}"}
        "#,
    );
    let run = p.run(&["--json"]).exits(1).json();
    assert_eq!(p.step("nap[1]")["status"], "succeeded");
    assert_eq!(run["error"]["message"], "no disk");
    assert_eq!(run["error"]["step"], "complain[0]");
}

#[test]
fn item_and_index_are_the_innermost_loops() {
    let p = project(
        r#"
        steps:
          - id: outer
            for_each: [{name: a, parts: [x, y]}, {name: b, parts: [z]}]
            steps:
              - {id: of, set: {name: "${{ item.name }}"}}
              - id: inner
                for_each: ${{ item.parts }}
                run: sh work ${{ steps.of.outputs.name }}${{ item }}${{ index }}$FLOWRUN_INDEX
              - id: after
                run: sh work ${{ item.name }}${{ index }}$FLOWRUN_INDEX
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "ax00 ay11 a00 bz00 b11");
}

#[test]
fn a_repeat_within_a_loop_still_sees_the_item() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            steps:
              - id: poll
                repeat: {until: result.stdout == '1', max: 3}
                run: sh work ${{ item }}${{ index }}; echo ${{ index }}
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "a0 a1 b0 b1");
}

#[test]
fn concurrent_items_read_only_their_own_steps() {
    let p = project(
        r#"
        steps:
          - {id: prefix, set: {text: is-}}
          - id: each
            for_each: [a, b]
            concurrency: 2
            steps:
              - {id: say, run: "echo ${{ item }}"}
              - {id: pause, run: sh work}
            outputs:
              said: ${{ steps.prefix.outputs.text + steps.say.stdout }}
        outputs:
          said: ${{ steps.each.results.map(r, r.outputs.said) }}
        "#,
    );
    p.holds("each[0]/pause each[1]/pause");
    let runner = p.start(&["--json"]);
    p.until_logged("each[0]/pause");
    p.until_logged("each[1]/pause");
    p.release();
    let run = runner.wait().ok().json();
    assert_eq!(run["outputs"]["said"], json!(["is-a", "is-b"]));
}

#[test]
fn a_step_inside_a_loop_cannot_be_read_from_outside() {
    let p = project(
        r#"
        steps:
          - {id: each, for_each: [a, b], steps: [{id: inner, run: sh work}]}
          - {id: after, run: "echo ${{ steps.inner.stdout }}"}
        "#,
    );
    p.run(&[]).exits(2).says("inner");
    assert_eq!(p.ran(), "");
}

#[test]
fn a_called_child_gets_the_index_as_a_variable() {
    let p = project("steps: [{id: each, for_each: [a, b], call: c.yaml}]")
        .with("c.yaml", "steps: [{id: a, run: sh work $FLOWRUN_INDEX}]");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "0 1");
}

#[test]
fn a_restart_goes_on_at_the_innermost_failed_item() {
    let p = project("steps: [{id: a, for_each: [x, y], call: c.yaml}]")
        .with(
            "c.yaml",
            r#"
            steps:
              - id: b
                repeat: {until: result.outputs.round == 1, max: 2}
                parallel:
                  - {id: c, for_each: [x, y], run: sh work}
                outputs: {round: "${{ index }}"}
            "#,
        )
        .failed_at("a[1]/b[0]/c[1]");
    assert_eq!(p.state()["error"]["step"], "a[1]/b[0]/c[1]");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "a[1]/b[0]/c[1] a[1]/b[1]/c[0] a[1]/b[1]/c[1]");
}

#[test]
fn loops_nest_twenty_deep() {
    let mut step = "{id: leaf, for_each: [a, b], run: sh work}".to_owned();
    let mut path = "leaf[1]".to_owned();
    for level in 0..20 {
        step = format!("{{id: l{level}, for_each: [a], steps: [{step}]}}");
        path = format!("l{level}[0]/{path}");
    }
    let p = failed(&format!("steps: [{step}]"), &path);
    p.restart(&[]).ok();
    assert_eq!(p.ran(), path);
}

#[test]
fn a_retried_block_does_its_loop_from_the_top_unless_it_resumes() {
    for (resume, ran) in [("false", "a b a b c"), ("true", "a b b c")] {
        let p = project(
            r#"
            steps:
              - id: block
                retry: {count: 1, interval: 0, resume: RESUME}
                steps:
                  - id: each
                    for_each: [a, b, c]
                    run: sh work ${{ item }} || { rm broken; false; }
            "#,
        );
        p.edit("p.yaml", "RESUME", resume);
        p.breaks("b");
        p.run(&[]).ok();
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn a_cancelled_child_ends_only_its_own_item() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b, c]
            call: c.yaml
            with: {name: "${{ item }}"}
            on_cancel: [{id: note, run: "sh work without-${{ item }}"}]
        "#,
    )
    .with(
        "c.yaml",
        r#"
        inputs: {name: {}}
        steps:
          - {id: quit, if: inputs.name == 'b', cancel: not wanted}
          - {id: do, run: "sh work ${{ inputs.name }}"}
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "a without-b c");
    assert_eq!(p.step("each[1]")["status"], "cancelled");
}
