//! Follows a redirect, where that neither changes what a request does nor gives its secrets away.

use percent_encoding::{CONTROLS, percent_encode};
use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Method, StatusCode, Url};

use super::request::{Request, shown};
use crate::record::Failure;

impl Request {
    /// Becomes the request that a redirect asks for (RFC 9110, section 15.4), if the reply is one.
    pub(super) fn follow(
        &mut self,
        status: StatusCode,
        headers: &HeaderMap,
    ) -> Result<bool, Failure> {
        let (Some(mut target), code @ (301..=303 | 307 | 308)) =
            (self.target(headers), status.as_u16())
        else {
            return Ok(false);
        };
        let becomes_get = code == 303 && self.method != Method::HEAD;
        let is_same_origin = target.origin() == self.url.origin();
        let refused = |why: &str| {
            Err(self
                .answered(status, &format!(", and is not followed to {}: {why}", shown(&target))))
        };
        if self.url.scheme() == "https" && target.scheme() == "http" {
            return refused("that is not encrypted");
        }
        // As a GET it would succeed having done nothing, and as a POST it might do its work twice.
        if matches!(code, 301 | 302) && self.method == Method::POST {
            return refused(&format!(
                "the POST would become a GET; put the new address in `url`, \
                 or list {code} in `ok_status` if this answer means that the work is done"
            ));
        }
        if !is_same_origin && !becomes_get && self.body.as_ref().is_some_and(|it| !it.is_empty()) {
            return refused("the body would go to another origin");
        }
        if becomes_get {
            self.method = Method::GET;
            self.body = None;
        }
        // Any header that the user wrote may be a credential, so only the harmless ones travel.
        let kept = self.headers.iter().filter(|(name, _)| match name.as_str() {
            name if name.starts_with("content-") => !becomes_get,
            name if name.starts_with("accept") => true,
            "user-agent" | "idempotency-key" | "range" => true,
            _ => is_same_origin,
        });
        self.headers = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
        if is_same_origin && target.username().is_empty() && target.password().is_none() {
            let named = target.set_username(self.url.username());
            named.and(target.set_password(self.url.password())).expect("a web address has a host");
        }
        self.url = target;
        Ok(true)
    }

    fn target(&self, headers: &HeaderMap) -> Option<Url> {
        // Escaped, bytes that are not UTF-8 go back to the server as they came.
        let location = percent_encode(headers.get(LOCATION)?.as_bytes(), CONTROLS).to_string();
        self.url.join(&location).ok().filter(|target| matches!(target.scheme(), "http" | "https"))
    }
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
            let headers = HeaderMap::from_iter([(LOCATION, location)]);
            assert_eq!(request.follow(StatusCode::FOUND, &headers).is_ok(), is_followed);
            assert_eq!(request.url.scheme(), "https");
        }
    }
}
