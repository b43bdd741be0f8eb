//! What is known of a value's type before anything runs.

use std::rc::Rc;

use serde_json::Value;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Type {
    #[default]
    Unknown,
    /// The elements of an empty list.
    Nothing,
    Bool,
    Int,
    Float,
    Text,
    /// Text with few possible values, such as a status.
    Choice(Rc<Choices>),
    List(Rc<Type>),
    /// A map whose values have this type.
    Map(Rc<Type>),
    /// A map whose fields each have their own.
    Record(Rc<[(&'static str, Type)]>),
}

#[derive(Debug, Default, PartialEq)]
pub struct Choices {
    pub valid: Vec<String>,
    pub ruled_out: Vec<RuledOut>,
}

/// A valid value that cannot occur here.
#[derive(Clone, Debug, PartialEq)]
pub struct RuledOut {
    pub value: &'static str,
    /// What occurs in its place. An expression that tests for that too is right as it is.
    pub instead: Option<&'static str>,
    /// Whether a `!=` against it holds for the reason that it seems to, and so may stay.
    pub may_be_denied: bool,
    pub help: String,
}

impl Type {
    pub fn list(element: Self) -> Self {
        Self::List(element.into())
    }

    pub fn map(value: Self) -> Self {
        Self::Map(value.into())
    }

    pub fn choice(valid: &[impl AsRef<str>], ruled_out: Vec<RuledOut>) -> Self {
        let valid = valid.iter().map(|value| value.as_ref().into()).collect();
        Self::Choice(Choices { valid, ruled_out }.into())
    }

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Unknown,
            Value::Bool(_) => Self::Bool,
            Value::Number(number) if number.is_f64() => Self::Float,
            Value::Number(_) => Self::Int,
            Value::String(_) => Self::Text,
            Value::Array(items) => Self::list(Self::common(items.iter().map(Self::of))),
            Value::Object(_) => Self::map(Self::Unknown),
        }
    }

    /// The type that covers all of these.
    pub fn common(types: impl IntoIterator<Item = Self>) -> Self {
        types.into_iter().fold(Self::Nothing, |left, right| match (left, right) {
            (Self::Nothing, other) | (other, Self::Nothing) => other,
            (left, right) if left == right => left,
            (Self::List(left), Self::List(right)) => {
                Self::list(Self::common([left, right].map(Rc::unwrap_or_clone)))
            }
            (Self::Record(left), Self::Record(right)) => {
                let field = |(name, own): &(&'static str, Self)| {
                    (
                        *name,
                        Self::common([own.clone(), Self::Record(right.clone()).field(Some(name))]),
                    )
                };
                Self::Record(left.iter().map(field).collect())
            }
            (Self::Choice(left), Self::Choice(right)) if left.valid == right.valid => {
                // Of two reasons for ruling a value out, the one that names another value says more.
                let in_both = left.ruled_out.iter().filter_map(|own| {
                    let other = right.ruled_out.iter().find(|other| other.value == own.value)?;
                    Some(if own.instead.is_some() { own } else { other }.clone())
                });
                Self::choice(&left.valid, in_both.collect())
            }
            (Self::Text | Self::Choice(_), Self::Text | Self::Choice(_)) => Self::Text,
            _ => Self::Unknown,
        })
    }

    /// The type of a field, whose name may not be known.
    pub fn field(&self, name: Option<&str>) -> Self {
        match self {
            Self::List(inner) | Self::Map(inner) => Self::clone(inner),
            Self::Record(fields) => {
                let field = fields.iter().find(|(own, _)| Some(*own) == name);
                field.map(|(_, field)| field.clone()).unwrap_or_default()
            }
            _ => Self::Unknown,
        }
    }

    /// The type of its elements, if it is a list.
    pub fn element(&self) -> Self {
        match self {
            Self::List(element) => Self::clone(element),
            _ => Self::Unknown,
        }
    }

    /// Values for which these words differ are never equal.
    pub fn described(&self) -> Option<&'static str> {
        match self {
            Self::Unknown | Self::Nothing => None,
            Self::Bool => Some("a boolean"),
            Self::Int | Self::Float => Some("a number"),
            Self::Text | Self::Choice(_) => Some("text"),
            Self::List(_) => Some("a list"),
            Self::Map(_) | Self::Record(_) => Some("a map"),
        }
    }
}
