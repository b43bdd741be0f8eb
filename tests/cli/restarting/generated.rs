//! Random nestings of blocks, calls, loops and parallel steps, in which every result feeds the
//! process's outputs.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::Project;
use crate::support::work::project;

/// The ids of loops whose items are not known beforehand start with one of these.
pub const COMPUTED: &str = "computed";
pub const REPEATED: &str = "repeated";

/// A digest of the step's path and of the value before it, so a wrong or stale result shows.
const LEAF: &str =
    r#"sh work; echo "v=$(echo "$FLOWRUN_STEP $BEFORE" | cksum)" >> "$FLOWRUN_OUTPUT""#;

/// Processes by the names of their files. The run starts at `p.yaml`.
pub type Files = BTreeMap<String, Value>;

pub fn generate(seed: u64) -> Project {
    let mut generator = Generator::new(seed, false);
    generator.file("p.yaml", 3, 24);
    let project = project("");
    write(&project, &generator.files);
    project
}

/// A smaller nesting, for `features` to add to.
pub fn skeleton(seed: u64) -> Files {
    let mut generator = Generator::new(seed, true);
    generator.file("p.yaml", 2, 6);
    generator.files
}

pub fn write(project: &Project, files: &Files) {
    for (name, process) in files {
        project.write(name, &format!("{process:#}"));
    }
}

struct Generator {
    rng: Rng,
    files: Files,
    ids: usize,
    calls: usize,
    /// In a skeleton, files share ids, and a step that was skipped, recovered or discarded may be
    /// read although it has no outputs.
    is_skeleton: bool,
}

impl Generator {
    fn new(seed: u64, is_skeleton: bool) -> Self {
        Self { rng: Rng::with_seed(seed), files: Files::new(), ids: 0, calls: 0, is_skeleton }
    }

    /// `budget` is roughly how many programs may run in there.
    fn file(&mut self, name: &str, depth: usize, budget: usize) {
        let callers_ids = self.is_skeleton.then(|| std::mem::take(&mut self.ids));
        let mut process = self.block("steps", "inputs.before", depth, budget);
        self.ids = callers_ids.unwrap_or(self.ids);
        process["inputs"] = json!({"before": {"default": "start"}});
        self.files.insert(name.into(), process);
    }

    /// A block's steps and outputs. `outer` is an expression that any of the steps may read.
    fn block(&mut self, kind: &str, outer: &str, depth: usize, budget: usize) -> Value {
        let count = self.rng.usize(2..=3).min(budget);
        let mut steps: Vec<Value> = Vec::new();
        let mut values: Vec<String> = Vec::new();
        for n in 0..count {
            let needed = (n > 0 && self.rng.u8(..4) == 0).then(|| self.rng.usize(..n));
            let before = match needed {
                Some(needed) => &values[needed],
                None if n > 0 && kind == "steps" => &values[n - 1],
                None => outer,
            };
            let (mut step, value) = self.step(before, depth, budget / count);
            if let Some(needed) = needed {
                step["needs"] = json!([steps[needed]["id"]]);
            }
            steps.push(step);
            values.push(value);
        }
        json!({kind: steps, "outputs": {"v": format!("${{{{ [{}] }}}}", values.join(", "))}})
    }

    /// A step, and an expression for its value.
    fn step(&mut self, before: &str, depth: usize, budget: usize) -> (Value, String) {
        self.ids += 1;
        let number = self.ids;
        let times = self.rng.usize(2..=3).min(budget);
        let (kind, iterator) = match self.rng.u8(..7) {
            0 | 1 => ("listed", json!({"for_each": vec!["same"; times]})),
            2 => {
                let list = format!("${{{{ range({times} + 0 * size({before})) }}}}");
                (COMPUTED, json!({"for_each": list}))
            }
            3 => {
                let until = format!("index == {}", times - 1);
                (REPEATED, json!({"repeat": {"until": until, "max": times}}))
            }
            _ => ("single", json!({})),
        };
        let budget = if kind == "single" { budget } else { budget / times };
        let mut step = self.action(before, depth, budget);
        let id = format!("{kind}{number}");
        step["id"] = json!(id);
        for (key, value) in iterator.as_object().unwrap() {
            step[key] = value.clone();
        }
        if step["for_each"].is_null() {
            return (step, self.value_of(&format!("steps.{id}")));
        }
        step["concurrency"] = json!(self.rng.usize(1..=3));
        step["keep_going"] = json!(self.rng.bool());
        (step, format!("steps.{id}.results.map(r, {})", self.value_of("r")))
    }

    fn value_of(&self, result: &str) -> String {
        let value = format!("{result}.outputs.v");
        if self.is_skeleton { format!("(has({value}) ? {value} : 'none')") } else { value }
    }

    fn action(&mut self, before: &str, depth: usize, budget: usize) -> Value {
        let text = format!("after ${{{{ {before} }}}}");
        match if depth == 0 { 0 } else { self.rng.u8(..4) } {
            0 => json!({"run": LEAF, "env": {"BEFORE": text}}),
            1 => self.block("steps", before, depth - 1, budget),
            2 => self.block("parallel", before, depth - 1, budget),
            _ => {
                self.calls += 1;
                let file = format!("child{}.yaml", self.calls);
                self.file(&file, depth - 1, budget);
                json!({"call": file, "with": {"before": text}})
            }
        }
    }
}
