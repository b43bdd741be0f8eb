//! Many commands at once on one state directory that none of them finds ready.

use std::collections::BTreeSet;
use std::thread;

use super::assert_intact;
use crate::support::{Project, Runner};

const RUNS: usize = 64;

#[test]
fn sixty_four_runs_share_a_new_state_directory_with_status_and_prune() {
    let project = Project::new(
        "
        steps:
          - id: name
            run: echo $FLOWRUN_RUN_ID
          - id: each
            for_each: [a, b, c]
            concurrency: 3
            run: echo ${{ steps.name.stdout }}-${{ item }} >> log
        outputs:
          name: ${{ steps.name.stdout }}
        ",
    );
    thread::scope(|scope| {
        let runs = scope.spawn(|| {
            let start = |_| project.background(&["run", "p.yaml", "--json"]);
            let runners: Vec<Runner> = (0..RUNS).map(start).collect();
            for runner in runners {
                let run = runner.wait().ok().json();
                assert_eq!(run["outputs"]["name"], run["id"], "{run:#}");
            }
        });
        loop {
            let status = project.background(&["status", "--json"]);
            let prune = project.background(&["prune", "--older-than", "0"]);
            // A run that is starting or ending must not look as if its runner had died.
            for run in status.wait().ok().json().as_array().unwrap() {
                let status = run["status"].as_str().unwrap();
                assert!(["running", "succeeded"].contains(&status), "{run:#}");
            }
            prune.wait().ok();
            if runs.is_finished() {
                break;
            }
        }
    });
    let log = project.read("log");
    assert_eq!(log.lines().count(), RUNS * 3);
    assert_eq!(log.lines().collect::<BTreeSet<_>>().len(), RUNS * 3);
    assert_intact(&project.path(".flowrun"));
}
