//! Generated dependency graphs that stop midway and are restarted.

use fastrand::Rng;
use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::json;

use crate::support::{Project, each, gated};

const STEPS: usize = 40;

/// For each step, the steps that it needs. All have lower numbers, so there is no cycle.
struct Graph(Vec<Vec<usize>>);

impl Graph {
    fn generate(rng: &mut Rng) -> Self {
        let needs = |step| {
            let count = rng.usize(..4);
            rng.choose_multiple(0..step, count)
        };
        Self((0..STEPS).map(needs).collect())
    }

    /// A process that lists the steps in any order. A step fails if what it needs is not done, and
    /// while `broken-N` exists; it waits while `stuck-N` does.
    fn project(&self, rng: &mut Rng) -> Project {
        let mut steps = Vec::new();
        for (step, needs) in self.0.iter().enumerate() {
            let checks: String = needs.iter().map(|n| format!("test -e done-{n}\n")).collect();
            let script = format!(
                "{checks}echo {step} >> log\ntest ! -e broken-{step}\n\
                 test ! -e stuck-{step} || sh await never\n: > done-{step}"
            );
            let needs: Vec<_> = needs.iter().map(|n| format!("s{n}")).collect();
            steps.push(json!({"id": format!("s{step}"), "needs": needs, "run": script}));
        }
        rng.shuffle(&mut steps);
        gated(&json!({"steps": steps}).to_string())
    }

    fn depends_on(&self, step: usize, other: usize) -> bool {
        (self.0[step].iter()).any(|&need| need == other || self.depends_on(need, other))
    }
}

fn executions(project: &Project) -> [usize; STEPS] {
    let mut counts = [0; STEPS];
    for line in project.read("log").lines() {
        counts[line.parse::<usize>().unwrap()] += 1;
    }
    counts
}

#[test]
fn after_a_failure_only_the_failed_step_runs_twice() {
    each(0..10, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let graph = Graph::generate(rng);
        let project = graph.project(rng);
        let broken = rng.usize(..STEPS / 2);
        project.touch(&format!("broken-{broken}"));

        let jobs = rng.u8(1..9).to_string();
        let keep_going = rng.bool();
        let mut options = vec!["--jobs", &jobs];
        options.extend(keep_going.then_some("--keep-going"));
        project.run(&options).exits(1);
        for (step, count) in executions(&project).into_iter().enumerate() {
            if graph.depends_on(step, broken) {
                assert_eq!(count, 0, "step {step}");
            } else if keep_going {
                assert_eq!(count, 1, "step {step}");
            }
        }

        project.shell("rm broken-*; flowrun restart r").ok();
        let mut expected = [1; STEPS];
        expected[broken] = 2;
        assert_eq!(executions(&project), expected);
    });
}

#[test]
fn after_a_signal_or_a_crash_no_recorded_step_runs_twice() {
    each(100..108, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let project = Graph::generate(rng).project(rng);
        let stuck = rng.usize(STEPS / 2..STEPS);
        project.touch(&format!("stuck-{stuck}"));
        let runner = project.start(&[]);
        project.until_logged(&stuck.to_string());
        runner.stop(if seed % 2 == 0 { SIGTERM } else { SIGKILL });

        let stopped = project.state();
        assert_eq!(stopped["status"], "interrupted");
        project.shell("rm stuck-*; flowrun restart r").ok();
        for (step, count) in executions(&project).into_iter().enumerate() {
            let in_flight = (stopped["steps"].as_array().unwrap().iter()).any(|record| {
                record["path"] == format!("s{step}") && record["status"] == "interrupted"
            });
            assert!(count == 1 || (count == 2 && in_flight), "{step}: {count}");
        }
    });
}
