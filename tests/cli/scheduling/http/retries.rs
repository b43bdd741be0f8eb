//! Which requests are tried again, when, and under which key.

use std::time::{Duration, SystemTime};

use super::server::{Reply, Server, reply, status};
use super::{against, calling};
use crate::scheduling::{detach, once};

const RETRIED: &str = "http: {url: BASE}, retry: {count: 1, interval: 0}";

fn busy_until(value: &str) -> Server {
    let busy = reply(503, &[&format!("Retry-After: {value}")], "");
    Server::start([busy, status(200)])
}

#[test]
fn only_failures_that_may_pass_are_retried() {
    let passing = [408, 429, 500, 502, 503, 599].map(|code| (code, 2));
    let lasting = [400, 401, 404, 409, 422].map(|code| (code, 1));
    for (code, requests) in passing.into_iter().chain(lasting) {
        let server = Server::start([status(code)]);
        calling(&server, RETRIED).run(&[]).exits(1);
        assert_eq!(server.requests().len(), requests, "{code}");
    }
}

#[test]
fn lost_connections_are_retried() {
    for raw in ["", "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort"] {
        let server = Server::start([Reply::Raw(raw.into()), status(200)]);
        let p = calling(&server, RETRIED);
        p.run(&[]).ok();
        assert_eq!(p.step("call")["attempts"], 2);
    }
}

#[test]
fn timeouts_are_retried() {
    let server = Server::start([Reply::Stall("")]);
    let p = calling(&server, &format!("{RETRIED}, timeout: 50ms"));
    p.run(&[]).exits(1);
    assert_eq!(p.step("call")["attempts"], 2);
}

#[test]
fn nothing_is_sent_twice_without_a_retry() {
    // Section 9.2.2: a client must not repeat a POST of its own accord.
    for failure in [status(503), Reply::Raw(Vec::new())] {
        let server = Server::start([failure]);
        let p = calling(&server, "http: {url: BASE, method: POST}");
        p.run(&[]).exits(1);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn when_replaces_the_usual_choice() {
    let server = Server::start([status(404), status(503), status(200)]);
    let keys = "http: {url: BASE}, retry: {count: 5, interval: 0, when: error.status == 404}";
    calling(&server, keys).run(&[]).exits(1);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn the_files_defaults_apply() {
    let server = Server::start([status(503), status(404)]);
    let p = against(
        &server,
        r#"
        defaults: {retry: {count: 5, interval: 0}, on_failure: continue}
        steps: [{id: call, http: {url: BASE}}]
        "#,
    );
    p.run(&[]).ok();
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn retry_after_in_seconds_is_waited_out() {
    // Section 10.2.3.
    let server = busy_until("1");
    calling(&server, RETRIED).run(&[]).ok();
    let requests = server.requests();
    assert!(requests[1].at >= requests[0].at + Duration::from_millis(999));
}

#[test]
fn retry_after_as_a_date_is_waited_out() {
    let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(2));
    let server = busy_until(&date);
    calling(&server, RETRIED).run(&[]).ok();
    let due = httpdate::parse_http_date(&date).unwrap();
    assert!(server.requests()[1].at + Duration::from_millis(2) >= due);
}

#[test]
fn the_scheduler_parks_a_run_for_every_form_of_retry_after_and_ignores_nonsense() {
    let in_hours = |hours: u64| jiff::Timestamp::now() + Duration::from_secs(hours * 3600);
    let date = |hours, format| in_hours(hours).strftime(format).to_string();
    // Section 5.6.7: a recipient must accept all three formats of a date.
    for (value, status) in [
        ("3600", "waiting"),
        ("3600.5", "waiting"),
        ("86400", "waiting"),
        (&date(1, "%a, %d %b %Y %T GMT"), "waiting"),
        (&date(1, "%A, %d-%b-%y %T GMT"), "waiting"),
        (&date(1, "%a %b %e %T %Y"), "waiting"),
        ("86401", "succeeded"),
        (&date(25, "%a, %d %b %Y %T GMT"), "succeeded"),
        (&in_hours(1).as_second().to_string(), "succeeded"),
        ("18446744073709551615", "succeeded"),
        ("0", "succeeded"),
        ("Sun, 06 Nov 1994 08:49:37 GMT", "succeeded"),
        ("-5", "succeeded"),
        ("soon", "succeeded"),
    ] {
        let server = busy_until(value);
        let p = calling(&server, RETRIED);
        detach(&p, "p.yaml", "r");
        once(&p);
        assert_eq!(p.state()["status"], status, "{value}");
    }
}

#[test]
fn the_idempotency_key_is_kept_until_the_work_is_done_anew() {
    let server = Server::start([status(503), status(503), status(200)]);
    let p = calling(&server, &format!("{RETRIED}, for_each: [a, b]"));
    p.run(&[]).exits(1);
    p.restart(&[]).ok();
    p.restart(&["--from", "call[0]"]).ok();
    let requests = server.requests();
    let keys: Vec<_> =
        (requests.iter()).map(|request| request.header("idempotency-key").unwrap()).collect();
    let first_seen = |key| keys.iter().position(|known| known == key).unwrap();
    assert_eq!(keys.iter().map(first_seen).collect::<Vec<_>>(), [0, 0, 0, 3, 4]);
}

#[test]
fn max_interval_bounds_retry_after() {
    for value in ["86400", "18446744073709551615"] {
        let server = busy_until(value);
        calling(&server, "http: {url: BASE}, retry: {count: 1, max_interval: 10ms}").run(&[]).ok();
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn retry_after_never_shortens_the_steps_own_wait() {
    for value in ["0", "1", "Sun, 06 Nov 1994 08:49:37 GMT", "1800000000"] {
        let server = busy_until(value);
        let p = calling(
            &server,
            "http: {url: BASE}, async: {feedback: true}, retry: {count: 1, interval: 2h}",
        );
        p.run(&[]).exits(3).says("in 2h");
        assert_eq!(server.requests().len(), 1);
    }
}
