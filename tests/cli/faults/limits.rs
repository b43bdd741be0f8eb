//! Each documented limit, passed by a little and by far, with 1 GiB of address space and 30 s of
//! processor time. A limit that is checked only after the work it should prevent runs out of one.

use crate::support::{Finished, Project};

const MIB: usize = 1 << 20;

fn run_capped(project: &Project) -> Finished {
    project.shell("ulimit -v 1048576 -t 30; flowrun run p.yaml --id r > /dev/null")
}

#[track_caller]
fn assert_stopped(project: &Project, code: i32, limit: &str) {
    let finished = run_capped(project);
    let length = finished.stderr.len();
    assert!(length < 64 * 1024, "{length} bytes of errors for {limit}");
    finished.exits(code).says(limit);
}

const STEP: &str = "steps: [{id: a, run: 'true'}]\n";

#[test]
fn a_process_file_is_at_most_16_mib() {
    for size in [16 * MIB + 1, 4096 * MIB] {
        let project = Project::new(STEP);
        project.shell(&format!("truncate -s {size} p.yaml")).ok();
        assert_stopped(&project, 2, "16 MiB");
    }
    let endless = Project::new("steps: [{id: a, call: /dev/zero}]");
    assert_stopped(&endless, 2, "16 MiB");
}

/// Aliases that expand to `width` to the power of `levels` copies of `leaf`.
fn aliases(leaf: &str, width: usize, levels: usize) -> Project {
    let mut text = format!("x-0: &a0 {leaf}\n");
    for level in 1..=levels {
        let below = vec![format!("*a{}", level - 1); width].join(", ");
        text += &format!("x-{level}: &a{level} [{below}]\n");
    }
    Project::new(&format!("{text}steps: [{{id: a, set: {{all: *a{levels}}}}}]"))
}

#[test]
fn aliases_expand_to_at_most_a_million_nodes() {
    let long_list = format!("[{}]", vec!["x"; 20_000].join(", "));
    for project in [aliases("x", 1001, 2), aliases("x", 10, 12), aliases(&long_list, 20_000, 1)] {
        assert_stopped(&project, 2, "1,000,000");
    }
}

#[test]
fn aliases_of_a_long_text_cannot_exhaust_memory() {
    assert_stopped(&aliases(&"x".repeat(MIB), 4000, 1), 2, "MiB");
}

fn nested_blocks(levels: usize) -> Project {
    let open: String = (0..levels).map(|level| format!("[{{id: b{level}, steps: ")).collect();
    let close = "}]".repeat(levels);
    Project::new(&format!("steps: {open}[{{id: a, run: 'true'}}]{close}"))
}

/// Each file calls the next one `calls` times.
fn nested_calls(levels: usize, calls: usize) -> Project {
    let calling = |level: usize| {
        let steps = (0..calls).map(|call| format!("  - {{id: c{call}, call: {level}.yaml}}\n"));
        format!("steps:\n{}", steps.collect::<String>())
    };
    let project = Project::new(&calling(1)).with(&format!("{levels}.yaml"), STEP);
    for level in 1..levels {
        project.write(&format!("{level}.yaml"), &calling(level + 1));
    }
    project
}

#[test]
fn blocks_and_calls_nest_at_most_64_deep() {
    for project in [
        nested_blocks(65),
        nested_blocks(100_000),
        nested_calls(65, 1),
        nested_calls(65, 2),
        nested_calls(2000, 1),
    ] {
        assert_stopped(&project, 2, "64");
    }
    run_capped(&nested_calls(63, 1)).ok();
}

fn computing(expression: &str) -> Project {
    Project::new(&format!("steps: [{{id: a, set: {{value: \"${{{{ {expression} }}}}\"}}}}]"))
}

#[test]
fn an_expression_is_at_most_4_kib() {
    for expression in
        [format!("'{}'", "x".repeat(4096)), format!("{}1{}", "(".repeat(MIB), ")".repeat(MIB))]
    {
        assert_stopped(&computing(&expression), 2, "4 KiB");
    }
}

#[test]
fn a_loop_has_at_most_a_million_items() {
    for items in ["range(1000001)", "range(1000000000000)", "lines(steps.list.stdout)"] {
        let project = Project::new(&format!(
            "steps:
               - {{id: list, run: seq 1000001}}
               - {{id: each, for_each: '${{{{ {items} }}}}', run: echo ran >> log}}"
        ));
        assert_stopped(&project, 1, "1,000,000");
        assert_eq!(project.log(), "");
    }
}

#[test]
fn a_steps_outputs_are_at_most_16_mib() {
    for script in [
        "printf 'a=%016777217d' 0 > $FLOWRUN_OUTPUT",
        "echo a=1 > $FLOWRUN_OUTPUT; truncate -s 4G $FLOWRUN_OUTPUT",
    ] {
        let project = Project::new(&format!("steps:\n  - id: a\n    run: {script}"));
        assert_stopped(&project, 1, "16 MiB");
    }
    let computed = Project::new(
        "
        steps:
          - {id: half, run: printf %09000000d 0}
          - {id: twice, set: {value: '${{ steps.half.stdout + steps.half.stdout }}'}}
        ",
    );
    assert_stopped(&computed, 1, "16 MiB");
}

/// A step that prints so many bytes, and one with these keys that reads them as `VALUE`.
fn reading(bytes: usize, keys: &str) -> Project {
    let keys = keys.replace("VALUE", "${{ steps.print.stdout }}");
    Project::new(&format!("steps: [{{id: print, run: printf %0{bytes}d 0}}, {{id: read, {keys}}}]"))
}

#[test]
fn a_stdout_that_an_expression_reads_is_at_most_16_mib() {
    let keys = "stdin: 'VALUE', run: wc -c > log";
    let over = reading(16 * MIB + 1, keys);
    assert_stopped(&over, 1, "16 MiB");
    assert_eq!(over.state()["error"]["kind"], "expression");

    let within = reading(16 * MIB, keys);
    run_capped(&within).ok();
    assert_eq!(within.log(), (16 * MIB).to_string());
}

#[test]
fn a_value_too_large_for_the_system_points_to_stdin() {
    for keys in
        ["run: [echo, 'VALUE']", "run: 'echo VALUE | wc -c'", "env: {LARGE: 'VALUE'}, run: 'true'"]
    {
        assert_stopped(&reading(128 * 1024 + 1, keys), 1, "stdin");
    }
}

#[test]
fn the_deepest_nesting_runs_on_a_small_stack() {
    nested_calls(63, 1).shell("ulimit -s 512; flowrun run p.yaml --id r > /dev/null").ok();
}
