//! Redirects, as in section 15.4.

use super::server::{Reply, Server, reply, status};
use super::{calling, error, outputs};

const CREDENTIALS: &str =
    "http: {url: BASE/old, headers: {Authorization: Bearer t, Cookie: c=1, X-Api-Key: k}}";

fn redirect(status: u16, location: &str) -> Reply {
    reply(status, &[&format!("Location: {location}")], "moved")
}

#[test]
fn a_redirect_keeps_the_method_and_content_only_where_its_status_says_so() {
    for (code, sent, method, body) in [
        (301, "POST", "GET", ""),
        (302, "POST", "GET", ""),
        (302, "PUT", "PUT", "data"),
        (303, "PUT", "GET", ""),
        (307, "POST", "POST", "data"),
        (308, "POST", "POST", "data"),
    ] {
        let server = Server::start([redirect(code, "../new?a=1"), reply(200, &[], "here")]);
        let keys = format!("http: {{url: BASE/v1/old/x, method: {sent}, body: data}}");
        assert_eq!(outputs(&calling(&server, &keys))["body"], "here");
        let second = &server.requests()[1];
        assert_eq!(
            [&second.method, &second.target, &second.body],
            [method, "/v1/new?a=1", body],
            "{code} {sent}"
        );
    }
}

#[test]
fn credentials_follow_a_redirect_within_the_same_origin() {
    let server = Server::start([redirect(302, "/new"), status(200)]);
    calling(&server, CREDENTIALS).run(&[]).ok();
    let second = &server.requests()[1];
    assert_eq!(second.header("authorization"), Some("Bearer t"));
    assert_eq!(second.header("x-api-key"), Some("k"));
}

#[test]
fn credentials_are_not_carried_to_another_host_or_port() {
    for host in ["127.0.0.1", "127.0.0.2"] {
        // The other server redirects within itself, which must not bring them back.
        let other = Server::on(host, [redirect(302, "/again"), status(200)]);
        let first = Server::start([redirect(307, &other.url())]);
        let keys = CREDENTIALS.replace("/old", "/old?key=k");
        calling(&first, &keys).run(&[]).ok();
        assert_eq!(other.requests().len(), 2);
        for request in other.requests() {
            for name in ["authorization", "cookie", "x-api-key", "referer"] {
                assert_eq!(request.header(name), None, "{name} to {host}");
            }
        }
    }
}

#[test]
fn a_redirect_loop_fails_the_step() {
    let server = Server::start([redirect(302, "/again")]);
    let error = error(&calling(&server, "http: {url: BASE}"));
    assert_eq!(error["kind"], "http");
    assert!(error["message"].as_str().unwrap().contains("redirect"));
}

#[test]
fn a_redirect_to_nowhere_is_the_reply() {
    let server = Server::start([status(302)]);
    assert_eq!(error(&calling(&server, "http: {url: BASE}"))["status"], 302);
}
