//! An operator takes random processes with handlers, retries, waits and locks through random
//! failures to success. Every command that flowrun prints on the way is accepted, every restart does
//! what `--dry-run` said, and nothing runs again unasked.
//!
//! `FLOWRUN_TEST_SEEDS=300` asks for that many seeds, and `FLOWRUN_TEST_SEEDS=41..42` for a range.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use fastrand::Rng;

use super::detours::{DETOURS, restart_at_a_step};
use super::features::generate;
use super::operator::{Operator, printed};

/// Quick seeds that between them reach all `FEATURES`, and all `EVENTS` twice, since parallel steps
/// may end in either order. A change to the generator may call for others.
const DEFAULT_SEEDS: [u64; 11] = [26, 51, 83, 86, 126, 180, 235, 239, 251, 276, 297];

/// Far more than any run needs once nothing is broken.
const MOST_ROUNDS: usize = 60;

const FEATURES: [&str; 26] = [
    "catch on a program",
    "catch on a block",
    "catch on a call",
    "catch that fails",
    "finally on a program",
    "finally on a block",
    "finally on a call",
    "finally on a process",
    "finally id in call and child",
    "on_cancel",
    "undoes a step",
    "no undoes",
    "retry of a program",
    "retry of a block",
    "retry of a call",
    "resume of a block",
    "resume of a call",
    "wait_for",
    "sleep",
    "async",
    "async with feedback",
    "restartable: false",
    "restartable: false in a handler",
    "lock on the run",
    "lock on a child",
    "on_failure: continue",
];

/// Words by which the transcript shows a kind of refusal, a way out, or a feature at work.
const EVENTS: [&str; 24] = [
    "is not safe to repeat (",
    "has no `undoes`",
    "has finished, and an edit",
    "the file no longer has that step",
    "is new, and comes before",
    "is new, and stands in",
    "replaces finished items",
    "holds the lock",
    "there is nothing to restart",
    "which is for good",
    "$ flowrun restart r --from",
    "$ flowrun restart r --skip",
    "$ flowrun restart r --force",
    "$ flowrun restart r --pinned",
    "$ flowrun signal",
    "$ flowrun scheduler",
    "$ flowrun cancel r --force",
    "has undone it",
    "retrying ",
    "recovered ",
    "discarded ",
    "/@catch/",
    "/@on_cancel/",
    "@call=",
];

/// Takes one process to success, and returns the features and events that this reached.
fn operate(seed: u64) -> BTreeSet<String> {
    let mut rng = Rng::with_seed(seed);
    let (files, mut reached) = generate(seed);
    let mut operator = Operator::new(files);
    let outline = operator.ledger.outline.clone();
    let mut programs = outline.paths();
    programs.retain(|path| outline.is_program(path));
    let mut detours = rng.choose_multiple(DETOURS, 3);
    rng.shuffle(&mut detours);
    let rounds_with_failures = rng.usize(2..=4);
    let keep_going = if rng.bool() { " --keep-going" } else { "" };
    let mut command = format!("flowrun run p.yaml --id r{keep_going}");

    for round in 0..MOST_ROUNDS {
        let count = if round < rounds_with_failures { 1 + programs.len() / 8 } else { 0 };
        let broken = rng.choose_multiple(programs.iter().copied(), count);
        let flaky = rng.choose_multiple(programs.iter().copied(), count);
        operator.breaks(&broken, &flaky);
        let finished = operator.follow(&command);
        let ways = operator.try_all_advice(&finished);
        let state = operator.project.state();
        if state["status"] == "succeeded" {
            let refused = operator.give("flowrun restart r").exits(5);
            operator.try_each(&printed(&refused));
            restart_at_a_step(operator.copy(), "--from", &mut rng);
            let heard = operator.heard();
            let events = EVENTS.into_iter().filter(|event| heard.contains(event));
            reached.extend(events.map(str::to_owned));
            return reached;
        }
        if state["restart"]["restartable"] == false {
            let refused = operator.give("flowrun restart r").exits(5);
            operator.try_each(&(&printed(&refused) - &ways));
        }
        if let Some(detour) = detours.pop() {
            detour(operator.copy(), &mut rng);
        }
        // A run that waits for a signal gets nowhere without it.
        let signal = ways.iter().find(|way| way.starts_with("flowrun signal"));
        let signal = signal.filter(|signal| **signal != command);
        let others: Vec<_> = ways.iter().filter(|way| !way.starts_with("flowrun signal")).collect();
        command = signal.or(rng.choice(others)).expect("status offers a way to go on").clone();
    }
    panic!("the run has not succeeded after {MOST_ROUNDS} commands");
}

fn seeds_asked_for() -> Option<Vec<u64>> {
    let asked = std::env::var("FLOWRUN_TEST_SEEDS").ok()?;
    let (first, end) = asked.split_once("..").unwrap_or(("0", &asked));
    let number = |text: &str| text.parse().expect("FLOWRUN_TEST_SEEDS is a number or a range");
    Some((number(first)..number(end)).collect())
}

#[test]
fn an_operator_who_follows_the_advice_gets_what_the_plans_said() {
    let asked = seeds_asked_for();
    let (mut reached, mut failed) = (BTreeSet::new(), Vec::new());
    for &seed in asked.as_deref().unwrap_or(&DEFAULT_SEEDS) {
        println!("seed {seed}");
        match catch_unwind(|| operate(seed)) {
            Ok(more) => reached.extend(more),
            Err(_) => failed.push(seed),
        }
    }
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    if asked.is_none() {
        let wanted = FEATURES.into_iter().chain(EVENTS);
        let missed: Vec<_> = wanted.filter(|name| !reached.contains(*name)).collect();
        assert!(missed.is_empty(), "the default seeds no longer reach {missed:?}");
    }
}
