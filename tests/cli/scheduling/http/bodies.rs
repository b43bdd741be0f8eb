//! A value in a body arrives whole, or nothing is sent.

use super::server::{Server, reply, status};
use super::{against, calling, error, outputs};
use crate::support::{Project, each};
use serde_json::json;

const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";
const PARTS: &str = "multipart/form-data; boundary=\"cut\"";

/// A step that sends `body`, in which `@` stands for the value. An empty type is not sent.
fn sending(server: &Server, media_type: &str, body: &str, value: &str) -> Project {
    let mut http = json!({"url": "BASE", "body": body.replace('@', "${{ env.V }}")});
    if !media_type.is_empty() {
        http["headers"] = json!({"content-TYPE": media_type});
    }
    calling(server, &format!("http: {http}")).env("V", value)
}

#[test]
fn a_form_is_posted_escaped_with_lists_repeated_and_nulls_left_out() {
    let server = Server::start([status(200)]);
    let form = r#"{pw: "${{ env.V }}", a b: [1, null, 3.10], none: "${{ null }}", empty: ''}"#;
    let p = calling(&server, &format!("http: {{url: BASE, form: {form}}}"));
    p.env("V", "é&b=1 +%41").run(&[]).ok();
    let request = server.only_request();
    assert_eq!((&*request.method, request.header("content-type")), ("POST", Some(FORM)));
    assert_eq!(request.body, "pw=%C3%A9%26b%3D1%20%2B%2541&a%20b=1&a%20b=3.10&empty=");
}

#[test]
fn a_value_is_escaped_as_the_content_type_asks_and_not_otherwise() {
    let rows = [
        (FORM, "pw=@&a=b+c", "é&x=+", "pw=%C3%A9%26x%3D%2B&a=b+c"),
        ("Application/X-WWW-Form-Urlencoded ; charset=UTF-8", "@=1", "a=b", "a%3Db=1"),
        (JSON, r#"{"a": "<@>"}"#, "\"\\\né", r#"{"a": "<\"\\\né>"}"#),
        (JSON, r#"{"a\"": "\\", "b": "\"@"}"#, "\"", r#"{"a\"": "\\", "b": "\"\""}"#),
        ("application/ld+json", r#"[@, "@"]"#, r#"{"a":1}"#, r#"[{"a":1}, "{\"a\":1}"]"#),
        (JSON, "[@]", "123456789012345678901234", "[123456789012345678901234]"),
        // A value that is the whole body is the user's own form or JSON.
        (FORM, "@", "a=1&b=2", "a=1&b=2"),
        (FORM, "@\n", "a=1&b=2", "a=1&b=2\n"),
        (JSON, "@", "{broken", "{broken"),
        ("text/plain", "pw=@", "a&b", "pw=a&b"),
        (PARTS, "--cut\r\n\r\n@\r\n--cut--", "a&\"b", "--cut\r\n\r\na&\"b\r\n--cut--"),
        ("", "pw=@", "crème brûlée= 5%", "pw=crème brûlée= 5%"),
        ("", r#"{"a": "@", "b": @}"#, "12", r#"{"a": "12", "b": 12}"#),
        ("", "[INFO] \"@\"", "a\"b", "[INFO] \"a\"b\""),
        ("", "level=info msg=@", "a&b", "level=info msg=a&b"),
        ("", "A=1\nB=@", "a&b", "A=1\nB=a&b"),
    ];
    each(rows, |(media_type, body, value, sent)| {
        let server = Server::start([status(200)]);
        sending(&server, media_type, body, value).run(&[]).ok();
        assert_eq!(server.only_request().body, sent);
    });
}

#[test]
fn a_value_that_would_not_arrive_whole_fails_the_step_with_the_remedy() {
    let rows = [
        (JSON, r#"{"n": @}"#, r#"1, "admin": true"#, "`json`"),
        (JSON, r#"{"n": @}"#, "word", "`json`"),
        (JSON, r#"{"n": @}"#, "", "`json`"),
        (JSON, r#"{"path": "C:\@"}"#, "new", "backslash"),
        (PARTS, "--cut\r\n\r\n@\r\n--cut--", "a\r\n--cut", "boundary"),
        ("", "pw=@", "crème&brûlée", "`form`"),
        ("", "a[0]=1&text=hello @\n", "1+1", "`form`"),
        ("", "pw=@", "%41", "`form`"),
        ("", "a=1&@=2", "b=c", "`form`"),
        ("", r#"{"a": "@"}"#, "say \"hi\"", "`json`"),
        ("", r#" ["@"]"#, "two\nlines", "`json`"),
        ("", "{\"a\": 1}\n{\"a\": @}\n", "1, 2", "`json`"),
    ];
    each(rows, |(media_type, body, value, remedy)| {
        let server = Server::start([status(200)]);
        let error = error(&sending(&server, media_type, body, value));
        let message = error["message"].as_str().unwrap();
        assert!(message.contains("`env.V`") && message.contains(remedy), "{message}");
        assert_eq!(error["kind"], "expression");
        assert!(server.requests().is_empty());
    });
}

#[test]
fn an_escaped_secret_is_masked_when_the_reply_repeats_it() {
    let typed = |media_type, body| format!("headers: {{Content-Type: {media_type}}}, body: {body}");
    let rows = [
        ("form: {k: '@'}".into(), "k=s3cret%20%22%2A~", "k=***"),
        (typed(FORM, "'k=@'"), "k=s3cret%20%22%2A~", "k=***"),
        (typed(JSON, r#"'["@"]'"#), r#"["s3cret \"*~"]"#, r#"["***"]"#),
    ];
    each(rows, |(keys, sent, shown): (String, _, _)| {
        let server = Server::start([reply(200, &[], sent)]);
        let keys = keys.replace('@', "${{ secrets.TOKEN }}");
        let process =
            format!("secrets: [TOKEN]\nsteps: [{{id: call, http: {{url: BASE, {keys}}}}}]");
        assert_eq!(outputs(&against(&server, &process).env("TOKEN", "s3cret \"*~"))["body"], shown);
        assert_eq!(server.only_request().body, sent);
    });
}
