use std::path::Path;
use std::rc::Rc;

use super::*;
use crate::definition::Bundle;
use crate::record::{Ending, Failure, Status, Time, Transition};

fn definition(text: &str) -> Definition {
    let mut bundle = Bundle::default();
    bundle.root = "p.yaml".into();
    bundle.files.insert("p.yaml".into(), text.into());
    Definition::stored(&bundle).unwrap()
}

/// A run of one file, whose steps have ended as stated, in that order.
struct Stopped {
    definition: Definition,
    nodes: Nodes,
}

impl Stopped {
    fn new(text: &str, steps: &[(&str, Status)]) -> Self {
        let definition = definition(text);
        let steps = steps.iter().map(|(path, status)| {
            let at = definition.root.locate(path).unwrap();
            (at.key.clone(), at.step().unwrap().kind(), *status)
        });
        let root = (Key::root(), NodeKind::Instance, Status::Failed);
        let nodes =
            [root].into_iter().chain(steps).zip(1..).map(|((key, kind, status), number)| {
                let ending = match status {
                    Status::Failed => Ending::Failed(Failure::limit("it broke").at(&key)),
                    _ => Ending::Succeeded,
                };
                let mut node = Node::new(number);
                for transition in [
                    Transition::Begin(kind),
                    Transition::StartAttempt { row: number },
                    Transition::Act,
                    Transition::EndWork(ending),
                    Transition::Settle { status, error: None },
                ] {
                    node.apply(transition, Time(number.into()));
                }
                (key, node)
            });
        Self { nodes: Nodes(nodes.collect()), definition }
    }

    fn facts(&self) -> Facts<'_> {
        Facts {
            nodes: &self.nodes,
            definition: &self.definition,
            stored: &self.definition,
            dir: Path::new("/"),
            payload: &|_| Rc::default(),
            cancels: &[],
        }
    }

    fn plan(&self, request: &Request) -> Plan {
        Plan::new(&self.facts(), request, &Key::root())
    }

    /// The paths of the steps that the plan would run.
    fn runs(&self, request: &Request) -> Vec<String> {
        let lines = self.plan(request).lines(&self.facts(), request, true).into_iter();
        lines.filter(|line| line.action == Intent::Run).map(|line| line.path).collect()
    }

    /// The node's status once the plan's transitions have been applied to it.
    fn status_after(&self, request: &Request, key: &Key) -> Status {
        let mut node = self.nodes.get(key).unwrap().clone();
        for operation in self.plan(request).operations(&self.facts(), request) {
            match operation {
                Operation::Apply(own, transition) if own == *key => {
                    _ = node.apply(transition, Time(99))
                }
                Operation::Reset(own) if own == *key => _ = node.apply(Transition::Reset, Time(99)),
                _ => {}
            }
        }
        node.status()
    }
}

fn key(id: &str) -> Key {
    Key::root().step(id)
}

/// `a` has succeeded, `b` has failed with these further keys, and `c` has not run.
fn chain(keys: &str) -> Stopped {
    let text = format!("steps: [{{id: a, run: x}}, {{id: b, run: x, {keys}}}, {{id: c, run: x}}]");
    Stopped::new(&text, &[("a", Status::Succeeded), ("b", Status::Failed)])
}

#[test]
fn a_restart_keeps_what_succeeded_and_reopens_what_failed() {
    let (run, request) = (chain(""), Request::default());
    assert_eq!(run.runs(&request), ["b", "c"]);
    assert_eq!(run.status_after(&request, &key("a")), Status::Succeeded);
    assert_eq!(run.status_after(&request, &key("b")), Status::Pending);
    assert!(run.plan(&request).refusals.is_empty());
}

#[test]
fn a_scheduler_leaves_a_failed_step_failed() {
    let request = Request { purpose: Purpose::Recover, ..Request::default() };
    assert_eq!(chain("").status_after(&request, &key("b")), Status::Failed);
}

#[test]
fn from_does_a_step_again_with_only_what_needs_it() {
    let text = "steps: [{id: a, run: x}, {id: b, run: x, needs: [a]}, {id: c, run: x, needs: []}]";
    let done = ["a", "b", "c"].map(|id| (id, Status::Succeeded));
    let request = Request { from: vec![key("a")], ..Request::default() };
    assert_eq!(Stopped::new(text, &done).runs(&request), ["a", "b"]);
}

#[test]
fn a_step_that_is_not_restartable_is_refused_unless_it_is_skipped() {
    let run = chain("restartable: false");
    let refusals = run.plan(&Request::default()).refusals;
    assert!(matches!(&refusals[..], [Refusal::Unrestartable(step)] if *step == key("b")));

    let request = Request { skip: vec![key("b")], ..Request::default() };
    assert!(run.plan(&request).refusals.is_empty());
    assert_eq!(run.runs(&request), ["c"]);
    assert_eq!(run.status_after(&request, &key("b")), Status::Skipped);
}

#[test]
fn work_that_a_handler_has_undone_is_done_again() {
    let text =
        "{steps: [{id: a, run: x}, {id: b, run: x}], finally: [{id: t, run: x, undoes: [a]}]}";
    let steps =
        [("a", Status::Succeeded), ("b", Status::Failed), ("@finally/t", Status::Succeeded)];
    let run = Stopped::new(text, &steps);
    assert_eq!(run.runs(&Request::default()), ["a", "b"]);
    assert_eq!(run.status_after(&Request::default(), &key("a")), Status::Pending);
}

#[test]
fn an_edit_is_refused_only_if_it_changes_finished_work() {
    let run = chain("");
    let refusals_after = |a: &str, b: &str| {
        let edited = definition(&format!(
            "steps: [{{id: a, run: {a}}}, {{id: b, run: {b}}}, {{id: c, run: x}}]"
        ));
        let facts = Facts { definition: &edited, ..run.facts() };
        let mut plan = Plan::new(&facts, &Request::default(), &Key::root());
        plan.review(&facts, &[]);
        plan.refusals
    };
    assert!(refusals_after("x", "y").is_empty());
    assert!(
        matches!(&refusals_after("y", "x")[..], [Refusal::Changed { step, .. }] if *step == key("a"))
    );
}
