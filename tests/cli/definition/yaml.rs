//! YAML as people save it.

use std::fs;

use serde_json::json;

use super::{outputs, refused};
use crate::support::{Project, each};

const PLAIN: &str = "steps:\n  - id: a\n    run: |\n      echo one\n      echo two\n";

#[test]
fn a_file_works_however_an_editor_saved_it() {
    let json = json!({"steps": [{"id": "a", "run": "echo one\necho two"}]});
    let files = [
        format!("\u{feff}{PLAIN}"),
        PLAIN.replace('\n', "\r\n"),
        format!("\u{feff}---\n{PLAIN}").replace('\n', "\r\n"),
        format!("%YAML 1.2\n---\n{PLAIN}...\n"),
        format!("#!/usr/bin/env flowrun\n# é 日本\n\n{PLAIN}\n# The end"),
        PLAIN.trim_end().to_owned(),
        json.to_string(),
        format!("{json:#}").replace("  ", "\t"),
    ];
    each(files, |file| {
        assert_eq!(Project::new(&file).run(&[]).ok().stdout, "one\ntwo\n");
    });
}

#[test]
fn anchors_under_x_keys_can_be_aliased_and_merged() {
    let project = Project::new(
        "
        x-base: &base
          run: echo $WHO $VERSION
          env: &env {WHO: base, VERSION: 3.10}
        x-other: &other {run: echo other, description: Loses to the first merge}
        x-chained: &chained {<<: *base}
        steps:
          - {<<: *base, id: merged}
          - {id: overridden, run: echo own, <<: *base}
          - {<<: [*base, *other], id: first-wins}
          - {<<: *chained, id: chained}
          - {<<: *base, id: nested, env: {<<: *env, WHO: nested}}
        ",
    );
    assert_eq!(project.run(&[]).ok().stdout, "base 3.10\nown\nbase 3.10\nbase 3.10\nnested 3.10\n");
}

#[test]
fn text_reaches_a_command_as_typed_by_every_route() {
    let texts = "3.10 007 no on True 1e3 0x1F 0o17 1_000 +1 .5 1. -0 .inf .nan 12:30 2024-01-05 \
        1.0 12 true 123456789012345678901234567890 18446744073709551615";
    each(texts.split(' '), |text| {
        let process = "
            inputs:
              text: {default: TEXT}
              list: {type: list, default: [TEXT]}
            env: {VALUE: TEXT}
            steps:
              - {id: kept, set: {text: TEXT}}
              - {id: argument, run: [echo, TEXT]}
              - {id: variable, run: printenv VALUE}
              - {id: input, run: 'echo ${{ inputs.text }}'}
              - {id: list, run: 'echo ${{ inputs.list[0] }}'}
              - {id: output, run: 'echo ${{ steps.kept.outputs.text }}'}
              - {id: with, call: child.yaml, with: {text: TEXT}}
              - {id: stdin, run: cat; echo, stdin: TEXT}
            ";
        let project = Project::new(&process.replace("TEXT", text)).with(
            "child.yaml",
            "{inputs: {text: {}}, steps: [{id: a, run: 'echo ${{ inputs.text }}'}]}",
        );
        assert_eq!(project.run(&[]).ok().stdout, format!("{text}\n").repeat(7));
    });
}

#[test]
fn a_plain_scalar_is_a_number_or_boolean_only_if_it_prints_back_as_typed() {
    let project = Project::new(
        "
        steps: [{id: a, set: {all: [12, -3, 2.5, true, '12', 2.50, 012, TRUE, yes]}}]
        outputs: {all: '${{ steps.a.outputs.all }}'}
        ",
    );
    assert_eq!(
        outputs(&project, &[])["all"],
        json!([12, -3, 2.5, true, "12", "2.50", "012", "TRUE", "yes"])
    );
}

#[test]
fn block_scalars_keep_their_line_breaks() {
    let project = Project::new(
        "steps: [{id: a, run: echo}]\noutputs:\n  clip: |\n    a\n\n  strip: |-\n    a\n  \
         keep: |+\n    a\n\n  fold: >\n    a\n    b\n",
    );
    assert_eq!(
        outputs(&project, &[]),
        json!({"clip": "a\n", "strip": "a", "keep": "a\n\n", "fold": "a b\n"})
    );
}

#[test]
fn true_and_false_are_commands() {
    Project::new("steps: [{id: a, run: true}]").run(&[]).ok();
    let project = Project::new("steps: [{id: a, run: false}]");
    project.run(&[]).exits(1);
    assert_eq!(project.state()["error"]["exit_code"], 1);
}

#[test]
fn an_id_may_look_like_a_number() {
    let project = Project::new("steps: [{id: 010, run: true}, {id: 2, needs: [010], run: true}]");
    project.run(&[]).ok();
    assert_eq!(project.step("010")["status"], "succeeded");
    assert_eq!(project.step("2")["status"], "succeeded");
}

#[test]
fn yamls_traps_get_a_hint_to_quote() {
    let lines = [
        "run: ! grep x p.yaml >> log",
        "run: !grep x p.yaml >> log",
        "run: [echo, ${{ run.id }}]",
        r#"run: echo "a: b""#,
        "set: {a: ${{ run.id }}}",
        "run: ${{ true ? 'a' : 'b' }}",
    ];
    each(lines, |line| {
        let project = Project::new(&format!("steps:\n  - id: a\n    {line}\n"));
        let refusal = refused(&project).says("p.yaml:3:").says(line);
        assert!(refusal.stderr.to_lowercase().contains("quot"), "{refusal:?}");
    });
}

#[test]
fn a_quoted_negation_keeps_its_meaning() {
    let project = Project::new("steps: [{id: a, run: '! grep -q steps p.yaml'}]");
    project.run(&[]).exits(1);
}

#[test]
fn duplicate_keys_and_tags_are_errors_at_any_depth() {
    let rows = [
        ("run: echo twice", "duplicate"),
        ("env: {A: 1, A: 2}", "duplicate"),
        ("env: {A: !secret b}", "tag"),
        ("env: !vars {A: b}", "tag"),
        ("env: {A: ! b}", "tag"),
    ];
    each(rows, |(line, kind)| {
        let file = format!("steps:\n  - id: a\n    run: echo a >> log\n    {line}\n");
        refused(&Project::new(&file)).says(kind).says("p.yaml:4:");
    });
}

#[test]
fn a_file_that_is_no_process_is_refused_by_name() {
    let files: [&[u8]; _] = [
        b"",
        b"# Only a comment\n",
        b"some words",
        b"- id: a\n  run: echo\n",
        b"name: no-steps\n",
        b"steps:\n\t- id: a\n",
        b"steps: [{id: a, run: 'echo}]",
        b"steps: [*missing]",
        b"steps: &self [*self]",
        b"steps: [{id: a, run: echo}]\n---\nsteps: [{id: b, run: echo}]\n",
        b"steps: [{id: a, run: echo caf\xe9}]",
        b"\x7fELF\x02\x01\0\0",
    ];
    each(files, |bytes| {
        let project = Project::empty();
        fs::write(project.path("p.yaml"), bytes).unwrap();
        refused(&project).says("p.yaml");
    });
}

#[test]
fn an_anchor_that_is_defined_twice_is_refused_and_its_like_in_a_script_is_not() {
    let steps = "steps: [{id: a, run: [echo, *a]}]";
    let twice = Project::new(&format!("x-1: &a one\nx-2: &a two\nx-3: &b three\n{steps}"));
    twice.run(&[]).exits(2).says("p.yaml:2:6").says("`&a` is defined twice");
    let text = Project::new(&format!("x-1: &a one\nx-2: |\n  sleep 1 &a\nx-3: 'b &a c'\n{steps}"));
    text.run(&[]).ok().prints("one");
}
