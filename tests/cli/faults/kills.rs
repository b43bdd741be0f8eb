//! kill -9 at random moments. `FLOWRUN_TEST_KILLS=1000` asks for more kills than the default.
//!
//! A step's value is its name and the values that it was given, so the run's outputs spell out the
//! whole flow of data. `log` gets `started VALUE` from each execution, and `recorded VALUE` from
//! whoever has proof that the value was stored: a step that was given it, or `status`.

use std::collections::BTreeSet;
use std::fs::OpenOptions;
use std::io::Write;
use std::time::{Duration, Instant};

use fastrand::Rng;
use nix::sys::signal::Signal;
use serde_json::Value;

use super::assert_intact;
use crate::support::{Project, Runner};

const DEFAULT_KILLS: usize = 60;
const KILLED: i32 = 128 + Signal::SIGKILL as i32;
const RESUME: &[&str] = &["run", "p.yaml", "--id", "r", "--resume", "--json"];
const RESTART: &[&str] = &["restart", "r", "--json"];

/// A step whose runner was killed lingers with its lock, for longer than a second copy would wait
/// for it. So any copy that a restart fails to stop shows as an overlap.
const STEP: &str = r#"
    value="$FLOWRUN_STEP#$FLOWRUN_INSTANCE_ITERATION($(echo "$*" | cksum | cut -d' ' -f1))"
    exec 9> "lock.$(echo "$FLOWRUN_STEP" | tr / .)"
    flock -w 5 9 || echo "overlap $value" >> log
    for given; do echo "recorded $given" >> log; done
    echo "started $value" >> log
    if test -e "killed.$RUNNER"; then sleep 20; fi
    echo "value=$value" >> "$FLOWRUN_OUTPUT"
    echo "$value"
"#;

const PARENT: &str = r#"
    steps:
      - id: first
        run: sh step
      - id: fork
        parallel:
          - id: flaky
            run: sh step ${{ steps.first.stdout }}; test "$FLOWRUN_ATTEMPT" -ge 3
            retry: {count: 2, interval: 2ms}
          - id: children
            for_each: [a, b, c]
            concurrency: 2
            call: child.yaml
            with: {given: "${{ steps.first.outputs.value }}"}
            retry: {count: 1, interval: 0}
          - id: hopeless
            run: sh step ${{ steps.first.stdout }}; exit 7
            retry: {count: 1, interval: 0}
            catch:
              - {id: mend, run: sh step, undoes: []}
              - {id: check, run: "sh step ${{ steps.mend.stdout }}", undoes: []}
            finally:
              - {id: tidy, run: sh step, undoes: []}
        outputs:
          flaky: ${{ steps.flaky.stdout }}
          children: ${{ steps.children.results.map(each, each.outputs.value) }}
          hopeless: ${{ steps.hopeless.status }}
      - id: optional
        run: sh step ${{ steps.fork.outputs.flaky }}; exit 1
        on_failure: continue
      - id: nap
        sleep: 2ms
      - id: poll
        repeat: {until: "result.stdout.startsWith('poll[2]')", max: 3}
        run: "sh step ${{ index == 0 ? steps.first.stdout : previous.stdout }}"
      - id: never
        if: steps.optional.status == 'succeeded'
        run: sh step
      - id: last
        run: sh step ${{ steps.poll.stdout }} ${{ steps.fork.outputs.children[2] }}
    finally:
      - {id: report, run: sh step, undoes: []}
    outputs:
      fork: ${{ steps.fork.outputs }}
      last: ${{ steps.last.outputs.value }}
"#;

/// Fails in its first iteration, so that its call is retried from the top.
const CHILD: &str = r#"
    inputs: {given: {}}
    steps:
      - id: fetch
        run: sh step ${{ inputs.given }}
      - id: block
        steps:
          - id: convert
            run: sh step ${{ steps.fetch.stdout }}
          - id: verify
            run: sh step ${{ steps.convert.stdout }}; test "$FLOWRUN_INSTANCE_ITERATION" -ge 2
        outputs: {value: "${{ steps.verify.stdout }}"}
    finally:
      - {id: release, run: sh step, undoes: []}
    outputs: {value: "${{ steps.block.outputs.value }}"}
"#;

fn project() -> Project {
    Project::new(PARENT).with("child.yaml", CHILD).with("step", STEP)
}

/// What a run comes to, which no kill may change.
#[derive(Debug, PartialEq)]
struct Ending {
    outputs: Value,
    statuses: BTreeSet<String>,
    started: BTreeSet<String>,
}

impl Ending {
    /// Also asserts that no step overlapped itself, or ran after it was recorded.
    fn checked(project: &Project) -> Self {
        let log = project.read("log");
        let (mut started, mut recorded) = (BTreeSet::new(), BTreeSet::new());
        for line in log.lines() {
            match line.split_once(' ') {
                Some(("recorded", value)) => recorded.insert(value),
                Some(("started", value)) if !recorded.contains(value) => {
                    started.insert(value.to_owned())
                }
                _ => panic!("a step overlapped itself or was repeated: {line}\n\n{log}"),
            };
        }
        assert_intact(&project.path(".flowrun"));
        let state = project.state();
        let steps = state["steps"].as_array().unwrap().iter();
        Self {
            outputs: state["outputs"].clone(),
            statuses: steps.map(|step| format!("{} {}", step["path"], step["status"])).collect(),
            started,
        }
    }
}

/// Logs the steps that `status` shows as succeeded.
fn log_recorded(project: &Project) {
    let state = project.state();
    let status = state["status"].as_str().unwrap();
    assert!(["interrupted", "succeeded"].contains(&status), "{state:#}");
    let steps = state["steps"].as_array().unwrap().iter();
    let lines: String = steps
        .filter(|step| step["status"] == "succeeded")
        .filter_map(|step| step["outputs"]["value"].as_str())
        .map(|value| format!("recorded {value}\n"))
        .collect();
    let log = OpenOptions::new().append(true).open(project.path("log"));
    log.unwrap().write_all(lines.as_bytes()).unwrap();
}

/// Kills a run's runners until one gets to the end or `most` are dead, and returns how many died.
fn harass(project: &Project, rng: &mut Rng, whole_run: Duration, most: usize) -> usize {
    for kills in 0..most {
        // Until a step has started, the run may not be stored, and then cannot be restarted.
        let stored = project.path("log").exists();
        let args = if stored && rng.bool() { RESTART } else { RESUME };
        let runner = Runner::spawn(project.command(args).env("RUNNER", kills.to_string()));
        // Skewed to early moments, when the state is being created or the restart planned.
        std::thread::sleep(whole_run.mul_f64(rng.f64().powi(3) / 2.0));
        project.touch(&format!("killed.{kills}"));
        let finished = runner.stop(Signal::SIGKILL);
        if finished.code != KILLED {
            // The runner before may have died just after its run succeeded.
            let too_late = args == RESTART && finished.code == 5;
            assert!(finished.code == 0 || too_late, "{finished:?}");
            assert_eq!(project.state()["status"], "succeeded", "{finished:?}");
            return kills;
        }
        // Not every time, so that a restart is often the first to open what the kill left.
        if stored && rng.bool() {
            log_recorded(project);
        }
    }
    project.cli(RESUME).ok();
    most
}

#[test]
fn a_run_killed_at_random_moments_ends_like_an_undisturbed_one() {
    let wanted = std::env::var("FLOWRUN_TEST_KILLS")
        .map_or(DEFAULT_KILLS, |kills| kills.parse().expect("FLOWRUN_TEST_KILLS is a number"));
    let undisturbed = project();
    let start = Instant::now();
    undisturbed.cli(RESUME).ok();
    let whole_run = start.elapsed();
    let expected = Ending::checked(&undisturbed);
    assert_eq!(expected.started.len(), 36, "{expected:#?}");

    let mut rng = Rng::with_seed(7);
    let (mut kills, mut runs) = (0, 0);
    while kills < wanted {
        let project = project();
        kills += harass(&project, &mut rng, whole_run, wanted - kills);
        runs += 1;
        let log = project.read("log");
        assert_eq!(Ending::checked(&project), expected, "run {runs}:\n{log}");
    }
    println!("{kills} kills in {runs} runs");
}
