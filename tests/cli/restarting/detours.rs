//! What else an operator may do to a stopped run, to bring up the refusals that failures alone do
//! not. Each detour is taken on a copy.

use fastrand::Rng;
use serde_json::{Value, json};

use super::features::{LOCK, PROGRAM, SPARE, body_key};
use super::generated::Files;
use super::operator::{Operator, printed};

pub type Detour = fn(Operator, &mut Rng);

pub const DETOURS: [Detour; 8] = [
    |copy, _| restart_edited(copy, |files| replace(files, "\"after ", "\"since ")),
    |copy, _| restart_edited(copy, remove_a_step),
    |copy, _| restart_edited(copy, add_steps),
    |copy, _| restart_with_other_items(copy),
    |copy, rng| restart_at_a_step(copy, "--from", rng),
    |copy, rng| restart_at_a_step(copy, "--skip", rng),
    |copy, _| cancel_with_broken_clean_up(copy),
    |copy, _| restart_while_the_lock_is_held(copy),
];

fn restart_edited(mut copy: Operator, edit: fn(&mut Files)) {
    copy.edit(edit);
    let finished = copy.give("flowrun restart r");
    copy.try_all_advice(&finished);
}

fn restart_with_other_items(mut copy: Operator) {
    for item in unfinished_listed_items(&copy.project.state()) {
        copy.ledger.forget(item);
    }
    restart_edited(copy, |files| replace(files, "\"same\"", "\"other\""));
}

/// An item with another value is other work, so its `restartable: false` steps have not run yet.
fn unfinished_listed_items(state: &Value) -> Vec<&str> {
    let steps = state["steps"].as_array().unwrap().iter();
    let unfinished = steps.filter(|step| step["status"] == "waiting" || step["status"] == "failed");
    let paths = unfinished.map(|step| step["path"].as_str().unwrap());
    paths
        .filter(|path| {
            path.ends_with(']') && path.rsplit('/').next().unwrap().starts_with("listed")
        })
        .collect()
}

fn replace(files: &mut Files, old: &str, new: &str) {
    for process in files.values_mut() {
        *process = process.to_string().replace(old, new).parse().unwrap();
    }
}

fn remove_a_step(files: &mut Files) {
    let steps = files.get_mut("p.yaml").unwrap()["steps"].as_array_mut().unwrap();
    steps.retain(|step| step["id"] != SPARE);
}

/// Puts a new step at the top of every process and block.
fn add_steps(files: &mut Files) {
    fn add(block: &mut Value, count: &mut usize) {
        let Some(key) = body_key(block) else { return };
        let steps = block[key].as_array_mut().unwrap();
        steps.iter_mut().for_each(|step| add(step, count));
        *count += 1;
        steps.insert(0, json!({"id": format!("new{count}"), "run": PROGRAM}));
    }
    files.values_mut().for_each(|process| add(process, &mut 0));
}

/// The step may be one that the flag cannot name, which gives a hint.
pub fn restart_at_a_step(mut copy: Operator, flag: &str, rng: &mut Rng) {
    let path = rng.choice(copy.ledger.outline.paths()).unwrap();
    let finished = copy.give(&format!("flowrun restart r {flag} '{path}'"));
    copy.try_each(&printed(&finished));
}

fn cancel_with_broken_clean_up(mut copy: Operator) {
    let outline = copy.ledger.outline.clone();
    let clean_up: Vec<_> =
        outline.paths().into_iter().filter(|path| path.contains("@finally/")).collect();
    copy.breaks(&clean_up, &[]);
    let cancelled = copy.give("flowrun cancel r").ok();
    // What is offered now is to try the clean-up again, which is the operator's word like --force.
    copy.ledger.forget_failures();
    copy.try_all_advice(&cancelled);
    let refused = copy.give("flowrun restart r").exits(5);
    copy.try_each(&printed(&refused));
}

fn restart_while_the_lock_is_held(mut copy: Operator) {
    // The scheduler that parks the holder would carry a waiting run on as well.
    if copy.files["p.yaml"]["lock"].is_null() || copy.project.state()["status"] == "waiting" {
        return;
    }
    let holder = json!({"lock": LOCK, "steps": [{"id": "nap", "sleep": "1h"}]});
    copy.project.write("holder.yaml", &holder.to_string());
    copy.project.cli(&["run", "holder.yaml", "--id", "holder", "--detach"]).ok();
    copy.project.cli(&["scheduler", "--once"]).ok();
    // The hint offers to restart the holder, which must not take an hour.
    copy.project.edit("holder.yaml", "1h", "1ms");
    let refused = copy.give("flowrun restart r --force").exits(5).says("holds the lock");
    copy.try_each(&printed(&refused));
}
