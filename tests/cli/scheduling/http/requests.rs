//! What is sent.

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::server::{Request, Server, reply, status};
use super::{against, calling, error};
use crate::support::Runner;

#[track_caller]
fn sent(http: &str) -> Request {
    let server = Server::start([status(200)]);
    calling(&server, &format!("http: {{{http}}}")).run(&[]).ok();
    server.only_request()
}

/// The decoded parameters of a request's target.
fn query(target: &str) -> Vec<String> {
    let pairs = target.split_once('?').unwrap().1.replace('+', " ");
    let decoded = |pair| percent_decode_str(pair).decode_utf8().unwrap().into_owned();
    pairs.split('&').map(decoded).collect()
}

#[test]
fn a_bare_url_is_a_get_that_names_its_client_and_has_no_body() {
    let request = sent("url: 'BASE/path?a=1#fragment'");
    assert_eq!(request.method, "GET");
    assert_eq!(request.target, "/path?a=1");
    assert!(request.header("user-agent").unwrap().starts_with("flowrun"));
    assert_eq!(request.header("content-type"), None);
    assert_eq!(request.body, "");
}

#[test]
fn methods_are_sent_in_capitals() {
    for method in ["POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS", "post"] {
        let request = sent(&format!("url: BASE, method: {method}"));
        assert_eq!(request.method, method.to_uppercase());
    }
}

#[test]
fn a_post_without_content_says_that_its_length_is_zero() {
    // Section 8.6; some servers answer 411 otherwise.
    let request = sent("url: BASE, method: POST");
    assert_eq!(request.header("content-length"), Some("0"));
}

#[test]
fn json_is_sent_with_its_types_and_its_media_type() {
    let request = sent(
        r#"url: BASE, method: POST, json: {n: "${{ 1 + 1 }}", v: 3.10, list: [true, null], text: "\"é\" ${{ 3 }}"}"#,
    );
    assert_eq!(request.header("content-type"), Some("application/json"));
    assert_eq!(
        serde_json::from_str::<Value>(&request.body).unwrap(),
        json!({"n": 2, "v": "3.10", "list": [true, null], "text": "\"é\" 3"})
    );
}

#[test]
fn a_body_is_sent_as_it_is_and_given_headers_replace_the_usual_ones() {
    let request = sent(
        r#"url: BASE, method: PUT, body: "a,b\n${{ 1 }},é\n", headers: {User-Agent: mine, Idempotency-Key: 007}"#,
    );
    assert_eq!(request.body, "a,b\n1,é\n");
    assert_eq!(request.header("user-agent"), Some("mine"));
    assert_eq!(request.header("idempotency-key"), Some("007"));
    let request = sent("url: BASE, method: PUT, json: [], headers: {content-type: a/b+json}");
    assert_eq!(request.header("content-type"), Some("a/b+json"));
}

#[test]
fn query_is_encoded_and_added_to_the_urls_own() {
    let request = sent("url: 'BASE/?a=1', query: {q: 'x&y=é +#', n: '${{ 2 }}', v: 3.10}");
    assert_eq!(query(&request.target), ["a=1", "q=x&y=é +#", "n=2", "v=3.10"]);
}

#[test]
fn a_value_inside_a_url_cannot_add_a_parameter() {
    let server = Server::start([status(200)]);
    let p = against(
        &server,
        r#"
        inputs: {v: {}}
        steps:
          - {id: call, http: {url: "BASE/users/${{ inputs.v }}/posts?q=${{ inputs.v }}&last=1"}}
        "#,
    );
    let value = "a b?admin=1&x=%41+é#top";
    p.run(&["--set", &format!("v={value}")]).ok();
    let target = server.only_request().target;
    let path = percent_decode_str(target.split_once('?').unwrap().0).decode_utf8();
    assert_eq!(path.unwrap(), format!("/users/{value}/posts"));
    assert_eq!(query(&target), [&format!("q={value}"), "last=1"]);
}

#[test]
fn a_value_may_be_the_whole_url_or_its_beginning() {
    for (url, target) in [
        ("${{ 'BASE/v1?a=1&b=%20' }}", "/v1?a=1&b=%20"),
        ("${{ 'BASE/v1' }}/users/${{ 7 }}", "/v1/users/7"),
    ] {
        assert_eq!(sent(&format!("url: \"{url}\"")).target, target);
    }
    let server = Server::start([status(200)]);
    let host = server.url().replace("http://", "");
    let keys = format!(r#"http: {{url: "http://${{{{ '{host}' }}}}/health"}}"#);
    calling(&server, &keys).run(&[]).ok();
    assert_eq!(server.only_request().target, "/health");
}

#[test]
fn a_value_in_a_header_cannot_add_a_header() {
    let server = Server::start([status(200)]);
    let p = calling(&server, "http: {url: BASE, headers: {X-Note: 'by ${{ env.NOTE }}'}}");
    p.env("NOTE", "ann\r\nX-Added: 1").run(&[]).exits(1).says("X-Note");
    assert!(server.requests().is_empty());
}

#[test]
fn a_faulty_request_is_a_definition_error() {
    let server = Server::start([status(200)]);
    for (http, named) in [
        ("method: GET", "url"),
        ("url: BASE, json: {}, body: text", "body"),
        ("url: BASE, json: {}, form: {}", "`json` and `form`"),
        ("url: BASE, form: {}, body: text", "`form` and `body`"),
        ("url: BASE, form: a=1", "a map"),
        ("url: BASE, header: {a: b}", "headers"),
    ] {
        let p = calling(&server, &format!("http: {{{http}}}"));
        p.run(&[]).exits(2).says(named);
    }
    assert!(server.requests().is_empty());
}

#[test]
fn text_that_is_no_url_fails_the_step_and_is_not_retried() {
    let server = Server::start([status(200)]);
    let p = calling(&server, r#"http: {url: "${{ 'no url' }}"}, retry: {count: 2, interval: 0}"#);
    assert!(error(&p)["message"].as_str().unwrap().contains("no url"));
    assert_eq!(p.step("call")["attempts"], 1);
}

#[test]
fn a_secret_reaches_the_server_and_is_shown_nowhere() {
    let token = "s3cret/with+signs=";
    let server = Server::start([reply(401, &[], format!("{token} has expired"))]);
    let p = against(
        &server,
        r#"
        secrets: [TOKEN]
        steps:
          - id: call
            http:
              url: BASE/?key=${{ secrets.TOKEN }}
              query: {again: "${{ secrets.TOKEN }}"}
              headers: {Authorization: "Bearer ${{ secrets.TOKEN }}"}
        "#,
    )
    .env("TOKEN", token);
    let shown = format!("{:?}", p.run(&["--json"]).exits(1));
    assert!(!shown.contains("s3cret"), "{shown}");
    p.shell("grep -rl s3cret .flowrun").exits(1);
    let bearer = format!("Bearer {token}");
    assert_eq!(server.only_request().header("authorization"), Some(&*bearer));
}

#[test]
fn the_usual_proxy_variables_are_honoured() {
    for name in ["http_proxy", "HTTP_PROXY"] {
        let (origin, proxy) = (Server::start([status(200)]), Server::start([status(200)]));
        let through_proxy = |no_proxy: &str| {
            let p = calling(&origin, "http: {url: BASE/x}");
            let mut command = p.command(&["run", "p.yaml"]);
            for unused in ["http_proxy", "HTTP_PROXY", "NO_PROXY"] {
                command.env_remove(unused);
            }
            command.env(name, proxy.url()).env("no_proxy", no_proxy);
            Runner::spawn(&mut command).wait().ok();
        };
        through_proxy("");
        through_proxy("127.0.0.1");
        assert_eq!(proxy.only_request().target, format!("{}/x", origin.url()));
        assert_eq!(origin.only_request().target, "/x");
    }
}

#[test]
fn a_header_that_is_null_is_left_out() {
    let request = sent(
        r#"url: BASE, json: 1, headers: {X-A: "${{ null }}", X-B: "${{ '' }}", Content-Type: "${{ null }}"}"#,
    );
    assert_eq!((request.header("x-a"), request.header("x-b")), (None, Some("")));
    assert_eq!(request.header("content-type"), Some("application/json"));
}

#[test]
fn only_https_needs_root_certificates() {
    let server = Server::start([status(200)]);
    let without_roots = |url: &str| {
        let p = calling(&server, &format!("http: {{url: '{url}'}}")).with("none/.keep", "");
        p.env("SSL_CERT_FILE", "none/.keep").env("SSL_CERT_DIR", "none").run(&[])
    };
    without_roots(&server.url()).ok();
    without_roots(&server.url().replace("http:", "https:")).exits(1).says("ca-certificates");
    assert_eq!(server.requests().len(), 1);
}
