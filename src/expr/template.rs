//! Text and YAML values with `${{ … }}` in them.

use serde_json::Value;

use super::literal::string_length;
use super::{Expression, Mistake, Read, Scope, text_of};
use crate::record::{Failure, Values};

#[derive(Clone, Debug, PartialEq)]
pub enum Piece<E = Expression> {
    Text(String),
    Value(E),
}

#[derive(Debug, Default)]
pub struct Template(pub Vec<Piece>);

impl Template {
    /// Cuts text into literal pieces and the sources of its expressions.
    pub fn split(text: &str) -> Result<Vec<Piece<&str>>, Mistake> {
        let (mut pieces, mut literal, mut rest) = (Vec::new(), String::new(), text);
        while let Some((before, after)) = rest.split_once("${{") {
            if let Some(before) = before.strip_suffix('$') {
                literal.extend([before, "${{"]);
                rest = after;
                continue;
            }
            literal += before;
            let Some(end) = expression_end(after) else {
                let help =
                    "end it with `}}`, and close its quotes; write `$${{` for a literal `${{`";
                let opened = rest[before.len()..].lines().next().unwrap_or("");
                return Err(
                    Mistake::new("expression syntax: `${{` is never closed", help).near(opened)
                );
            };
            if !literal.is_empty() {
                pieces.push(Piece::Text(std::mem::take(&mut literal)));
            }
            pieces.push(Piece::Value(&after[..end]));
            rest = &after[end + 2..];
        }
        literal += rest;
        if !literal.is_empty() {
            pieces.push(Piece::Text(literal));
        }
        Ok(pieces)
    }

    /// For text that stands in no file, and so has no inputs with hyphens to know of.
    pub fn parse(text: &str) -> Result<Self, Mistake> {
        let pieces = Self::split(text)?.into_iter().map(|piece| match piece {
            Piece::Text(text) => Ok(Piece::Text(text)),
            Piece::Value(source) => Expression::parse(source, &[]).map(Piece::Value),
        });
        pieces.collect::<Result<_, _>>().map(Self)
    }

    pub fn literal(&self) -> Option<&str> {
        match &self.0[..] {
            [] => Some(""),
            [Piece::Text(text)] => Some(text),
            _ => None,
        }
    }

    /// The expression that is all of it.
    pub fn sole(&self) -> Option<&Expression> {
        match &self.0[..] {
            [Piece::Value(expression)] => Some(expression),
            _ => None,
        }
    }

    pub fn text(&self, scope: &dyn Scope) -> Result<String, Failure> {
        let pieces = self.0.iter().map(|piece| match piece {
            Piece::Text(text) => Ok(text.clone()),
            Piece::Value(expression) => expression.text(scope),
        });
        pieces.collect()
    }

    /// As `text`, but one expression that is null gives nothing.
    pub fn optional_text(&self, scope: &dyn Scope) -> Result<Option<String>, Failure> {
        let value = self.value(scope)?;
        Ok((!value.is_null()).then(|| text_of(&value)))
    }

    /// What its expressions read.
    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.0.iter().flat_map(|piece| match piece {
            Piece::Text(_) => &[],
            Piece::Value(expression) => expression.reads(),
        })
    }

    /// One expression keeps its type; anything longer is text.
    pub fn value(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        match self.sole() {
            Some(expression) => expression.eval(scope),
            None => self.text(scope).map(Value::from),
        }
    }
}

/// Where the closing `}}` is, looking past those in strings and map literals.
fn expression_end(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            b'\'' | b'"' => at += string_length(&text[at..], text[..at].ends_with(['r', 'R'])) - 1,
            b'}' if depth == 0 && bytes.get(at + 1) == Some(&b'}') => return Some(at),
            b'}' => depth = depth.saturating_sub(1),
            b'{' => depth += 1,
            _ => {}
        }
        at += 1;
    }
    None
}

/// A YAML value whose strings may hold expressions.
#[derive(Debug)]
pub enum Dynamic {
    Literal(Value),
    Text(Template),
    List(Vec<Dynamic>),
    Map(Vec<(String, Dynamic)>),
}

impl Dynamic {
    pub fn value(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        match self {
            Self::Literal(value) => Ok(value.clone()),
            Self::Text(template) => template.value(scope),
            Self::List(items) => items.iter().map(|item| item.value(scope)).collect(),
            Self::Map(fields) => Self::values(fields, scope).map(Value::from),
        }
    }

    /// A list or a map comes out as JSON.
    pub fn text(&self, scope: &dyn Scope) -> Result<String, Failure> {
        match self {
            Self::Text(template) => template.text(scope),
            _ => self.value(scope).map(|value| text_of(&value)),
        }
    }

    pub fn values(fields: &[(String, Self)], scope: &dyn Scope) -> Result<Values, Failure> {
        let field = |(name, field): &(String, Self)| Ok((name.clone(), field.value(scope)?));
        fields.iter().map(field).collect()
    }
}
