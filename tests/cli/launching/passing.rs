//! What passes between the runner and a program that stands behind a launcher.

use nix::sys::signal::Signal;
use serde_json::json;

use super::files_holding;
use crate::support::{Project, alive};

/// A launcher that notes its arguments and stays as the program's parent.
fn wrapped(steps: &str) -> Project {
    let project =
        Project::new(steps).with("wrap", "printf '%s\\n' \"$@\" >> arguments; \"$@\"; exit");
    let process = format!("defaults: {{launcher: [sh, wrap]}}\n{}", project.read("p.yaml"));
    project.with("p.yaml", &process)
}

#[test]
fn every_form_of_program_goes_behind_the_launcher() {
    let project = Project::new(
        r#"
        defaults: {launcher: [env, VIA=it]}
        steps:
          - {id: plain, run: printenv VIA}
          - {id: script, run: echo "script $VIA" | cat}
          - {id: list, run: [printenv, VIA]}
          - {id: shell, shell: [sh, -c], run: echo "shell $VIA"}
          - {id: colon, run: [printf, "%s|", a, ":", "b c"]}
        "#,
    );
    assert_eq!(project.run(&[]).ok().stdout.trim_end(), "it\nscript it\nit\nshell it\na|:|b c|");
}

#[test]
fn a_launched_script_still_stops_at_a_failing_line() {
    let project = wrapped("steps: [{id: a, run: '(exit 7) | true; echo after >> log'}]");
    project.run(&[]).exits(1);
    assert_eq!(project.state()["error"]["exit_code"], 7);
    assert_eq!(project.log(), "");
}

#[test]
fn values_in_a_script_stay_off_the_launchers_command_line() {
    let project = wrapped(
        "
        secrets: [TOKEN]
        steps:
          - id: a
            run: touch ${{ secrets.TOKEN }}
        ",
    )
    .env("TOKEN", "hunter2 $(id)");
    project.run(&[]).ok();
    assert!(project.path("hunter2 $(id)").exists());
    let arguments = project.read("arguments");
    assert!(arguments.contains("touch") && !arguments.contains("hunter2"), "{arguments}");
}

#[test]
fn a_launched_steps_files_lie_in_the_runs_directory_and_go_at_the_end() {
    let project = wrapped(
        r#"
        steps:
          - id: a
            working_dir: /
            launcher: [env]
            env: {LOG: "${{ process.dir }}/log"}
            run: |
              printf '%s\n' "$FLOWRUN_OUTPUT" "$FLOWRUN_CONTROL" "$FLOWRUN_CHECKPOINT" > "$LOG"
              echo progress > "$FLOWRUN_CHECKPOINT"
              echo answer=42 >> "$FLOWRUN_OUTPUT"
        "#,
    );
    let state = tempfile::tempdir().unwrap();
    let args = ["--json", "--state-dir", state.path().to_str().unwrap()];
    let run = project.run(&args).ok().json();
    assert_eq!(run["steps"][0]["outputs"], json!({"answer": "42"}));
    let shared = project.dir().canonicalize().unwrap().join(".flowrun-shared");
    let log = project.read("log");
    assert_eq!(log.lines().count(), 3);
    for file in log.lines().map(std::path::Path::new) {
        assert!(file.starts_with(&shared) && !file.exists(), "{file:?}");
    }
}

#[test]
fn the_shared_folder_is_private_and_unseen_by_git() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            launcher: [env]
            run: |
              echo progress > "$FLOWRUN_CHECKPOINT"
              stat -c %a .flowrun-shared
              git init -q && git status --porcelain
        "#,
    );
    assert_eq!(project.run(&[]).ok().stdout, "700\n?? p.yaml\n");
}

#[test]
fn a_checkpoint_follows_its_step_onto_a_launcher_and_off_it() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            run: |
              printf $FLOWRUN_ATTEMPT >> "$FLOWRUN_CHECKPOINT"
              echo "$(cat "$FLOWRUN_CHECKPOINT")" >> log
              test $FLOWRUN_ATTEMPT = 4
        "#,
    );
    project.run(&[]).exits(1);
    project.restart(&["--launcher", "env"]).exits(1);
    project.restart(&[]).exits(1);
    project.restart(&["--launcher", ""]).ok();
    assert_eq!(project.log(), "1 12 123 1234");
}

#[test]
fn a_checkpoint_goes_when_the_work_is_done_anew_or_the_run_is_pruned() {
    let project = Project::new(
        r#"
        steps:
          - id: a
            launcher: [env]
            run: |
              test -e "$FLOWRUN_CHECKPOINT" || echo fresh >> log
              echo "$FLOWRUN_STEP-progress" > "$FLOWRUN_CHECKPOINT"
              false
        "#,
    );
    project.run(&[]).exits(1);
    project.restart(&["--from", "a"]).exits(1);
    assert_eq!(project.log(), "fresh fresh");
    assert!(!files_holding(project.dir(), "a-progress").is_empty());
    project.cli(&["prune", "--older-than", "0", "--unfinished"]).ok();
    let left = files_holding(project.dir(), "a-progress");
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn stopping_a_run_ends_the_program_behind_the_launcher() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let project = wrapped("steps: [{id: a, run: 'echo $$ > pid; echo up >> log; sleep 100'}]");
        let runner = project.start(&[]);
        project.until_logged("up");
        runner.stop(signal);
        if signal == Signal::SIGKILL {
            project.cli(&["cancel", "r"]).ok();
        }
        assert!(!alive(&project.read("pid")), "after {signal}");
    }
}

#[test]
fn the_cluster_example_runs_without_a_cluster() {
    let project = Project::empty();
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/processes/cluster/primes.yaml");
    project.cli(&["run", example, "--launcher", "nice"]).ok().prints("78498 primes below 1000000");
}

#[test]
fn a_launcher_that_drops_the_environment_fails_the_script_before_a_value_reads_as_empty() {
    let project = Project::new(
        "
        steps:
          - id: a
            launcher: [env, -i]
            run: echo ./${{ 'build' }} >> log
        ",
    );
    project.run(&[]).exits(1).says("environment");
    assert_eq!(project.log(), "");
}
