//! `on_failure`, and who has the last word on it.

use nix::sys::signal::Signal::SIGKILL;

use crate::support::{Project, each, gated, statuses};

#[test]
fn the_steps_word_beats_its_keys_which_beat_defaults_which_beat_flags() {
    // An empty cell leaves that level silent.
    let rows = [
        ("", "", "", "", 1),
        ("", "", "", "continue", 0),
        ("", "", "", "abort", 4),
        ("", "", "fail", "continue", 1),
        ("", "", "continue", "abort", 0),
        ("", "fail", "continue", "continue", 1),
        ("", "abort", "continue", "continue", 4),
        ("fail", "continue", "continue", "continue", 1),
        ("continue", "abort", "abort", "abort", 0),
        ("abort", "continue", "continue", "continue", 4),
    ];
    each(rows, |(word, key, default, flag, code)| {
        let level = |lead: &str, value: &str| match value {
            "" => String::new(),
            _ => format!("{lead}{value}"),
        };
        let project = Project::new(&format!(
            "defaults: {{{}}}\nsteps: [{{id: a, run: cp word $FLOWRUN_CONTROL; false, {}}}]",
            level("on_failure: ", default),
            level("on_failure: ", key),
        ))
        .with("word", &level("on_failure=", word));
        let flag = level("--on-failure ", flag);
        let run = project.shell(&format!("flowrun run p.yaml {flag}"));
        run.exits(code);
    });
}

#[test]
fn retry_flags_act_as_defaults_in_every_file_and_are_stored_with_the_run() {
    let project = Project::new(
        "
        steps:
          - {id: own, run: echo own >> log; false, retry: 0, on_failure: continue}
          - {id: strict, call: strict.yaml, on_failure: continue}
          - {id: plain, call: plain.yaml}
        ",
    )
    .with("strict.yaml", "{defaults: {retry: 0}, steps: [{id: a, run: echo strict >> log; false}]}")
    .with("plain.yaml", "steps: [{id: a, run: echo a >> log; false}]");
    let flags = ["--retry-count", "2", "--retry-interval", "1ms"];
    project.run(&flags).exits(1);
    assert_eq!(project.log(), "own strict a a a");
    project.restart(&[]).exits(1);
    assert_eq!(project.log(), "own strict a a a a a a");
}

#[test]
fn a_discarded_step_is_listed_readable_and_never_run_again() {
    let project = Project::new(
        "
        steps:
          - {id: lint, run: echo lint >> log; exit 2, on_failure: continue}
          - {id: gate, run: 'test -e fixed; echo ${{ steps.lint.status }} >> log'}
        ",
    );
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok().says("discarded").says("lint");
    assert_eq!(project.log(), "lint discarded");
}

#[test]
fn on_failure_decides_only_if_catch_does_not_recover() {
    let rows = [
        ("true", "abort", 0, "recovered"),
        ("false", "abort", 4, "failed"),
        ("false", "continue", 0, "discarded"),
    ];
    each(rows, |(catch, on_failure, code, status)| {
        let project = Project::new(&format!(
            "steps: [{{id: a, run: false, on_failure: {on_failure}, \
             catch: [{{id: c, run: {catch}}}]}}]"
        ));
        project.run(&[]).exits(code);
        assert_eq!(statuses(&project, &["a"]), status);
    });
}

#[test]
fn a_default_on_failure_never_applies_inside_a_handler() {
    let handlers = [
        "{id: c, run: false}",
        "{id: c, steps: [{id: d, run: false}]}",
        "{id: c, call: fails.yaml}",
    ];
    each(handlers, |handler| {
        let project = Project::new(&format!(
            "defaults: {{on_failure: continue}}\n\
             steps: [{{id: a, run: false, on_failure: fail, catch: [{handler}]}}]"
        ))
        .with("fails.yaml", "steps: [{id: d, run: false}]");
        project.run(&["--on-failure", "continue"]).exits(1);
        assert_eq!(statuses(&project, &["a"]), "failed");
    });
}

#[test]
fn an_abort_stops_other_steps_and_nothing_above_retries_or_catches() {
    let project = gated(
        "
        steps:
          - id: other
            run: touch started; sleep 100
            finally: [{id: tidy, run: echo tidy >> log}]
          - id: child
            needs: []
            call: child.yaml
            retry: {count: 2, interval: 0}
            catch: [{id: c, run: echo caught >> log}]
        finally: [{id: end, run: echo end >> log}]
        ",
    )
    .with(
        "child.yaml",
        "
        steps:
          - id: fraud
            run: sh await started; echo fraud >> log; exit 9
            retry: {count: 1, interval: 0}
            on_failure: abort
        ",
    );
    let run = project.run(&["--json", "--keep-going"]).exits(4).json();
    assert_eq!(run["status"], "aborted");
    assert_eq!(run["error"]["step"], "child/fraud");
    project.restart(&[]).exits(5).says("aborted");
    project.restart(&["--force"]).exits(5);
    assert_eq!(project.log(), "fraud fraud tidy end");
}

#[test]
fn a_crash_during_clean_up_cannot_revive_an_aborted_or_cancelled_run() {
    let rows = [("run: false, on_failure: abort", "aborted"), ("cancel: not needed", "cancelled")];
    each(rows, |(keys, status)| {
        let project = gated(&format!(
            "steps: [{{id: a, {keys}, finally: [{{id: f, run: echo f >> log; sh await never}}]}}]"
        ));
        let runner = project.start(&[]);
        project.until_logged("f");
        runner.stop(SIGKILL);
        assert_eq!(project.state()["status"], status);
        project.restart(&[]).exits(5);
    });
}
