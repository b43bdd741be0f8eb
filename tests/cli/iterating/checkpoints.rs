//! A restarted `for_each` does only its unfinished items.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::advice::refused;
use crate::support::work::{Work, failed, project};

const LOOP: &str = r#"
    steps:
      - id: each
        for_each: [a, b, c, d]
        run: sh work ${{ item }}; echo old-${{ item }}
    outputs:
      said: ${{ steps.each.results.map(r, r.stdout) }}
    "#;

#[test]
fn a_restart_begins_at_the_failed_item_and_restores_the_earlier_results() {
    let p = failed(LOOP, "c");
    let run = p.restart(&["--json"]).ok().json();
    assert_eq!(p.ran(), "c d");
    let said = json!(["old-a", "old-b", "old-c", "old-d"]);
    assert_eq!(run["outputs"]["said"], said);
}

#[test]
fn a_loop_that_kept_going_redoes_only_its_failed_items() {
    let p = project(LOOP).broken("a c");
    p.run(&["--keep-going"]).exits(1);
    assert_eq!(p.ran(), "a b c d");
    p.breaks("a");
    p.restart(&[]).exits(1);
    assert_eq!(p.ran(), "a c");
    p.mend();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "a");
}

#[test]
fn equal_items_have_separate_checkpoints() {
    let p = failed("steps: [{id: each, for_each: [x, x, x], run: sh work}]", "each[1]");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "each[1] each[2]");
}

#[test]
fn the_stored_list_stands_though_the_files_behind_it_have_changed() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: ${{ glob('*.csv') }}
            run: sh work ${{ item }}; rm ${{ item }}
        "#,
    );
    for file in ["b.csv", "c.csv", "d.csv"] {
        p.touch(file);
    }
    let p = p.failed_at("c.csv");
    p.touch("a.csv");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "c.csv d.csv");
    p.restart(&["--from", "each"]).ok();
    assert_eq!(p.ran(), "a.csv");
}

#[test]
fn a_stopped_loop_redoes_only_the_items_that_were_under_way() {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let p = project(
            "steps: [{id: each, for_each: [a, b, c, d, e], concurrency: 2, run: 'sh work ${{ item }}'}]",
        );
        p.holds("a d");
        let runner = p.start(&[]);
        p.until_logged("a");
        p.until_logged("d");
        runner.stop(signal).exits(128 + signal as i32);
        assert_eq!(p.ran_sorted(), "a b c d");
        p.release();
        p.restart(&[]).ok();
        assert_eq!(p.ran_sorted(), "a d e", "{signal}");
    }
}

#[test]
fn discarded_and_recovered_items_are_not_tried_again() {
    let p = failed(
        r#"
        steps:
          - id: each
            for_each: [discard, recover, fail]
            run: |
              test ${{ item }} != discard || echo on_failure=continue >> "$FLOWRUN_CONTROL"
              sh work ${{ item }}
            catch:
              - {id: mend, undoes: [], run: "test ${{ item }} = recover"}
        "#,
        "discard recover fail",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "fail");
}

#[test]
fn a_fix_reaches_the_unfinished_items_and_the_finished_ones_stand() {
    let p = failed(LOOP, "c");
    p.edit("p.yaml", "old", "new");
    let run = p.restart(&["--json"]).ok().json();
    assert_eq!(p.ran(), "c d");
    let said = json!(["old-a", "old-b", "new-c", "new-d"]);
    assert_eq!(run["outputs"]["said"], said);
}

#[test]
fn an_edited_list_is_adopted_and_finished_items_stand() {
    for (list, ran, said) in [
        ("[a, b, x, d]", "x d", "a b x d"),
        ("[a, b, d]", "d", "a b d"),
        ("[a, b, c, d, e]", "c d e", "a b c d e"),
        ("[a, b]", "", "a b"),
        // A result follows its item, and is never passed off as that of another.
        ("[x, a, b, c]", "x c", "x a b c"),
        ("[b, c, a, a]", "c a", "b c a a"),
    ] {
        let p = failed(LOOP, "c");
        p.edit("p.yaml", "[a, b, c, d]", list);
        let run = p.restart(&["--json"]).ok().json();
        assert_eq!(p.ran(), ran, "{list}");
        let said: Vec<_> = said.split(' ').map(|item| format!("old-{item}")).collect();
        assert_eq!(run["outputs"]["said"], json!(said), "{list}");
    }
}

#[test]
fn attempts_and_logs_follow_an_item_that_an_edit_has_moved() {
    let p = failed(LOOP, "c");
    p.edit("p.yaml", "[a, b, c, d]", "[x, a, b, c]");
    p.restart(&[]).ok();
    assert_eq!(p.step("each[2]")["attempts"], 1);
    assert_eq!(p.step("each[3]")["attempts"], 2);
    p.cli(&["logs", "r", "each[2]"]).ok().prints("old-b");
}

#[test]
fn an_edit_to_a_loop_that_has_finished_is_refused() {
    for (old, new) in [("[a, b]", "[a, b, c]"), ("work x", "work y")] {
        let p = failed(
            "steps: [{id: each, for_each: [a, b], run: sh work x}, {id: last, run: sh work}]",
            "last",
        );
        p.edit("p.yaml", old, new);
        refused(&p, &[]).says("each");
    }
}
