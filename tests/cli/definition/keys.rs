//! The keys at the top of a file, and durations.

use nix::sys::signal::Signal;

use super::refused;
use crate::support::{Project, each};

#[test]
fn a_process_is_named_by_its_name_or_else_its_files_stem() {
    each([("name: release\n", "release"), ("", "p")], |(key, name)| {
        let project = Project::new(&format!("{key}steps: [{{id: a, run: echo}}]"));
        assert_eq!(project.run(&["--json"]).ok().json()["process"], name);
    });
}

#[test]
fn defaults_reach_run_steps_at_any_depth_until_a_step_has_its_own() {
    let project = Project::new(
        r#"
        description: Shows where defaults apply
        defaults:
          working_dir: usual
          shell: [sh, -c]
          launcher: [env, BY=usual]
        steps:
          - id: block
            steps:
              - id: plain
                run: echo "${PWD##*/} $BY ${SHELL_NAME:-sh}"
          - id: own
            working_dir: own
            shell: [env, SHELL_NAME=own, sh, -c]
            launcher: [env, BY=own]
            run: echo "${PWD##*/} $BY ${SHELL_NAME:-sh}"
        "#,
    );
    project.touch("usual/.keep");
    project.touch("own/.keep");
    assert_eq!(project.run(&[]).ok().stdout, "usual usual sh\nown own own\n");
}

#[test]
fn a_steps_retry_replaces_the_default_whole() {
    let project = Project::new(
        "
        defaults:
          retry: {count: 2, interval: 0, when: error.exit_code == 1}
          on_failure: continue
        steps:
          - {id: usual, run: echo usual >> log; exit 1}
          - {id: never, run: echo never >> log; exit 1, retry: 0}
          - {id: own, run: echo own >> log; exit 2, retry: {count: 1, interval: 0}}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "usual usual usual never own own");
}

#[test]
fn defaults_reach_neither_blocks_and_calls_nor_a_called_file() {
    let project = Project::new(
        "
        defaults: {retry: {count: 2, interval: 0}}
        steps:
          - id: block
            steps: [{id: child, call: child.yaml}]
        ",
    )
    .with("child.yaml", "steps: [{id: a, run: echo a >> log; exit 1}]");
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "a");
}

fn timing_out_after(duration: &str) -> Project {
    Project::new(&format!("steps:\n  - id: a\n    run: echo a >> log\n    timeout: {duration}\n"))
}

#[test]
fn durations_are_written_with_units() {
    each(["250ms", "1m 30s", "1h30m", "2 days", "1w"], |duration| {
        timing_out_after(duration).cli(&["validate", "p.yaml"]).ok();
    });
    Project::new("steps: [{id: a, sleep: 0}]").run(&[]).ok();
}

#[test]
fn bare_numbers_months_and_years_are_not_durations() {
    let rows = [
        ("30", "30s"),
        ("'30'", "30s"),
        ("1.5", "unit"),
        ("5M", "month"),
        ("1h 2months", "month"),
        ("1y", "year"),
        ("-1s", "duration"),
        ("soon", "duration"),
        ("99999999999999999999999s", "duration"),
    ];
    each(rows, |(duration, hint)| {
        refused(&timing_out_after(duration)).says("p.yaml:4:").says(hint);
    });
}

#[test]
fn a_lock_refuses_a_second_runner_until_the_first_is_gone() {
    let project = Project::new(
        "
        lock: nightly
        steps:
          - {id: a, run: echo a >> log; test -e go || sleep 60}
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("a");
    let second = ["run", "p.yaml", "--id", "second"];
    project.cli(&second).exits(5).says("nightly");
    project.cli(&["status", "second"]).exits(2);

    runner.stop(Signal::SIGTERM).exits(143);
    project.touch("go");
    project.cli(&second).ok();
}
