//! `graph`: a process as a Mermaid flowchart.

use crate::definition::{Action, Block, Process, Step};
use crate::record::{NodeKind, Slot};

pub fn mermaid(process: &Process) -> String {
    let mut chart = Chart { text: "flowchart TD\n".into(), depth: 1, named: 0 };
    let names = chart.block(&process.steps);
    if let Some(finally) = &process.finally {
        let handler = chart.group("finally", "finally", |chart| drop(chart.block(finally)));
        let last = names
            .iter()
            .zip(&process.steps.order.dependants)
            .filter(|(_, dependants)| dependants.is_empty());
        last.for_each(|(name, _)| chart.line(&format!("{name} -.-> {handler}")));
    }
    chart.text
}

struct Chart {
    text: String,
    depth: usize,
    named: usize,
}

/// Text that stays text inside a quoted label.
fn escaped(text: &str) -> String {
    let escape = |c: char| {
        if c.is_alphanumeric() || " _-./".contains(c) {
            c.to_string()
        } else {
            format!("#{};", u32::from(c))
        }
    };
    text.chars().map(escape).collect()
}

impl Chart {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.depth));
    }

    /// An id such as `end` would be a keyword, and two may differ only in a hyphen.
    fn name(&mut self, id: &str) -> String {
        self.named += 1;
        format!("s{}_{}", self.named, id.replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
    }

    fn group(&mut self, id: &str, label: &str, fill: impl FnOnce(&mut Self)) -> String {
        let name = self.name(id);
        self.line(&format!("subgraph {name} [\"{label}\"]"));
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.line("end");
        name
    }

    fn block(&mut self, block: &Block) -> Vec<String> {
        let names: Vec<_> = block.steps.iter().map(|step| self.step(step)).collect();
        for (name, needs) in names.iter().zip(&block.order.needs) {
            needs.iter().for_each(|need| self.line(&format!("{} --> {name}", names[*need])));
        }
        names
    }

    fn step(&mut self, step: &Step) -> String {
        let mut marks = Vec::new();
        match &step.action {
            Action::Call { child, .. } => marks.push(format!("call {}", escaped(&child.file))),
            Action::WaitFor(name) => marks.push(format!("wait_for {}", escaped(name))),
            other => marks.extend(
                Some(other.kind())
                    .filter(|kind| !matches!(kind, NodeKind::Program | NodeKind::Block))
                    .map(|kind| kind.to_string()),
            ),
        }
        marks.extend(step.iteration.as_ref().map(|_| step.kind().to_string()));
        marks.extend(
            step.condition
                .as_ref()
                .map(|condition| format!("if {}", escaped(condition.value.source()))),
        );
        marks.extend(step.retry.as_ref().map(|_| "retry".into()));
        let label = escaped(&step.id)
            + &if marks.is_empty() { String::new() } else { format!(" ({})", marks.join(", ")) };
        let name = match &step.action {
            Action::Block { block, .. } => {
                self.group(&step.id, &label, |chart| drop(chart.block(block)))
            }
            action => {
                let (name, (open, close)) = (
                    self.name(&step.id),
                    if action.kind() == NodeKind::Call { ("[[", "]]") } else { ("[", "]") },
                );
                self.line(&format!("{name}{open}\"{label}\"{close}"));
                name
            }
        };
        for (slot, block) in
            Slot::HANDLERS.into_iter().filter_map(|slot| Some((slot, step.block(slot)?)))
        {
            let handler = self.group(slot.name(), slot.name(), |chart| drop(chart.block(block)));
            self.line(&format!("{name} -.-> {handler}"));
        }
        name
    }
}
