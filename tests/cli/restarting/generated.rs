//! Random nestings of blocks, calls, loops and parallel steps, in which every result feeds the
//! process's outputs.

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

pub fn generate(seed: u64) -> Project {
    let mut generator = Generator { rng: Rng::with_seed(seed), project: project(""), ids: 0 };
    generator.file("p.yaml", 3, 24);
    generator.project
}

struct Generator {
    rng: Rng,
    project: Project,
    ids: usize,
}

impl Generator {
    /// `budget` is roughly how many programs may run in there.
    fn file(&mut self, name: &str, depth: usize, budget: usize) {
        let mut process = self.block("steps", "inputs.before", depth, budget);
        process["inputs"] = json!({"before": {"default": "start"}});
        self.project.write(name, &format!("{process:#}"));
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
        let mut step = self.action(number, before, depth, budget);
        let id = format!("{kind}{number}");
        step["id"] = json!(id);
        for (key, value) in iterator.as_object().unwrap() {
            step[key] = value.clone();
        }
        if step["for_each"].is_null() {
            return (step, format!("steps.{id}.outputs.v"));
        }
        step["concurrency"] = json!(self.rng.usize(1..=3));
        step["keep_going"] = json!(self.rng.bool());
        (step, format!("steps.{id}.results.map(r, r.outputs.v)"))
    }

    fn action(&mut self, number: usize, before: &str, depth: usize, budget: usize) -> Value {
        let text = format!("after ${{{{ {before} }}}}");
        match if depth == 0 { 0 } else { self.rng.u8(..4) } {
            0 => json!({"run": LEAF, "env": {"BEFORE": text}}),
            1 => self.block("steps", before, depth - 1, budget),
            2 => self.block("parallel", before, depth - 1, budget),
            _ => {
                let file = format!("child{number}.yaml");
                self.file(&file, depth - 1, budget);
                json!({"call": file, "with": {"before": text}})
            }
        }
    }
}
