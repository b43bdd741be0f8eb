//! Who may come in: a known host name, the token, and for a change, our own origin.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use askama::Template;
use axum::extract::{Query, Request, State};
use axum::http::header::*;
use axum::http::uri::Authority;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::{Html, IntoResponse, Redirect, Response};
use sha2::{Digest, Sha256};

use super::links::escaped;
use crate::record::wording::hex;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub struct Authentication {
    token: String,
    address: SocketAddr,
    names: Vec<String>,
}

/// It carries its own style, since the style sheet needs the token like all else.
#[derive(Template)]
#[template(path = "login.html")]
struct Login<'a> {
    nonce: &'a str,
    is_wrong: bool,
    next: &'a str,
}

/// 192 bits that cannot be guessed.
pub fn random_word() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("cannot draw a token: {error}"))?;
    Ok(hex(&bytes))
}

/// Compares digests, so that the time taken tells nothing of the token.
fn is_same(a: &str, b: &str) -> bool {
    Sha256::digest(a) == Sha256::digest(b)
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    str::from_utf8(request.headers().get(name)?.as_bytes()).ok()
}

fn field(request: &Request, name: &str) -> Option<String> {
    let Query(fields) = Query::<Vec<(String, String)>>::try_from_uri(request.uri()).ok()?;
    fields.into_iter().find(|(own, _)| own == name).map(|(_, value)| value)
}

/// The page that was asked for before logging in. It is one of ours, whoever wrote the link.
fn next_page(request: &Request) -> String {
    let asked = if request.method() == Method::GET { request.uri().path_and_query() } else { None };
    let is_ours = |page: &String| {
        ["/runs", "/retry"].iter().any(|start| page.starts_with(start))
            && page.bytes().all(|byte| byte.is_ascii_graphic())
    };
    let page = field(request, "next").or(asked.map(ToString::to_string));
    page.filter(is_ours).unwrap_or("/".into())
}

fn name_of(host: &str) -> Option<String> {
    let host: Authority = host.parse().ok().filter(|_| !host.contains('@'))?;
    Some(host.host().trim_matches(['[', ']']).to_lowercase())
}

impl Authentication {
    pub fn new(token: String, address: SocketAddr, names: &[String]) -> Self {
        let names = names.iter().filter_map(|name| name_of(name)).collect();
        Self { token, address, names }
    }

    pub fn link(&self) -> String {
        let mut address = self.address;
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        format!("http://{address}/?token={}", escaped(&self.token))
    }

    /// A stranger can point a name of theirs at this address, and then counts as our origin. Any
    /// port will do, for the sake of tunnels.
    fn knows(&self, host: &str) -> bool {
        let own = self.address.ip();
        let is_ours = |ip: IpAddr| ip.is_loopback() || ip == own || own.is_unspecified();
        name_of(host).is_some_and(|name| {
            name == "localhost" || self.names.contains(&name) || name.parse().is_ok_and(is_ours)
        })
    }

    /// Browsers keep cookies by host alone, so the port is in the name.
    fn cookie(&self) -> String {
        format!("flowrun_{}={}", self.address.port(), escaped(&self.token))
    }

    fn has_cookie(&self, request: &Request) -> bool {
        let lines = request.headers().get_all(COOKIE).iter();
        let mut cookies = lines.flat_map(|line| line.as_bytes().split(|byte| *byte == b';'));
        cookies.any(|cookie| is_same(String::from_utf8_lossy(cookie).trim(), &self.cookie()))
    }

    /// Trades the token in the link for a cookie, and takes it out of the address bar.
    fn log_in(&self, request: &Request) -> Option<Response> {
        if !is_same(&field(request, "token")?, &self.token) {
            return Some(ask_for_token(request, true));
        }
        let is_https = request.headers().get("x-forwarded-proto").is_some_and(|it| it == "https");
        let secure = if is_https { "; Secure" } else { "" };
        // Lax, so that a link to a run works from a chat or a mail. No GET changes anything.
        let cookie = format!("{}; Path=/; HttpOnly; SameSite=Lax{secure}", self.cookie());
        Some(([(SET_COOKIE, cookie)], Redirect::to(&next_page(request))).into_response())
    }

    /// Gives nothing if the request may go on.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let forbid = |why: &'static str| Some((StatusCode::FORBIDDEN, why).into_response());
        let Some(host) = header(request, HOST).filter(|host| self.knows(host)) else {
            return forbid(
                "this host name is not the console's; `serve --allow-host NAME` adds one\n",
            );
        };
        let only_looks = matches!(*request.method(), Method::GET | Method::HEAD);
        if only_looks
            && request.uri().path() == "/"
            && let Some(response) = self.log_in(request)
        {
            return Some(response);
        }
        let bearer = header(request, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let has_bearer = bearer.is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("bearer") && is_same(token, &self.token)
        });
        if !has_bearer && !self.has_cookie(request) {
            return Some(ask_for_token(request, false));
        }
        let is_own = match request.headers().get(ORIGIN) {
            Some(origin) => ["http", "https"].iter().any(|it| *origin == format!("{it}://{host}")),
            // A browser adds a cookie to whatever it is made to send, but never this header.
            None => has_bearer,
        };
        if only_looks || is_own {
            return None;
        }
        forbid("a change must come from the console's own origin\n")
    }
}

fn ask_for_token(request: &Request, is_wrong: bool) -> Response {
    let challenge = [(WWW_AUTHENTICATE, "Bearer")];
    let page = || {
        let nonce = random_word().ok()?;
        let policy = POLICY.replace("style-src 'self'", &format!("style-src 'nonce-{nonce}'"));
        let page = Login { nonce: &nonce, is_wrong, next: &next_page(request) }.render().ok()?;
        Some(([(CONTENT_SECURITY_POLICY, policy)], Html(page)))
    };
    match header(request, ACCEPT).filter(|kinds| kinds.contains("text/html")).and_then(|_| page()) {
        Some(page) => (StatusCode::UNAUTHORIZED, challenge, page).into_response(),
        None => {
            (StatusCode::UNAUTHORIZED, challenge, "the token is missing or wrong\n").into_response()
        }
    }
}

pub async fn guard(
    State(authentication): State<Arc<Authentication>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match authentication.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    for (name, value) in [
        (CONTENT_SECURITY_POLICY, POLICY),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // Under `no-referrer`, a browser would send our own forms with `Origin: null`.
        (REFERRER_POLICY, "same-origin"),
        (CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    ] {
        response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
    }
    response
}
