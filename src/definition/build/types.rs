//! Gives each name in an expression its type, so that a test that can never hold, or text where
//! only a number is safe, is caught before a run.

use super::deferred::{Typing, Wanted};
use super::{Builder, Site};
use crate::definition::{Input, InputType};
use crate::expr::{Name, Read, RuledOut, Type};
use crate::record::{FailureKind, NodeKind, Slot, Status};

pub fn input_type(input: &Input) -> Type {
    let choices: Vec<_> = input.choices.iter().filter_map(|choice| choice.as_str()).collect();
    match input.kind {
        InputType::String if choices.is_empty() => Type::Text,
        InputType::String => Type::choice(&choices, Vec::new()),
        InputType::Int => Type::Int,
        InputType::Float => Type::Float,
        InputType::Bool => Type::Bool,
        InputType::List => Type::list(Type::Unknown),
        InputType::Map => Type::map(Type::Unknown),
    }
}

fn error_type() -> Type {
    let kind = Type::choice(FailureKind::NAMES, Vec::new());
    let texts = ["message", "step", "stderr"].map(|name| (name, Type::Text));
    let others = [("kind", kind), ("exit_code", Type::Int), ("status", Type::Int)];
    Type::Record(texts.into_iter().chain(others).collect())
}

impl Builder<'_> {
    /// Says what the expression that was just built must give.
    pub(super) fn want(&mut self, wanted: Wanted) {
        if let Some(typing) = self.typings.last_mut() {
            typing.wanted = wanted;
        }
    }

    /// A loop's list was built before anything inside the loop, so `item` has its type in time.
    pub(super) fn check_types(&mut self) {
        for Typing { at, expression, site, wanted } in std::mem::take(&mut self.typings) {
            let type_of = |read: &Read| self.type_of(&site, read);
            let checked = match wanted {
                Wanted::Anything => expression.check(&type_of).map(drop),
                Wanted::Condition => expression.check_condition(&type_of),
                Wanted::Int(mistake) => match expression.check(&type_of) {
                    Ok(Type::Int) => Ok(()),
                    other => other.and(Err(mistake)),
                },
                Wanted::Items => expression.check(&type_of).map(|found| {
                    self.outlines[site.step.expect("a loop is a step")].item = found.element();
                }),
            };
            if let Err(mistake) = checked {
                self.mistakes.push((at, mistake.near(expression.source())));
            }
        }
    }

    fn type_of(&self, site: &Site, read: &Read) -> Type {
        let mut fields = read.fields.iter().map(String::as_str);
        let whole = match read.name {
            Name::Inputs => fields.next().and_then(|name| self.input_types.get(name).cloned()),
            Name::Env | Name::Secrets | Name::Run | Name::Process => Some(Type::map(Type::Text)),
            Name::Dir => Some(Type::Text),
            Name::Index | Name::Attempt => Some(Type::Int),
            Name::Error => Some(error_type()),
            Name::Item => site.each.map(|place| self.outlines[place].item.clone()),
            Name::Result | Name::Previous => site.repeat.map(|place| self.round_type(place)),
            Name::Steps => {
                let place = fields.next().and_then(|id| self.places.get_index_of(id));
                place.map(|place| self.step_type(site, place))
            }
        };
        fields.fold(whole.unwrap_or_default(), |whole, field| whole.field(Some(field)))
    }

    fn round_type(&self, place: usize) -> Type {
        let help = "a round that fails ends the loop; to go on, allow its code in `ok_exit_codes`";
        let failed =
            RuledOut { value: "failed", instead: None, may_be_denied: false, help: help.into() };
        self.result_type(place, vec![failed], Type::Unknown)
    }

    fn step_type(&self, site: &Site, place: usize) -> Type {
        let (outline, ruled_out) = (&self.outlines[place], self.ruled_out(site, place));
        if outline.kind != NodeKind::Each || self.trail(site.step).contains(&place) {
            let round = self.result_type(place, Vec::new(), Type::Unknown);
            return self.result_type(place, ruled_out, Type::list(round));
        }
        // What is discarded or recovered is an item. The loop as a whole then succeeds.
        let id = self.places.get_index(place).map_or("", |(id, _)| id);
        let instead = ruled_out.iter().find_map(|out| out.instead).unwrap_or("discarded");
        let of_items = |value| RuledOut {
            value,
            instead: None,
            may_be_denied: !outline.continues && !outline.has_catch,
            help: format!(
                "a loop that goes past its failed items has succeeded; test \
                 `steps.{id}.results.exists(r, r.status == '{instead}')`"
            ),
        };
        let failed = self.is_stopped_by_failure(site, place).then_some("failed");
        let own = ["discarded", "recovered"].into_iter().chain(failed).map(of_items).collect();
        self.result_type(place, own, Type::list(self.result_type(place, ruled_out, Type::Unknown)))
    }

    fn result_type(&self, place: usize, ruled_out: Vec<RuledOut>, results: Type) -> Type {
        let outline = &self.outlines[place];
        let outputs = match outline.action {
            NodeKind::Program | NodeKind::Wait => Type::map(Type::Text),
            NodeKind::Http => {
                let headers = ("headers", Type::map(Type::Text));
                Type::Record([("status", Type::Int), ("body", Type::Text), headers].into())
            }
            _ => Type::map(Type::Unknown),
        };
        Type::Record(
            [
                ("status", Type::choice(Status::NAMES, ruled_out)),
                ("outputs", outputs),
                ("stdout", Type::Text),
                ("exit_code", Type::Int),
                ("error", error_type()),
                ("results", results),
                ("index", Type::Int),
                ("item", outline.item.clone()),
            ]
            .into(),
        )
    }

    /// Whether the step, or an item of it, is sure not to be `failed` when this site reads it.
    fn ruled_out(&self, site: &Site, place: usize) -> Vec<RuledOut> {
        let outline = &self.outlines[place];
        let reader = self.trail(site.step);
        let inside = reader.iter().skip_while(|at| **at != place).nth(1);
        // Its `catch` sees the failure, and a `finally` that fails makes a new one.
        let is_discarded = match inside.map(|at| self.places[*at].slot) {
            Some(slot) => outline.continues && slot == Slot::Finally,
            None => outline.continues && !outline.has_finally,
        };
        if !is_discarded && !self.is_stopped_by_failure(site, place) {
            return Vec::new();
        }
        let (instead, help) = if outline.continues {
            (
                Some("discarded"),
                "with `on_failure: continue`, what fails is 'discarded'; test for that",
            )
        } else if outline.has_catch {
            (
                Some("recovered"),
                "a failure that its `catch` deals with is 'recovered'; test for that",
            )
        } else {
            let help = "this is not reached if that step fails; use `catch` or `finally`, or give \
                that step `on_failure: continue` and test for 'discarded'";
            (None, help)
        };
        vec![RuledOut {
            value: "failed",
            instead,
            // A test of all items is a gate, which `--on-failure continue` would open.
            may_be_denied: instead.is_none() && !outline.kind.is_loop(),
            help: help.into(),
        }]
    }

    /// Whether the site is never reached once the step has failed.
    fn is_stopped_by_failure(&self, site: &Site, place: usize) -> bool {
        let (reader, target) = (self.trail(site.step), self.trail(Some(place)));
        let shared = reader.iter().zip(&target).take_while(|(a, b)| a == b).count();
        let Some((_, between)) = target[shared..].split_last() else { return false };
        let slot =
            |trail: &[usize]| trail.get(shared).map_or(Slot::Body, |at| self.places[*at].slot);
        let goes_past = |at: &usize| self.outlines[*at].continues || self.outlines[*at].has_catch;
        slot(&reader) == slot(&target) && !between.iter().any(goes_past)
    }
}
