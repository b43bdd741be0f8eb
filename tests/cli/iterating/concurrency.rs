//! Several items at a time.

use serde_json::json;

use crate::support::Project;
use crate::support::work::{Work, project};

const LOOP: &str = r#"
    inputs:
      width: {type: int, default: 2}
    steps:
      - id: each
        for_each: [a, b, c, d, e]
        concurrency: ${{ inputs.width }}
        run: sh work ${{ item }}; echo ${{ item }}
    outputs:
      said: ${{ steps.each.results.map(r, r.stdout) }}
    "#;

/// The most items that were under way at once, when each waits until `width` have started.
fn most_at_once(concurrency: usize, jobs: usize, width: usize) -> usize {
    let p = Project::new(
        r#"
        steps:
          - id: each
            for_each: ${{ range(9) }}
            concurrency: CONCURRENCY
            timeout: 1m
            run: |
              echo in >> log
              until test "$(grep -c in log)" -ge "$WIDTH"; do sleep 0.01; done
              echo out >> log
        "#,
    )
    .env("WIDTH", &width.to_string());
    p.edit("p.yaml", "CONCURRENCY", &concurrency.to_string());
    p.run(&["--jobs", &jobs.to_string()]).ok();
    let (mut now, mut most) = (0, 0);
    for line in p.read("log").lines() {
        now = if line == "in" { now + 1 } else { now - 1 };
        most = now.max(most);
    }
    most
}

#[test]
fn the_lesser_of_concurrency_and_jobs_bounds_the_items_under_way() {
    for (concurrency, jobs, width) in [(1, 8, 1), (3, 8, 3), (8, 2, 2), (100, 100, 9)] {
        assert_eq!(most_at_once(concurrency, jobs, width), width);
    }
}

#[test]
fn a_slow_item_holds_up_no_other_and_keeps_its_place_in_the_results() {
    let p = project(LOOP).held("a");
    let runner = p.start(&["--json"]);
    p.until_status("each[4]", "succeeded");
    p.release();
    let run = runner.wait().ok().json();
    assert_eq!(run["outputs"]["said"], json!(["a", "b", "c", "d", "e"]));
}

#[test]
fn after_a_failure_items_under_way_finish_and_no_new_one_starts() {
    let p = project(LOOP).held("a b").broken("b");
    let runner = p.start(&[]);
    p.until_logged("a");
    p.holds("a");
    p.until_status("each[1]", "failed");
    p.release();
    runner.wait().exits(1);
    assert_eq!(p.ran_sorted(), "a b");
    assert_eq!(p.step("each[0]")["status"], "succeeded");
}

#[test]
fn a_computed_concurrency_below_one_fails_the_loop() {
    let p = project(LOOP);
    p.run(&["--set", "width=0"]).exits(1).says("concurrency");
    assert_eq!(p.ran(), "");
}

#[test]
fn a_waiting_item_keeps_its_place() {
    let p = project(
        r#"
        steps:
          - id: each
            for_each: [a, b, c]
            concurrency: 2
            steps:
              - {id: ask, run: "sh work ${{ item }}"}
              - {id: answer, wait_for: go}
        "#,
    );
    p.run(&[]).exits(3);
    assert_eq!(p.ran_sorted(), "a b");
    p.cli(&["signal", "r", "go"]).ok();
    p.cli(&["scheduler", "--once"]).ok();
    assert_eq!(p.ran(), "c");
}

#[test]
fn loops_and_calls_hold_no_job_slot() {
    let p = project("steps: [{id: outer, for_each: [a, b], concurrency: 2, call: c.yaml}]")
        .with("c.yaml", "steps: [{id: inner, for_each: [x, y], concurrency: 2, run: sh work}]");
    p.run(&["--jobs", "1"]).ok();
    assert_eq!(
        p.ran_sorted(),
        "outer[0]/inner[0] outer[0]/inner[1] outer[1]/inner[0] outer[1]/inner[1]"
    );
}
