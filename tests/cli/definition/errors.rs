//! Mistakes are found before anything runs, and shown where they stand.

use super::refused;
use crate::support::{Project, each};

/// A sound first step, then a second whose keys start on line 5, at column 5.
fn second_step(keys: &str) -> Project {
    let keys = keys.replace('\n', "\n    ");
    Project::new(&format!(
        "inputs: {{version: {{default: a}}}}\n\
         steps:\n  - {{id: build, run: echo build >> log}}\n  - id: ship\n    {keys}\n"
    ))
}

#[test]
fn a_misspelt_name_is_shown_in_place_with_the_nearest_valid_one() {
    let rows = [
        ("retyr: 3", "5:5", "retry"),
        ("retry: {cuont: 3}", "5:13", "count"),
        ("on_failure: contineu", "5:17", "continue"),
        ("needs: [biuld]", "5:13", "build"),
        ("if: inputs.verison == 'a'", "5:", "version"),
        ("if: input.version == 'a'", "5:", "inputs"),
        ("stdin: ${{ steps.biuld.stdout }}", "5:", "build"),
        ("stdin: ${{ steps.build.stdotu }}", "5:", "stdout"),
        ("stdin: ${{ to_jsno(1) }}", "5:", "to_json"),
        ("stdin: ${{ process.dri }}", "5:", "dir"),
    ];
    each(rows, |(line, place, nearest)| {
        let refusal = refused(&second_step(&format!("{line}\nrun: cat")))
            .says(&format!("p.yaml:{place}"))
            .says(line);
        let advice = refusal.stderr.replace(line, "");
        assert!(advice.contains(nearest), "{refusal:?}");
    });
}

#[test]
fn a_bad_value_is_shown_in_place() {
    let lines = [
        "retry: {count: 1, attempts: 2}",
        "retry: {attempts: 0}",
        "retry: -1",
        "retry: often",
        "retry: {count: 1, jitter: 2}",
        "retry: {count: 1, backoff: -2}",
        "retry: {count: 1, when: 'error.kind =='}",
        "ok_exit_codes: [zero]",
        "ok_exit_codes: [256]",
        "env: [A]",
        "env: {'A=B': c}",
        "shell: []",
        "with: {a: b}",
        "if: 1 +",
        "stdin: ${{ 1 + }}",
        "stdin: ${{ inputs.version",
        "stdin: ${{ }}",
        "stdin: ${{ item }}",
    ];
    each(lines, |line| {
        refused(&second_step(&format!("{line}\nrun: cat"))).says("p.yaml:5:").says(line);
    });
}

#[test]
fn a_step_has_exactly_one_action() {
    refused(&second_step("description: Idle")).says("action");
    refused(&second_step("run: echo\nsleep: 1s")).says("action");
    refused(&second_step("run: []")).says("p.yaml:5:");
    refused(&second_step("run:")).says("p.yaml:");
}

#[test]
fn an_id_is_required_plain_and_unique_in_its_file() {
    let steps = [
        "{run: echo}",
        "{id: '', run: echo}",
        "{id: a b, run: echo}",
        "{id: a/b, run: echo}",
        "{id: a.b, run: echo}",
        "{id: '@catch', run: echo}",
        "{id: first, run: echo}",
        "{id: block, steps: [{id: first, run: echo}]}",
        "{id: b, run: echo, catch: [{id: first, run: echo}]}",
    ];
    each(steps, |step| {
        let file = format!("steps:\n  - {{id: first, run: echo a >> log}}\n  - {step}\n");
        refused(&Project::new(&file)).says("p.yaml:3:");
    });
}

#[test]
fn an_unknown_key_at_the_top_is_an_error() {
    let project = Project::new("steps: [{id: a, run: echo}]\nouputs: {}\n");
    refused(&project).says("p.yaml:2:1").says("outputs");
}

#[test]
fn a_cycle_of_needs_is_named_even_through_the_implied_order() {
    let lists = [
        "[{id: a, needs: [a], run: echo}]",
        "[{id: a, needs: [b], run: echo}, {id: b, needs: [a], run: echo}]",
        "[{id: a, needs: [b], run: echo}, {id: b, run: echo}]",
    ];
    each(lists, |steps| {
        refused(&Project::new(&format!("steps: {steps}"))).says("cycle").says("p.yaml:1:");
    });
}

#[test]
fn needs_names_only_siblings() {
    let project = second_step("steps: [{id: inner, needs: [build], run: echo}]");
    refused(&project).says("p.yaml:5:");
}

#[test]
fn a_call_cycle_names_its_files_however_they_are_spelt() {
    let project = second_step("call: sub/a.yaml")
        .with("sub/a.yaml", "steps: [{id: a, call: b.yaml}]")
        .with("sub/b.yaml", "steps: [{id: b, call: ../sub/./a.yaml}]");
    refused(&project).says("call cycle").says("a.yaml").says("b.yaml:1:");
    refused(&second_step("call: p.yaml")).says("call cycle");
}

#[test]
fn a_called_file_is_checked_even_if_the_call_would_be_skipped() {
    let project = second_step("call: child.yaml\nif: false");
    refused(&project).says("p.yaml:5:11").says("child.yaml");
    project.write("child.yaml", "steps:\n  - id: a\n    rnu: echo\n");
    refused(&project).says("child.yaml:3:5").says("rnu: echo");
}

#[test]
fn all_of_a_files_mistakes_come_in_one_go() {
    let project = Project::new(
        "
        steps:
          - {id: a, run: echo, timeuot: 1s}
          - {id: b, run: echo, timeout: 30}
          - {id: c, run: echo, needs: [nobody]}
          - {id: d, run: 'echo ${{ inputs.nothing }}'}
          - {id: e, call: nowhere.yaml}
        ",
    );
    (2..=6).fold(refused(&project), |refusal, line| refusal.says(&format!("p.yaml:{line}:")));
}

#[test]
fn a_place_is_right_after_a_bom_crlf_and_wide_characters() {
    let project =
        Project::new("\u{feff}# 日本語\r\nsteps:\r\n  - {id: a, run: echo é, retyr: 1}\r\n");
    refused(&project).says("p.yaml:3:26");
}

#[test]
fn a_step_reads_only_steps_that_are_sure_to_have_ended() {
    const READER: &str = "id: reader, stdin: '${{ steps.a.stdout }}', run: cat";
    let rows = [
        ("[A, {READER}]", true),
        ("[{READER, needs: [a]}, {id: a, needs: [], run: echo a}]", true),
        ("[A, {id: b, run: true}, {READER, needs: [b]}]", true),
        ("[A, {id: b, parallel: [{READER}]}]", true),
        ("[{id: b, parallel: [A]}, {READER}]", true),
        ("[{id: b, parallel: [A, {READER, needs: [a]}]}]", true),
        ("[{READER}, A]", false),
        ("[A, {READER, needs: []}]", false),
        ("[{id: b, parallel: [A, {READER}]}]", false),
        ("[A, {id: b, needs: [], steps: [{READER}]}]", false),
        ("[{id: a, steps: [{READER}]}]", false),
        ("[{id: b, call: child.yaml}, {READER}]", false),
        ("[{id: a, run: 'echo ${{ steps.a.stdout }}'}]", false),
    ];
    each(rows, |(steps, allowed)| {
        let steps = steps.replace("READER", READER);
        let steps = steps.replace('A', "{id: a, run: echo a}");
        let project = Project::new(&format!("steps: {steps}"))
            .with("child.yaml", "steps: [{id: a, run: echo a}]");
        if allowed {
            assert_eq!(project.run(&[]).ok().stdout, "a\na");
        } else {
            refused(&project).says("p.yaml:1:");
        }
    });
}
