//! `restart --skip` and `--output`: a step was done by hand.

use serde_json::json;

use crate::support::advice::harmless;
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    steps:
      - {id: build, run: sh work}
      - {id: upload, run: sh work; echo url=auto >> $FLOWRUN_OUTPUT}
      - {id: announce, run: "sh work ${{ steps.upload.outputs.url }}"}
      - {id: archive, run: sh work}
    "#;

#[test]
fn a_skipped_step_gives_the_outputs_supplied_for_it() {
    let p = failed(PROCESS, "upload");
    let args = ["--skip", "upload", "--output", "url=a=b", "--output", "n=007"];
    p.restart(&args).ok();
    assert_eq!(p.ran(), "a=b archive");
    let upload = p.step("upload");
    assert_eq!(upload["status"], "skipped");
    assert_eq!(upload["outputs"], json!({"url": "a=b", "n": "007"}));
}

#[test]
fn the_history_of_a_skipped_step_is_kept() {
    let p = failed(PROCESS, "upload");
    p.restart(&["--skip", "upload", "--output", "url=x"]).ok();
    p.cli(&["status", "r"]).ok().prints("skipped");
    let logs = p.cli(&["logs", "r", "upload"]).ok();
    assert!((logs.stdout + &logs.stderr).contains("upload is broken"));
}

#[test]
fn a_skip_and_its_outputs_outlast_later_restarts() {
    let p = failed(PROCESS, "upload").broken("manual");
    p.restart(&["--skip", "upload", "--output", "url=manual"]).exits(1);
    p.mend();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "manual manual archive");
}

#[test]
fn an_output_that_was_not_supplied_is_never_empty_text() {
    let p = failed(PROCESS, "upload");
    let finished = p.restart(&["--skip", "upload"]).says("url");
    assert_ne!(finished.code, 0);
    assert_eq!(p.ran(), "");
}

#[test]
fn a_step_that_has_not_been_reached_can_be_skipped() {
    let p = failed(PROCESS, "upload");
    p.restart(&["--skip", "archive"]).ok();
    assert_eq!(p.ran(), "upload auto");
}

#[test]
fn an_item_of_a_loop_that_has_not_started_can_be_skipped_if_there_is_one() {
    let p = failed("steps: [{id: a, run: sh work}, {id: e, for_each: [x, y], run: sh work}]", "a");
    harmless(&p, &["restart", "r", "--skip", "e[2]"]).exits(2).says("e[2]");
    p.restart(&["--skip", "e[1]"]).ok();
    assert_eq!(p.ran(), "a e[0]");
}

#[test]
fn a_skip_can_be_taken_back_with_from() {
    let p = failed(PROCESS, "upload");
    p.restart(&["--skip", "upload", "--output", "url=x"]).ok();
    p.restart(&["--from", "upload"]).ok();
    assert_eq!(p.ran(), "x archive upload auto archive");
}

#[test]
fn a_step_an_item_or_a_whole_loop_can_be_skipped() {
    for (path, ran) in [
        ("each[1]/a", "each[1]/b each[2]/a each[2]/b last"),
        ("each[1]", "each[2]/a each[2]/b last"),
        ("each[2]/a", "each[1]/a each[1]/b each[2]/b last"),
        ("each", "last"),
    ] {
        let p = project(
            "steps: [{id: each, for_each: [x, y, z], call: c.yaml}, {id: last, run: sh work}]",
        )
        .with("c.yaml", "steps: [{id: a, run: sh work}, {id: b, run: sh work}]")
        .failed_at("each[1]/a");
        p.restart(&["--skip", path]).ok();
        assert_eq!(p.ran(), ran, "{path}");
        assert_eq!(p.step(path)["status"], "skipped");
    }
}

#[test]
fn a_skipped_item_keeps_its_place_in_the_results() {
    let p = failed(
        r#"
        steps:
          - {id: each, for_each: [a, b], run: sh work; echo by=step >> $FLOWRUN_OUTPUT}
        outputs:
          all: ${{ steps.each.results.map(r, [r.item, r.status, r.outputs.by]) }}
        "#,
        "each[0]",
    );
    let run = p.restart(&["--skip", "each[0]", "--output", "by=hand", "--json"]);
    let all = json!([["a", "skipped", "hand"], ["b", "succeeded", "step"]]);
    assert_eq!(run.ok().json()["outputs"]["all"], all);
}

#[test]
fn a_failed_finally_can_be_skipped() {
    let p = failed(
        "{steps: [{id: a, run: sh work}], finally: [{id: y, run: sh work}, {id: z, run: sh work z}]}",
        "@finally/y",
    );
    p.restart(&["--skip", "@finally/y"]).ok();
    assert_eq!(p.step("@finally/z")["status"], "succeeded");
    assert_eq!(p.step("a")["attempts"], 1);
}

#[test]
fn a_skip_that_makes_no_sense_is_an_error_that_changes_nothing() {
    let p = failed(PROCESS, "upload");
    for (args, code, said) in [
        ("--skip uplaod", 2, "upload"),
        ("--skip upload[0]", 2, "upload[0]"),
        ("--skip build", 5, "build"),
        ("--output url=x", 2, "--skip"),
        ("--skip upload --output url", 2, "NAME=VALUE"),
    ] {
        let args: Vec<_> = ["restart", "r"].into_iter().chain(args.split(' ')).collect();
        harmless(&p, &args).exits(code).says(said);
    }
}
