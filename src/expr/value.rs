//! Values on their way into and out of CEL.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use cel::common::types::CelList;
use cel::common::value::Val;
use cel::objects::{Key, Opaque};
use serde_json::Value;

use crate::record::garbled;

/// A value in the form that CEL reads. Converting is slow for a large one, so this can be shared.
#[derive(Clone)]
pub struct Bound {
    pub(super) value: Rc<dyn Val>,
    /// Whether any part of it is `Unreadable`.
    pub(super) is_garbled: bool,
}

/// Stands for text that is not UTF-8. Nothing can be done with it, so an expression fails only if
/// it uses that part of a value.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Unreadable;

impl Unreadable {
    const NAME: &str = "garbled text";

    pub fn is(value: &dyn Val) -> bool {
        value.get_type().name() == Self::NAME
    }
}

impl Opaque for Unreadable {
    fn runtime_type_name(&self) -> &str {
        Self::NAME
    }
}

fn is_garbled(value: &Value) -> bool {
    match value {
        Value::String(text) => garbled::is_marked(text),
        Value::Array(items) => items.iter().any(is_garbled),
        Value::Object(fields) => fields.values().any(is_garbled),
        _ => false,
    }
}

impl From<&Value> for Bound {
    fn from(value: &Value) -> Self {
        Self { value: boxed(value).into(), is_garbled: is_garbled(value) }
    }
}

impl Bound {
    /// A list whose elements are converted as they come, so that a long one is held only once.
    pub fn list<E>(items: impl Iterator<Item = Result<Value, E>>) -> Result<Self, E> {
        let (mut list, mut has_garbled) = (Vec::new(), false);
        for item in items {
            let item = item?;
            has_garbled |= is_garbled(&item);
            list.push(boxed(&item));
        }
        Ok(Self { value: Rc::new(CelList::from(list)), is_garbled: has_garbled })
    }
}

fn boxed(value: &Value) -> Box<dyn Val> {
    match value {
        Value::Array(items) => Box::new(CelList::from(items.iter().map(boxed).collect::<Vec<_>>())),
        _ => to_cel(value).try_into().expect("JSON values are CEL values"),
    }
}

/// Whole numbers become signed, so that `n + 1` works.
pub(super) fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(whole), _) => cel::Value::Int(whole),
            (_, Some(large)) => cel::Value::UInt(large),
            _ => cel::Value::Float(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) if garbled::is_marked(text) => cel::Value::Opaque(Arc::new(Unreadable)),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            let fields = fields.iter().map(|(key, field)| (key.clone(), to_cel(field)));
            fields.collect::<HashMap<_, _>>().into()
        }
    }
}

/// CEL's maps have no order, so their keys come out sorted.
pub(super) fn from_cel(value: &cel::Value) -> Result<Value, String> {
    Ok(match value {
        cel::Value::Null => Value::Null,
        cel::Value::Bool(flag) => (*flag).into(),
        cel::Value::Int(whole) => (*whole).into(),
        cel::Value::UInt(whole) => (*whole).into(),
        cel::Value::Float(number) if number.is_finite() => (*number).into(),
        cel::Value::Float(number) => return Err(format!("the result is {number}, not a number")),
        cel::Value::String(text) => text.as_str().into(),
        cel::Value::Bytes(bytes) => {
            str::from_utf8(bytes).map_err(|_| "the bytes are not UTF-8")?.into()
        }
        cel::Value::List(items) => items.iter().map(from_cel).collect::<Result<_, _>>()?,
        cel::Value::Map(map) => {
            let mut fields = serde_json::Map::new();
            for (key, field) in map.map.iter() {
                let key = match key {
                    Key::String(text) => text.to_string(),
                    other => text_of(&from_cel(&other.into())?),
                };
                fields.insert(key, from_cel(field)?);
            }
            fields.sort_keys();
            fields.into()
        }
        _ => return Err("the result is not text, a number, a boolean, a list or a map".into()),
    })
}

/// A value inside longer text: a string as it is, anything else as JSON.
pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

/// About how many bytes it takes as JSON.
pub fn size_of(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(|item| size_of(item) + 1).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| key.len() + size_of(field) + 2).sum()
        }
        _ => 4,
    }
}
