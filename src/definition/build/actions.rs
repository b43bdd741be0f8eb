//! What a step does.

use serde_json::json;

use super::Builder;
use super::deferred::{Typing, Wanted};
use super::values::Keys;
use crate::definition::yaml::{Data, Yaml};
use crate::definition::{Action, Command, InputType, Process, Program, With, setting};
use crate::expr::{Dynamic, Mistake, Piece, Script, Template};
use crate::record::Slot;

/// Whether it is bash or sh with a `-c`, which read a script as the default shell does.
fn is_posix_shell(words: &[String]) -> bool {
    let name = |word: &String| word.rsplit('/').next().unwrap_or_default().to_owned();
    let program = words.iter().map(name).find(|name| name != "env" && name != "busybox");
    let takes_script =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    matches!(program.as_deref(), Some("bash" | "sh" | "dash" | "ash"))
        && words.iter().any(takes_script)
}

impl Builder<'_> {
    pub(super) fn action(&mut self, keys: Keys, verb: &'static str) -> Option<Action> {
        match verb {
            "run" => self.program(keys).map(|program| Action::Run(Box::new(program))),
            "call" => self.get(keys, verb, |this, yaml| this.call(yaml, keys)),
            "set" => self.get(keys, verb, Self::fields).map(Action::Set),
            "fail" => self.get(keys, verb, Self::template).map(Action::Fail),
            "cancel" => self.get(keys, verb, Self::template).map(Action::Cancel),
            "sleep" => self.setting(keys, verb, setting::DURATION).map(Action::Sleep),
            "http" => self.get(keys, verb, Self::http).map(|http| Action::Http(Box::new(http))),
            "wait_for" => self.get(keys, verb, |this, yaml| {
                this.waits = true;
                this.fixed(yaml).inspect(|name| this.check_name(yaml.at, name)).map(Action::WaitFor)
            }),
            _ => {
                let block = self.block(&keys.entry(verb)?.value, Slot::Body, verb == "parallel");
                let outputs = self.at_site(
                    |site| site.after_body = true,
                    |this| this.get(keys, "outputs", Self::fields),
                );
                Some(Action::Block { block: block?, outputs: outputs.unwrap_or_default() })
            }
        }
    }

    fn program(&mut self, keys: Keys) -> Option<Program> {
        let yaml = &keys.entry("run")?.value;
        if !keys.has("working_dir") {
            self.fingerprint.join(&self.defaults.working_dir.fingerprint);
        }
        let command = match &yaml.data {
            Data::List(words) => {
                if words.is_empty() {
                    self.report(yaml.at, "`run` is an empty list", "name a program");
                }
                if let Some(entry) = keys.entry("shell") {
                    self.report(
                        entry.at,
                        "`run` is a list, which starts with no shell",
                        "remove `shell`, or write a script",
                    );
                }
                self.get(keys, "run", Self::templates).map(Command::Words)
            }
            _ => self.script(yaml, keys),
        };
        let interactive = self.untraced(|this| this.get(keys, "interactive", Self::flag));
        let code = |text: &str| {
            text.parse::<u8>()
                .map(i32::from)
                .map_err(|_| format!("`{text}` is not an exit code, from 0 to 255"))
        };
        let ok_exit_codes = self.get(keys, "ok_exit_codes", |this, yaml| {
            this.list(yaml, |this, yaml| this.parsed(yaml, code))
        });
        if let Some(entry) =
            keys.entry("ok_exit_codes").filter(|entry| entry.value.value() == json!([]))
        {
            self.report(
                entry.at,
                "with no exit code listed, the step could never succeed",
                "list one, such as 0",
            );
        }
        Some(Program {
            stdin: self.get(keys, "stdin", |this, yaml| match yaml.text() {
                Some(_) => this.template(yaml).map(Dynamic::Text),
                None => this.dynamic(yaml),
            }),
            // Where a step runs is not what it does: more memory is the usual fix before a restart.
            launcher: self.untraced(|this| this.get(keys, "launcher", Self::templates)),
            ok_exit_codes: ok_exit_codes.unwrap_or(vec![0]),
            interactive: interactive.unwrap_or(false),
            command: command?,
        })
    }

    fn script(&mut self, yaml: &Yaml, keys: Keys) -> Option<Command> {
        let source = self.scalar(yaml)?;
        if source.trim().is_empty() {
            self.report(
                yaml.at,
                "`run` is empty",
                "write a command; quote one that starts with `#`, `&` or `!`",
            );
        }
        let own = self.untraced(|this| this.get(keys, "shell", Self::shell));
        let shell = own.or(self.defaults.shell.value.clone());
        let Some(shell) = shell.clone().filter(|shell| !is_posix_shell(shell)) else {
            let pieces = self.pieces(yaml)?;
            let script = Script::parse(&pieces, &mut |source| self.expression(yaml.at, source));
            let script = script
                .map_err(|mistakes| {
                    self.mistakes.extend(mistakes.into_iter().map(|mistake| (yaml.at, mistake)))
                })
                .ok()?;
            if script.ends_in_quote && yaml.is_cut {
                let mistake = Mistake::new("a quote in this script is not closed", "");
                self.mistakes.push((yaml.at, yaml.blame_comment(mistake)));
            }
            for (expression, mistake) in script.ints() {
                let (expression, site) = (expression.clone(), self.site.clone());
                self.typings.push(Typing {
                    at: yaml.at,
                    expression,
                    site,
                    wanted: Wanted::Int(mistake),
                });
            }
            self.fingerprint.take_in((&shell, &script.essence));
            return Some(Command::Script { script, shell });
        };
        self.fingerprint.take_in((&shell, source));
        let mut words: Vec<_> =
            shell.into_iter().map(|word| Template(vec![Piece::Text(word)])).collect();
        let pieces = self.pieces(yaml)?.into_iter().filter_map(|piece| match piece {
            Piece::Text(text) => Some(Piece::Text(text)),
            Piece::Value(source) => {
                let message = "a value cannot be kept as data in a script for another `shell`";
                let help = "pass it in `env`, and read the variable in the script";
                self.mistakes.push((yaml.at, Mistake::new(message, help).near(source.trim())));
                None
            }
        });
        words.push(Template(pieces.collect()));
        Some(Command::Words(words))
    }

    pub(super) fn shell(&mut self, yaml: &Yaml) -> Option<Vec<String>> {
        if !matches!(&yaml.data, Data::List(words) if !words.is_empty()) {
            let help = "write a list that the script is added to, such as [python3, -c]";
            self.report(yaml.at, "`shell` is a program and its arguments", help);
            return None;
        }
        self.list(yaml, Self::fixed)
    }

    fn call(&mut self, yaml: &Yaml, keys: Keys) -> Option<Action> {
        let target = self.fixed(yaml)?;
        let child = self.loader.call(self.file, &target, self.outer_depth + self.site.depth);
        let child = child.map_err(|mistake| self.mistakes.push((yaml.at, mistake))).ok().flatten();
        let with = keys.entry("with").and_then(|entry| self.with(&entry.value, child.as_deref()));
        let (child, with) = (child?, with.unwrap_or_default());
        self.reach(yaml.at, self.site.depth + child.depth)?;
        self.waits |= child.waits;
        if child.waits && self.site.in_finally {
            let message = format!("`wait_for` cannot stand in a `finally`, and {target} has one");
            self.report(
                yaml.at,
                message,
                "clean-up must be able to finish at once; move the wait out",
            );
        }
        let given = keys.entry("with").map(|entry| entry.value.value()).unwrap_or_default();
        for (name, input) in &child.inputs {
            if input.default.is_none() && given.get(name).is_none() {
                let message = format!("missing input `{name}`, which {target} requires");
                self.report(yaml.at, message, format!("add `with: {{{name}: …}}`"));
            }
        }
        Some(Action::Call { child, with })
    }

    fn with(&mut self, yaml: &Yaml, child: Option<&Process>) -> Option<With> {
        let with = self.named(yaml, |this, entry| {
            let (name, yaml) = (&entry.key, &entry.value);
            let input = child.and_then(|child| child.inputs.get(name));
            if let (Some(child), None) = (child, input) {
                let help = this.suggest(name, child.inputs.keys().map(String::as_str));
                this.report(entry.at, format!("unknown input `{name}` for {}", child.file), help);
            }
            let given = this.traced(|this| {
                this.fingerprint.take_in(yaml);
                this.given(yaml, input.map_or(InputType::String, |input| input.kind))
            });
            let given = given.transpose()?;
            if let Some(input) = input {
                this.check_given(yaml, name, input, &given.value);
            }
            Some(given)
        });
        Some(with?.into_iter().collect())
    }
}
