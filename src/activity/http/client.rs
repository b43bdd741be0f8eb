//! Sends a request, and fetches its reply.

use std::cell::OnceCell;

use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, Url};

use super::reply::{self, Reply};
use super::request::Request;
use crate::record::{Failure, FailureKind};

const MOST_REDIRECTS: usize = 10;

/// Made on first use, since reading the system's roots takes longer than a whole short run.
#[derive(Default)]
pub struct Client {
    usual: OnceCell<Result<reqwest::Client, String>>,
    /// Serves `http://` on a system that has no root certificates.
    rootless: OnceCell<Result<reqwest::Client, String>>,
}

pub struct Sent {
    pub reply: Result<Reply, Failure>,
    /// Whether the service may have taken the request on without saying how it ended.
    pub in_doubt: bool,
}

impl Client {
    pub async fn send(&self, request: Request) -> Sent {
        let mut in_doubt = false;
        let reply = self.exchange(request, &mut in_doubt).await;
        Sent { reply, in_doubt }
    }

    async fn exchange(&self, mut request: Request, in_doubt: &mut bool) -> Result<Reply, Failure> {
        let mut broken = |request: &Request, error: reqwest::Error| {
            *in_doubt = !error.is_connect() && !error.is_builder();
            failure(request, &causes(error))
        };
        let mut redirects = 0;
        let mut response = loop {
            let client = self.for_address(&request.url).map_err(|why| failure(&request, &why))?;
            let mut next = client.request(request.method.clone(), request.url.clone());
            next = next.headers(request.headers.clone());
            if let Some(body) = &request.body {
                next = next.body(body.clone());
            }
            let response = next.send().await.map_err(|error| broken(&request, error))?;
            if redirects == MOST_REDIRECTS
                || request.accepts(response.status())
                || !request.follow(response.status(), response.headers())?
            {
                break response;
            }
            redirects += 1;
        };
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| broken(&request, error))? {
            body.extend_from_slice(&chunk);
            let announced = response.content_length().unwrap_or(0) as usize;
            reply::check_size(&request, body.len().max(announced))?;
        }
        let status = response.status();
        // A gateway says so when it has lost touch with the service behind it.
        *in_doubt = matches!(status.as_u16(), 502 | 504);
        let remark = if redirects == MOST_REDIRECTS { ", after 10 redirects" } else { "" };
        Ok(Reply {
            outputs: reply::outputs(&request, &response, body)?,
            retry_after: reply::retry_after(response.headers()),
            failure: (!request.accepts(status)).then(|| request.answered(status, remark)),
        })
    }

    fn for_address(&self, url: &Url) -> Result<&reqwest::Client, String> {
        match self.usual.get_or_init(|| builder().build().map_err(causes)) {
            Ok(client) => Ok(client),
            Err(why) if url.scheme() == "https" => Err(format!(
                "https needs root certificates; install the ca-certificates package, \
                 or set SSL_CERT_FILE for flowrun itself ({why})"
            )),
            Err(_) => {
                let build = || builder().tls_certs_only([]).build().map_err(causes);
                let client = self.rootless.get_or_init(build).as_ref();
                client.map_err(|why| format!("cannot set up HTTP: {why}"))
            }
        }
    }
}

fn builder() -> ClientBuilder {
    // The library's own redirects would carry a header such as X-Api-Key to another host.
    let builder = reqwest::Client::builder().redirect(Policy::none());
    builder.user_agent(concat!("flowrun/", env!("CARGO_PKG_VERSION")))
}

fn failure(request: &Request, why: &str) -> Failure {
    Failure::new(FailureKind::Http, format!("{}: {why}", request.described()))
}

fn causes(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}
