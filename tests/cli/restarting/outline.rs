//! The step behind each path of a generated process, worked out without asking flowrun.

use std::collections::BTreeMap;

use serde_json::Value;

use super::features::body_key;
use super::generated::Files;

/// `a[1]/b` gives `a`, `a[1]` and `a[1]/b`.
pub fn lineage(path: &str) -> impl Iterator<Item = &str> {
    let ends = path.match_indices(['[', '/']).map(|(end, _)| &path[..end]);
    ends.chain([path])
}

pub fn is_within(path: &str, outer: &str) -> bool {
    lineage(path).any(|step| step == outer)
}

/// A loop is not in here itself: its items are, each with the loop's keys.
#[derive(Clone, Default)]
pub struct Outline(BTreeMap<String, Value>);

impl Outline {
    /// What is known already stays, since `--pinned` goes back to the files before an edit.
    pub fn learn(&mut self, files: &Files) {
        let mut new = Self::default();
        new.process(files, "p.yaml", "");
        self.0.append(&mut new.0);
    }

    /// Null if the path is a loop as a whole, or a handler as a whole.
    pub fn at(&self, path: &str) -> &Value {
        let step = self.0.get(path).or_else(|| self.0.get(path.strip_suffix("@call")?));
        step.unwrap_or(&Value::Null)
    }

    pub fn is_program(&self, path: &str) -> bool {
        self.at(path)["run"].is_string()
    }

    pub fn paths(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn process(&mut self, files: &Files, name: &str, prefix: &str) {
        self.steps(files, &files[name]["steps"], prefix);
        self.steps(files, &files[name]["finally"], &format!("{prefix}@finally/"));
    }

    fn steps(&mut self, files: &Files, steps: &Value, prefix: &str) {
        for step in steps.as_array().into_iter().flatten() {
            let mut path = format!("{prefix}{}", step["id"].as_str().unwrap());
            if self.0.contains_key(&path) {
                path += "@call";
            }
            let items = match length(step) {
                Some(length) => (0..length).map(|index| format!("{path}[{index}]")).collect(),
                None => vec![path.clone()],
            };
            for item in &items {
                self.0.insert(item.clone(), step.clone());
                if let Some(child) = step["call"].as_str() {
                    self.process(files, child, &format!("{item}/"));
                } else if let Some(key) = body_key(step) {
                    self.steps(files, &step[key], &format!("{item}/"));
                }
                for slot in ["catch", "on_cancel", "finally"] {
                    // Rounds share their `catch` and `finally`.
                    let is_shared = step["repeat"].is_object() && slot != "on_cancel";
                    if !is_shared || *item == items[0] {
                        let owner = if is_shared { &path } else { item };
                        self.steps(files, &step[slot], &format!("{owner}/@{slot}/"));
                    }
                }
            }
        }
    }
}

fn length(step: &Value) -> Option<usize> {
    match &step["for_each"] {
        Value::Array(items) => Some(items.len()),
        // A computed list is `range(N + 0 * …)`.
        Value::String(list) => list.split_once("range(")?.1.split(' ').next()?.parse().ok(),
        _ => step["repeat"]["max"].as_u64().map(|max| max as usize),
    }
}
