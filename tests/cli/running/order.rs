//! Which steps wait for which, and how many programs run at once.

use crate::support::{Project, each, gated};

#[test]
fn a_step_without_needs_waits_for_every_step_above_it() {
    let project = gated(
        "
        steps:
          - {id: slow, run: sh await quick-done; echo slow >> log}
          - {id: quick, needs: [], run: echo quick >> log}
          - {id: release, needs: [quick], run: touch quick-done}
          - {id: last, run: echo last >> log}
        ",
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "quick slow last");
}

#[test]
fn needs_may_name_a_step_further_down() {
    each(["steps", "parallel"], |block| {
        let project = Project::new(&format!(
            "
            steps:
              - id: block
                {block}:
                  - {{id: c, needs: [a, b], run: echo c >> log}}
                  - {{id: b, needs: [a], run: echo b >> log}}
                  - {{id: a, needs: [], run: echo a >> log}}
            "
        ));
        project.run(&[]).ok();
        assert_eq!(project.log(), "a b c");
    });
}

/// Parallel steps with one script, in which `$N` is the step's number, from 1.
fn fan(width: usize, script: &str) -> Project {
    let steps: String = (1..=width)
        .map(|n| format!("    - {{id: s{n}, env: {{N: {n}}}, run: '{script}'}}\n"))
        .collect();
    gated(&format!("steps:\n  - id: fan\n    parallel:\n{steps}"))
}

#[test]
fn at_least_eight_programs_run_together_by_default() {
    let project = fan(8, "touch $N; for n in {1..8}; do sh await $n; done");
    project.run(&[]).ok();
}

#[test]
fn jobs_bounds_the_programs_that_run_at_once() {
    each([1, 3], |jobs| {
        // No step ends before all the slots have been used.
        let script = format!(
            "echo + >> log; test $(wc -l < log) -lt {jobs} || touch full; \
             sh await full; echo - >> log"
        );
        let project = fan(9, &script);
        project.run(&["--jobs", &jobs.to_string()]).ok();
        let log = project.log();
        let running = log.split(' ').scan(0, |running, mark| {
            *running += if mark == "+" { 1 } else { -1 };
            Some(*running)
        });
        assert_eq!(running.max(), Some(jobs), "{log}");
    });
}

#[test]
fn blocks_calls_and_waits_hold_no_slot() {
    let project = Project::new(
        "
        steps:
          - id: fan
            parallel:
              - {id: nap, sleep: 1h}
              - {id: patient, run: echo patient >> log; exit 1, retry: {count: 1, interval: 1h}}
              - id: block
                steps:
                  - {id: child, call: child.yaml}
        ",
    )
    .with("child.yaml", "steps: [{id: a, run: true}, {id: b, run: echo child >> log}]");
    let _runner = project.start(&["--jobs", "1"]);
    project.until_logged("patient");
    project.until_logged("child");
}

#[test]
fn zero_jobs_is_bad_usage() {
    fan(1, "true").run(&["--jobs", "0"]).exits(2).says("--jobs");
}

#[test]
fn lines_of_different_steps_never_mix() {
    let script = r#"for _ in {1..300}; do printf "<$N"; printf "$N"; echo "$N>"; done"#;
    let stdout = fan(4, script).run(&[]).ok().stdout;
    for n in 1..=4 {
        let line = format!("<{n}{n}{n}>");
        assert_eq!(stdout.lines().filter(|found| *found == line).count(), 300);
    }
}
