//! The values of an expression's names at one place in a run.

use serde_json::{Value, json};

use super::Context;
use crate::engine::base_scope::{BaseScope, field_of, unsealed};
use crate::expr::{Bound, Name, RESULT, Read, Scope, text_of};
use crate::record::{Ending, Key, NodeKind, Reason, Status, Values, garbled, limits};

impl Scope for Context<'_> {
    fn read(&self, read: &Read) -> Result<Bound, String> {
        let recent = &self.instance.recent;
        let round =
            || self.turns().find(|turn| turn.items.is_none()).ok_or("there is no round here");
        let value = match read.name {
            Name::Inputs => {
                return recent
                    .get(read, 0, || self.base_scope(|base_scope| base_scope.value(read)));
            }
            Name::Steps => {
                let key = self.step_read_by(read).ok_or("there is no such step")?;
                let node = self.journal().node(&key);
                if node.status() == Status::Succeeded && read.field(1) == Some("results") {
                    let results =
                        || Ok((Bound::list(self.results(&key, node.total()))?, usize::MAX));
                    return recent.get_sized(read, node.nonce(), results);
                }
                if node.status().is_finished() {
                    return recent.get(read, node.nonce(), || self.result(&key, read.field(1)));
                }
                self.result(&key, read.field(1))?
            }
            Name::Item => {
                let turn = self
                    .turns()
                    .find(|turn| turn.items.is_some())
                    .ok_or("there is no item here")?;
                let item = || {
                    self.unsealed(
                        turn.items.as_ref().map(|list| list.items[turn.index].clone()).into(),
                    )
                };
                return recent.get(
                    read,
                    self.journal().node(&turn.key).nonce().wrapping_add(turn.index as u64),
                    item,
                );
            }
            Name::Index => self.index.into(),
            Name::Attempt => self.attempt.into(),
            Name::Result => round()
                .map_err(String::from)
                .and_then(|turn| self.result(&turn.key.item(turn.index), read.field(0)))?,
            Name::Previous => match (round()?.index.checked_sub(1), read.field(0)) {
                (Some(index), field) => self.result(&round()?.key.item(index), field)?,
                (None, None) => Value::Null,
                (None, Some(_)) => {
                    return Err(
                        "`previous` is null in the first round; test `previous == null`".into()
                    );
                }
            },
            Name::Error => match (&self.error, read.field(0)) {
                (None, Some(_)) => {
                    return Err(
                        "`error` is null, since nothing failed; test `error != null`".into()
                    );
                }
                (error, field) => field_of(self.error_value(error.as_ref())?, field),
            },
            _ => self.base_scope(|base_scope| base_scope.value(read))?,
        };
        Ok(Bound::from(&value))
    }

    fn remark(&self, read: &Read) -> Option<String> {
        let key = self.step_read_by(read)?;
        let payload = self.journal().payload(&key);
        if payload.outputs.get("body").and_then(Value::as_str).is_some_and(garbled::is_marked) {
            let why = "its bytes, charset or compression cannot be read";
            return Some(format!("the body of `{}` is not UTF-8: {why}", key.path()));
        }
        let status = self.result(&key, Some("status")).ok()?;
        (status != Status::Succeeded.name())
            .then(|| format!("`{}` is {}", key.path(), text_of(&status)))
    }
}

impl Context<'_> {
    fn step_read_by(&self, read: &Read) -> Option<Key> {
        let id = read.field(0).filter(|_| read.name == Name::Steps)?;
        let index = |id: &str| self.turns().find(|turn| turn.id == id).map(|turn| turn.index);
        self.instance.process.key_of(&self.instance.key, id, &index)
    }

    pub(super) fn base_scope<T>(&self, with: impl FnOnce(BaseScope) -> T) -> T {
        with(BaseScope {
            run_id: &self.runner.id,
            run_dir: &self.runner.run.home.dir,
            process: self.instance.process,
            secrets: &self.journal().secrets.borrow(),
            inputs: &self.instance.payload.inputs,
            env: &self.env,
            dir: self.why_no_dir.as_deref().map_or(Ok(&self.dir), Err),
        })
    }

    fn unsealed(&self, value: Value) -> Result<Value, String> {
        unsealed(&self.journal().secrets.borrow(), value)
    }

    fn error_value(&self, error: Option<&Reason>) -> Result<Value, String> {
        self.unsealed(json!(error))
    }

    /// One field of a step's, item's or round's result, or all that it has.
    fn result(&self, key: &Key, field: Option<&str>) -> Result<Value, String> {
        let Some(field) = field else {
            let present = RESULT
                .iter()
                .copied()
                .filter_map(|field| Some((field.to_owned(), self.result(key, Some(field)).ok()?)));
            return Ok(present.collect::<Values>().into());
        };
        let node = self.journal().node(key);
        let is_in_skipped = || {
            self.journal().nodes().around(key).any(|(_, outer)| outer.status() == Status::Skipped)
        };
        // A step's own handlers see how its work ended, though the step itself has not.
        let status = match (node.status(), node.ending()) {
            (Status::Pending, _) if is_in_skipped() => Status::Skipped,
            (Status::Running, ending) => ending.map_or(Status::Interrupted, Ending::status),
            (status, _) => status,
        };
        let path = key.path();
        let payload = || {
            let payload = self.journal().payload(key);
            let lost = || {
                format!(
                    "`{path}` is a secret step, and its values went with the runner that ran it"
                )
            };
            if payload.concealed { Err(lost()) } else { Ok(payload) }
        };
        match field {
            "status" => Ok(status.name().into()),
            "exit_code" => Ok(node.exit_code().into()),
            "error" => self.error_value(node.ending().and_then(Ending::error).or(node.error())),
            "outputs" => {
                let payload = payload()?;
                let is_own = self.handling.contains(key) && !payload.partial_outputs.is_empty();
                self.unsealed(
                    if is_own { &payload.partial_outputs } else { &payload.outputs }.clone().into(),
                )
            }
            _ if matches!(status, Status::Skipped | Status::Pending) => {
                Err(format!("`{path}` is {status}, and has no `{field}`; test its `status`"))
            }
            "results" if node.kind().is_loop() => self.results(key, node.total()).collect(),
            "stdout" if matches!(node.kind(), NodeKind::Program | NodeKind::Repeat) => {
                match &*payload()? {
                    payload
                        if payload.unkept.is_some_and(|size| size > limits::STDOUT.most as u64) =>
                    {
                        Err(format!(
                            "the stdout of `{path}` is past {}; write it to a file instead",
                            limits::STDOUT
                        ))
                    }
                    payload if payload.unkept.is_some() => Err(format!(
                        "the stdout of `{path}` was large and nothing read it then, so it was not \
                         kept; restart with --from {path}"
                    )),
                    payload => self.unsealed(payload.stdout.as_stored().into()),
                }
            }
            _ => Err(format!("`{path}` has no `{field}`")),
        }
    }

    fn results(&self, key: &Key, total: u32) -> impl Iterator<Item = Result<Value, String>> {
        let list = self.journal().payload(key);
        let result = move |index| {
            let mut result = self.result(&key.item(index), None)?;
            result["index"] = index.into();
            if let Some(item) = list.items.get(index) {
                result["item"] = self.unsealed(Value::clone(item))?;
            }
            Ok(result)
        };
        (0..total as usize).map(result)
    }
}
