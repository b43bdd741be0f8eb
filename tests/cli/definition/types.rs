//! A comparison does what it says, or is an error: at the check if the types are known.

use serde_json::json;

use super::{one_step, refused};
use crate::support::{Project, each};

fn gated_by(condition: &str) -> Project {
    let process = r#"
        inputs:
          dry: {default: false}
          size: {type: int, default: 3}
          stage: {default: test, choices: [test, prod]}
        steps:
          - {id: a, run: echo n=0 >> $FLOWRUN_OUTPUT; echo 0}
          - {id: any, set: {text: '0', number: 0, flag: true, texts: ['0'], mixed: [0, a]}}
          - {id: lax, run: 'false', on_failure: continue}
          - {id: caught, run: 'false', catch: [{id: noted, set: {}}]}
          - {id: each, for_each: [1, 2], run: 'false', on_failure: continue}
          - {id: plain, for_each: [1], run: 'true'}
          - {id: block, on_failure: continue, steps: [{id: inner, run: 'false'}]}
          - {id: gate, if: CONDITION, run: echo open >> log}
        "#;
    Project::new(&process.replace("CONDITION", &json!(condition).to_string()))
}

#[test]
fn the_check_refuses_a_test_that_cannot_do_what_it_says() {
    let rows = [
        ("steps.a.outputs.n != 0", "int(steps.a.outputs.n)"),
        ("0 == steps.a.stdout", "int(steps.a.stdout)"),
        ("steps.a.outputs.n > 0", "int("),
        ("steps.a.outputs['n'] in [0, 1]", "int("),
        ("steps.a.stdout.trim() == inputs.size", "int("),
        ("steps.a.exit_code == '0'", "convert"),
        ("env.DRY == true", "'true'"),
        ("lines(steps.a.stdout).exists(line, line == 0)", "int(line)"),
        ("steps.each.results.exists(r, r.item == '1')", "convert"),
        ("inputs.stage == 'prd'", "did you mean `prod`?"),
        ("inputs.dry", "`type: bool`"),
        ("!inputs.dry", "`type: bool`"),
        ("true && steps.a.outputs.n", "compare it"),
        ("inputs.size ? true : false", "!= 0"),
        ("steps.each.results.exists(r, r.status == 'failed')", "'discarded'"),
        ("steps.each.results.all(r, r.status != 'failed')", "'discarded'"),
        ("'failed' in steps.each.results.map(r, r.status)", "'discarded'"),
        ("steps.each.results.filter(r, r.status == 'faild').size() > 0", "did you mean"),
        ("steps.each.status == 'discarded'", "steps.each.results.exists"),
        ("steps.lax.status == 'failed'", "'discarded'"),
        ("[steps.a, steps.lax].exists(r, r.status == 'failed')", "'discarded'"),
        ("steps.plain.results.all(r, r.status != 'failed')", "'discarded'"),
        ("steps.caught.status != 'failed'", "'recovered'"),
        ("steps.a.status == 'failed'", "`catch` or `finally`"),
    ];
    each(rows, |(condition, fix)| _ = refused(&gated_by(condition)).says(fix));
}

#[test]
fn a_comparison_of_values_whose_types_are_not_known_fails_when_it_runs() {
    let conditions = [
        "steps.any.outputs.text != 0",
        "steps.any.outputs.number == '0'",
        "steps.any.outputs.flag == 'true'",
        "steps.any.outputs.flag == 1",
        "steps.any.outputs.text in [0, 1]",
        "0 in steps.any.outputs.texts",
        "steps.any.outputs.texts == [0]",
        "from_json('{\"n\": \"0\"}') == {'n': 0}",
    ];
    each(conditions, |condition| {
        let project = gated_by(condition);
        project.run(&[]).exits(1).says("cannot compare");
        assert_eq!(project.log(), "");
    });
}

#[test]
fn sound_tests_hold() {
    let conditions = [
        "int(steps.a.outputs.n) == 0 && steps.a.outputs.n == '0' && inputs.size == 3.0",
        "steps.any.outputs.text != null && steps.a.error == null",
        "'a' in steps.any.outputs.mixed && !('b' in steps.any.outputs.mixed) && !(1 in [])",
        "'text' in steps.any.outputs && !('other' in steps.any.outputs)",
        "steps.each.results.all(r, r.status == 'discarded')",
        "steps.each.results.all(r, r.status in ['failed', 'discarded'])",
        "steps.lax.status == 'failed' || steps.lax.status == 'discarded'",
        "steps.inner.status == 'failed'",
        "[1, 2].exists_one(n, n == 2) && [1].map(n, n + 1) == [2]",
    ];
    each(conditions, |condition| {
        let project = gated_by(condition);
        project.run(&[]).ok();
        assert_eq!(project.log(), "open");
    });
}

#[test]
fn a_handler_may_test_for_the_failure_that_it_sees() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            run: 'false'
            on_failure: continue
            catch: [{id: c, if: steps.a.status == 'failed', run: echo catch >> log}]
          - {id: b, run: 'false'}
        finally: [{id: f, if: steps.b.status == 'failed', run: echo finally >> log}]
        "#,
    );
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "catch finally");
}

#[test]
fn ints_and_floats_mix_in_arithmetic() {
    let run =
        "echo ${{ item.p * 1.5 }} ${{ 0.5 + item.p }} ${{ item.p - 0.5 }} ${{ item.p / 0.5 }}";
    let project = one_step(json!({"for_each": [{"p": 10}, {"p": 10.5}], "run": run}));
    assert_eq!(project.run(&[]).ok().stdout, "15.0 10.5 9.5 20.0\n15.75 11.0 10.0 21.0\n");
}

#[test]
fn a_hyphen_before_a_number_is_part_of_a_name_if_there_is_one() {
    let project = Project::new(
        "
        steps:
          - {id: a, run: echo sha-256=abc >> $FLOWRUN_OUTPUT}
          - {id: b, set: {n: 5}}
          - id: c
            for_each: [{n: 2, x-1: one}]
            run: |
              echo ${{ steps.a.outputs.sha-256 + string(steps.b.outputs.n-1*2) }}
              echo ${{ has(steps.a.outputs.sha-512) }} ${{ item.n-1 }} ${{ item.x-1 }}
              echo ${{ item.n-1.5 }} ${{ steps.a.exit_code-1 }}
        ",
    );
    assert_eq!(project.run(&[]).ok().stdout, "abc3\nfalse 1 one\n0.5 -1\n");
}
