//! `catch`, and the `error` that it is given.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::{Value, json};

use crate::support::{Project, each, gated, statuses};

/// The `error` that the step's `catch` sees.
fn caught(keys: &str) -> Value {
    let project = Project::new(&format!(
        "steps: [{{id: a, {keys}, catch: [{{id: seen, set: {{it: '${{{{ error }}}}'}}}}]}}]"
    ))
    .with("middle.yaml", "steps: [{id: b, call: inner.yaml}]")
    .with(
        "inner.yaml",
        "steps: [{id: c, steps: [{id: d, run: 'seq 5000 >&2; echo no space >&2; exit 28'}]}]",
    );
    project.run(&[]).ok();
    project.step("a/@catch/seen")["outputs"]["it"].take()
}

#[test]
fn error_has_every_field_with_null_where_one_does_not_apply() {
    let rows = [
        ("run: exit 9", "exit", json!(9)),
        ("run: kill -KILL $$", "signal", json!(137)),
        ("sleep: 1h, timeout: 10ms", "timeout", json!(null)),
        ("run: [no-such-program]", "spawn", json!(null)),
        ("run: 'echo ${{ env.ABSENT }}'", "expression", json!(null)),
        ("fail: on purpose", "fail", json!(null)),
    ];
    each(rows, |(keys, kind, exit_code)| {
        let error = caught(keys);
        assert_eq!(error["kind"], kind);
        assert_eq!(error["step"], "a");
        assert_eq!(error.get("exit_code"), Some(&exit_code));
        assert_eq!(error.get("status"), Some(&Value::Null));
        assert!(error.get("stderr").is_some(), "{error}");
        assert_ne!(error["message"].as_str().unwrap(), "");
    });
}

#[test]
fn error_carries_the_reason_from_however_deep_a_child() {
    let error = caught("call: middle.yaml");
    assert_eq!(error["step"], "a/b/c/d");
    assert_eq!(error["exit_code"], 28);
    let stderr = error["stderr"].as_str().unwrap();
    assert!(stderr.trim_end().ends_with("5000\nno space"), "{stderr}");
    assert!(!stderr.starts_with("1\n2\n"), "{stderr}");
}

#[test]
fn catch_runs_once_after_the_last_retry() {
    let project = Project::new(
        "
        steps:
          - id: child
            call: child.yaml
            retry: {count: 2, interval: 0}
            catch: [{id: fallback, run: 'echo $FLOWRUN_STEP:${{ error.exit_code }} >> log'}]
            finally: [{id: tidy, run: echo $FLOWRUN_STEP >> log}]
        ",
    )
    .with(
        "child.yaml",
        "
        steps: [{id: a, run: echo a >> log; exit $FLOWRUN_INSTANCE_ITERATION}]
        finally: [{id: own, run: echo own >> log}]
        ",
    );
    project.run(&[]).ok().says("recovered");
    assert_eq!(project.log(), "a own a own a own child/@catch/fallback:3 child/@finally/tidy");
}

#[test]
fn later_steps_can_read_what_became_of_a_recovered_step() {
    let project = Project::new(
        "
        steps:
          - {id: a, run: exit 4, catch: [{id: fallback, run: true}]}
          - {id: b, run: 'echo ${{ steps.a.status }} ${{ steps.a.error.exit_code }} >> log'}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "recovered 4");
}

#[test]
fn a_fail_step_in_catch_passes_the_failure_outwards() {
    let project = Project::new(
        "
        steps:
          - id: outer
            steps:
              - id: inner
                run: exit 3
                catch:
                  - {id: again, fail: 'gave up after ${{ error.exit_code }}'}
                  - {id: unreached, run: echo unreached >> log}
            catch:
              - {id: seen, run: 'echo ${{ error.message }} >> log'}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "gave up after 3");
    assert_eq!(statuses(&project, &["outer", "outer/inner"]), "recovered failed");
}

#[test]
fn a_skipped_step_runs_no_handler() {
    let project = Project::new(
        "steps: [{id: a, if: false, run: false, finally: [{id: f, run: echo f >> log}]}]",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "");
}

#[test]
fn reopening_a_step_starts_its_handlers_afresh_with_new_keys() {
    let project = Project::new(
        "
        steps:
          - id: a
            run: echo a >> log; false
            catch:
              - {id: one, run: echo one >> log; echo $FLOWRUN_IDEMPOTENCY_KEY >> keys}
              - {id: two, run: echo two >> log; test -e fixed}
        ",
    );
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a one two a one two");
    assert_eq!(project.shell("sort -u keys | wc -l").stdout, "2\n");
}

#[test]
fn an_interrupted_catch_goes_on_alone_with_the_same_error() {
    each([SIGTERM, SIGKILL], |signal| {
        let project = gated(
            "
            steps:
              - id: a
                run: echo a >> log; exit 6
                catch:
                  - {id: one, run: echo one >> log}
                  - id: two
                    run: echo two:${{ error.exit_code }} >> log; test -e fixed || sh await never
            ",
        );
        let runner = project.start(&[]);
        project.until_logged("two:6");
        runner.stop(signal);
        project.touch("fixed");
        project.restart(&[]).ok();
        assert_eq!(project.log(), "a one two:6 two:6");
        assert_eq!(statuses(&project, &["a"]), "recovered");
    });
}
