//! Reads YAML nodes as the kinds of value that keys take.

use std::str::FromStr;

use super::Builder;
use super::deferred::Wanted;
use crate::definition::keys::Key;
use crate::definition::setting::{Parser, Setting};
use crate::definition::yaml::{Data, Entry, Yaml};
use crate::definition::{Fields, Texts};
use crate::expr::{Dynamic, Expression, Piece, Template};
use crate::record::wording::{excerpt, nearest};

/// A map whose keys have been checked against a table.
#[derive(Clone, Copy)]
pub struct Keys<'y>(&'y [Entry]);

impl<'y> Keys<'y> {
    pub fn entry(self, name: &str) -> Option<&'y Entry> {
        self.0.iter().find(|entry| entry.key == name)
    }

    pub fn has(self, name: &str) -> bool {
        self.entry(name).is_some()
    }
}

/// Keys of other tools, with ours.
const HABITS: [(&str, &str); 14] = [
    ("name", "id"),
    ("uses", "call"),
    ("script", "run"),
    ("command", "run"),
    ("depends_on", "needs"),
    ("depends", "needs"),
    ("retries", "retry"),
    ("delay", "interval"),
    ("when", "if"),
    ("working-directory", "working_dir"),
    ("timeout-minutes", "timeout"),
    ("cwd", "working_dir"),
    ("continue-on-error", "on_failure"),
    ("jobs", "steps"),
];

impl Builder<'_> {
    fn expected<T>(&mut self, yaml: &Yaml, what: &str, example: &str) -> Option<T> {
        let message = format!("expected {what}, and found {}", yaml.described());
        self.report(yaml.at, message, example);
        None
    }

    pub(super) fn entries<'y>(&mut self, yaml: &'y Yaml) -> Option<&'y [Entry]> {
        match &yaml.data {
            Data::Map(entries) => Some(entries),
            _ if yaml.is_blank() => Some(&[]),
            _ => self.expected(
                yaml,
                "a map",
                "write `key: value` lines, with a space after each colon",
            ),
        }
    }

    pub(super) fn keys<'y>(&mut self, yaml: &'y Yaml, table: &[Key]) -> Option<Keys<'y>> {
        let entries = self.entries(yaml)?;
        let names = || table.iter().map(|key| key.name);
        for Entry { key, at, .. } in entries {
            if key.starts_with("x-") || names().any(|name| name == key) {
                continue;
            }
            let habit = HABITS
                .iter()
                .find(|(theirs, ours)| theirs == key && names().any(|name| name == *ours));
            let help = match habit {
                _ if key.contains('\u{a0}') => {
                    "it has a no-break space (U+00A0); use plain spaces".into()
                }
                Some((_, ours)) => format!("did you mean `{ours}`?"),
                None if key.contains(' ') && nearest(key, names()).is_none() => {
                    "inside { }, a comma ends a value: quote the whole value".into()
                }
                None => self.suggest(key, names()),
            };
            self.report(*at, format!("unknown key `{key}`"), help);
        }
        for Key { name, required, .. } in table.iter().filter(|key| !Keys(entries).has(key.name)) {
            if let Some(example) = required {
                self.report(
                    yaml.at,
                    format!("`{name}` is missing"),
                    format!("add `{name}: {example}`"),
                );
            }
        }
        Some(Keys(entries))
    }

    /// Reads a key, if it is there, into the fingerprint too.
    pub(super) fn get<'y, T>(
        &mut self,
        keys: Keys<'y>,
        name: &str,
        read: impl FnOnce(&mut Self, &'y Yaml) -> Option<T>,
    ) -> Option<T> {
        let yaml = &keys.entry(name)?.value;
        self.fingerprint.take_in((name, yaml));
        read(self, yaml)
    }

    pub(super) fn list<'y, T>(
        &mut self,
        yaml: &'y Yaml,
        mut read: impl FnMut(&mut Self, &'y Yaml) -> Option<T>,
    ) -> Option<Vec<T>> {
        let Data::List(items) = &yaml.data else {
            return self.expected(
                yaml,
                "a list",
                "write it as [a, b], or as lines that start with `- `",
            );
        };
        Some(items.iter().filter_map(|item| read(self, item)).collect())
    }

    pub(super) fn named<T>(
        &mut self,
        yaml: &Yaml,
        mut read: impl FnMut(&mut Self, &Entry) -> Option<T>,
    ) -> Option<Vec<(String, T)>> {
        let entries = self.entries(yaml)?.iter();
        Some(entries.filter_map(|entry| Some((entry.key.clone(), read(self, entry)?))).collect())
    }

    pub(super) fn scalar<'y>(&mut self, yaml: &'y Yaml) -> Option<&'y str> {
        let help = "quote a value that holds `: `, or starts with `[` or `{`";
        yaml.text().or_else(|| self.expected(yaml, "text", help))
    }

    /// Text that is used as it stands.
    pub(super) fn fixed(&mut self, yaml: &Yaml) -> Option<String> {
        let text = self.scalar(yaml)?;
        if text.contains("${{") {
            self.report(yaml.at, "this key takes no expression", "write the value itself");
            return None;
        }
        Some(text.into())
    }

    pub(super) fn prose(&mut self, yaml: &Yaml) -> Option<String> {
        self.scalar(yaml).map(|text| text.trim().into())
    }

    /// An id, or the name of an input or a signal.
    pub(super) fn check_name(&mut self, at: usize, name: &str) {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
            self.report(
                at,
                format!("`{name}` is not a valid name"),
                "use letters, digits, `_` and `-`",
            );
        }
    }

    pub(super) fn parsed<T>(&mut self, yaml: &Yaml, parse: Parser<T>) -> Option<T> {
        let parsed = parse(&self.fixed(yaml)?);
        parsed
            .map_err(|why| {
                self.report(
                    yaml.at,
                    format!("invalid value `{}`", excerpt(yaml.text().unwrap_or(""), 40)),
                    why,
                )
            })
            .ok()
    }

    pub(super) fn choice<T: FromStr<Err = String>>(&mut self, yaml: &Yaml) -> Option<T> {
        self.parsed(yaml, T::from_str)
    }

    pub(super) fn flag(&mut self, yaml: &Yaml) -> Option<bool> {
        self.parsed(yaml, |text| {
            let parsed = text.to_lowercase().parse();
            parsed.map_err(|_| format!("`{text}` is not `true` or `false`"))
        })
    }

    pub(super) fn setting<T>(
        &mut self,
        keys: Keys,
        name: &'static str,
        parse: Parser<T>,
    ) -> Option<Setting<T>> {
        self.get(keys, name, |this, yaml| this.computed(name, yaml, parse))
    }

    pub(super) fn computed<T>(
        &mut self,
        key: &'static str,
        yaml: &Yaml,
        parse: Parser<T>,
    ) -> Option<Setting<T>> {
        let template = self.template(yaml)?;
        match template.literal() {
            Some(_) => self.parsed(yaml, parse).map(Setting::Fixed),
            None => Some(Setting::Computed { key, template: template.into(), parse }),
        }
    }

    pub(super) fn pieces<'y>(&mut self, yaml: &'y Yaml) -> Option<Vec<Piece<&'y str>>> {
        let pieces = Template::split(self.scalar(yaml)?);
        pieces.map_err(|mistake| self.mistakes.push((yaml.at, yaml.blame_comment(mistake)))).ok()
    }

    pub(super) fn template(&mut self, yaml: &Yaml) -> Option<Template> {
        let pieces = self.pieces(yaml)?.into_iter().map(|piece| match piece {
            Piece::Text(text) => Some(Piece::Text(text)),
            Piece::Value(source) => self.expression(yaml.at, source).map(Piece::Value),
        });
        let pieces: Vec<_> = pieces.collect();
        pieces.into_iter().collect::<Option<_>>().map(Template)
    }

    pub(super) fn templates(&mut self, yaml: &Yaml) -> Option<Vec<Template>> {
        self.list(yaml, Self::template)
    }

    /// One expression, with or without its braces.
    pub(super) fn condition(&mut self, yaml: &Yaml) -> Option<Expression> {
        let mut pieces = self.pieces(yaml)?;
        pieces.retain(|piece| !matches!(piece, Piece::Text(text) if text.trim().is_empty()));
        let condition = match &pieces[..] {
            [] => self.expression(yaml.at, ""),
            [Piece::Text(source)] => self.expression(yaml.at, source),
            [Piece::Value(source)] => self.expression(yaml.at, source),
            _ => {
                let help = "put all of it inside one `${{ }}`, or leave the braces out";
                self.report(
                    yaml.at,
                    "a condition is one expression, and this has text around it",
                    help,
                );
                None
            }
        };
        condition.inspect(|_| self.want(Wanted::Condition))
    }

    pub(super) fn dynamic(&mut self, yaml: &Yaml) -> Option<Dynamic> {
        match &yaml.data {
            _ if !has_expression(yaml) => {
                self.fingerprint.take_in_types(yaml);
                Some(Dynamic::Literal(yaml.value()))
            }
            Data::List(_) => self.list(yaml, Self::dynamic).map(Dynamic::List),
            Data::Map(_) => self.fields(yaml).map(Dynamic::Map),
            _ => self.template(yaml).map(Dynamic::Text),
        }
    }

    /// As `dynamic`, where text with one expression and a closing line break means the expression.
    pub(super) fn typed(&mut self, yaml: &Yaml) -> Option<Dynamic> {
        let mut dynamic = self.dynamic(yaml)?;
        if let Dynamic::Text(Template(pieces)) = &mut dynamic
            && matches!(&pieces[..], [Piece::Value(_), Piece::Text(end)] if end.trim().is_empty())
        {
            pieces.pop();
        }
        Some(dynamic)
    }

    pub(super) fn fields(&mut self, yaml: &Yaml) -> Option<Fields> {
        self.named(yaml, |this, entry| this.dynamic(&entry.value))
    }

    pub(super) fn texts(&mut self, yaml: &Yaml) -> Option<Texts> {
        self.named(yaml, |this, entry| this.template(&entry.value))
    }

    pub(super) fn env(&mut self, yaml: &Yaml) -> Option<Texts> {
        self.named(yaml, |this, entry| {
            this.check_variable(entry.at, &entry.key);
            match &entry.value.data {
                Data::Plain(null) if null == "null" => {
                    Some(Template(vec![Piece::Value(this.expression(entry.at, null)?)]))
                }
                _ => this.template(&entry.value),
            }
        })
    }

    pub(super) fn check_variable(&mut self, at: usize, name: &str) {
        if name.is_empty() || name.contains(['=', '\0', ' ', '$']) {
            let help = "use letters, digits and `_`";
            self.report(at, format!("`{name}` cannot be a variable's name"), help);
        }
    }
}

fn has_expression(yaml: &Yaml) -> bool {
    match &yaml.data {
        Data::Text(text) | Data::Plain(text) => text.contains("${{"),
        Data::List(items) => items.iter().any(has_expression),
        Data::Map(entries) => entries.iter().any(|entry| has_expression(&entry.value)),
    }
}
