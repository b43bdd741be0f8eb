//! Adds handlers, retries, waits, locks and the like to a generated nesting.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use super::generated::{Files, skeleton};

/// The script of every program. The project's file `step` is `step.sh`.
pub const PROGRAM: &str = ". ./step";
/// The lock of `p.yaml`, if it has one.
pub const LOCK: &str = "outer";
/// The id of a step that nothing names, so that an edit can remove it.
pub const SPARE: &str = "spare";

/// A process's files, and the names of the features that they have.
pub fn generate(seed: u64) -> (Files, BTreeSet<String>) {
    let mut adder = Adder {
        rng: Rng::with_seed(!seed),
        files: skeleton(seed),
        ids: 0,
        has_signal: false,
        used: BTreeSet::new(),
    };
    adder.file("p.yaml", None, false);
    (adder.files, adder.used)
}

/// The key under which a block or a process has its steps.
pub fn body_key(step: &Value) -> Option<&'static str> {
    ["steps", "parallel"].into_iter().find(|key| step[key].is_array())
}

fn ids_inside(step: &Value) -> Vec<Value> {
    let inner = body_key(step).into_iter().flat_map(|key| step[key].as_array().unwrap());
    let programs = inner.filter(|step| step["id"] != SPARE && step["cancel"].is_null());
    programs.map(|step| step["id"].clone()).collect()
}

struct Adder {
    rng: Rng,
    files: Files,
    ids: usize,
    /// Each signal costs the operator two rounds, so a process has one `wait_for` at most.
    has_signal: bool,
    used: BTreeSet<String>,
}

impl Adder {
    fn one_in(&mut self, n: u8) -> bool {
        self.rng.u8(..n) == 0
    }

    /// Whether to add the feature here.
    fn adds(&mut self, feature: &str, one_in: u8) -> bool {
        let adds = self.one_in(one_in);
        self.used.extend(adds.then(|| feature.to_owned()));
        adds
    }

    fn id(&mut self, stem: &str) -> String {
        self.ids += 1;
        format!("{stem}{}", self.ids)
    }

    /// `shared` is an id in the `finally` of the call, for the file's own `finally` to have too.
    fn file(&mut self, name: &str, shared: Option<Value>, cancels: bool) {
        let mut process = self.files[name].clone();
        self.block(&mut process);
        if shared.is_some() || self.adds("finally on a process", 2) {
            process["finally"] = self.handler("tidy", &ids_inside(&process));
        }
        if let Some(id) = shared {
            process["finally"][0]["id"] = id;
        }
        if name == "p.yaml" {
            let spare = json!({"id": SPARE, "run": PROGRAM});
            process["steps"].as_array_mut().unwrap().insert(0, spare);
            if self.adds("lock on the run", 2) {
                process["lock"] = json!(LOCK);
            }
        } else if self.adds("lock on a child", 2) {
            // One name for all children, since two could be taken in opposite orders.
            process["lock"] = json!("inner");
        }
        if cancels {
            // It comes last, so that it stops no program between its work and its line in the log.
            let cancel = json!({"id": "quit", "cancel": "not today"});
            process["steps"].as_array_mut().unwrap().push(cancel);
        }
        self.files.insert(name.into(), process);
    }

    fn block(&mut self, block: &mut Value) {
        let key = body_key(block).unwrap();
        let steps = block[key].as_array_mut().unwrap();
        let mut above = None;
        for step in steps.iter_mut() {
            let ended = above.filter(|_| key == "steps" && step["needs"].is_null());
            self.step(step, ended);
            above = Some(step["id"].clone());
        }
        let wait = if !self.has_signal && self.adds("wait_for", 6) {
            self.has_signal = true;
            json!({"id": "gate", "wait_for": "go"})
        } else if self.adds("sleep", 6) {
            json!({"id": self.id("nap"), "sleep": "2ms"})
        } else {
            return;
        };
        steps.insert(self.rng.usize(..=steps.len()), wait);
    }

    /// `ended` is the id of a sibling that is sure to have ended before this step starts.
    fn step(&mut self, step: &mut Value, ended: Option<Value>) {
        let child = step["call"].as_str().map(str::to_owned);
        let kind = if child.is_some() {
            "call"
        } else if body_key(step).is_some() {
            self.block(step);
            "block"
        } else {
            step["run"] = json!(PROGRAM);
            "program"
        };
        self.policies(step, kind);

        let mut undoable: Vec<_> = ended.into_iter().chain([step["id"].clone()]).collect();
        if step["repeat"].is_null() {
            undoable.extend(ids_inside(step));
        }
        if self.adds(&format!("catch on a {kind}"), 4) {
            step["catch"] = self.handler("rescue", &undoable);
            if self.adds("catch that fails", 2) {
                let fail = json!({"id": self.id("give-up"), "fail": "no luck"});
                step["catch"].as_array_mut().unwrap().push(fail);
            }
        }
        if self.adds(&format!("finally on a {kind}"), if kind == "call" { 2 } else { 4 }) {
            step["finally"] = self.handler("tidy", &undoable);
        }
        let Some(child) = child else { return };
        let cancels = self.adds("on_cancel", 3);
        if cancels {
            step["on_cancel"] = self.handler("refund", &undoable);
        }
        let shares = step["finally"].is_array() && self.adds("finally id in call and child", 2);
        self.file(&child, shares.then(|| step["finally"][0]["id"].clone()), cancels);
    }

    fn policies(&mut self, step: &mut Value, kind: &str) {
        if self.adds(&format!("retry of a {kind}"), 3) {
            step["retry"] = json!({"count": 1, "interval": "1ms"});
            if kind != "program" && self.adds(&format!("resume of a {kind}"), 2) {
                step["retry"]["resume"] = json!(true);
            }
        }
        if self.adds("restartable: false", if kind == "program" { 4 } else { 12 }) {
            step["restartable"] = json!(false);
        }
        if self.adds("on_failure: continue", 8) {
            step["on_failure"] = json!("continue");
        }
        if self.adds("async", 14) {
            step["async"] = json!(true);
        } else if step["retry"].is_object() && self.adds("async with feedback", 4) {
            step["async"] = json!({"feedback": true});
        }
    }

    fn handler(&mut self, stem: &str, undoable: &[Value]) -> Value {
        let count = if self.one_in(4) { 2 } else { 1 };
        let step = |_| {
            let mut step = json!({"id": self.id(stem), "run": PROGRAM});
            if self.adds("undoes a step", 3) {
                step["undoes"] = json!([self.rng.choice(undoable)]);
            } else if !self.adds("no undoes", 2) {
                step["undoes"] = json!([]);
            }
            if self.adds("restartable: false in a handler", 10) {
                step["restartable"] = json!(false);
            }
            step
        };
        (0..count).map(step).collect()
    }
}
