//! Clean-up can undo finished work, and a restart never builds on work that is gone.

use nix::sys::signal::Signal;

use crate::support::Project;
use crate::support::advice::refused;
use crate::support::work::{Work, failed, project};

const STEPS: &str = "steps: [{id: up, run: sh work up}, {id: seed, run: sh work seed}, {id: test, run: sh work test}]";

/// The steps above with a handler `down`, in each place where one can clean up after them.
fn owners(undoes: &str) -> [Project; 4] {
    let down = format!("{{id: down, run: sh work down, {undoes}}}");
    let pass_on = "{id: pass, fail: rolled back}";
    let guarded = format!("{STEPS}\nfinally: [{down}]");
    [
        project(&guarded),
        project("steps: [{id: it, call: c.yaml}]").with("c.yaml", &guarded),
        project(&format!("steps: [{{id: it, {STEPS}, finally: [{down}]}}]")),
        project(&format!("steps: [{{id: it, {STEPS}, catch: [{down}, {pass_on}]}}]")),
    ]
    .map(|p| p.failed_at("test"))
}

/// What ran, less the handler, which a `catch` does not repeat after a success.
fn work_done(p: &Project) -> String {
    p.ran().trim_end_matches(" down").to_owned()
}

#[test]
fn a_restart_does_again_the_steps_that_a_handler_undid_and_no_others() {
    for (undoes, ran) in [
        ("undoes: [up]", "up test"),
        ("undoes: [seed, up]", "up seed test"),
        ("undoes: []", "test"),
    ] {
        for p in owners(undoes) {
            p.restart(&[]).ok();
            assert_eq!(work_done(&p), ran, "{}", p.read("p.yaml"));
        }
    }
}

#[test]
fn a_handler_that_does_not_say_what_it_undoes_stops_a_restart() {
    for p in owners("") {
        let refusal = refused(&p, &[]).says("down");
        refusal.says("undoes").says("--from").says("--force");
        p.restart(&["--force"]).ok();
        assert_eq!(work_done(&p), "test");
    }
}

#[test]
fn adding_undoes_to_the_file_is_a_way_out() {
    let p = failed(&format!("{STEPS}\nfinally: [{{id: down, run: sh work down}}]"), "test");
    p.edit("p.yaml", "id: down", "id: down, undoes: [up]");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "up test down");
}

#[test]
fn from_is_a_way_out_when_it_leaves_nothing_to_build_on() {
    let p = failed(&format!("{STEPS}\nfinally: [{{id: down, run: sh work down}}]"), "test");
    p.restart(&["--from", "up"]).ok();
    assert_eq!(p.ran(), "up seed test down");
}

#[test]
fn a_silent_handler_is_no_obstacle_where_nothing_builds_on_what_it_guarded() {
    let down = "finally: [{id: down, run: sh work down}]";
    for (process, broken, ran) in [
        (format!("{STEPS}\n{down}"), "up", "up seed test down"),
        (format!("{STEPS}\n{down}"), "down", "down"),
        (
            format!("steps: [{{id: it, {STEPS}, {down}}}, {{id: last, run: sh work}}]"),
            "last",
            "last",
        ),
        (
            format!("steps: [{{id: first, run: sh work}}, {{id: own, run: sh work, {down}}}]"),
            "own",
            "own down",
        ),
        (
            format!("{STEPS}\nfinally: [{{id: down, if: error == null, run: sh work down}}]"),
            "test",
            "test down",
        ),
        (
            format!(
                "steps: [{{id: up, rerun_on_restart: true, run: sh work}}, {{id: test, run: sh work}}]\n{down}"
            ),
            "test",
            "up test down",
        ),
    ] {
        let p = failed(&process, broken);
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran, "{process}");
    }
}

#[test]
fn a_handler_undoes_only_once_it_has_started() {
    for (keys, broken, ran) in
        [("if: error == null", "test", "test down"), ("", "test down", "up test down")]
    {
        let p = failed(
            &format!("{STEPS}\nfinally: [{{id: down, run: sh work down, undoes: [up], {keys}}}]"),
            broken,
        );
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran, "{keys}");
    }
}

#[test]
fn a_crash_undoes_nothing_but_the_clean_up_after_a_signal_does() {
    for (signal, ran) in [(Signal::SIGKILL, "test down"), (Signal::SIGTERM, "up test down")] {
        let p =
            project(&format!("{STEPS}\nfinally: [{{id: down, run: sh work down, undoes: [up]}}]"));
        p.holds("test");
        let runner = p.start(&[]);
        p.until_logged("test");
        runner.stop(signal);
        p.ran();
        p.release();
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran, "{signal}");
    }
}

#[test]
fn when_only_the_clean_up_failed_nothing_is_set_up_again() {
    let p = failed(
        &format!("{STEPS}\nfinally: [{{id: down, run: sh work down, undoes: [up]}}]"),
        "down",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "down");
}

#[test]
fn a_steps_own_handler_can_undo_an_earlier_step() {
    let p = failed(
        r#"
        steps:
          - {id: up, run: sh work}
          - {id: test, run: sh work, finally: [{id: down, run: sh work down, undoes: [up]}]}
        "#,
        "test",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "up test down");
}

#[test]
fn what_a_finished_steps_handler_undid_is_done_again_too() {
    let p = failed(
        r#"
        steps:
          - {id: up, run: sh work}
          - {id: test, run: sh work, finally: [{id: down, run: sh work, undoes: [up]}]}
          - {id: last, run: sh work}
        "#,
        "last",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "up last");
}

#[test]
fn an_items_handler_undoes_that_items_steps_only() {
    let p = failed(
        r#"
        steps:
          - id: each
            for_each: [a, b]
            steps: [{id: up, run: sh work}, {id: test, run: sh work}]
            finally: [{id: down, run: "true", undoes: [up]}]
        "#,
        "each[1]/test",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "each[1]/up each[1]/test");
}

#[test]
fn undoing_a_step_that_is_not_safe_to_repeat_needs_force() {
    let p = failed(
        r#"
        steps:
          - {id: pay, run: sh work, restartable: false}
          - {id: ship, run: sh work}
        finally:
          - {id: refund, if: error != null, run: sh work, undoes: [pay]}
        "#,
        "ship",
    );
    refused(&p, &[]).says("pay");
    p.restart(&["--force"]).ok();
    assert_eq!(p.ran(), "pay ship");
}

#[test]
fn undoes_must_stand_in_a_handler_and_name_a_step() {
    for (process, hint) in [
        (format!("{STEPS}\nfinally: [{{id: down, run: sh work, undoes: [sead]}}]"), "`seed`"),
        ("steps: [{id: a, run: sh work}, {id: b, run: sh work, undoes: [a]}]".into(), "finally"),
    ] {
        project(&process).run(&[]).exits(2).says(hint);
    }
}
