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
        (301, "DELETE", "DELETE", "data"),
        (303, "POST", "GET", ""),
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

#[test]
fn a_post_that_has_moved_fails_with_the_new_address_and_is_not_retried() {
    for (code, content) in [(301, "json: {a: 1}"), (302, "form: {a: 1}"), (302, "method: post")] {
        let other = Server::start([status(200)]);
        let location = other.url().replace("//", "//ann:hidden@") + "/new?key=hidden";
        let server = Server::start([redirect(code, &location)]);
        let keys = format!("http: {{url: BASE, {content}}}, retry: {{count: 1, interval: 0}}");
        let error = error(&calling(&server, &keys));
        assert_eq!((&error["kind"], &error["status"]), (&"http".into(), &code.into()));
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(&format!("{}/new:", other.url())), "{message}");
        assert!(message.contains("`url`") && !message.contains("hidden"), "{message}");
        assert_eq!((server.requests().len(), other.requests().len()), (1, 0));
    }
}

#[test]
fn a_redirect_that_is_listed_as_a_success_is_the_reply() {
    let server = Server::start([redirect(302, "/done")]);
    let p = calling(&server, "http: {url: BASE, form: {a: 1}, ok_status: [302]}");
    assert_eq!(outputs(&p)["headers"]["location"], "/done");
    assert_eq!(server.only_request().method, "POST");
}

#[test]
fn credentials_in_the_address_stay_with_their_origin() {
    let other = Server::start([redirect(302, "/again"), status(200)]);
    let server = Server::knowing_its_url(|own| {
        let without_scheme = own.replace("http:", "");
        ["/relative", own, &without_scheme, &other.url()].map(|to| redirect(302, to)).into()
    });
    let url = server.url().replace("//", "//ann:p%40ss@");
    calling(&server, &format!("http: {{url: '{url}/old'}}")).run(&[]).ok();
    let sent = |server: &Server| -> Vec<_> {
        server.requests().iter().map(|it| it.header("authorization").map(String::from)).collect()
    };
    assert_eq!(sent(&server), vec![Some("Basic YW5uOnBAc3M=".into()); 4]);
    assert_eq!(sent(&other), [None, None]);
}

#[test]
fn the_bytes_of_a_location_go_back_as_they_came() {
    let raw =
        b"HTTP/1.1 302 Found\r\nLocation: /M\xfcller/\xc3\xa9%20\r\nConnection: close\r\n\r\n";
    let server = Server::start([Reply::Raw(raw.into()), status(200)]);
    calling(&server, "http: {url: BASE}").run(&[]).ok();
    assert_eq!(server.requests()[1].target, "/M%FCller/%C3%A9%20");
}
