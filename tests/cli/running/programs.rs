//! What a step's program is given, and how its ending is judged.

use std::collections::HashSet;
use std::fs;

use serde_json::json;

use crate::support::{Project, each, gated, until};

fn step(keys: &str) -> Project {
    Project::new(&format!("steps: [{{id: a, {keys}}}]"))
}

#[test]
fn the_error_says_how_a_program_failed() {
    let rows = [
        ("run: exit 7", "exit", json!(7)),
        ("run: false; echo went on", "exit", json!(1)),
        ("run: false | cat", "exit", json!(1)),
        ("run: true, ok_exit_codes: [1]", "exit", json!(0)),
        ("run: exit 2, ok_exit_codes: [0, 1]", "exit", json!(2)),
        ("run: kill -KILL $$", "signal", json!(137)),
        ("run: [no-such-program]", "spawn", json!(null)),
        ("run: echo, shell: [no-such-shell]", "spawn", json!(null)),
        ("run: pwd, working_dir: nowhere", "spawn", json!(null)),
    ];
    each(rows, |(keys, kind, exit_code)| {
        let error = &step(keys).run(&["--json"]).exits(1).json()["error"];
        assert_eq!(error["kind"], kind);
        assert_eq!(error["exit_code"], exit_code);
        assert_eq!(error["step"], "a");
    });
}

#[test]
fn a_missing_directory_is_named_rather_than_blamed_on_the_program() {
    let project = step("run: [ls], working_dir: nowhere");
    project.run(&[]).exits(1).says("nowhere");
}

#[test]
fn shell_names_another_interpreter() {
    let project = step("run: 'BEGIN { print 6 * 7 }', shell: [awk]");
    assert_eq!(project.run(&[]).ok().stdout, "42\n");
}

#[test]
fn a_script_runs_in_sh_where_there_is_no_bash() {
    let project = Project::new("steps: [{id: a, run: 'echo ${{ run.id }}; false; echo b'}]");
    // Not every sh knows `pipefail`, so bash plays the part.
    let line = "mkdir bin; ln -s $(command -v bash) bin/sh; \
        flowrun=$(command -v flowrun); PATH=$PWD/bin $flowrun run p.yaml --id r";
    assert_eq!(project.shell(line).exits(1).stdout, "r\n");
}

#[test]
fn env_is_inherited_and_the_innermost_wins() {
    let project = Project::new(
        "
        env: {B: process, C: process, D: process, E: process, F: process}
        steps:
          - id: block
            env: {C: block, D: block}
            steps:
              - {id: child, call: child.yaml, env: {D: call, E: call}}
          - {id: after, run: echo $A $B $C $D $E $F}
        ",
    )
    .with(
        "child.yaml",
        "
        env: {E: child, F: child}
        steps:
          - {id: a, env: {F: step}, run: echo $A $B $C $D $E $F}
        ",
    )
    .env("A", "runner")
    .env("B", "runner");
    assert_eq!(
        project.run(&[]).ok().stdout,
        "runner process block call child step\nrunner process process process process process\n"
    );
}

#[test]
fn steps_start_where_the_run_started_and_not_beside_the_file() {
    let project = Project::empty()
        .with("flows/p.yaml", "steps: [{id: a, run: echo a >> log}]")
        .with("flows/log", "");
    project.cli(&["run", "flows/p.yaml"]).ok();
    assert_eq!(project.log(), "a");
}

#[test]
fn a_step_reads_its_stdin_value_and_never_the_runners() {
    let project = Project::new(
        r#"
        steps:
          - {id: nothing, run: cat}
          - {id: text, run: cat, stdin: "one\n"}
          - {id: list, run: cat, stdin: "${{ [1, 'b'] }}"}
          - {id: unread, run: true, stdin: "${{ range(100000) }}"}
        "#,
    );
    let run = project.shell("flowrun run p.yaml <<< typed").ok();
    assert_eq!(run.stdout, "one\n[1,\"b\"]");
}

#[test]
fn output_passes_through_byte_for_byte() {
    let project = Project::new(
        r"
        steps:
          - id: a
            run: printf 'a\0\377\r\nb'; echo one >&2; echo two > /dev/stderr
        ",
    );
    let run = project.shell("flowrun run p.yaml --id r --quiet > out");
    assert_eq!(run.ok().stderr, "one\ntwo\n");
    assert_eq!(fs::read(project.path("out")).unwrap(), b"a\0\xff\r\nb");
}

#[test]
fn output_is_shown_as_it_comes_even_without_a_line_break() {
    let project = gated("steps: [{id: a, run: printf working; sh await go}]");
    let runner = project.start(&[]);
    until("the output", || runner.stdout() == "working");
    project.touch("go");
    runner.wait().ok();
}

#[test]
fn what_a_step_leaves_in_the_background_goes_on_unwaited() {
    let project = gated(
        "
        steps:
          - id: a
            run: (sh await go; echo background >> log) &
          - {id: b, run: echo b >> log}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "b");
    project.touch("go");
    project.until_logged("background");
}

#[test]
fn variables_tell_a_step_where_it_stands() {
    let project = Project::new(
        "
        x-show: &show
          run: >
            echo $FLOWRUN_RUN_ID $FLOWRUN_STEP $FLOWRUN_ATTEMPT $FLOWRUN_INSTANCE_ITERATION
            $FLOWRUN_RESTARTABLE ${FLOWRUN_INDEX-unset} ${FLOWRUN_RESTARTING-unset}
        steps:
          - {<<: *show, id: a}
          - {id: block, steps: [{<<: *show, id: b, restartable: false}]}
        ",
    )
    // As when flowrun is itself a step of another run.
    .env("FLOWRUN_INDEX", "5")
    .env("FLOWRUN_RESTARTING", "1");
    assert_eq!(
        project.run(&[]).ok().stdout,
        "r a 1 1 1 unset unset\nr block/b 1 1 0 unset unset\n"
    );
}

#[test]
fn an_idempotency_key_is_unique_to_a_step_of_a_run() {
    let process = "
        steps:
          - {id: a, run: printenv FLOWRUN_IDEMPOTENCY_KEY}
          - {id: b, run: printenv FLOWRUN_IDEMPOTENCY_KEY}
        ";
    // Both runs are called `r`, as CI jobs on two machines might be.
    let keys = [(); 2].map(|()| Project::new(process).run(&[]).ok().stdout);
    let keys: HashSet<_> = keys.iter().flat_map(|keys| keys.lines()).collect();
    assert_eq!(keys.len(), 4, "{keys:?}");
}

#[test]
fn a_checkpoint_outlives_attempts_and_restarts_until_the_step_succeeds() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            retry: {count: 1, interval: 0}
            run: |
              printf %s "$FLOWRUN_CHECKPOINT" > path
              printf x >> "$FLOWRUN_CHECKPOINT"
              echo $(cat "$FLOWRUN_CHECKPOINT") >> log
              test -e fixed
        "#,
    );
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "x xx xxx");
    assert!(!project.path(&project.read("path")).exists());
}
