//! The keys that a step has whatever its action.

use super::Builder;
use super::deferred::{Outline, Wanted};
use super::values::Keys;
use crate::definition::setting::{self, Setting};
use crate::definition::yaml::{Data, Yaml};
use crate::definition::{
    Action, Asynchronous, Block, CALLS_OWN, Iteration, Repeat, Retry, Step, Surroundings, keys,
};
use crate::expr::{Dynamic, Name, Type, type_of};
use crate::record::{NodeKind, OnFailure, Slot};

impl Builder<'_> {
    pub(super) fn step(
        &mut self,
        yaml: &Yaml,
        keys: Keys,
        id: String,
        place: usize,
    ) -> Option<Step> {
        let verb = self.verb(yaml, keys);
        self.check_pairs(keys);
        self.get(keys, "description", Self::prose);
        let condition = self.traced(|this| this.get(keys, "if", Self::condition)).transpose();
        let (kind, names): (_, &[Name]) = match (keys.has("for_each"), keys.has("repeat")) {
            (true, _) => (Some(NodeKind::Each), &[Name::Attempt, Name::Index, Name::Item]),
            (_, true) => (Some(NodeKind::Repeat), &[Name::Attempt, Name::Index, Name::Previous]),
            _ => (None, &[Name::Attempt]),
        };
        let iteration = self.iteration(keys, &id, names);
        let mut handlers = self.handlers(keys, kind, names);
        self.site.learn(names);
        let surroundings = self.traced(|this| Surroundings {
            env: this.get(keys, "env", Self::env).unwrap_or_default(),
            working_dir: this.get(keys, "working_dir", Self::template),
        });
        let action = self.traced(|this| this.action(keys, verb?));
        // The `finally` of a `repeat` stands beside its rounds, and not beside a child's.
        if let Some(Action::Call { child, .. }) = &action.value
            && kind != Some(NodeKind::Repeat)
        {
            let finally = handlers.iter_mut().filter(|(slot, _)| *slot == Slot::Finally);
            for own in finally.flat_map(|(_, block)| &mut block.steps) {
                if child.step_in(None, Slot::Finally, &own.id).is_some() {
                    own.id += CALLS_OWN;
                }
            }
        }
        let has_body = matches!(verb, None | Some("call" | "steps" | "parallel"));
        let mut flag = |name, default| self.get(keys, name, Self::flag).unwrap_or(default);
        let (keep_going, secret) = (flag("keep_going", false), flag("secret", false));
        let (restartable, rerun_on_restart) =
            (flag("restartable", true), flag("rerun_on_restart", false));
        let step = Step {
            timeout: self.setting(keys, "timeout", setting::DURATION),
            retry: self.get(keys, "retry", |this, yaml| this.retry(yaml, has_body)).map(Box::new),
            on_failure: self.get(keys, "on_failure", Self::choice),
            creates: self.get(keys, "creates", Self::templates).unwrap_or_default(),
            undoes: self.get(keys, "undoes", Self::undoes),
            asynchronous: self.get(keys, "async", Self::asynchronous),
            condition: condition.map(Box::new),
            iteration: iteration.map(Box::new),
            fingerprint: action.fingerprint,
            action: action.value?,
            id,
            keep_going,
            surroundings,
            handlers,
            secret,
            restartable,
            rerun_on_restart,
        };
        let takes_default = step.action.kind().is_activity() && !self.site.in_handler;
        let default = if takes_default { self.defaults.on_failure } else { None };
        self.outlines[place] = Outline {
            kind: kind.unwrap_or(step.action.kind()),
            action: step.action.kind(),
            continues: step.on_failure.or(default) == Some(OnFailure::Continue),
            has_catch: step.block(Slot::Catch).is_some(),
            has_finally: step.block(Slot::Finally).is_some(),
            item: std::mem::take(&mut self.outlines[place].item),
        };
        Some(step)
    }

    /// Finds the step's one action, and the keys that do not go with it.
    fn verb(&mut self, yaml: &Yaml, keys: Keys) -> Option<&'static str> {
        let mut found = keys::ACTIONS.iter().filter_map(|verb| Some((*verb, keys.entry(verb)?)));
        let Some((verb, _)) = found.next() else {
            let help = format!("add one of {}", keys::ACTIONS.join(", "));
            self.report(yaml.at, "this step has no action", help);
            return None;
        };
        for (second, entry) in found {
            let message = format!("this step has two actions, `{verb}` and `{second}`");
            self.report(entry.at, message, "make two steps of it");
        }
        for key in keys::STEP.iter().filter(|key| !key.actions.is_empty()) {
            if let Some(entry) = keys.entry(key.name)
                && !key.actions.contains(&verb)
            {
                let message = format!("`{}` does not apply to a `{verb}` step", key.name);
                self.report(
                    entry.at,
                    message,
                    format!("it is for {} steps", key.actions.join(", ")),
                );
            }
        }
        Some(verb)
    }

    fn check_pairs(&mut self, keys: Keys) {
        let any = |names: &[&str]| names.iter().any(|name| keys.has(name));
        let in_finally = self.site.in_finally;
        let pairs = [
            (
                "repeat",
                any(&["for_each"]),
                "cannot go with `for_each`",
                "put one of them on a block around the step",
            ),
            (
                "concurrency",
                !any(&["for_each"]),
                "needs `for_each`",
                "`--jobs` bounds how many programs run at once",
            ),
            (
                "keep_going",
                !any(&["for_each", "steps", "parallel"]),
                "is for blocks and `for_each`",
                "`on_failure: continue` goes on without a failed step",
            ),
            (
                "undoes",
                !self.site.in_handler,
                "is for the steps of a handler",
                "put it on a step in `catch`, `on_cancel` or `finally`",
            ),
            (
                "wait_for",
                in_finally,
                "cannot stand in a `finally`",
                "clean-up must be able to finish at once; move the wait out",
            ),
            (
                "async",
                in_finally,
                "cannot stand in a `finally`",
                "clean-up must be able to finish at once; remove it",
            ),
        ];
        for (name, is_wrong, why, help) in pairs {
            if let Some(entry) = keys.entry(name)
                && is_wrong
            {
                self.report(entry.at, format!("`{name}` {why}"), help);
            }
        }
    }

    fn iteration(&mut self, keys: Keys, id: &str, names: &[Name]) -> Option<Iteration> {
        let items = self.traced(|this| this.get(keys, "for_each", Self::items)).transpose();
        let concurrency = self.setting(keys, "concurrency", setting::positive);
        let repeat = self.get(keys, "repeat", |this, yaml| this.repeat(yaml, names));
        if repeat.is_some() {
            self.stdout_read.insert(id.into());
        }
        let each = items.map(|items| Iteration::Each { items, concurrency });
        each.or(repeat.map(Iteration::Repeat))
    }

    fn items(&mut self, yaml: &Yaml) -> Option<Dynamic> {
        let items = self.typed(yaml)?;
        let found = match &items {
            Dynamic::Literal(value) if !value.is_array() => type_of(value),
            Dynamic::Text(template) if template.sole().is_none() => "text",
            Dynamic::Map(_) => "a map",
            Dynamic::Literal(list) => {
                self.outlines[self.site.step?].item = Type::of(list).element();
                return Some(items);
            }
            Dynamic::Text(_) => {
                self.want(Wanted::Items);
                return Some(items);
            }
            Dynamic::List(_) => return Some(items),
        };
        let help =
            "write a list, or one expression in `${{ }}`; `lines(text)` and `range(n)` give lists";
        self.report(yaml.at, format!("`for_each` takes a list, and this is {found}"), help);
        None
    }

    fn repeat(&mut self, yaml: &Yaml, names: &[Name]) -> Option<Repeat> {
        let keys = self.keys(yaml, keys::REPEAT)?;
        let max = self.setting(keys, "max", setting::rounds);
        self.at_site(
            |site| {
                site.after_body = true;
                site.learn(&[names, &[Name::Result]].concat());
            },
            |this| {
                let interval = this.setting(keys, "interval", setting::DURATION);
                let until =
                    this.traced(|this| this.get(keys, "until", Self::condition)).transpose();
                Some(Repeat { until: until?, interval, max: max? })
            },
        )
    }

    fn handlers(
        &mut self,
        keys: Keys,
        kind: Option<NodeKind>,
        names: &[Name],
    ) -> Vec<(Slot, Block)> {
        let handlers = Slot::HANDLERS.into_iter().filter_map(|slot| {
            let yaml = &keys.entry(slot.name())?.value;
            let names = if kind.is_some_and(|kind| !kind.has_per_item(slot)) { &[] } else { names };
            Some((slot, self.knowing(names, |this| this.block(yaml, slot, false))?))
        });
        handlers.collect()
    }

    pub(super) fn retry(&mut self, yaml: &Yaml, has_body: bool) -> Option<Retry> {
        if !matches!(yaml.data, Data::Map(_)) {
            let count =
                self.knowing(&[Name::Error], |this| this.computed("retry", yaml, setting::count));
            return Some(Retry { count, ..Retry::default() });
        }
        let keys = self.keys(yaml, keys::RETRY)?;
        if let Some(entry) = keys.entry("attempts")
            && keys.has("count")
        {
            let help = "`count: 3` and `attempts: 4` say the same; keep one";
            self.report(entry.at, "`count` and `attempts` cannot both be given", help);
        }
        let resume = self.get(keys, "resume", Self::flag).unwrap_or(false);
        if let Some(entry) = keys.entry("resume")
            && resume
            && !has_body
        {
            let help = "a program can keep its progress in $FLOWRUN_CHECKPOINT";
            self.report(entry.at, "`resume` is for calls and blocks", help);
        }
        self.knowing(&[Name::Error], |this| {
            let attempts: Option<Setting<_>> = this.setting(keys, "attempts", setting::attempts);
            Some(Retry {
                count: this.setting(keys, "count", setting::count).or(attempts),
                interval: this.setting(keys, "interval", setting::DURATION),
                backoff: this.setting(keys, "backoff", setting::factor),
                max_interval: this.setting(keys, "max_interval", setting::DURATION),
                jitter: this.setting(keys, "jitter", setting::share),
                when: this.get(keys, "when", Self::condition),
                resume,
            })
        })
    }

    fn undoes(&mut self, yaml: &Yaml) -> Option<Vec<String>> {
        self.list(yaml, |this, yaml| this.fixed(yaml).inspect(|id| this.mention(yaml.at, id, None)))
    }

    fn asynchronous(&mut self, yaml: &Yaml) -> Option<Asynchronous> {
        if !matches!(yaml.data, Data::Map(_)) {
            return self.flag(yaml)?.then_some(Asynchronous::Whole);
        }
        let keys = self.keys(yaml, keys::ASYNC)?;
        match self.get(keys, "feedback", Self::flag) {
            Some(true) => Some(Asynchronous::Feedback),
            _ => Some(Asynchronous::Whole),
        }
    }
}
