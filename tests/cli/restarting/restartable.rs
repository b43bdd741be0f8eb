//! `restartable: false`: a step that is not safe to repeat.

use nix::sys::signal::Signal;

use crate::support::advice::refused;
use crate::support::work::{Work, failed, project};

const PAYMENT: &str = r#"
    steps:
      - {id: quote, run: sh work}
      - {id: pay, run: sh work, restartable: false}
      - {id: mail, run: sh work}
    "#;

#[test]
fn a_restart_that_would_repeat_it_refuses_until_it_is_skipped_or_forced() {
    for (args, ran) in [(&["--skip", "pay"][..], "mail"), (&["--force"], "pay mail")] {
        let p = failed(PAYMENT, "pay");
        refused(&p, &[]).says("--skip pay").says("--force");
        p.restart(args).ok();
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn it_is_no_obstacle_before_it_has_started_or_after_it_has_succeeded() {
    for (broken, ran) in [("quote", "quote pay mail"), ("mail", "mail")] {
        let p = failed(PAYMENT, broken);
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn a_faulty_expression_does_not_count_as_having_started() {
    let p = failed(
        r#"
        steps:
          - {id: quote, set: {sum: 5}}
          - {id: pay, run: "sh work ${{ from_json('oops') }}", restartable: false}
        "#,
        "",
    );
    p.edit("p.yaml", "from_json('oops')", "steps.quote.outputs.sum");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "5");
}

#[test]
fn an_interrupted_attempt_counts_as_having_started() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let p = project(PAYMENT).held("pay");
        let runner = p.start(&[]);
        p.until_logged("pay");
        runner.stop(signal);
        refused(&p, &[]).says("pay");
        p.restart(&["--skip", "pay"]).ok();
        assert_eq!(p.ran(), "quote pay mail");
    }
}

#[test]
fn force_holds_for_one_restart_only() {
    let p = failed(PAYMENT, "pay").broken("pay");
    p.restart(&["--force"]).exits(1);
    refused(&p, &[]).says("pay");
}

#[test]
fn from_does_not_repeat_it_without_force() {
    let p = failed(PAYMENT, "mail");
    for path in ["quote", "pay"] {
        refused(&p, &["--from", path]).says("pay");
    }
    p.restart(&["--from", "quote", "--force"]).ok();
    assert_eq!(p.ran(), "quote pay mail");
}

#[test]
fn only_its_own_retry_key_repeats_it() {
    let pay = "{id: pay, run: sh work pay, restartable: false}";
    let retry = "retry: {count: 2, interval: 0}";
    let engine_wide = ["--retry-count", "2", "--retry-interval", "0"];
    for (process, args, ran) in [
        (
            format!("steps: [{{id: pay, run: sh work, restartable: false, {retry}}}]"),
            &[][..],
            "pay pay pay",
        ),
        (format!("defaults: {{{retry}}}\nsteps: [{pay}]"), &[], "pay"),
        (format!("steps: [{pay}]"), &engine_wide, "pay"),
        (format!("steps: [{{id: block, {retry}, steps: [{pay}]}}]"), &[], "pay"),
        (format!("steps: [{{id: child, {retry}, call: c.yaml}}]"), &[], "pay"),
        (
            "steps: [{id: child, retry: {count: 2, interval: 0, resume: true}, call: c.yaml}]"
                .into(),
            &[],
            "pay",
        ),
    ] {
        let p = project(&process).with("c.yaml", &format!("steps: [{pay}]"));
        p.breaks("pay");
        p.run(args).exits(1);
        assert_eq!(p.ran(), ran, "{process}");
    }
}

#[test]
fn a_call_around_it_is_retried_only_where_that_does_not_repeat_it() {
    for (broken, resume, ran) in [
        ("quote", false, "quote quote"),
        ("mail", false, "quote pay mail"),
        ("mail", true, "quote pay mail mail"),
    ] {
        let p = project(&format!(
            "steps: [{{id: c, call: c.yaml, retry: {{count: 1, interval: 0, resume: {resume}}}}}]"
        ))
        .with("c.yaml", PAYMENT);
        p.breaks(&format!("c/{broken}"));
        p.run(&[]).exits(1);
        assert_eq!(p.ran().replace("c/", ""), ran);
    }
}

#[test]
fn once_done_by_hand_it_is_not_repeated_by_a_retry_around_it() {
    let p = project("steps: [{id: c, call: c.yaml, retry: {count: 1, interval: 0}}]")
        .with("c.yaml", PAYMENT)
        .failed_at("c/pay")
        .broken("c/mail");
    p.restart(&["--skip", "c/pay"]).exits(1);
    assert!(!p.log().contains("pay"), "{}", p.log());
}

#[test]
fn each_failed_item_must_be_decided() {
    let p = failed(
        "steps: [{id: pay, for_each: [a, b, c], keep_going: true, restartable: false, run: sh work}]",
        "pay[0] pay[2]",
    );
    refused(&p, &[]).says("pay[0]").says("pay[2]");
    refused(&p, &["--skip", "pay[0]"]).says("pay[2]");
    p.restart(&["--skip", "pay[0]", "--skip", "pay[2]"]).ok();
    assert_eq!(p.ran(), "");
}

#[test]
fn the_file_as_it_is_now_decides() {
    let p = failed(PAYMENT, "pay");
    p.edit("p.yaml", ", restartable: false", "");
    refused(&p, &["--pinned"]).says("pay");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "pay mail");
}

#[test]
fn status_says_where_a_run_restarts_or_why_it_cannot() {
    let shown = failed(PAYMENT, "mail").cli(&["status", "r"]);
    shown.ok().prints("flowrun restart r").prints("mail");
    let shown = failed(PAYMENT, "pay").cli(&["status", "r"]);
    shown.ok().prints("restartable").prints("--skip pay");
}
