//! Values arrive as they were meant, and only where they were meant to.

use super::server::{Server, reply, status};
use super::{against, calling, error, outputs};

#[test]
fn a_secret_in_the_query_is_masked_when_the_reply_repeats_the_address() {
    let sent = "/?k=s3cret~a%20b%2A";
    let server = Server::start([reply(200, &[], sent)]);
    let process = r#"
        secrets: [TOKEN]
        steps: [{id: call, http: {url: BASE, query: {k: "${{ secrets.TOKEN }}"}}}]"#;
    assert_eq!(outputs(&against(&server, process).env("TOKEN", "s3cret~a b*"))["body"], "/?k=***");
    assert_eq!(server.only_request().target, sent);
}

#[test]
fn a_header_may_hold_any_letter() {
    let server = Server::start([status(200)]);
    calling(&server, "http: {url: BASE, headers: {X-Name: Müller}}").run(&[]).ok();
    assert_eq!(server.only_request().header("x-name"), Some("Müller"));
}

#[test]
fn a_body_is_not_sent_on_to_another_origin() {
    for (code, exit, bodies) in [(307, 1, &[][..]), (308, 1, &[]), (303, 0, &[""])] {
        let other = Server::start([status(200)]);
        let first = Server::start([reply(code, &[&format!("Location: {}", other.url())], "")]);
        let project = calling(&first, "http: {url: BASE, body: x}, retry: {count: 1, interval: 0}");
        let run = project.run(&[]).exits(exit);
        assert_eq!(run.stderr.contains("another origin"), exit == 1);
        assert_eq!(first.requests().len(), 1);
        assert_eq!(other.requests().iter().map(|it| &it.body).collect::<Vec<_>>(), bodies);
    }
}

#[test]
fn a_value_cannot_make_a_segment_of_the_path_vanish() {
    let server = Server::start([status(200)]);
    let project = |path: &str, value: &str| {
        let path = path.replace('V', "${{ env.ID }}");
        calling(&server, &format!("http: {{url: 'BASE{path}'}}")).env("ID", value)
    };
    for (path, value) in
        [("/u/V", ""), ("/u/V/x", ""), ("/u/V?a", ""), ("/u/V", ".."), ("/VV", ".")]
    {
        let error = error(&project(path, value));
        assert!(error["message"].as_str().unwrap().contains("would change"), "{path}: {error}");
    }
    project("/uV/Vx?a=/V", "").run(&[]).ok();
    assert_eq!(server.only_request().target, "/u/x?a=/");
}
