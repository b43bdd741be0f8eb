//! Faults of flowrun that `operated.rs` has found, and leaves out. Delete each with its fix.

use serde_json::Value;

use super::outline::lineage;
use crate::support::Finished;

/// Whether a printed command was refused through a known fault. `previous` is the last command
/// that was accepted, and `state` the run as it is now.
pub fn explain_refusal(previous: &str, command: &str, refusal: &Finished, state: &Value) -> bool {
    let says = |text: &str| refusal.code == 5 && refusal.stderr.contains(text);
    let follows_signal = previous.starts_with("flowrun signal");
    // `status` goes on offering a signal that has been sent, until a runner takes it.
    let is_sent_already = follows_signal && command == previous && says("is answered or over");
    // `signal` offers a plain restart without asking whether that needs a decision.
    let needs_decision = follows_signal
        && command == "flowrun restart r"
        && state["restart"]["restartable"] == false
        && !state["restart"]["ways"].to_string().contains("\"flowrun restart r\"");
    // A way out may name a step in a cancelled child, which `--skip` and `--from` cannot reach.
    let reaches_into_cancelled = says("was cancelled or skipped");
    // A way out may `--skip` an item that is skipped already, in a loop that `--from` has emptied.
    let skips_again = refusal.code == 2
        && refusal.stderr.lines().any(|line| {
            let item = line.strip_prefix("error: --skip ");
            let item = item.and_then(|item| item.strip_suffix(": that loop has no items so far"));
            item.is_some_and(|item| was_skipped(state, item))
        });
    // A way out may `--skip` the finished block or call that its own `--from` reaches into.
    let words = shlex::split(command).unwrap();
    let from = words.windows(2).filter(|pair| pair[0] == "--from").map(|pair| &pair[1]);
    let skips_around_from = from
        .flat_map(|from| lineage(from).filter(move |outer| outer != from))
        .any(|outer| says(&format!("--skip {outer}: only an unfinished step")));
    is_sent_already || needs_decision || reaches_into_cancelled || skips_again || skips_around_from
}

/// A step that was skipped before the run came to the step around it stays skipped, as it should.
/// But later plans say that it starts anew.
pub fn plans_skipped_step(plan: &Value, path: &str, state: &Value) -> bool {
    let has_not_run = |outer: &str| {
        let mut lines = plan["steps"].as_array().unwrap().iter();
        lines.any(|line| line["path"] == outer && line["reason"] == "it has not run")
    };
    lineage(path)
        .skip_while(|outer| !has_not_run(outer))
        .skip(1)
        .any(|step| was_skipped(state, step))
}

fn was_skipped(state: &Value, step: &str) -> bool {
    let mut notes = state["notes"].as_array().unwrap().iter();
    notes.any(|note| note["text"] == format!("{step} is skipped by an operator"))
}

/// When an edit to a list replaces an unfinished item, the new item runs a `restartable: false` step
/// unasked, although the old one has run it. These are the items that such an edit replaces.
pub fn unfinished_listed_items(state: &Value) -> Vec<&str> {
    let steps = state["steps"].as_array().unwrap().iter();
    let unfinished = steps.filter(|step| step["status"] == "waiting" || step["status"] == "failed");
    let paths = unfinished.map(|step| step["path"].as_str().unwrap());
    paths
        .filter(|path| {
            path.ends_with(']') && path.rsplit('/').next().unwrap().starts_with("listed")
        })
        .collect()
}
