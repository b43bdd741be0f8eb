//! How often a step is retried, and how long the waits are.

use crate::support::{Project, each};

fn retrying(retry: &str, script: &str) -> Project {
    Project::new(&format!("steps:\n  - id: a\n    retry: {retry}\n    run: {script}\n"))
}

#[test]
fn a_step_that_always_fails_executes_exactly_as_often_as_asked() {
    let rows = [
        ("0", "1"),
        ("1", "1 2"),
        ("{count: 3, interval: 0}", "1 2 3 4"),
        ("{attempts: 1}", "1"),
        ("{attempts: 3, interval: 0}", "1 2 3"),
        ("{count: 5, interval: 0, when: error.exit_code < 3}", "1 2 3"),
        ("{count: 5, interval: 0, when: attempt < 2}", "1 2"),
        ("{count: 5, when: '${{ error.exit_code == 75 }}'}", "1"),
        ("{count: 5, when: env.NO_SUCH_NAME == 'a'}", "1"),
    ];
    each(rows, |(retry, log)| {
        let project = retrying(retry, "echo $FLOWRUN_ATTEMPT >> log; exit $FLOWRUN_ATTEMPT");
        project.run(&[]).exits(1);
        assert_eq!(project.log(), log);
        assert_eq!(project.step("a")["attempts"], log.split(' ').count());
    });
}

#[test]
fn retries_stop_at_the_first_success_whose_result_counts() {
    let project = Project::new(
        "
        steps:
          - id: a
            retry: {count: 5, interval: 0}
            run: echo try $FLOWRUN_ATTEMPT; test $FLOWRUN_ATTEMPT = 3
          - {id: b, run: 'echo ${{ steps.a.stdout }} >> log'}
        ",
    );
    let run = project.run(&["--json"]).ok().json();
    assert!(run["error"].is_null(), "{run}");
    assert_eq!(project.step("a")["attempts"], 3);
    assert_eq!(project.log(), "try 3");
}

#[test]
fn when_can_read_what_the_step_said() {
    let project = retrying(
        r#"{count: 5, interval: 0, when: "error.stderr.contains('busy')"}"#,
        "test $FLOWRUN_ATTEMPT = 3 || echo busy >&2; exit 1",
    );
    project.run(&[]).exits(1);
    assert_eq!(project.step("a")["attempts"], 3);
}

#[test]
fn a_mistake_in_an_expression_is_retried_only_if_when_says_so() {
    each([("", 1), (", when: true", 3)], |(when, attempts)| {
        let retry = format!("{{count: 2, interval: 0{when}}}");
        let project = retrying(&retry, "echo ${{ env.NO_SUCH_NAME }}");
        project.run(&[]).exits(1);
        assert_eq!(project.step("a")["attempts"], attempts);
    });
}

#[test]
fn each_wait_is_at_least_what_the_settings_give() {
    // A wait of an hour, where `max_interval` should cut it, would outlast the test's patience.
    let rows: [(_, &[u64]); _] = [
        ("1", &[1000]),
        ("{count: 2, interval: 200ms}", &[200, 200]),
        ("{count: 3, interval: 100ms, backoff: 2}", &[100, 200, 400]),
        ("{count: 2, interval: 200ms, backoff: 1.5}", &[200, 300]),
        ("{count: 3, interval: 300ms, jitter: 0.2}", &[240; 3]),
        ("{count: 3, interval: 100ms, backoff: 36000, max_interval: 300ms}", &[100, 300, 300]),
    ];
    each(rows, |(retry, least)| {
        let project = retrying(retry, "date +%s%3N >> log; exit 1");
        project.run(&[]).exits(1);
        let log = project.log();
        let times: Vec<u64> = log.split(' ').map(|time| time.parse().unwrap()).collect();
        assert_eq!(times.len(), least.len() + 1);
        for (pair, least) in times.windows(2).zip(least) {
            assert!(pair[1] - pair[0] >= *least, "{times:?}");
        }
    });
}

#[test]
fn a_huge_backoff_does_not_overflow() {
    let retry = "{count: 120, interval: 1ms, backoff: 1000, max_interval: 1ms}";
    let project = retrying(retry, "false");
    project.run(&[]).exits(1);
    assert_eq!(project.step("a")["attempts"], 121);
}

#[test]
fn there_is_no_wait_after_the_last_attempt() {
    let project = retrying("{count: 1, interval: 1ms, backoff: 3600000}", "false");
    project.run(&[]).exits(1);
    assert_eq!(project.step("a")["attempts"], 2);
}
