//! Passing a limit gives an error that names it.

use serde_json::json;

use super::{one_step, outputs, refused};
use crate::support::{Project, each};

const MIB: usize = 1 << 20;

#[test]
fn a_file_may_not_pass_16_mib() {
    let file = format!("steps: [{{id: a, run: true}}]\n#{}", "x".repeat(16 * MIB));
    refused(&Project::new(&file)).says("16 MiB");
    refused(&one_step(json!({"call": "/dev/zero"}))).says("/dev/zero");
}

#[test]
fn aliases_may_not_expand_past_a_million_nodes() {
    each([(10, 9), (2000, 1)], |(width, depth)| {
        let mut file = format!("x-0: &a0 [{}]\n", "x,".repeat(width));
        for level in 1..=depth {
            let aliases = format!("*a{}, ", level - 1).repeat(width);
            file += &format!("x-{level}: &a{level} [{aliases}]\n");
        }
        file += "steps: [{id: a, run: true}]";
        Project::new(&file).run(&[]).exits(2).says("1,000,000");
    });
}

fn nested_blocks(levels: usize) -> Project {
    let innermost = "{id: a, run: echo a >> log}".to_owned();
    let step =
        (0..levels).fold(innermost, |inner, level| format!("{{id: b{level}, steps: [{inner}]}}"));
    Project::new(&format!("steps: [{step}]"))
}

fn nested_calls(levels: usize) -> Project {
    let project = one_step(json!({"call": "1.yaml"}));
    for level in 1..levels {
        let file = format!("steps: [{{id: a, call: {}.yaml}}]", level + 1);
        project.write(&format!("{level}.yaml"), &file);
    }
    project.with(&format!("{levels}.yaml"), "steps: [{id: a, run: echo a >> log}]")
}

#[test]
fn blocks_and_calls_nest_up_to_64_levels() {
    each([nested_blocks, nested_calls], |nested| {
        let project = nested(60);
        project.run(&[]).ok();
        assert_eq!(project.log(), "a");
        refused(&nested(65)).says("64");
        refused(&nested(1000)).says("64");
    });
}

#[test]
fn an_expression_may_not_pass_4_kib() {
    let sized = |bytes: usize| {
        let expression = format!("${{{{ size('{}') }}}}", "x".repeat(bytes));
        one_step(json!({"set": {"size": expression}}))
    };
    sized(4000).run(&[]).ok();
    refused(&sized(4100)).says("4 KiB");
}

#[test]
fn an_expression_may_not_nest_past_96_levels() {
    let rows = [("(", ")"), ("[", "]"), ("1+", "")];
    each(rows, |(open, close)| {
        let nested = |levels| {
            let (open, close) = (open.repeat(levels), close.repeat(levels));
            one_step(json!({"set": {"it": format!("${{{{ {open}1{close} }}}}")}}))
        };
        nested(90).run(&[]).ok();
        refused(&nested(1900)).says("96");
    });
}

#[test]
fn a_loop_may_not_pass_a_million_items() {
    each(["1000001", "1000000000000"], |count| {
        let items = format!("${{{{ range({count}) }}}}");
        let project = one_step(json!({"for_each": items, "run": "echo a >> log"}));
        project.run(&[]).exits(1).says("1,000,000");
        assert_eq!(project.log(), "");
    });
}

#[test]
fn a_steps_outputs_may_not_pass_16_mib() {
    let script = r#"{ printf a=; head -c 17M /dev/zero | tr '\0' x; } > "$FLOWRUN_OUTPUT""#;
    let project = one_step(json!({"run": script}));
    project.run(&[]).exits(1).says("16 MiB");
    assert_eq!(project.state()["error"]["kind"], "limit");
}

/// The step `reader` has these keys, and follows one that prints so many bytes.
fn after_printing(bytes: usize, keys: &str) -> Project {
    Project::new(&format!(
        r"
        steps:
          - id: big
            run: head -c {bytes} /dev/zero | tr '\0' x
          - {{id: reader, {keys}}}
        outputs:
          read: ${{{{ steps.reader.stdout }}}}
        "
    ))
}

#[test]
fn a_stdout_past_16_mib_is_logged_whole_but_cannot_be_read() {
    let project = after_printing(17 * MIB, "stdin: '${{ steps.big.stdout }}', run: wc -c");
    let run = project.shell("flowrun run p.yaml --id r > /dev/null");
    run.exits(1).says("16 MiB");
    let error = &project.state()["error"];
    assert_eq!(error["kind"], "expression");
    assert_eq!(error["step"], "reader");
    let logged = project.cli(&["logs", "r", "big"]).ok().stdout;
    assert_eq!(logged.trim_end().len(), 17 * MIB);
}

#[test]
fn a_value_too_large_for_a_command_points_to_stdin() {
    let rows = [
        "run: 'echo ${{ steps.big.stdout }} | wc -c'",
        "run: [echo, '${{ steps.big.stdout }}']",
        "run: echo, env: {BIG: '${{ steps.big.stdout }}'}",
    ];
    each(rows, |keys| {
        after_printing(3 * MIB, keys).run(&[]).exits(1).says("stdin");
    });
    let project = after_printing(3 * MIB, "stdin: '${{ steps.big.stdout }}', run: wc -c");
    assert_eq!(outputs(&project, &[])["read"], (3 * MIB).to_string());
}

#[test]
fn logs_are_streamed_rather_than_held_in_memory() {
    let script = "head -c 200M /dev/zero; grep VmHWM /proc/$PPID/status > peak";
    let project = one_step(json!({"run": script}));
    project.shell("flowrun run p.yaml > /dev/null").ok();
    let peak = project.read("peak");
    let kib: usize = peak.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(kib < 100 * 1024, "{peak}");
}
