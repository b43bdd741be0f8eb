//! Builds a request in which every value stays where it was put.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, StatusCode, Url};
use serde_json::Value;

use super::body;
use super::media_type::MediaType;
use crate::definition::{Body, Fields, Http};
use crate::expr::{Dynamic, Piece, Scope, Template, text_of};
use crate::record::secret::URL_PIECE;
use crate::record::{Failure, FailureKind};

/// A value that starts a longer address brings its scheme, host and path, but no parameters.
const BASE: &AsciiSet = &CONTROLS.add(b'?').add(b'#');
const HOST: &AsciiSet = &URL_PIECE.remove(b':').remove(b'[').remove(b']');

pub struct Request {
    pub(super) method: Method,
    pub(super) url: Url,
    pub(super) headers: HeaderMap,
    pub(super) body: Option<String>,
    pub(super) ok_status: Option<Vec<i32>>,
}

impl Request {
    pub fn new(http: &Http, scope: &dyn Scope, idempotency_key: &str) -> Result<Self, Failure> {
        let mut url = address(&http.url, scope)?;
        let query = encoded(url.query().unwrap_or_default(), &http.query, scope)?;
        if !query.is_empty() {
            url.set_query(Some(&query));
        }
        let mut headers = HeaderMap::new();
        set(&mut headers, "idempotency-key", idempotency_key)?;
        match &http.body {
            Some(Body::Json(_)) => set(&mut headers, "content-type", "application/json")?,
            Some(Body::Form(_)) => set(&mut headers, "content-type", MediaType::FORM)?,
            Some(Body::Text(_)) | None => {}
        }
        for (name, value) in &http.headers {
            let sole = value.sole().map(|expression| expression.eval(scope)).transpose()?;
            if sole != Some(Value::Null) {
                set(&mut headers, name, &value.text(scope)?)?;
            }
        }
        let body = match &http.body {
            Some(Body::Json(json)) => Some(json.value(scope)?.to_string()),
            Some(Body::Form(fields)) => Some(encoded("", fields, scope)?),
            Some(Body::Text(text)) => Some(body::fill(text, MediaType::of(&headers), scope)?),
            None => None,
        };
        let method = match &http.method {
            Some(method) => {
                let method = method.text(scope)?;
                let wrong = |_| Failure::expression(format!("`{method}` is not an HTTP method"));
                method.to_uppercase().parse().map_err(wrong)?
            }
            None if body.is_some() => Method::POST,
            None => Method::GET,
        };
        // Without a length, many servers refuse a POST that has no body.
        if body.as_ref().is_none_or(String::is_empty)
            && matches!(method, Method::POST | Method::PUT | Method::PATCH)
        {
            set(&mut headers, "content-length", "0")?;
        }
        let ok_status = http.ok_status.clone();
        Ok(Self { method, url, headers, body, ok_status })
    }

    pub(super) fn accepts(&self, status: StatusCode) -> bool {
        let listed = |codes: &Vec<i32>| codes.contains(&status.as_u16().into());
        self.ok_status.as_ref().map_or(status.is_success(), listed)
    }

    pub(super) fn described(&self) -> String {
        format!("{} {}", self.method, shown(&self.url))
    }

    /// The failure for an answer with this status, with a remark that follows it.
    pub(super) fn answered(&self, status: StatusCode, remark: &str) -> Failure {
        let message = format!("{} answered {status}{remark}", self.described());
        Failure { status: Some(status.as_u16()), ..Failure::new(FailureKind::Http, message) }
    }
}

/// Without the parts of an address that often hold credentials.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), Failure> {
    let wrong = |what| Failure::expression(format!("the header `{name}` has {what}"));
    let name = HeaderName::try_from(name).map_err(|_| wrong("an invalid name"))?;
    let value = HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| wrong("a line break or control character in its value"))?;
    headers.insert(name, value);
    Ok(())
}

/// Adds fields to a query or a form. A list repeats its field, and null leaves it out.
fn encoded(start: &str, fields: &Fields, scope: &dyn Scope) -> Result<String, Failure> {
    let mut pairs = start.to_owned();
    for (name, value) in Dynamic::values(fields, scope)? {
        let values = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        for value in values.iter().filter(|value| !Value::is_null(value)) {
            // Escaped as a value in `url` is, which is a form that masking knows.
            let value = text_of(value);
            let [name, value] = [&*name, &*value].map(|text| utf8_percent_encode(text, URL_PIECE));
            pairs += &format!("{}{name}={value}", if pairs.is_empty() { "" } else { "&" });
        }
    }
    Ok(pairs)
}

fn address(template: &Template, scope: &dyn Scope) -> Result<Url, Failure> {
    // Where each value of the path starts, and its source.
    let (mut text, mut in_path) = (String::new(), Vec::new());
    for piece in &template.0 {
        let expression = match piece {
            Piece::Text(literal) => {
                text += literal;
                continue;
            }
            Piece::Value(expression) => expression,
        };
        let value = expression.text(scope)?;
        let after_scheme = text.split_once("://").map_or("", |(_, rest)| rest);
        let escaped = match () {
            () if template.sole().is_some() => CONTROLS,
            () if text.is_empty() => BASE,
            () if !after_scheme.contains(['/', '?', '#']) => HOST,
            () => {
                if !text.contains(['?', '#']) {
                    in_path.push((text.len(), expression.source()));
                }
                URL_PIECE
            }
        };
        text.extend(utf8_percent_encode(&value, escaped));
    }
    // `/users/` and `/users/..` are not a user.
    for (at, source) in in_path {
        let start = text[..at].rfind('/').map_or(0, |slash| slash + 1);
        let segment = text[start..].trim_end().split(['/', '?', '#']).next().unwrap_or_default();
        if matches!(segment, "" | "." | "..") {
            let what = if segment.is_empty() { "empty".into() } else { format!("`{segment}`") };
            let message = format!("`{source}` is {what}, which would change the address's path");
            return Err(Failure::expression(message));
        }
    }
    let wrong = |why: &dyn std::fmt::Display| {
        Failure::expression(format!("`{text}` is not a web address: {why}"))
    };
    match Url::parse(text.trim()) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        Ok(_) => Err(wrong(&"it must start with https:// or http://")),
        Err(why) => Err(wrong(&why)),
    }
}
