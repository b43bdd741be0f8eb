//! A common slip is told with its real cause, and with a fix that works.

use serde_json::json;

use super::{one_step, refused};
use crate::support::{Project, each};

/// A step `a` that follows a step `first`, with keys that start on line 5.
fn step_with(keys: &str) -> Project {
    let keys = keys.replace('\n', "\n    ");
    Project::new(&format!(
        "inputs: {{dry: {{type: bool, default: true}}, text: {{default: false}}}}\n\
         steps:\n  - {{id: first, run: echo >> log}}\n  - id: a\n    {keys}\n"
    ))
}

#[track_caller]
fn has_one_mistake(project: &Project, hint: &str) {
    let refusal = refused(project).says(hint);
    assert_eq!(refusal.stderr.matches("= help:").count(), 1, "{refusal:?}");
}

#[test]
fn a_slip_in_a_condition_gets_one_error_with_its_fix() {
    let rows = [
        ("contains('abc', 'a')", "`a.contains(b)`"),
        (r"run.id.matches('\d')", r"r'\d+'"),
        (r"run.id == 'a\n", "a quote is not closed"),
        ("steps.first.error.host-name == 1", "`steps.first.error['host-name']`"),
        ("!inputs.dry", "`if: '!inputs.dry'`"),
        ("!has(env.CI)", "`if: '!inputs.dry'`"),
        ("!inputs.dry && true", "`if: '!inputs.dry'`"),
        ("!inputs.dry || true", "`if: '!inputs.dry'`"),
    ];
    each(rows, |(condition, hint)| {
        has_one_mistake(&step_with(&format!("if: {condition}\nrun: echo")), hint);
    });
}

#[test]
fn a_comparison_that_can_never_hold_is_refused() {
    let rows = [
        ("if: inputs.text == false", "its type is string"),
        ("if: \"'true' != inputs.dry\"", "its type is bool"),
        ("if: steps.first.status == 'success'", "succeeded"),
        ("retry: {when: error.kind == 'timout'}", "did you mean `timeout`?"),
    ];
    each(rows, |(line, hint)| {
        refused(&step_with(&format!("{line}\nrun: echo"))).says("can never equal").says(hint);
    });
    let sound = "inputs.text == 'false' && inputs.dry == true && steps.first.status != 'failed'";
    assert_eq!(step_with(&format!("if: {sound}\nrun: echo a")).run(&[]).ok().stdout, "a\n");
}

#[test]
fn a_wrong_type_at_run_time_comes_with_the_conversion_that_fits() {
    let rows = [
        ("[1, 2].join(',')", "list.map(x, string(x))"),
        ("'1.5' * 2", "cannot multiply string and int; convert"),
        ("int(' 3')", ".trim()"),
    ];
    each(rows, |(expression, hint)| {
        let project = one_step(json!({"set": {"it": format!("${{{{ {expression} }}}}")}}));
        project.run(&[]).exits(1).says(hint);
    });
}

#[test]
fn a_value_that_yaml_cut_at_a_comment_is_told_as_such() {
    let steps = [
        r#"run: echo "number #12""#,
        "run: echo 'number #12'",
        r#"run: echo ${{ "a #1" }}"#,
        r#"fail: ${{ "a #1" }}"#,
    ];
    each(steps, |step| has_one_mistake(&step_with(step), "YAML takes ` #`"));
    assert_eq!(step_with("run: echo \"it's\" # it's fine").run(&[]).ok().stdout, "it's\n");
}

#[test]
fn what_an_editor_or_a_merge_left_is_named_in_its_place() {
    let rows = [
        ("steps:\n\u{a0}\u{a0}- id: a\n\u{a0}\u{a0}\u{a0}\u{a0}run: echo\n", "U+00A0", 2),
        ("steps:\n  - id: a\n    run: echo\n\x1a", "U+001A", 4),
        ("steps:\n<<<<<<< HEAD\n  - id: a\n=======\n  - id: b\n>>>>>>> b\n", "merge conflict", 2),
    ];
    each(rows, |(file, hint, line)| {
        let project = Project::new(file);
        has_one_mistake(&project, hint);
        refused(&project).says(&format!("p.yaml:{line}:1"));
    });
}

#[test]
fn a_step_that_is_out_of_reach_comes_with_the_way_to_it() {
    let rows = [
        ("run: echo\nrepeat: {until: steps.a.stdout == '1', max: 3}", "`result.stdout`"),
        ("run: echo ${{ steps.a.stdout }}", "cannot read itself"),
        ("for_each: [1]\nsteps: [{id: b, run: 'echo ${{ steps.a.item }}'}]", "the `env` of `a`"),
        ("steps: [{id: b, needs: [first], run: echo}]", "name `first` in the `needs` of `a`"),
        (
            "parallel: [{id: b, needs: [c], run: echo}, {id: p, steps: [{id: c, run: echo}]}]",
            "name `p` in the `needs` of `b`",
        ),
        ("needs: [b]\nrun: echo", "expected one of first"),
    ];
    each(rows, |(keys, hint)| has_one_mistake(&step_with(keys), hint));
}

#[test]
fn a_function_of_ours_refuses_a_second_argument() {
    has_one_mistake(&step_with("set: {n: '${{ range(3, 5) }}'}"), "`range` takes one argument");
}
