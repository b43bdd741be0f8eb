//! Steps' output in pipes and files.

use std::fs;

use super::{assert_lacks, gated};
use crate::support::{Project, until};

const TWO_STREAMS: &str = "steps: [{id: a, run: echo out; echo err >&2}]";

#[test]
fn any_bytes_pass_through_unchanged_and_are_stored_unchanged() {
    let project = Project::new("steps: [{id: a, run: cat data}]");
    let mut random = fastrand::Rng::with_seed(1);
    let mut data: Vec<_> = std::iter::repeat_with(|| random.u8(..)).take(1 << 20).collect();
    data.extend(b"\r\n\x1b[31m\0");
    data.extend(vec![b'x'; 200_000]);
    fs::write(project.path("data"), data).unwrap();
    project.shell("flowrun run p.yaml --id r | cmp - data && flowrun logs r | cmp - data").ok();
    project.edit("p.yaml", "cat data", "cat data >&2");
    project.shell("flowrun run p.yaml --quiet 2>&1 | cmp - data").ok();
}

#[test]
fn stdout_holds_nothing_but_the_steps_stdout() {
    let run = Project::new(TWO_STREAMS).run(&[]).ok().says("err\n").says("succeeded");
    assert_eq!(run.stdout, "out\n");
}

#[test]
fn with_json_the_steps_stdout_moves_to_stderr() {
    let run = Project::new(TWO_STREAMS).run(&["--json"]).ok().says("out\n").says("err\n");
    assert_eq!(run.json()["status"], "succeeded");
}

#[test]
fn output_comes_as_it_is_written_even_without_a_line_end() {
    let project = gated("steps: [{id: a, run: printf working; . ./await go; echo ' done'}]");
    let runner = project.start(&[]);
    until("the start of the line", || runner.stdout() == "working");
    project.touch("go");
    assert_eq!(runner.wait().ok().stdout, "working done\n");
}

#[test]
fn an_unended_line_is_ended_only_if_someone_else_writes_after_it() {
    let project = Project::new("steps: [{id: a, run: printf a}, {id: b, run: printf b}]");
    assert_eq!(project.run(&[]).ok().stdout, "a\nb");
    project.shell("flowrun run p.yaml 2>&1").ok().prints("\na\n").prints("\nb\n");
}

#[test]
fn a_line_stays_whole_while_another_step_writes_in_the_middle_of_it() {
    let project = gated(
        "
        steps:
          - id: both
            parallel:
              - {id: a, run: printf start-; touch begun; . ./await written; echo end}
              - {id: b, run: . ./await begun; echo other; touch written}
        ",
    );
    let stdout = project.run(&[]).ok().stdout;
    assert!(["start-end\nother\n", "other\nstart-end\n"].contains(&&*stdout), "{stdout}");
}

#[test]
fn lines_of_parallel_steps_never_mix_however_long_they_are() {
    let project = Project::new(
        r#"
        steps:
          - id: w
            for_each: [{letter: a, width: 9}, {letter: b, width: 5000}, {letter: c, width: 70000},
                       {letter: d, width: 300000}]
            concurrency: 4
            run: |
              line=$(head -c ${{ item.width }} /dev/zero | tr '\0' ${{ item.letter }})
              for round in {1..10}; do printf %s $line; echo $line; done
        "#,
    );
    for (flags, is_prefixed) in [("--quiet", false), ("--prefix", true), ("", false)] {
        let stdout = project.shell(&format!("flowrun run p.yaml {flags} 2>&1 | cat")).ok().stdout;
        let steps = [("a", 9), ("b", 5000), ("c", 70_000), ("d", 300_000)];
        for (index, (letter, width)) in steps.into_iter().enumerate() {
            let prefix = if is_prefixed { format!("w[{index}] | ") } else { String::new() };
            let whole = prefix + &letter.repeat(2 * width);
            assert_eq!(
                stdout.lines().filter(|line| *line == whole).count(),
                10,
                "{letter} {flags}"
            );
        }
    }
}

#[test]
fn prefix_puts_the_path_before_each_line_of_both_streams() {
    let project = Project::new(
        r#"
        steps:
          - id: each
            for_each: [x]
            steps: [{id: say, run: 'printf "one\n\ntwo\r\nthree"; echo err >&2'}]
        "#,
    );
    let run = project.run(&["--prefix"]).ok().says("\neach[0]/say | err\n");
    let lines = ["one", "", "two\r", "three"].map(|line| format!("each[0]/say | {line}\n"));
    assert_eq!(run.stdout, lines.concat());
    assert_lacks(&project.cli(&["logs", "r"]).ok().stdout, " | ");
}

#[test]
fn quiet_adds_nothing_to_a_run_that_succeeds() {
    let project = Project::new(
        "
        steps:
          - {id: a, run: echo out; echo err >&2}
          - {id: b, run: test $FLOWRUN_ATTEMPT = 2, retry: {count: 1, interval: 0}}
        ",
    );
    let run = project.run(&["--quiet"]).ok();
    assert_eq!((&*run.stdout, &*run.stderr), ("out\n", "err\n"));
}

#[test]
fn quiet_still_tells_the_step_the_cause_and_the_way_on() {
    let project = Project::new("steps: [{id: fine, run: 'true'}, {id: broken, run: exit 7}]");
    let run = project.run(&["--quiet"]).exits(1).says("broken: exited with code 7");
    assert!(run.stderr.ends_with("flowrun restart r\n"), "{}", run.stderr);
    assert_lacks(&run.stderr, "fine");
}

#[test]
fn nothing_is_coloured_or_redrawn_in_a_file() {
    let project = Project::new("steps: [{id: a, sleep: 150ms}, {id: b, run: 'false'}]")
        .env("TERM", "xterm-256color")
        .env("CLICOLOR_FORCE", "0");
    for said in [project.run(&["--prefix"]).exits(1), project.cli(&["status", "r"]).ok()] {
        let text = said.stdout + &said.stderr;
        assert!(!text.contains(['\x1b', '\r']), "{text:?}");
    }
}
