//! Checks that each name in an expression exists where it is read.

use super::Builder;
use super::deferred::Mention;
use super::deferred::{Outline, Typing, Wanted};
use crate::expr::{Expression, Mistake, Name, RESULT, Read};
use crate::record::{NodeKind, Slot};

const ERROR: &[&str] = &["kind", "message", "step", "exit_code", "status", "stderr", "cause"];

impl Builder<'_> {
    pub(super) fn expression(&mut self, at: usize, source: &str) -> Option<Expression> {
        let parsed = Expression::parse(source, &self.inputs);
        let expression = parsed.map_err(|mistake| self.mistakes.push((at, mistake))).ok()?;
        for read in expression.reads() {
            if let Err(mistake) = self.check_read(at, read) {
                self.mistakes.push((at, mistake.near(expression.source())));
            }
        }
        let (site, wanted) = (self.site.clone(), Wanted::Anything);
        self.typings.push(Typing { at, expression: expression.clone(), site, wanted });
        self.fingerprint.reads.extend_from_slice(expression.reads());
        Some(expression)
    }

    pub(super) fn mention(&mut self, at: usize, id: &str, field: Option<&str>) {
        self.mentions.push(Mention {
            at,
            id: id.into(),
            field: field.map(String::from),
            reader: self.site.step,
            after_body: self.site.after_body,
        });
    }

    fn check_read(&mut self, at: usize, read: &Read) -> Result<(), Mistake> {
        let name = read.name.text();
        if let Some(help) = home_of(read.name)
            && !self.site.names.contains(&read.name)
        {
            return Err(Mistake::new(format!("unknown name `{name}` here"), help));
        }
        let Some(field) = read.field(0) else {
            return match read.name {
                Name::Steps => {
                    Err(Mistake::new("`steps` is read a step at a time", "write `steps.ID`"))
                }
                _ => Ok(()),
            };
        };
        let known: Vec<&str> = match read.name {
            Name::Steps => {
                self.mention(at, field, Some(read.field(1).unwrap_or("")));
                return Ok(());
            }
            Name::Inputs => self.inputs.iter().map(String::as_str).collect(),
            Name::Secrets => self.secrets.iter().map(String::as_str).collect(),
            Name::Run => vec!["id"],
            Name::Process => vec!["dir"],
            Name::Error => ERROR.into(),
            Name::Result | Name::Previous => RESULT.into(),
            _ => return Ok(()),
        };
        if known.contains(&field) {
            return Ok(());
        }
        let help = match known[..] {
            [] => format!("declare it under the file's `{name}`"),
            _ => self.suggest(field, known),
        };
        Err(Mistake::new(format!("unknown name `{name}.{field}`"), help))
    }

    pub(super) fn check_mentions(&mut self) {
        self.report_strays();
        for mention in std::mem::take(&mut self.mentions) {
            if let Err(mistake) = self.check_mention(&mention) {
                let near = match mention.field {
                    Some(_) => format!("steps.{}", mention.id),
                    None => mention.id,
                };
                self.mistakes.push((mention.at, mistake.near(&near)));
            }
        }
    }

    fn check_mention(&mut self, mention: &Mention) -> Result<(), Mistake> {
        let id = &mention.id;
        let Some(target) = self.places.get_index_of(id) else {
            let help = self.suggest(id, self.places.keys().map(String::as_str));
            return Err(Mistake::new(format!("unknown step `{id}`"), help));
        };
        let from_inside = self.check_ended(mention, target)?;
        let Outline { kind, action, .. } = self.outlines[target];
        let is_whole_loop = kind == NodeKind::Each && !from_inside;
        let (message, help) = match mention.field.as_deref() {
            None => return Ok(()),
            Some("stdout" | "outputs" | "exit_code") if is_whole_loop => (
                format!("`{id}` is a loop, with a result for each item"),
                format!("read `steps.{id}.results`, as in `steps.{id}.results.map(r, r.stdout)`"),
            ),
            Some("results") if !kind.is_loop() => {
                (format!("`{id}` is not a loop, and has no `results`"), "read its `outputs`".into())
            }
            Some("stdout") if action != NodeKind::Program => (
                format!("`{id}` runs no program, and has no `stdout`"),
                "read its `outputs`".into(),
            ),
            Some("" | "stdout" | "results") => {
                self.stdout_read.insert(id.clone());
                return Ok(());
            }
            Some(field) if RESULT.contains(&field) => return Ok(()),
            Some(field) => (
                format!("unknown name `steps.{id}.{field}`"),
                self.suggest(field, RESULT.iter().copied()),
            ),
        };
        Err(Mistake::new(message, help))
    }

    /// The places from the top of the file down to this one.
    pub(super) fn trail(&self, place: Option<usize>) -> Vec<usize> {
        let mut trail: Vec<_> = std::iter::successors(place, |at| self.places[*at].owner).collect();
        trail.reverse();
        trail
    }

    /// Checks that the target is sure to have ended, and tells whether the reader is in its
    /// handler.
    fn check_ended(&mut self, mention: &Mention, target: usize) -> Result<bool, Mistake> {
        let (reader, trail) = (self.trail(mention.reader), self.trail(Some(target)));
        let shared = reader.iter().zip(&trail).take_while(|(a, b)| a == b).count();
        let place = |trail: &[usize]| trail.get(shared).map(|at| self.places[*at]);
        let ended = match (place(&reader), place(&trail)) {
            (None, None) => false,
            (Some(reader), None) => reader.slot != Slot::Body,
            (None, Some(inner)) => mention.after_body && inner.slot == Slot::Body,
            (Some(reader), Some(other)) if reader.slot == other.slot => {
                self.orders[&(reader.owner, reader.slot)].precedes(other.position, reader.position)
            }
            (Some(reader), Some(other)) => other.slot == Slot::Body || reader.slot == Slot::Finally,
        };
        let id = &mention.id;
        if !ended {
            let message = format!("step `{id}` is not sure to have ended before this");
            let field = mention.field.as_deref().filter(|field| RESULT.contains(field));
            let field = field.unwrap_or("outputs");
            let help = match (place(&reader), place(&trail)) {
                (None, None) if self.outlines[target].kind == NodeKind::Repeat => {
                    format!("write `result.{field}` in `until`, and `previous.{field}` in a round")
                }
                (None, None) => {
                    "a step cannot read itself; its handlers and later steps can".into()
                }
                (Some(_), None) => format!(
                    "this is inside it; hand a value such as its `item` inward \
                     through the `env` of `{id}`"
                ),
                _ => "name it (or the block around it) in `needs`; \
                      outside `parallel`, moving this below it will do"
                    .into(),
            };
            return Err(Mistake::new(message, help));
        }
        // Each item has its own inner steps, which only that item can name.
        let repeated = |at: &usize| {
            let place = self.places[*at];
            place.owner.filter(|owner| self.outlines[*owner].kind.has_per_item(place.slot))
        };
        let same_item = reader.get(shared).is_none_or(|at| repeated(at).is_some());
        let mut apart = trail.iter().skip(shared + usize::from(same_item));
        if let Some((owner, _)) = apart.find_map(repeated).and_then(|at| self.places.get_index(at))
        {
            let message = format!("step `{id}` is inside the loop `{owner}`, once for each item");
            let help = format!("give `{owner}` some `outputs`, and read `steps.{owner}.results`");
            return Err(Mistake::new(message, help));
        }
        let slot = |trail: &[usize]| place(trail).map(|place| place.slot);
        if reader.len() > shared && (trail.len() > shared + 1 || slot(&reader) != slot(&trail)) {
            self.read_from_outside.insert(id.clone());
        }
        Ok(shared == trail.len())
    }
}

/// Where a name exists, if not everywhere.
fn home_of(name: Name) -> Option<&'static str> {
    Some(match name {
        Name::Inputs => "an input's default may read `env`, but not other inputs",
        Name::Steps => "no step has run when this is worked out",
        Name::Item => {
            "it exists inside a step with `for_each`; that step's own `if` comes before it"
        }
        Name::Index => "it exists inside a step with `for_each` or `repeat`",
        Name::Attempt => "it exists in a step's keys, but not in its `if` or `for_each`",
        Name::Result => "it exists in a `repeat`'s `until`; within a round, read `previous`",
        Name::Previous => "it exists inside a step with `repeat`",
        Name::Error => "it exists in `catch`, `on_cancel`, `finally` and a retry's keys",
        _ => return None,
    })
}
