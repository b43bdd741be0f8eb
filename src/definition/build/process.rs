//! The top-level keys of a file.

use std::path::Path;

use indexmap::IndexMap;

use super::Files;
use super::types::input_type;
use super::{Builder, Site};
use crate::definition::yaml::{Data, Entry, Mistakes, Yaml};
use crate::definition::{Defaults, Input, InputType, Process, keys, setting};
use crate::expr::{Dynamic, Name};
use crate::record::Slot;

pub fn process(
    loader: &mut dyn Files,
    file: &str,
    outer_depth: usize,
    yaml: &Yaml,
    mistakes: &mut Mistakes,
) -> Option<Process> {
    let builder = Builder {
        loader,
        file,
        mistakes,
        outer_depth,
        inputs: Vec::new(),
        input_types: Default::default(),
        secrets: Vec::new(),
        defaults: Defaults::default(),
        places: IndexMap::new(),
        outlines: Vec::new(),
        orders: Default::default(),
        mentions: Vec::new(),
        typings: Vec::new(),
        strays: Vec::new(),
        stdout_read: Default::default(),
        read_from_outside: Default::default(),
        site: Site::default(),
        fingerprint: Default::default(),
        depth: 0,
        waits: false,
    };
    builder.process(yaml)
}

impl Builder<'_> {
    fn process(mut self, yaml: &Yaml) -> Option<Process> {
        if !matches!(yaml.data, Data::Map(_)) {
            let message =
                format!("a process is a map with `steps`, and this file has {}", yaml.described());
            self.report(yaml.at, message, "start with `steps:`; `flowrun init` writes an example");
            return None;
        }
        let keys = self.keys(yaml, keys::PROCESS)?;
        self.secrets = self
            .get(keys, "secrets", |this, yaml| this.list(yaml, Self::secret))
            .unwrap_or_default();
        let inputs = self.get(keys, "inputs", |this, yaml| this.named(yaml, Self::input));
        self.site.names.push(Name::Inputs);
        let env = self.traced(|this| this.get(keys, "env", Self::env).unwrap_or_default());
        let timeout = self.setting(keys, "timeout", setting::DURATION);
        let lock = self.get(keys, "lock", Self::template);
        self.defaults = self.get(keys, "defaults", Self::defaults).unwrap_or_default();
        self.site.names.push(Name::Steps);
        let steps =
            keys.entry("steps").and_then(|entry| self.block(&entry.value, Slot::Body, false));
        let finally =
            keys.entry("finally").and_then(|entry| self.block(&entry.value, Slot::Finally, false));
        self.site.after_body = true;
        let outputs =
            self.traced(|this| this.get(keys, "outputs", Self::fields).unwrap_or_default());
        self.check_mentions();
        // A run must stay open to `status` and `restart` when a later flowrun checks more. What
        // this check finds also fails the step that has it.
        if !self.loader.is_stored(self.file) {
            self.check_types();
        }
        let stem = Path::new(self.file).file_stem().unwrap_or_default().to_string_lossy();
        Some(Process {
            file: self.file.into(),
            name: self
                .get(keys, "name", Self::fixed)
                .unwrap_or(stem.trim_matches(['<', '>']).into()),
            description: self.get(keys, "description", Self::prose).unwrap_or_default(),
            escalate: self.get(keys, "escalate", Self::flag).unwrap_or(true),
            inputs: inputs.into_iter().flatten().collect(),
            steps: steps.unwrap_or_default(),
            secrets: self.secrets,
            defaults: self.defaults,
            stdout_read: self.stdout_read,
            read_from_outside: self.read_from_outside,
            places: self.places,
            depth: self.depth,
            waits: self.waits,
            env,
            timeout,
            lock,
            finally,
            outputs,
        })
    }

    fn secret(&mut self, yaml: &Yaml) -> Option<String> {
        self.fixed(yaml).inspect(|name| self.check_variable(yaml.at, name))
    }

    fn input(&mut self, Entry { key: name, at, value }: &Entry) -> Option<Input> {
        self.check_name(*at, name);
        self.inputs.push(name.clone());
        if value.text().is_some() && !value.is_blank() {
            let help = format!("write `{name}: {{default: …}}` or `{name}: {{type: …}}`");
            self.report(
                value.at,
                "an input is a map of `type`, `default`, `choices` and `description`",
                help,
            );
            return None;
        }
        let keys = self.keys(value, keys::INPUT)?;
        let kind = match keys.has("type") {
            true => self.get(keys, "type", Self::choice)?,
            false => InputType::String,
        };
        let choice = |this: &mut Self, yaml: &Yaml| {
            let converted = kind.convert(yaml.value());
            converted.map_err(|why| this.report(yaml.at, "invalid choice", why)).ok()
        };
        let default = keys.entry("default").map(|entry| &entry.value);
        let input = Input {
            kind,
            choices: self
                .get(keys, "choices", |this, yaml| this.list(yaml, choice))
                .unwrap_or_default(),
            default: self
                .traced(|this| this.get(keys, "default", |this, yaml| this.given(yaml, kind)))
                .transpose(),
            default_text: default
                .map(|yaml| crate::expr::text_of(&yaml.value()))
                .unwrap_or_default(),
            description: self.get(keys, "description", Self::prose).unwrap_or_default(),
        };
        if let (Some(yaml), Some(default)) = (default, &input.default) {
            self.check_given(yaml, name, &input, &default.value);
        }
        self.input_types.insert(name.clone(), input_type(&input));
        Some(input)
    }

    /// A value for an input: its default, or a call's `with`.
    pub(super) fn given(&mut self, yaml: &Yaml, kind: InputType) -> Option<Dynamic> {
        match kind {
            InputType::String if yaml.text() == Some("") => Some(Dynamic::Literal("".into())),
            InputType::String => self.dynamic(yaml),
            _ => self.typed(yaml),
        }
    }

    pub(super) fn check_given(&mut self, yaml: &Yaml, name: &str, input: &Input, given: &Dynamic) {
        if let Dynamic::Literal(value) = given
            && let Err(why) = input.accept(name, value.clone())
        {
            self.report(yaml.at, why, "change the value, or the input's `type` or `choices`");
        }
    }

    fn defaults(&mut self, yaml: &Yaml) -> Option<Defaults> {
        let keys = self.keys(yaml, keys::DEFAULTS)?;
        self.knowing(&[Name::Attempt], |this| {
            Some(Defaults {
                retry: this.get(keys, "retry", |this, yaml| this.retry(yaml, false)),
                timeout: this.setting(keys, "timeout", setting::DURATION),
                on_failure: this.get(keys, "on_failure", Self::choice),
                shell: this.traced(|this| this.get(keys, "shell", Self::shell)),
                working_dir: this.traced(|this| this.get(keys, "working_dir", Self::template)),
                launcher: this.get(keys, "launcher", Self::templates),
            })
        })
    }
}
