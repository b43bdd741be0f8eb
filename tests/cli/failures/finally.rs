//! `finally`, on steps and on processes.

use nix::sys::signal::Signal::{SIGINT, SIGKILL, SIGTERM};

use crate::support::{Project, each, gated};

#[test]
fn finally_sees_the_error_or_null() {
    let rows = [("true", 0, "step process"), ("exit 3", 1, "step 3 process a")];
    each(rows, |(script, code, log)| {
        let project = Project::new(&format!(
            "
            steps:
              - id: a
                run: {script}
                finally:
                  - {{id: always, run: echo step >> log}}
                  - {{id: notify, if: error != null, run: 'echo ${{{{ error.exit_code }}}} >> log'}}
            finally:
              - {{id: end, run: echo process >> log}}
              - {{id: report, if: error != null, run: 'echo ${{{{ error.step }}}} >> log'}}
            "
        ));
        project.run(&[]).exits(code);
        assert_eq!(project.log(), log);
        assert_eq!(project.step("@finally/end")["status"], "succeeded");
    });
}

#[test]
fn a_failing_finally_fails_its_owner_but_never_hides_an_earlier_error() {
    let rows = [
        ("steps: [{id: a, run: true, FINALLY}]", "a/@finally/f"),
        ("steps: [{id: a, run: false, FINALLY}]", "a"),
        ("{steps: [{id: a, run: true}], FINALLY}", "@finally/f"),
        ("{steps: [{id: a, run: false}], FINALLY}", "a"),
    ];
    each(rows, |(process, origin)| {
        let project = Project::new(&process.replace("FINALLY", "finally: [{id: f, run: exit 9}]"));
        let run = project.run(&["--json"]).exits(1).says("@finally/f").json();
        assert_eq!(run["error"]["step"], origin);
    });
}

#[test]
fn a_failing_finally_is_neither_retried_nor_caught_by_its_owner() {
    let project = Project::new(
        "
        steps:
          - id: a
            run: echo a >> log
            retry: {count: 2, interval: 0}
            catch: [{id: c, run: echo c >> log}]
            finally: [{id: f, run: echo f >> log; false}]
        ",
    );
    project.run(&[]).exits(1);
    assert_eq!(project.log(), "a f");
}

#[test]
fn if_only_a_processs_finally_failed_only_it_goes_on() {
    let project = Project::new(
        "
        steps: [{id: a, run: echo a >> log}]
        finally:
          - {id: one, run: echo one >> log}
          - {id: two, run: echo two >> log; test -e fixed}
        ",
    );
    project.run(&[]).exits(1);
    project.touch("fixed");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a one two two");
}

#[test]
fn finishing_an_interrupted_finally_does_not_turn_a_failure_into_a_success() {
    each([SIGTERM, SIGKILL], |signal| {
        let project = gated(
            "
            steps:
              - id: a
                run: false
                finally: [{id: f, run: echo f >> log; sh await go}]
              - {id: after, run: echo after >> log}
            ",
        );
        let runner = project.start(&[]);
        project.until_logged("f");
        runner.signal(signal);
        project.touch("go");
        assert_ne!(runner.wait().code, 0);
        project.restart(&[]).exits(1);
        assert!(!project.log().contains("after"));
    });
}

#[test]
fn a_finally_cannot_wait() {
    let steps = [
        "{id: f, wait_for: approval}",
        "{id: f, run: echo, async: true}",
        "{id: f, steps: [{id: g, wait_for: approval}]}",
        "{id: f, call: waits.yaml}",
    ];
    each(steps, |step| {
        let project = Project::new(&format!("steps: [{{id: a, run: true}}]\nfinally: [{step}]"))
            .with("waits.yaml", "steps: [{id: w, wait_for: approval}]");
        project.run(&[]).exits(2).says("finally");
    });
}

#[test]
fn waiting_is_not_an_end_and_runs_no_handler() {
    let project = Project::new(
        "
        steps: [{id: a, wait_for: approval, finally: [{id: f, run: echo f >> log}]}]
        finally: [{id: g, run: echo g >> log}]
        ",
    );
    project.run(&[]).exits(3);
    assert_eq!(project.log(), "");
}

#[test]
fn after_a_signal_what_had_started_is_cleaned_up_innermost_first() {
    let project = gated(
        "
        steps:
          - id: block
            steps:
              - {id: child, call: child.yaml, finally: [{id: f1, run: echo call >> log}]}
              - {id: unstarted, run: true, finally: [{id: f2, run: echo unstarted >> log}]}
            finally: [{id: f3, run: echo block >> log}]
        finally: [{id: f4, run: 'echo ${{ error.kind }} >> log'}]
        ",
    )
    .with(
        "child.yaml",
        "
        steps:
          - {id: a, run: echo a >> log; sh await never, finally: [{id: f1, run: echo step >> log}]}
        finally: [{id: f2, run: echo child >> log}]
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("a");
    runner.stop(SIGINT).exits(130);
    assert_eq!(project.log(), "a step child call block interrupted");
}

#[test]
fn a_second_signal_ends_the_clean_up() {
    let project = gated(
        "
        steps:
          - id: a
            run: echo a >> log; sh await never
            finally: [{id: slow, run: echo slow >> log; sleep 100}]
        finally: [{id: outer, run: echo outer >> log}]
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("a");
    runner.signal(SIGTERM);
    project.until_logged("slow");
    runner.stop(SIGTERM).exits(143);
    assert_eq!(project.log(), "a slow");
    assert_eq!(project.state()["status"], "interrupted");
}
