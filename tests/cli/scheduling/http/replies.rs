//! What comes back: outputs, failures, and replies that never end.

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::server::{Reply, Server, reply, status};
use super::{against, calling, error, outputs};

const GET: &str = "http: {url: BASE}";
const JSON: &str = "Content-Type: application/json";

fn outputs_of(reply: Reply) -> Value {
    outputs(&calling(&Server::start([reply]), GET))
}

#[test]
fn later_steps_read_the_status_headers_body_and_json() {
    let body = r#"{"items": [{"n": 41}]}"#;
    let server = Server::start([reply(201, &[JSON, "X-Request-ID: abc"], body)]);
    let p = against(
        &server,
        r#"
        steps: [{id: call, http: {url: BASE}}]
        outputs:
          status: ${{ steps.call.outputs.status }}
          id: ${{ steps.call.outputs.headers['x-request-id'] }}
          body: ${{ steps.call.outputs.body }}
          n: ${{ steps.call.outputs.json.items[0].n + 1 }}
        "#,
    );
    assert_eq!(
        p.run(&["--json"]).ok().json()["outputs"],
        json!({"status": 201, "id": "abc", "body": body, "n": 42})
    );
}

#[test]
fn json_is_given_only_where_the_reply_is_json() {
    for (media_type, body, json) in [
        ("application/json; charset=utf-8", "[1]", json!([1])),
        ("Application/JSON", "[1]", json!([1])),
        ("application/problem+json", "{}", json!({})),
        ("application/json", "", Value::Null),
        ("application/json", "{broken", Value::Null),
        ("text/html", "<p>é</p>", Value::Null),
    ] {
        let outputs = outputs_of(reply(200, &[&format!("Content-Type: {media_type}")], body));
        assert_eq!(outputs["body"], body, "{media_type}");
        assert_eq!(outputs["json"], json, "{media_type}");
    }
}

#[test]
fn replies_without_content_have_an_empty_body() {
    // Section 6.4.1: none of these has content, so the client must not wait for any.
    for (http, head) in [
        ("", "HTTP/1.1 204 No Content\r\n\r\n"),
        ("method: HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n"),
        ("ok_status: [304]", "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"),
    ] {
        let server = Server::start([Reply::Stall(head)]);
        let p = calling(&server, &format!("http: {{url: BASE, {http}}}"));
        assert_eq!(outputs(&p)["body"], "", "{head}");
    }
}

#[test]
fn a_body_is_read_however_it_is_framed() {
    for raw in [
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
        "HTTP/1.0 200 OK\r\n\r\nhello",
        // Section 15.2: interim replies may come unasked.
        "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello",
    ] {
        assert_eq!(outputs_of(Reply::Raw(raw.into()))["body"], "hello");
    }
}

#[test]
fn repeated_header_lines_are_joined_in_order() {
    // Section 5.3.
    let outputs = outputs_of(reply(200, &["Link: <a>", "link: <b>"], ""));
    assert_eq!(outputs["headers"]["link"], "<a>, <b>");
}

#[test]
fn a_body_that_is_not_text_does_not_fail_the_step() {
    let outputs = outputs_of(reply(200, &[], b"a\xff\0b"));
    assert_eq!(outputs["body"], "a\u{fffd}\0b");
}

#[test]
fn anything_but_2xx_or_ok_status_fails_with_the_status() {
    for (code, http, succeeds) in [
        (200, "", true),
        (299, "", true),
        (300, "", false),
        (404, "", false),
        (599, "", false),
        (404, "ok_status: [200, 404]", true),
        (500, "ok_status: [200, 404]", false),
    ] {
        let server = Server::start([status(code)]);
        let p = calling(&server, &format!("http: {{url: BASE, {http}}}"));
        if succeeds {
            assert_eq!(outputs(&p)["status"], code);
        } else {
            let error = error(&p);
            assert_eq!(error["kind"], "http");
            assert_eq!(error["status"], code);
            assert_eq!(error["exit_code"], Value::Null);
        }
    }
}

#[test]
fn a_failure_shows_what_the_server_said() {
    let server = Server::start([reply(422, &[JSON], r#"{"error": "no such region"}"#)]);
    let failure = calling(&server, GET).run(&[]).exits(1);
    failure.says("422").says("no such region");
}

#[test]
fn a_broken_reply_fails_the_step() {
    for raw in [
        "",
        "not HTTP\r\n\r\n",
        "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nshort",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n",
    ] {
        let error = error(&calling(&Server::start([Reply::Raw(raw.into())]), GET));
        assert_eq!(error["kind"], "http", "{raw}");
    }
}

#[test]
fn a_reply_past_the_size_limit_names_it_and_is_not_fetched_again() {
    let too_long = reply(200, &[], vec![b'x'; (16 << 20) + 1]);
    for reply in [too_long, Reply::Endless] {
        let server = Server::start([reply]);
        let p = calling(&server, "http: {url: BASE}, retry: {count: 2, interval: 0}");
        p.run(&[]).exits(1).says("16 MiB");
        assert_eq!(server.requests().len(), 1);
    }
}

const STALLS: [Reply; 2] =
    [Reply::Stall(""), Reply::Stall("HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf")];

#[test]
fn a_timeout_ends_a_request_without_a_grace_period() {
    for stall in STALLS {
        let server = Server::start([stall]);
        let p = calling(&server, "http: {url: BASE}, timeout: 200ms");
        let run = p.run(&["--json", "--grace", "1h"]).exits(1).json();
        assert_eq!(run["error"]["kind"], "timeout");
    }
}

#[test]
fn ctrl_c_ends_a_request_at_once_and_a_restart_sends_it_again() {
    for stall in STALLS {
        let server = Server::start([stall, status(200)]);
        let p = calling(&server, "http: {url: BASE}, timeout: 1h");
        let runner = p.start(&["--grace", "1h"]);
        server.until_asked();
        runner.stop(Signal::SIGINT).exits(130);
        p.restart(&[]).ok();
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn a_stored_reply_is_not_fetched_again_on_a_restart() {
    let server = Server::start([reply(200, &[JSON], r#"{"n": 1}"#)]);
    let p = against(
        &server,
        r#"
        steps:
          - {id: call, http: {url: BASE}}
          - {id: use, run: "test -e fixed && echo ${{ steps.call.outputs.json.n + 1 }}"}
        "#,
    );
    p.run(&[]).exits(1);
    assert_eq!(p.with("fixed", "").restart(&[]).ok().stdout, "2\n");
    assert_eq!(server.requests().len(), 1);
}
