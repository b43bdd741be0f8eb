//! A 409 is retried only where the step's own earlier request may be its cause.

use nix::sys::signal::Signal;

use super::calling;
use super::server::{Reply, Server, status};
use crate::scheduling::once;
use crate::support::each;

const RETRIED: &str = "http: {url: BASE, json: {}}, retry: {count: 5, interval: 0}";

#[test]
fn a_conflict_is_retried_after_an_attempt_whose_outcome_is_unknown() {
    let cut_short = "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort";
    for first in [Reply::Raw("".into()), Reply::Raw(cut_short.into()), status(502), status(504)] {
        // The answers in between say nothing about the first request.
        let server = Server::start([first, status(409), status(503), status(409), status(200)]);
        calling(&server, RETRIED).run(&[]).ok();
        assert_eq!(server.requests().len(), 5);
    }
}

#[test]
fn a_conflict_is_retried_after_a_timeout() {
    let server = Server::start([Reply::Stall(""), status(409), status(200)]);
    let timeout = r#"timeout: "${{ attempt == 1 ? '2s' : '1m' }}""#;
    calling(&server, &format!("{RETRIED}, {timeout}")).run(&[]).ok();
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn a_conflict_is_final_after_a_clear_refusal() {
    each([429, 500, 503], |first| {
        let server = Server::start([status(first), status(409), status(200)]);
        calling(&server, RETRIED).run(&[]).exits(1).says("409");
        assert_eq!(server.requests().len(), 2);
    });
}

#[test]
fn a_conflict_is_final_after_a_request_that_was_never_sent() {
    let server = Server::start([status(409), status(200)]);
    // The server speaks no TLS, so the first attempt gets no further than connecting.
    let url = server.url().replace("http", "${{ attempt == 1 ? 'https' : 'http' }}");
    let p = calling(&server, &RETRIED.replace("BASE", &format!("\"{url}\"")));
    p.run(&[]).exits(1).says("409");
    assert_eq!(p.step("call")["attempts"], 2);
}

#[test]
fn the_doubt_outlives_an_interrupted_or_killed_runner() {
    each([Signal::SIGTERM, Signal::SIGKILL], |signal| {
        let server = Server::start([Reply::Stall(""), status(409), status(200)]);
        let p = calling(&server, RETRIED);
        let runner = p.start(&[]);
        server.until_asked();
        runner.stop(signal).exits(128 + signal as i32);
        p.restart(&[]).ok();
        assert_eq!(server.requests().len(), 3);
    });
}

#[test]
fn the_doubt_is_handed_to_the_scheduler() {
    let server = Server::start([status(504), status(409), status(200)]);
    let p = calling(&server, &format!("{RETRIED}, async: {{feedback: true}}"));
    p.run(&[]).exits(3);
    once(&p);
    assert_eq!(p.state()["status"], "succeeded");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn the_doubt_lasts_as_long_as_the_key() {
    let server = Server::start([status(504), status(409)]);
    let p = calling(&server, "http: {url: BASE}, retry: {count: 1, interval: 0}");
    p.run(&[]).exits(1);
    p.restart(&[]).exits(1);
    assert_eq!(server.requests().len(), 4);
    p.restart(&["--from", "call"]).exits(1);
    assert_eq!(server.requests().len(), 5);
}
