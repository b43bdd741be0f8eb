//! However a random process fails, restarts bring it to the outputs of an undisturbed run, repeat
//! no finished step, and do what `--dry-run` said.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::Value;

use super::generated::{COMPUTED, REPEATED, generate};
use super::outline::lineage;
use crate::support::Project;
use crate::support::advice::{plan, planned};
use crate::support::work::Work;

type Paths = BTreeSet<String>;

/// The programs that ran since this was last asked, none of them twice.
#[track_caller]
fn ran(p: &Project) -> Paths {
    let log = p.ran();
    let paths: Paths = log.split_whitespace().map(str::to_owned).collect();
    assert_eq!(paths.len(), log.split_whitespace().count(), "{log}");
    paths
}

/// Asserts that the plan runs these programs, the steps around them and nothing else. It may stop
/// short at a loop whose items cannot be known.
#[track_caller]
fn assert_names(plan: &Value, programs: &Paths) {
    let named: BTreeSet<_> = planned(plan, "run").into_iter().collect();
    let mut expected = BTreeSet::new();
    for program in programs {
        let mut parent = "";
        for path in lineage(program) {
            let id = parent.rsplit('/').next().unwrap();
            let is_item = path[parent.len()..].starts_with('[');
            let unlisted = |other: &&str| !other.starts_with(&format!("{parent}["));
            let unknown = id.starts_with(REPEATED) && !named.contains(path)
                || id.starts_with(COMPUTED) && named.iter().all(unlisted);
            if is_item && unknown {
                break;
            }
            expected.insert(path);
            parent = path;
        }
    }
    assert_eq!(named, expected, "{plan:#}");
}

/// The outputs and the programs of a run in which nothing fails.
fn undisturbed(p: &Project) -> (Value, Paths) {
    let run = p.run(&["--json"]).ok().json();
    (run["outputs"].clone(), ran(p))
}

#[test]
fn restarts_after_random_failures_equal_an_undisturbed_run() {
    for seed in 0..12 {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let (outputs, mut to_do) = undisturbed(&generate(seed));
        let p = generate(seed);
        let rounds_with_failures = rng.usize(1..=4);
        for round in 0..=rounds_with_failures {
            let count = if round < rounds_with_failures { rng.usize(1..=3) } else { 0 };
            let broken = rng.choose_multiple(to_do.iter().cloned(), count);
            p.breaks(&broken.join(" "));
            let finished = if round > 0 {
                assert_names(&plan(&p, &[]), &to_do);
                p.restart(&[])
            } else if rng.bool() {
                p.run(&["--keep-going"])
            } else {
                p.run(&[])
            };
            finished.exits(if broken.is_empty() { 0 } else { 1 });
            for path in ran(&p) {
                assert!(to_do.contains(&path), "{path} ran after it had succeeded");
                if !broken.contains(&path) {
                    to_do.remove(&path);
                }
            }
        }
        assert_eq!(to_do, Paths::new());
        assert_eq!(p.state()["outputs"], outputs);
    }
}

#[test]
fn a_restart_from_a_random_step_does_what_the_plan_said() {
    for seed in 12..18 {
        println!("seed {seed}");
        let mut rng = Rng::with_seed(seed);
        let p = generate(seed);
        let (outputs, programs) = undisturbed(&p);
        let steps: BTreeSet<_> = programs.iter().flat_map(|path| lineage(path)).collect();
        for from in rng.choose_multiple(steps, 2) {
            println!("--from {from}");
            let plan = plan(&p, &["--from", from]);
            let run = p.restart(&["--from", from, "--json"]).ok().json();
            let ran = ran(&p);
            assert_names(&plan, &ran);
            let mut within =
                (programs.iter()).filter(|path| lineage(path).any(|step| step == from));
            assert!(within.all(|path| ran.contains(path)), "{ran:?}");
            assert_eq!(run["outputs"], outputs);
        }
    }
}
