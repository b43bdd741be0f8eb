//! A step's `env` and `working_dir`, which all of its expressions and programs see alike.

use std::collections::HashSet;
use std::rc::Rc;

use super::Context;
use crate::definition::{Action, Step, Texts};
use crate::engine::base_scope::Variable;
use crate::expr::{Name, Read, Template};
use crate::record::{Failure, NodeKind};

/// A context within some surroundings, and the first part of them that could not be worked out.
struct Entering<'a> {
    inner: Context<'a>,
    failure: Option<Failure>,
}

impl<'a> Entering<'a> {
    fn set(&mut self, name: &str, value: &Template) {
        let variable = match value.optional_text(&self.inner) {
            Ok(Some(text)) => Variable::Text(text),
            Ok(None) => Variable::Unset,
            Err(failure) => Variable::Unknown(self.note(failure)),
        };
        Rc::make_mut(&mut self.inner.env).push((name.into(), variable));
    }

    fn change_dir(&mut self, dir: &Template) {
        match dir.text(&self.inner) {
            Ok(dir) => self.inner.dir = self.inner.dir.join(dir).into(),
            Err(failure) => self.inner.why_no_dir = Some(self.note(failure).into()),
        }
        self.inner.dir_is_chosen = true;
    }

    fn note(&mut self, failure: Failure) -> String {
        let message = failure.message.clone();
        self.failure.get_or_insert(failure);
        message
    }

    fn complete(self) -> Result<Context<'a>, Failure> {
        self.failure.map_or(Ok(self.inner), Err)
    }
}

fn reads_variable(template: &Template, name: &str) -> bool {
    template
        .reads()
        .any(|read| read.name == Name::Env && read.field(0).is_none_or(|own| own == name))
}

impl<'a> Context<'a> {
    /// For a step's own work, which needs all of its surroundings.
    pub fn surrounded_by(&self, step: &Step) -> Result<Self, Failure> {
        self.enter(step).complete()
    }

    /// For its `if`, its `retry`, its handlers and so on. A part that cannot be worked out fails
    /// only what reads it, so that an `if` can guard the `env`, and clean-up still runs.
    pub fn around(&self, step: &Step) -> Self {
        self.enter(step).inner
    }

    /// With a process's `env`, and the failure of the first entry that cannot be worked out.
    pub fn with_env(&self, env: &Texts) -> (Self, Option<Failure>) {
        let mut entering = Entering { inner: self.clone(), failure: None };
        env.iter().for_each(|(name, value)| entering.set(name, value));
        (entering.inner, entering.failure)
    }

    fn enter(&self, step: &Step) -> Entering<'a> {
        let own = &step.surroundings.value;
        let default = self.instance.process.defaults.working_dir.value.as_ref();
        let default = if matches!(step.action, Action::Run(_)) && !self.dir_is_chosen {
            default
        } else {
            None
        };
        let dir = own.working_dir.as_ref().or(default);
        // The loop as a whole has only those parts that are the same for every item or round.
        let is_whole_loop =
            step.iteration.is_some() && self.turns().next().is_none_or(|turn| turn.id != step.id);
        let mut left_out = HashSet::new();
        let varies = |template: &Template, left_out: &HashSet<&String>| {
            let is_per_turn = |read: &Read| match read.name {
                Name::Index => true,
                Name::Item => step.kind() == NodeKind::Each,
                Name::Previous => step.kind() == NodeKind::Repeat,
                _ => false,
            };
            is_whole_loop
                && (template.reads().any(is_per_turn)
                    || left_out.iter().any(|name| reads_variable(template, name)))
        };
        // The directory comes as early as it can, so that a `glob` in `env` starts from it.
        let needed =
            own.env.iter().rposition(|(name, _)| dir.is_some_and(|dir| reads_variable(dir, name)));
        let dir_position = needed.map_or(0, |last| last + 1);
        let mut entering = Entering { inner: self.clone(), failure: None };
        for position in 0..=own.env.len() {
            if let Some(dir) = dir.filter(|dir| position == dir_position && !varies(dir, &left_out))
            {
                entering.change_dir(dir);
            }
            match own.env.get(position) {
                Some((name, value)) if varies(value, &left_out) => _ = left_out.insert(name),
                Some((name, value)) => entering.set(name, value),
                None => {}
            }
        }
        entering
    }
}
