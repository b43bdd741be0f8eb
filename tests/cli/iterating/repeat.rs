//! `repeat`: rounds until a condition holds.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::work::{Work, failed, project};

const PAGES: &str = r#"
    steps:
      - id: page
        repeat: {until: "result.outputs.next == 'xxxx'", max: 10}
        env:
          CURSOR: "${{ previous == null ? '' : previous.outputs.next }}"
        run: |
          sh work "${{ index }}:$CURSOR"
          echo "next=${CURSOR}x" >> "$FLOWRUN_OUTPUT"
    outputs:
      last: ${{ steps.page.outputs.next }}
    "#;

#[test]
fn each_round_sees_the_one_before_and_the_last_gives_the_result() {
    let p = project(PAGES);
    let run = p.run(&["--json"]).ok().json();
    assert_eq!(p.ran(), "0: 1:x 2:xx 3:xxx");
    assert_eq!(run["outputs"]["last"], "xxxx");
    assert_eq!(p.step("page[1]")["outputs"]["next"], "xx");
}

#[test]
fn there_is_one_round_at_least_and_max_at_most() {
    for (until, code, ran) in [
        ("true", 0, "poll[0]"),
        ("${{ result.stdout == '1' }}", 0, "poll[0] poll[1]"),
        ("result.stdout == '2'", 0, "poll[0] poll[1] poll[2]"),
        ("result.stdout == '3'", 1, "poll[0] poll[1] poll[2]"),
    ] {
        let p = project(
            r#"
            steps:
              - id: poll
                repeat: {until: "UNTIL", max: 3}
                run: sh work; echo $FLOWRUN_INDEX
            "#,
        );
        p.edit("p.yaml", "UNTIL", until);
        let run = p.run(&["--json"]).exits(code).json();
        assert_eq!(p.ran(), ran, "{until}");
        assert_eq!(run["error"]["kind"] == "limit", code == 1, "{until}");
    }
}

#[test]
fn an_exit_code_can_be_polled_for() {
    let p = project(
        r#"
        steps:
          - id: poll
            repeat: {until: result.exit_code == 0, max: "${{ 2 + 3 }}"}
            ok_exit_codes: [0, 7]
            run: sh work
        "#,
    );
    p.breaks("poll[0] poll[1]");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "poll[0] poll[1] poll[2]");
}

#[test]
fn rounds_are_at_least_the_interval_apart() {
    let p = project(
        "steps: [{id: poll, repeat: {until: 'false', interval: 150ms, max: 3}, run: date +%s%3N >> log}]",
    );
    p.run(&[]).exits(1);
    let times: Vec<u64> = p.log().split(' ').map(|t| t.parse().unwrap()).collect();
    assert_eq!(times.len(), 3);
    assert!(times.windows(2).all(|t| t[1] - t[0] >= 149), "{times:?}");
}

#[test]
fn no_interval_follows_the_last_round() {
    for (until, code) in [("true", 0), ("false", 1)] {
        let p = project(&format!(
            "steps: [{{id: poll, repeat: {{until: '{until}', interval: 1h, max: 1}}, run: sh work}}]"
        ));
        p.run(&[]).exits(code);
    }
}

#[test]
fn a_signal_ends_the_wait_between_rounds() {
    let p = project(
        "steps: [{id: poll, repeat: {until: 'false', interval: 1h, max: 2}, run: sh work}]",
    );
    let runner = p.start(&[]);
    p.until_status("poll[0]", "succeeded");
    runner.stop(Signal::SIGTERM).exits(143);
    assert_eq!(p.ran(), "poll[0]");
    assert_eq!(p.state()["status"], "interrupted");
}

#[test]
fn each_round_has_its_own_retries() {
    let p = project(
        r#"
        steps:
          - id: poll
            repeat: {until: result.stdout == '1', max: 5}
            retry: {count: 1, interval: 0}
            run: sh work ${{ index }}.${{ attempt }}; echo ${{ index }}
        "#,
    );
    p.breaks("0.1 1.1");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "0.1 0.2 1.1 1.2");
}

#[test]
fn handlers_run_once_for_the_whole_repeat() {
    for (broken, ran) in [
        ("", "poll[0] poll[1] poll[2] limit poll/@finally/tidy"),
        ("poll[1]", "poll[0] poll[1] exit poll/@finally/tidy"),
    ] {
        let p = project(
            r#"
            steps:
              - id: poll
                repeat: {until: "false", max: 3}
                run: sh work
                catch: [{id: note, run: "sh work ${{ error.kind }}"}]
                finally: [{id: tidy, run: sh work}]
            "#,
        );
        p.breaks(broken);
        p.run(&[]).ok();
        assert_eq!(p.ran(), ran);
        assert_eq!(p.step("poll")["status"], "recovered");
    }
}

#[test]
fn on_failure_discards_the_whole_repeat() {
    let p = project(
        r#"
        steps:
          - {id: poll, repeat: {until: "false", max: 3}, on_failure: continue, run: sh work}
          - {id: after, run: "sh work ${{ steps.poll.status }}"}
        "#,
    );
    p.breaks("poll[1]");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "poll[0] poll[1] discarded");
}

#[test]
fn a_faulty_condition_fails_the_repeat_and_once_fixed_costs_no_round() {
    let p = project(
        r#"
        steps:
          - id: poll
            repeat: {until: result.outputs.dnoe == 'yes', max: 3}
            run: sh work; echo done=yes >> "$FLOWRUN_OUTPUT"
        "#,
    );
    let run = p.run(&["--json"]).exits(1).says("dnoe").json();
    assert_eq!(run["error"]["kind"], "expression");
    p.edit("p.yaml", "dnoe", "done");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "poll[0]");
}

#[test]
fn a_restart_goes_on_at_the_failed_round_with_the_one_before_restored() {
    let p = failed(PAGES, "2:xx");
    assert_eq!(p.state()["error"]["step"], "page[2]");
    let run = p.restart(&["--json"]).ok().json();
    assert_eq!(p.ran(), "2:xx 3:xxx");
    assert_eq!(run["outputs"], json!({"last": "xxxx"}));
}

#[test]
fn a_restart_gives_a_failed_repeat_a_full_max() {
    let process = "steps: [{id: poll, repeat: {until: 'false', max: 3}, run: sh work}]";
    for (broken, ran) in [("", "poll[3] poll[4] poll[5]"), ("poll[1]", "poll[1] poll[2] poll[3]")] {
        let p = failed(process, broken);
        p.restart(&[]).exits(1);
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn an_interrupted_repeat_has_only_the_rest_of_its_max() {
    let p = project("steps: [{id: poll, repeat: {until: 'false', max: 3}, run: sh work}]");
    p.holds("poll[1]");
    let runner = p.start(&[]);
    p.until_logged("poll[1]");
    runner.stop(Signal::SIGTERM).exits(143);
    p.release();
    p.restart(&[]).exits(1);
    assert_eq!(p.ran(), "poll[0] poll[1] poll[1] poll[2]");
}

#[test]
fn a_round_is_done_again_with_those_that_built_on_it() {
    let p = project(PAGES);
    p.run(&[]).ok();
    p.ran();
    p.restart(&["--from", "page[2]"]).ok();
    assert_eq!(p.ran(), "2:xx 3:xxx");
}
