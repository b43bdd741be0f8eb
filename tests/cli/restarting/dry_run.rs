//! `restart --dry-run`: the plan, and nothing else.

use std::collections::BTreeSet;
use std::fs;

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::advice::{harmless, plan, planned};
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    inputs: {v: {default: old}}
    steps:
      - {id: build, run: sh work}
      - {id: each, for_each: [a, b], run: sh work}
      - {id: ship, steps: [{id: upload, run: "sh work ${{ inputs.v }}"}]}
    "#;

#[test]
fn the_plan_names_every_step_with_a_reason() {
    let plan = plan(&failed(PROCESS, "each[1]"), &[]);
    assert_eq!(plan["id"], "r");
    assert_eq!(plan["changes"], json!([]));
    assert_eq!(plan["refusals"], json!([]));
    assert_eq!(planned(&plan, "keep"), ["build", "each[0]"]);
    assert_eq!(planned(&plan, "run"), ["each", "each[1]", "ship", "ship/upload"]);
    for step in plan["steps"].as_array().unwrap() {
        assert_ne!(step["reason"].as_str().unwrap(), "", "{step}");
    }
}

#[test]
fn the_plan_is_also_written_for_people() {
    let p = failed(PROCESS, "each[1]");
    let shown = harmless(&p, &["restart", "r", "--dry-run"]).ok();
    shown.prints("build").prints("each[1]").prints("failed");
}

#[test]
fn the_plan_follows_the_options_and_the_edits_without_adopting_them() {
    let p = failed(PROCESS, "each[1]");
    p.edit("p.yaml", "upload", "publish");
    let plan = plan(&p, &["--skip", "each[1]", "--from", "each[0]", "--set", "v=new"]);
    assert_eq!(planned(&plan, "skip"), ["each[1]"]);
    assert_eq!(planned(&plan, "run"), ["each", "each[0]", "ship", "ship/publish"]);
    let changes = plan["changes"].to_string();
    assert!(changes.contains("p.yaml"), "{changes}");
    assert!(changes.contains("new"), "{changes}");
    p.restart(&["--pinned"]).ok();
    assert_eq!(p.ran(), "each[1] old");
}

#[test]
fn the_plan_says_which_key_makes_a_finished_step_run_again() {
    let p = failed(
        r#"
        steps:
          - {id: login, run: sh work, rerun_on_restart: true}
          - {id: build, run: touch app.bin, creates: [app.bin]}
          - {id: serve, run: sh work}
          - {id: test, run: sh work}
        finally: [{id: stop, run: sh work, undoes: [serve]}]
        "#,
        "test",
    );
    fs::remove_file(p.path("app.bin")).unwrap();
    let plan = plan(&p, &[]);
    for (n, why) in ["rerun_on_restart", "app.bin", "stop"].iter().enumerate() {
        let step = &plan["steps"][n];
        assert_eq!(step["action"], "run", "{step}");
        assert!(step["reason"].as_str().unwrap().contains(why), "{step}");
    }
}

#[test]
fn unknown_items_and_handlers_that_have_not_started_are_left_out() {
    let p = failed(
        r#"
        steps:
          - {id: list, run: sh work; echo a}
          - id: each
            for_each: ${{ lines(steps.list.stdout) }}
            steps: [{id: inner, run: sh work}]
          - {id: last, run: sh work, finally: [{id: tidy, run: sh work}]}
        "#,
        "list",
    );
    assert_eq!(planned(&plan(&p, &[]), "run"), ["list", "each", "last"]);
}

#[test]
fn a_list_that_is_worked_out_again_is_never_shown_as_it_was() {
    let p = failed("steps: [{id: e, for_each: [a, b], run: sh work}]", "e[1]");
    p.edit("p.yaml", "[a, b]", "[x, a, b]");
    let plan = plan(&p, &[]);
    let named = planned(&plan, "run").join(" ");
    assert!(["e", "e e[0] e[2]"].contains(&&*named), "{plan:#}");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "e[0] e[2]");
}

#[test]
fn the_plan_lists_every_refusal() {
    let p = failed(
        "steps: [{id: build, run: sh work old}, {id: pay, run: sh work, restartable: false}]",
        "pay",
    );
    p.edit("p.yaml", "old", "new");
    let plan = plan(&p, &[]);
    let refusals = plan["refusals"].as_array().unwrap();
    let steps: BTreeSet<_> = refusals.iter().flat_map(|it| it["step"].as_str()).collect();
    assert_eq!(steps, ["build", "pay"].into());
    assert!(refusals.iter().all(|refusal| refusal["reason"].is_string()));
    harmless(&p, &["restart", "r", "--dry-run"]).exits(5);
}

#[test]
fn a_dry_run_leaves_a_dead_runners_steps_alone() {
    let p = project("steps: [{id: a, run: sh work; sh work survived}]").held("a");
    let runner = p.start(&[]);
    p.until_logged("a");
    runner.stop(Signal::SIGKILL);
    assert_eq!(planned(&plan(&p, &[]), "run"), ["a"]);
    p.release();
    p.until_logged("survived");
}
