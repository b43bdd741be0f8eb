//! Typed inputs, from the command line and from a call's `with`.

use serde_json::json;

use super::{outputs, refused};
use crate::support::{Project, each};

fn taking(input: &str) -> Project {
    Project::new(&format!(
        "
        inputs:
          amount: {input}
        steps:
          - {{id: a, run: echo a >> log}}
        outputs:
          amount: ${{{{ inputs.amount }}}}
        "
    ))
}

#[test]
fn text_given_for_an_input_is_converted_to_its_type() {
    let rows = [
        ("{}", "007", json!("007")),
        ("{}", "12", json!("12")),
        ("{}", "", json!("")),
        ("{}", "a=b, c", json!("a=b, c")),
        ("{type: string}", "[1]", json!("[1]")),
        ("{type: int}", "-12", json!(-12)),
        ("{type: float}", "2.5", json!(2.5)),
        ("{type: bool}", "false", json!(false)),
        ("{type: list}", r#"[1, "b"]"#, json!([1, "b"])),
        ("{type: map}", r#"{"k": [null]}"#, json!({"k": [null]})),
        ("{default: old}", "new", json!("new")),
        ("{choices: [eu, us]}", "us", json!("us")),
        ("{type: int, choices: [1, 2]}", "2", json!(2)),
        ("{choices: [3.9, 3.10]}", "3.9", json!("3.9")),
        ("{choices: [3.9, 3.10]}", "3.10", json!("3.10")),
    ];
    each(rows, |(input, text, value)| {
        let found = outputs(&taking(input), &["--set", &format!("amount={text}")]);
        assert_eq!(found["amount"], value);
    });
}

#[test]
fn a_default_has_the_type_of_its_input() {
    let rows = [
        ("{default: 3.10}", json!("3.10")),
        ("{default: 12}", json!("12")),
        ("{default: ''}", json!("")),
        ("{type: int, default: 12}", json!(12)),
        ("{type: bool, default: false}", json!(false)),
        ("{type: list, default: [eu, 2]}", json!(["eu", 2])),
        ("{type: map, default: {a: b}}", json!({"a": "b"})),
        ("{type: int, default: '${{ env.WIDTH }}'}", json!(80)),
    ];
    each(rows, |(input, value)| {
        let project = taking(input).env("WIDTH", "80");
        assert_eq!(outputs(&project, &[])["amount"], value);
    });
}

#[test]
fn a_missing_unknown_or_ill_typed_input_is_refused_before_anything_runs() {
    let rows: [(_, &[_], _); _] = [
        ("{description: How many}", &[], "--set amount="),
        ("{default: a}", &["--set", "amuont=1"], "amount"),
        ("{default: a}", &["--set", "amount"], "="),
        ("{type: int}", &["--set", "amount=1.5"], "amount"),
        ("{type: int}", &["--set", "amount="], "amount"),
        ("{type: float}", &["--set", "amount=much"], "amount"),
        ("{type: float}", &["--set", "amount=NaN"], "amount"),
        ("{type: bool}", &["--set", "amount=maybe"], "amount"),
        ("{type: list}", &["--set", "amount=a,b"], "JSON"),
        ("{type: list}", &["--set", "amount={}"], "list"),
        ("{type: map}", &["--set", "amount=[]"], "map"),
        ("{choices: [east, west]}", &["--set", "amount=up"], "west"),
    ];
    each(rows, |(input, args, hint)| {
        let project = taking(input);
        project.run(args).exits(2).says(hint);
        assert_eq!(project.log(), "");
        project.cli(&["status", "r"]).exits(2);
    });
}

#[test]
fn an_input_that_contradicts_itself_is_a_mistake_in_the_file() {
    let inputs = [
        "{type: number}",
        "{type: int, default: many}",
        "{type: list, default: {a: b}}",
        "{choices: [eu, us], default: asia}",
        "{defualt: a}",
    ];
    each(inputs, |input| {
        refused(&taking(input)).says("p.yaml:2:");
    });
}

#[test]
fn a_file_with_required_inputs_is_valid_without_them() {
    taking("{type: int}").cli(&["validate", "p.yaml"]).ok();
}

fn calling(with: &str) -> Project {
    let child = taking("{type: int}").read("p.yaml");
    Project::new(&format!(
        "
        steps:
          - {{id: first, run: echo $ANSWER}}
          - id: child
            call: child.yaml
            with: {with}
        "
    ))
    .with("child.yaml", &child)
}

#[test]
fn a_calls_inputs_are_checked_before_anything_runs() {
    each(["{}", "{amount: 1, amuont: 2}", "{amount: many}"], |with| {
        refused(&calling(with)).says("amount").says("p.yaml:");
    });
}

#[test]
fn a_computed_input_is_converted_when_the_call_starts() {
    let with = "{amount: '${{ steps.first.stdout }}'}";
    let project = calling(with).env("ANSWER", "42");
    project.run(&[]).ok();
    assert_eq!(project.step("child")["outputs"], json!({"amount": 42}));

    let project = calling(with).env("ANSWER", "many");
    project.run(&[]).exits(1).says("amount");
    assert_eq!(project.log(), "");
}
