//! Puts values into a longer `body` so that each arrives whole, or fails.

use percent_encoding::{percent_decode_str, utf8_percent_encode};
use serde::de::IgnoredAny;
use serde_json::Value;

use super::media_type::MediaType;
use crate::expr::{Piece, Scope, Template};
use crate::record::Failure;
use crate::record::secret::URL_PIECE;
use crate::record::wording::excerpt;

/// How the receiver will take a body apart.
enum Format<'a> {
    Form,
    Json,
    /// With no `Content-Type` this is a guess, so values are checked but never changed.
    LikeForm,
    LikeJson,
    Multipart {
        boundary: &'a str,
    },
    Other,
}

/// Where a JSON text has got to.
#[derive(Clone, Copy)]
enum Place {
    Outside,
    InString,
    AfterBackslash,
}

pub fn fill(
    template: &Template,
    media_type: Option<MediaType>,
    scope: &dyn Scope,
) -> Result<String, Failure> {
    let format = Format::of(template, media_type.as_ref());
    let (mut body, mut place) = (String::new(), Place::Outside);
    for piece in &template.0 {
        match piece {
            Piece::Text(literal) => {
                place = literal.chars().fold(place, Place::after);
                body += literal;
            }
            Piece::Value(expression) => {
                body += &format.fit(expression.text(scope)?, &body, place).map_err(|why| {
                    let source = excerpt(expression.source(), 120);
                    Failure::expression(format!(
                        "`{source}` would not arrive whole in `body`: {why}"
                    ))
                })?;
            }
        }
    }
    Ok(body)
}

impl<'a> Format<'a> {
    fn of(template: &Template, media_type: Option<&'a MediaType>) -> Self {
        // A digit can stand for a value anywhere in a form or in JSON.
        let outline = template.0.iter().map(|piece| match piece {
            Piece::Text(literal) => literal,
            Piece::Value(_) => "1",
        });
        let outline: String = outline.collect();
        match (outline.trim(), media_type) {
            // One value is the whole body, if need be with the line break that YAML's `|` adds.
            ("1", _) => Self::Other,
            (_, Some(said)) if said.is_form() => Self::Form,
            (_, Some(said)) if said.is_json() => Self::Json,
            (_, Some(said)) => said
                .parameter("boundary")
                .map_or(Self::Other, |boundary| Self::Multipart { boundary }),
            (outline, None) if looks_like_json(outline) => Self::LikeJson,
            (outline, None) if looks_like_form(outline) => Self::LikeForm,
            (_, None) => Self::Other,
        }
    }

    /// The value as it is written after `before`, in one of the forms that masking knows.
    fn fit(&self, value: String, before: &str, place: Place) -> Result<String, &'static str> {
        match (self, place) {
            (Self::Form, _) => Ok(utf8_percent_encode(&value, URL_PIECE).to_string()),
            (Self::Json, Place::InString) => Ok(json_escaped(&value)),
            (Self::Json | Self::LikeJson, Place::Outside) if !is_json(&value) => {
                Err("it stands outside quotes, and is not one JSON value; \
                     put quotes around it, or use `json` in place of `body`")
            }
            (Self::Json | Self::LikeJson, Place::AfterBackslash) => {
                Err("it follows a backslash; double that, or use `json` in place of `body`")
            }
            (Self::LikeJson, Place::InString) if json_escaped(&value) != value => {
                Err("the text looks like JSON, where a quote, backslash or line break needs \
                     escaping; use `json` in place of `body`, or give a Content-Type header")
            }
            (Self::LikeForm, _) if changes_in_form(&value, before) => {
                Err("the text looks like a form, where `&`, `+`, `%` and `=` have a meaning; \
                     use `form` in place of `body`, or give a Content-Type header")
            }
            (Self::Multipart { boundary }, _) if value.contains(&format!("--{boundary}")) => {
                Err("it holds the boundary between the parts; choose another boundary")
            }
            _ => Ok(value),
        }
    }
}

impl Place {
    fn after(self, next: char) -> Self {
        match (self, next) {
            (Self::Outside, '"') | (Self::AfterBackslash, _) => Self::InString,
            (Self::InString, '"') => Self::Outside,
            (Self::InString, '\\') => Self::AfterBackslash,
            _ => self,
        }
    }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn json_escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].into()
}

/// Not `[INFO] started`, but several objects on a line each do count.
fn looks_like_json(text: &str) -> bool {
    let opens_object =
        text.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    opens_object || text.starts_with('[') && is_json(text)
}

fn looks_like_form(text: &str) -> bool {
    let is_field = |field: &str| {
        let (name, value) = field.split_once('=').unwrap_or((field, ""));
        // `level=info msg=started` is a line of a log.
        let has_more_names = value.split_once(' ').is_some_and(|(_, rest)| rest.contains('='));
        name.chars().all(|c| c.is_alphanumeric() || "_-.:[]%+$".contains(c)) && !has_more_names
    };
    text.contains('=') && !text.contains('\n') && text.split('&').all(is_field)
}

fn changes_in_form(value: &str, before: &str) -> bool {
    let is_in_name = !before.rsplit('&').next().unwrap_or_default().contains('=');
    value.contains(['&', '+'])
        || is_in_name && value.contains('=')
        || percent_decode_str(value).ne(value.bytes())
}
