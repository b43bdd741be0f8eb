//! What a restartable step is told: that it is restarting, its key, and its checkpoint.

use std::collections::BTreeSet;
use std::path::Path;

use nix::sys::signal::Signal;

use crate::support::Project;
use crate::support::work::{Work, failed, project};

/// Steps run `sh keyed`, which is `sh work` that also notes the step's idempotency key.
fn keyed(process: &str) -> Project {
    project(process)
        .with("keyed", r#"echo "$FLOWRUN_STEP ${FLOWRUN_IDEMPOTENCY_KEY:?}" >> keys; exec sh work"#)
}

/// The step's keys in order, as letters: `aab` is one key twice and then another.
fn keys(project: &Project, path: &str) -> String {
    let text = project.read("keys");
    let prefix = format!("{path} ");
    let mut seen = Vec::new();
    (text.lines().filter_map(|line| line.strip_prefix(&prefix)))
        .map(|key| {
            if !seen.contains(&key) {
                seen.push(key);
            }
            char::from(b'a' + seen.iter().position(|known| *known == key).unwrap() as u8)
        })
        .collect()
}

#[test]
fn restarting_is_set_only_on_the_first_attempt_of_the_step_that_failed() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            retry: {count: 1, interval: 0}
            run: sh work ${{ item }}$FLOWRUN_ATTEMPT:${FLOWRUN_RESTARTING-unset}
        "#,
    );
    p.breaks("a1:unset a2:unset a3:1");
    p.run(&[]).exits(1);
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "a1:unset a2:unset a3:1 a4:unset b1:unset");
}

#[test]
fn restarting_is_set_after_an_interruption() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let p = project("steps: [{id: a, run: 'sh work ${FLOWRUN_RESTARTING-unset}'}]");
        p.holds("unset");
        let runner = p.start(&[]);
        p.until_logged("unset");
        runner.stop(signal);
        p.restart(&[]).ok();
        assert_eq!(p.ran(), "unset 1", "{signal}");
    }
}

#[test]
fn restarting_is_not_set_for_finished_work_that_is_done_anew() {
    let p = project("steps: [{id: a, run: 'sh work ${FLOWRUN_RESTARTING-unset}'}]");
    p.run(&[]).ok();
    p.restart(&["--from", "a"]).ok();
    assert_eq!(p.ran(), "unset unset");
}

#[test]
fn an_outer_runs_variables_do_not_leak_in() {
    let p = project(
        "steps: [{id: a, run: 'sh work ${FLOWRUN_RESTARTING-unset}:${FLOWRUN_INDEX-unset}'}]",
    )
    .env("FLOWRUN_RESTARTING", "1")
    .env("FLOWRUN_INDEX", "4");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "unset:unset");
}

#[test]
fn a_step_is_told_whether_it_is_restartable() {
    let p = project(
        r#"
        steps:
          - {id: a, run: sh work $FLOWRUN_RESTARTABLE}
          - {id: b, run: sh work $FLOWRUN_RESTARTABLE, restartable: false}
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(p.ran(), "1 0");
}

#[test]
fn every_step_item_round_and_run_has_a_key_of_its_own() {
    let process = r#"
        steps:
          - {id: a, run: sh keyed}
          - {id: b, for_each: [x, x], run: sh keyed}
          - {id: c, repeat: {until: "false", max: 2}, on_failure: continue, run: sh keyed}
        "#;
    let (p, elsewhere) = (keyed(process), keyed(process));
    p.run(&[]).ok();
    p.cli(&["run", "p.yaml"]).ok();
    elsewhere.run(&[]).ok();
    let text = p.read("keys") + &elsewhere.read("keys");
    let keys: BTreeSet<_> = text.lines().map(|line| line.split(' ').nth(1)).collect();
    assert_eq!(keys.len(), 15, "{text}");
}

#[test]
fn the_key_changes_exactly_when_work_is_done_anew() {
    let p = keyed(
        r#"
        steps:
          - {id: login, run: sh keyed, rerun_on_restart: true}
          - {id: build, run: sh keyed, creates: [never-made]}
          - {id: serve, run: sh keyed}
          - {id: use, run: sh keyed, retry: {count: 1, interval: 0}}
        finally:
          - {id: stop, run: sh keyed, undoes: [serve]}
        "#,
    )
    .failed_at("use");
    p.edit("p.yaml", "use, run: sh keyed", "use, run: sh keyed fixed");
    p.restart(&[]).ok();
    for path in ["login", "build", "serve", "@finally/stop"] {
        assert_eq!(keys(&p, path), "ab", "{path}");
    }
    p.restart(&["--from", "use"]).ok();
    assert_eq!(keys(&p, "use"), "aaab");
}

#[test]
fn a_retry_from_the_top_changes_the_keys_within_and_a_resumed_one_keeps_them() {
    for action in ["call: c.yaml", "steps: [{id: a, run: sh keyed}]"] {
        for (resume, expected) in [(false, "abb"), (true, "aaa")] {
            let p = keyed(&format!(
                "steps: [{{id: it, retry: {{count: 1, interval: 0, resume: {resume}}}, {action}}}]"
            ))
            .with("c.yaml", "steps: [{id: a, run: sh keyed}]")
            .failed_at("it/a");
            p.restart(&[]).ok();
            assert_eq!(keys(&p, "it/a"), expected, "{action}, resume: {resume}");
        }
    }
}

#[test]
fn a_finally_that_only_goes_on_keeps_its_key() {
    let p = keyed("{steps: [{id: a, run: sh keyed}], finally: [{id: z, run: sh keyed}]}")
        .failed_at("@finally/z");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "@finally/z");
    assert_eq!(keys(&p, "@finally/z"), "aa");
}

const COUNTER: &str = r#"
    steps:
      - id: each
        for_each: [a, b]
        retry: {count: 1, interval: 0}
        run: |
          printf %s "$FLOWRUN_CHECKPOINT" > where
          printf + >> "$FLOWRUN_CHECKPOINT"
          sh work "${{ item }}$(cat "$FLOWRUN_CHECKPOINT")"
    "#;

#[test]
fn a_checkpoint_outlives_attempts_and_restarts_and_goes_on_success() {
    let p = failed(COUNTER, "b+ b++");
    let checkpoint = p.read("where");
    assert!(Path::new(&checkpoint).exists());
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "b+++");
    assert!(!Path::new(&checkpoint).exists());
}

#[test]
fn work_that_is_done_anew_starts_without_the_old_checkpoint() {
    let p = failed(COUNTER, "b+ b++");
    let checkpoint = p.read("where");
    p.restart(&["--from", "each[1]"]).ok();
    assert_eq!(p.ran(), "b+");
    assert!(!Path::new(&checkpoint).exists());
}

#[test]
fn a_checkpoint_may_be_a_folder_and_is_found_from_any_working_dir() {
    let p = project(
        r#"
        steps:
          - id: a
            working_dir: sub
            run: |
              printf %s "$FLOWRUN_CHECKPOINT" > ../where
              test -e "$FLOWRUN_CHECKPOINT/part" || { mkdir -p "$FLOWRUN_CHECKPOINT/part"; false; }
        "#,
    );
    p.touch("sub/.keep");
    p.run(&[]).exits(1);
    p.restart(&[]).ok();
    assert!(!Path::new(&p.read("where")).exists());
}
