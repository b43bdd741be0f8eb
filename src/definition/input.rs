//! A process's inputs, and the conversion of what is given for them.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Traced;
use crate::expr::{Dynamic, parse_json, text_of};
use crate::record::named;
use crate::record::wording::listed;

named! {
    InputType {
        String = "string",
        Int = "int",
        Float = "float",
        Bool = "bool",
        List = "list",
        Map = "map",
    }
}

#[derive(Debug)]
pub struct Input {
    pub kind: InputType,
    pub default: Option<Traced<Dynamic>>,
    /// The default as it is written, for `--help`.
    pub default_text: String,
    pub choices: Vec<Value>,
    pub description: String,
}

impl InputType {
    pub fn convert(self, given: Value) -> Result<Value, String> {
        let read = match &given {
            Value::String(text) => self.read(text.trim()),
            _ => None,
        };
        match (self, read.unwrap_or(given)) {
            (Self::String, value @ (Value::String(_) | Value::Number(_) | Value::Bool(_))) => {
                Ok(text_of(&value).into())
            }
            (Self::Int, value) if value.is_i64() => Ok(value),
            (Self::Float, Value::Number(number)) => Ok(number.as_f64().into()),
            (Self::Bool, value @ Value::Bool(_))
            | (Self::List, value @ Value::Array(_))
            | (Self::Map, value @ Value::Object(_)) => Ok(value),
            (_, value) => Err(format!("{} is not {}", shown(&value), self.described())),
        }
    }

    fn read(self, text: &str) -> Option<Value> {
        match self {
            Self::String => None,
            Self::Int => text.parse::<i64>().ok().map(Value::from),
            Self::Float => text.parse().ok().filter(|n: &f64| n.is_finite()).map(Value::from),
            Self::Bool => text.to_lowercase().parse::<bool>().ok().map(Value::from),
            Self::List | Self::Map => parse_json(text).ok(),
        }
    }

    fn described(self) -> &'static str {
        match self {
            Self::String => "a string",
            Self::Int => "an int, such as 42",
            Self::Float => "a float, such as 1.5",
            Self::Bool => "a bool: true or false",
            Self::List => r#"a list, such as ["a", "b"] in JSON"#,
            Self::Map => r#"a map, such as {"key": "value"} in JSON"#,
        }
    }
}

impl Input {
    pub fn accept(&self, name: &str, given: Value) -> Result<Value, String> {
        // `default: null` makes an input optional.
        let default = self.default.as_ref().map(|default| &default.value);
        if given.is_null() && matches!(default, Some(Dynamic::Literal(Value::Null))) {
            return Ok(given);
        }
        let value = self.kind.convert(given).map_err(|why| format!("input `{name}`: {why}"))?;
        if self.choices.is_empty() || self.choices.contains(&value) {
            return Ok(value);
        }
        let choices: Vec<_> = self.choices.iter().map(text_of).collect();
        Err(format!(
            "input `{name}`: {} is not among its choices: {}",
            shown(&value),
            listed(&choices, 20)
        ))
    }
}

/// A long value is not quoted in part, since part of a secret would escape its mask.
fn shown(value: &Value) -> String {
    match text_of(value) {
        text if text.len() <= 80 => format!("`{text}`"),
        _ => "the value".into(),
    }
}
