//! Compression, charsets and long numbers in a reply.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::{Value, json};

use super::server::{Reply, Server, reply};
use super::{against, calling, error, outputs};
use crate::support::each;

const GET: &str = "http: {url: BASE}";
const GZIP: &str = "Content-Encoding: gzip";
const DEFLATE: &str = "Content-Encoding: deflate";
const TEXT: &str = r#"["Müller"]"#;

fn all(mut encoder: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    all(GzEncoder::new(bytes.as_ref(), Compression::fast()))
}

fn zlib(text: &str) -> Vec<u8> {
    all(ZlibEncoder::new(text.as_bytes(), Compression::fast()))
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

#[test]
fn a_body_is_unpacked_and_read_in_its_charset() {
    let latin1 = b"[\"M\xfcller\"]";
    let rows: [(&[&str], Vec<u8>); _] = [
        (&[GZIP], gzip(TEXT)),
        (&["Content-Encoding: X-GZIP"], [gzip(&TEXT[..3]), gzip(&TEXT[3..])].concat()),
        (&[DEFLATE], zlib(TEXT)),
        (&[DEFLATE], all(DeflateEncoder::new(TEXT.as_bytes(), Compression::fast()))),
        (&["Content-Encoding: deflate, identity", GZIP], gzip(zlib(TEXT))),
        (&[GZIP, "Content-Type: text/plain; charset=ISO-8859-1"], gzip(latin1)),
        (&["Content-Type: application/json ;a=b; Charset=\"latin1\";"], latin1.into()),
        (&["Content-Type: text/plain; charset=utf-16be"], utf16(TEXT)),
        (&["Content-Type: text/plain; charset=us-ascii"], TEXT.into()),
        (&[], utf16(&format!("\u{feff}{TEXT}"))),
        (&[], format!("\u{feff}{TEXT}").into()),
    ];
    each(rows, |(headers, body)| {
        let server = Server::start([reply(200, headers, body)]);
        let p = calling(&server, "http: {url: BASE, headers: {Accept-Encoding: 'gzip, deflate'}}");
        let outputs = outputs(&p);
        assert_eq!((&outputs["body"], &outputs["json"]), (&json!(TEXT), &json!(["Müller"])));
    });
}

#[test]
fn a_body_that_cannot_be_read_gives_no_json_and_leaves_the_status() {
    let halved = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let padded = format!("[1]{}", " ".repeat(100_000));
    let rows = [
        ("Content-Type: application/json", b"[\"M\xfcller\"]".to_vec()),
        ("Content-Type: application/json; charset=us-ascii", b"[\"M\xfcller\"]".into()),
        ("Content-Type: application/json; charset=shift_jis", b"[\"\x81\"]".into()),
        ("Content-Type: application/json; charset=unheard-of", "[\"Müller\"]".into()),
        ("Content-Encoding: br", "[1]".into()),
        (GZIP, "[1]".into()),
        (GZIP, halved(gzip(&padded))),
        (DEFLATE, halved(zlib(&padded))),
    ];
    each(rows, |(header, body)| {
        let outputs = outputs(&calling(&Server::start([reply(200, &[header], body)]), GET));
        assert_eq!((&outputs["status"], &outputs["json"]), (&json!(200), &Value::Null));
    });
}

#[test]
fn a_reply_without_content_has_nothing_to_unpack() {
    each([(200, "method: HEAD"), (204, ""), (304, "ok_status: [304]")], |(code, keys)| {
        let headers = [GZIP, "Content-Type: text/plain; charset=unheard-of"];
        let server = Server::start([reply(code, &headers, "")]);
        let process = format!(
            "steps: [{{id: call, http: {{url: BASE, {keys}}}}}]\n\
             outputs: {{size: '${{{{ size(steps.call.outputs.body) }}}}'}}"
        );
        assert_eq!(against(&server, &process).run(&["--json"]).ok().json()["outputs"]["size"], 0);
    });
}

#[test]
fn a_header_that_is_not_utf8_is_shown_and_spoils_no_other() {
    let raw = b"HTTP/1.1 204 OK\r\nX-Bad: a\r\nX-Bad: M\xfcller\r\nX-Good: M\xc3\xbcller\r\n\r\n";
    let outputs = outputs(&calling(&Server::start([Reply::Raw(raw.into())]), GET));
    assert_eq!(outputs["headers"], json!({"x-bad": "a, M\u{fffd}ller", "x-good": "Müller"}));
}

#[test]
fn a_failure_shows_what_a_compressed_reply_said() {
    let server = Server::start([reply(422, &[GZIP], gzip(b"no M\xfcller"))]);
    let error = error(&calling(&server, GET));
    assert!(error["message"].as_str().unwrap().ends_with(": no M\u{fffd}ller"), "{error}");
}

#[test]
fn the_size_limit_holds_for_the_unpacked_body() {
    let server = Server::start([reply(200, &[GZIP], gzip(vec![b'x'; 1 << 20]).repeat(17))]);
    assert_eq!(error(&calling(&server, GET))["kind"], "limit");
}

#[test]
fn a_long_id_keeps_its_digits_and_its_mask() {
    let id = "123456789012345678901234";
    let server = Server::start([reply(200, &[], format!(r#"{{"id": {id}}}"#))]);
    for (secret, shown) in [(false, id), (true, "***")] {
        let process = format!(
            "steps:\n\
             - {{id: call, http: {{url: BASE}}, secret: {secret}}}\n\
             - {{id: show, run: 'echo ${{{{ steps.call.outputs.json.id }}}}'}}"
        );
        assert_eq!(against(&server, &process).run(&[]).ok().stdout.trim(), shown);
    }
}

#[test]
fn an_expression_that_reads_an_unreadable_body_fails() {
    let server = Server::start([reply(200, &[], b"caf\xe9")]);
    let project = against(
        &server,
        "steps: [{id: a, http: {url: BASE}}, {id: b, set: {it: '${{ steps.a.outputs.body }}'}}]",
    );
    project.run(&[]).exits(1).says("not UTF-8");
}

#[test]
fn a_label_that_means_nothing_does_not_make_plain_json_unreadable() {
    let labels = ["Content-Encoding: none", "Content-Type: application/json; charset=unheard-of"];
    for label in labels {
        let server = Server::start([reply(200, &[label], "[1]")]);
        assert_eq!(outputs(&calling(&server, "http: {url: BASE}"))["json"][0], 1);
    }
}
