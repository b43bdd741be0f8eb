//! The `http` action.

mod request;

use std::cell::OnceCell;
use std::time::{Duration, SystemTime};

use reqwest::header::{self, HeaderMap};
use reqwest::{Method, Response, StatusCode, Url};
use serde_json::Value;

pub use request::Request;

use crate::record::{Failure, FailureKind, Values, limits};

pub const TIMEOUT: Duration = Duration::from_secs(60);
const MOST_REDIRECTS: usize = 10;

/// Made on first use, since reading the system's roots takes longer than a whole short run.
#[derive(Default)]
pub struct Client(OnceCell<Result<reqwest::Client, String>>);

pub struct Reply {
    pub outputs: Values,
    /// Why its status is not a success, if it is not.
    pub failure: Option<Failure>,
    pub retry_after: Option<Duration>,
}

/// Whether trying again could help.
pub fn is_transient(failure: &Failure) -> bool {
    let by_status = matches!(failure.status, None | Some(408 | 429 | 500..));
    failure.kind == FailureKind::Timeout || failure.kind == FailureKind::Http && by_status
}

impl Client {
    fn get(&self) -> Result<&reqwest::Client, Failure> {
        let client = self.0.get_or_init(|| {
            let builder = reqwest::Client::builder()
                .user_agent(concat!("flowrun/", env!("CARGO_PKG_VERSION")));
            // The library's own redirects would carry a header such as X-Api-Key to another host.
            builder.redirect(reqwest::redirect::Policy::none()).build().map_err(causes)
        });
        client
            .as_ref()
            .map_err(|why| Failure::new(FailureKind::Http, format!("cannot set up HTTP: {why}")))
    }

    pub async fn send(&self, mut request: Request) -> Result<Reply, Failure> {
        let what = request.described();
        let broken = |error| Failure::new(FailureKind::Http, format!("{what}: {}", causes(error)));
        let mut redirects = 0;
        let mut response = loop {
            let mut next = self.get()?.request(request.method.clone(), request.url.clone());
            next = next.headers(request.headers.clone());
            if let Some(body) = &request.body {
                next = next.body(body.clone());
            }
            let response = next.send().await.map_err(broken)?;
            if redirects == MOST_REDIRECTS
                || request.accepts(response.status())
                || !request.follow(response.status(), response.headers())?
            {
                break response;
            }
            redirects += 1;
        };
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            body.extend_from_slice(&chunk);
            if body.len().max(response.content_length().unwrap_or(0) as usize)
                > limits::OUTPUTS.most
            {
                let message = format!(
                    "{what}: the reply is past {}; download it with a `run` step",
                    limits::OUTPUTS
                );
                return Err(Failure::limit(message));
            }
        }
        let status = response.status();
        let after = if redirects == MOST_REDIRECTS { ", after 10 redirects" } else { "" };
        Ok(Reply {
            outputs: outputs(&response, &body),
            retry_after: retry_after(response.headers()),
            failure: (!request.accepts(status)).then(|| Failure {
                status: Some(status.as_u16()),
                ..Failure::new(FailureKind::Http, format!("{what} answered {status}{after}"))
            }),
        })
    }
}

impl Request {
    fn accepts(&self, status: StatusCode) -> bool {
        let listed = |codes: &Vec<i32>| codes.contains(&status.as_u16().into());
        self.ok_status.as_ref().map_or(status.is_success(), listed)
    }

    /// Becomes the request that a redirect asks for (RFC 9110, section 15.4), if the reply is one.
    fn follow(&mut self, status: StatusCode, headers: &HeaderMap) -> Result<bool, Failure> {
        let location = headers.get(header::LOCATION);
        let target = location
            .and_then(|location| self.url.join(&String::from_utf8_lossy(location.as_bytes())).ok());
        let Some(target) = target.filter(|target| matches!(target.scheme(), "http" | "https"))
        else {
            return Ok(false);
        };
        let becomes_get = match status.as_u16() {
            301 | 302 => self.method == Method::POST,
            303 => self.method != Method::HEAD,
            307 | 308 => false,
            _ => return Ok(false),
        };
        let is_same_origin = target.origin() == self.url.origin();
        let refused = |why| {
            let (what, target) = (self.described(), shown(&target));
            let message =
                format!("{what} answered {status}, and is not followed to {target}: {why}");
            Err(Failure {
                status: Some(status.as_u16()),
                ..Failure::new(FailureKind::Http, message)
            })
        };
        if self.url.scheme() == "https" && target.scheme() == "http" {
            return refused("that is not encrypted");
        }
        if !is_same_origin && !becomes_get && self.body.as_ref().is_some_and(|it| !it.is_empty()) {
            return refused("the body would go to another origin");
        }
        if becomes_get {
            (self.method, self.body) = (Method::GET, None);
        }
        // Any header that the user wrote may be a credential, so only the harmless ones travel.
        let kept = self.headers.iter().filter(|(name, _)| match name.as_str() {
            name if name.starts_with("content-") => !becomes_get,
            name if name.starts_with("accept") => true,
            "user-agent" | "idempotency-key" | "range" => true,
            _ => is_same_origin,
        });
        self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        self.url = target;
        Ok(true)
    }

    fn described(&self) -> String {
        format!("{} {}", self.method, shown(&self.url))
    }
}

/// Without the parts of an address that often hold credentials.
fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn outputs(response: &Response, body: &[u8]) -> Values {
    let text = |name| {
        let values = response.headers().get_all(name).iter();
        let values: Vec<_> =
            values.map(|value| String::from_utf8_lossy(value.as_bytes())).collect();
        Value::from(values.join(", "))
    };
    let headers: Values =
        response.headers().keys().map(|name| (name.to_string(), text(name))).collect();
    let body = String::from_utf8_lossy(body);
    let says_json = headers
        .get("content-type")
        .is_some_and(|kind| kind.to_string().to_lowercase().contains("json"));
    // Many services send JSON under another type; a bare number or word is taken at its word.
    let json = serde_json::from_str::<Value>(body.trim_start_matches('\u{feff}')).ok();
    let json = json.filter(|json| says_json || json.is_object() || json.is_array());
    let mut outputs = Values::new();
    outputs.insert("status".into(), response.status().as_u16().into());
    outputs.insert("headers".into(), headers.into());
    outputs.insert("body".into(), body.into());
    outputs.extend(json.map(|json| ("json".into(), json)));
    outputs
}

/// A number of seconds, or a date (RFC 9110, section 10.2.3).
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let date = || httpdate::parse_http_date(text).ok();
    let until = |date: SystemTime| date.duration_since(SystemTime::now()).unwrap_or_default();
    text.parse().ok().map(Duration::from_secs).or_else(|| date().map(until))
}

fn causes(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_may_lead_to_https_but_not_away_from_it() {
        for (from, to, is_followed) in [("http", "https", true), ("https", "http", false)] {
            let mut request = Request {
                method: Method::GET,
                url: format!("{from}://example.invalid").parse().unwrap(),
                headers: HeaderMap::new(),
                body: None,
                ok_status: None,
            };
            let location = format!("{to}://example.invalid").parse().unwrap();
            let headers = HeaderMap::from_iter([(header::LOCATION, location)]);
            assert_eq!(request.follow(StatusCode::FOUND, &headers).is_ok(), is_followed);
            assert_eq!(request.url.scheme(), "https");
        }
    }
}
