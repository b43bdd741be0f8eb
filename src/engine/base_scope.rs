//! The names that an expression has before any step has run, and the inputs worked out from them.

use std::env::VarError;
use std::path::Path;

use serde_json::{Value, json};

use crate::definition::{Definition, Process};
use crate::expr::{Bound, Name, Read, Scope};
use crate::record::secret::{Secrets, name_in};
use crate::record::wording::{listed, quoted, suggestion};
use crate::record::{Problem, Values, garbled};

#[derive(Clone, Copy)]
pub struct BaseScope<'a> {
    pub run_id: &'a str,
    pub run_dir: &'a Path,
    pub process: &'a Process,
    pub secrets: &'a Secrets,
    /// Sealed.
    pub inputs: &'a Values,
    /// On top of the runner's own. Later ones win.
    pub env: &'a [(String, Variable)],
    /// Where `glob` starts, or why that is not known.
    pub dir: Result<&'a Path, &'a str>,
}

/// An entry of an `env`.
#[derive(Clone)]
pub enum Variable {
    Text(String),
    /// Its value is null.
    Unset,
    /// It could not be worked out, for this reason.
    Unknown(String),
}

impl Variable {
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Unset | Self::Unknown(_) => None,
        }
    }
}

impl<'a> BaseScope<'a> {
    /// For the root process.
    pub fn root(
        run_id: &'a str,
        dir: &'a Path,
        definition: &'a Definition,
        secrets: &'a Secrets,
        inputs: &'a Values,
    ) -> Self {
        Self {
            run_id,
            run_dir: dir,
            process: &definition.root,
            secrets,
            inputs,
            env: &[],
            dir: Ok(dir),
        }
    }

    pub fn value(&self, read: &Read) -> Result<Value, String> {
        let whole = match (read.name, read.field(0)) {
            (Name::Inputs, Some(name)) => {
                let input =
                    self.inputs.get(name).ok_or_else(|| format!("there is no input `{name}`"))?;
                return unsealed(self.secrets, input.clone());
            }
            (Name::Inputs, None) => return unsealed(self.secrets, self.inputs.clone().into()),
            (Name::Env, Some(name)) => return self.variable(name).map(Value::from),
            (Name::Env, None) => {
                let inherited = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
                let names = inherited.chain(self.env.iter().map(|(name, _)| name.clone()));
                let set = names.filter_map(|name| Some((self.variable(&name).ok()?, name)));
                set.map(|(value, name)| (name, value)).collect()
            }
            (Name::Secrets, _) => {
                self.process.secrets.iter().map(|name| (name, self.secrets.get(name))).collect()
            }
            (Name::Run, _) => json!({"id": self.run_id}),
            (Name::Process, _) => {
                let file = self.run_dir.join(&self.process.file);
                json!({"dir": file.parent().unwrap_or(self.run_dir).to_string_lossy()})
            }
            (Name::Dir, _) => self.dir?.to_string_lossy().into(),
            (name, _) => return Err(format!("`{}` has no value here", name.text())),
        };
        Ok(field_of(whole, read.field(0)))
    }

    fn variable(&self, name: &str) -> Result<String, String> {
        let text = match self.env.iter().rfind(|(own, _)| own == name) {
            Some((_, Variable::Unknown(why))) => return Err(why.clone()),
            Some((_, own)) => own.text().map(String::from),
            None => std::env::var_os(name).map(|value| garbled::decode(value.as_encoded_bytes())),
        };
        text.ok_or_else(|| {
            format!(
                "the variable {name} is not set; for a default, write `has(env.{name}) ? \
                 env.{name} : '…'`"
            )
        })
    }

    /// Checks and converts what is given, fills in the defaults, and seals the result. `kept` are
    /// sealed values from before, which stand unless something is given in their place.
    pub fn resolve_inputs(&self, mut given: Values, kept: &Values) -> Result<Values, Vec<String>> {
        let declared = &self.process.inputs;
        let unknown = given.keys().filter(|name| !declared.contains_key(*name));
        let mut wrong: Vec<_> = unknown
            .map(|name| {
                format!(
                    "unknown input `{name}`; {}",
                    suggestion(name, declared.keys().map(String::as_str))
                )
            })
            .collect();
        let mut inputs = Values::new();
        for (name, input) in declared {
            let value = match (given.remove(name), kept.get(name), &input.default) {
                (Some(value), ..) => Ok(value),
                (None, Some(kept), _) => match unsealed(self.secrets, kept.clone()) {
                    Ok(value) => Ok(value),
                    // It holds a secret that is not at hand, and was checked when it was given.
                    Err(_) => {
                        inputs.insert(name.clone(), kept.clone());
                        continue;
                    }
                },
                (None, None, Some(default)) => default.value.value(self).map_err(|failure| {
                    format!("the default of input `{name}`: {}", failure.message)
                }),
                (None, None, None) => Err(format!(
                    "missing input `{name}`, which is required; give it with --set {name}=VALUE"
                )),
            };
            match value.and_then(|value| input.accept(name, value)) {
                Ok(mut value) => {
                    self.secrets.seal_value(&mut value);
                    inputs.insert(name.clone(), value);
                }
                Err(why) => wrong.push(why),
            }
        }
        if wrong.is_empty() { Ok(inputs) } else { Err(wrong) }
    }

    /// As `resolve_inputs`, for a command.
    pub fn root_inputs(&self, given: Values, kept: &Values) -> Result<Values, Problem> {
        self.resolve_inputs(given, kept).map_err(|wrong| {
            let help =
                format!("`flowrun run {} --help` lists the inputs", quoted(&self.process.file));
            self.problem(&wrong.join("\n")).hint(help)
        })
    }

    pub fn lock_name(&self) -> Result<Option<String>, Problem> {
        let name = self.process.lock.as_ref().map(|name| name.text(self)).transpose();
        name.map_err(|failure| self.problem(&format!("lock: {}", failure.message)))
    }

    pub fn problem(&self, message: &str) -> Problem {
        Problem::usage(self.secrets.hide(message))
    }
}

impl Scope for BaseScope<'_> {
    fn read(&self, read: &Read) -> Result<Bound, String> {
        self.value(read).map(|value| Bound::from(&value))
    }
}

pub fn field_of(mut value: Value, field: Option<&str>) -> Value {
    match field {
        Some(field) => value.get_mut(field).map(Value::take).unwrap_or_default(),
        None => value,
    }
}

pub fn unsealed(secrets: &Secrets, mut value: Value) -> Result<Value, String> {
    let lost = |name: String| {
        format!(
            "it holds the secret `{}`, which this runner does not have with that value",
            name_in(&name)
        )
    };
    secrets.unseal_value(&mut value).map(|()| value).map_err(lost)
}

/// The secrets that are set, and the error to give if the run is to go ahead though some are not.
/// `others` are the names that any run in the state directory has declared.
pub fn secrets_of(definition: &Definition, others: &[String]) -> (Secrets, Result<(), Problem>) {
    let (mut secrets, mut missing) = (Secrets::default(), Vec::new());
    for name in definition.secrets() {
        match std::env::var(name) {
            Ok(value) => secrets.add(name, &value),
            Err(VarError::NotPresent) => missing.push(name.into()),
            Err(VarError::NotUnicode(_)) => missing.push(format!("{name} (it is not UTF-8)")),
        }
    }
    secrets.add_inherited(others);
    let problem = || {
        Problem::usage(format!("missing secret: {}", listed(&missing, 20))).hint(
            "export it in the environment; secrets are never stored, so each start and \
                restart needs them",
        )
    };
    let complete = if missing.is_empty() { Ok(()) } else { Err(problem()) };
    (secrets, complete)
}
