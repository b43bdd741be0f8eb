//! Reads a reply as its sender meant it, and marks what cannot be read so.

use std::io::Read;
use std::time::{Duration, SystemTime};

use encoding_rs::{Encoding, UTF_8};
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use reqwest::Response;
use reqwest::header::{CONTENT_ENCODING, HeaderMap, HeaderName, RETRY_AFTER, TRANSFER_ENCODING};

use super::media_type::MediaType;
use super::request::Request;
use crate::expr::parse_json;
use crate::record::{Failure, Values, garbled, limits};

/// A longer `Retry-After` is taken for a mistake, such as a moment given in seconds since 1970.
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Reply {
    pub outputs: Values,
    /// Why its status is not a success, if it is not.
    pub failure: Option<Failure>,
    pub retry_after: Option<Duration>,
}

pub fn check_size(request: &Request, size: usize) -> Result<(), Failure> {
    if size <= limits::OUTPUTS.most {
        return Ok(());
    }
    let (what, limit) = (request.described(), limits::OUTPUTS);
    Err(Failure::limit(format!("{what}: the reply is past {limit}; download it with a `run` step")))
}

pub fn outputs(request: &Request, response: &Response, body: Vec<u8>) -> Result<Values, Failure> {
    let (headers, media_type) = (response.headers(), MediaType::of(response.headers()));
    let body = body_text(request, headers, media_type.as_ref(), body)?;
    let says_json = media_type.is_some_and(|media_type| media_type.is_json());
    // Many services send JSON under another type; a bare number or word is taken at its word.
    let may_be_json = says_json || body.trim_start().starts_with(['{', '[']);
    let json = (may_be_json && !garbled::is_marked(&body)).then(|| parse_json(&body).ok());
    let header = |name: &HeaderName| (name.to_string(), header_text(headers, name).into());
    let mut outputs = Values::new();
    outputs.insert("status".into(), response.status().as_u16().into());
    outputs.insert("headers".into(), headers.keys().map(header).collect::<Values>().into());
    outputs.insert("body".into(), body.into());
    outputs.extend(json.flatten().map(|json| ("json".into(), json)));
    Ok(outputs)
}

fn header_text(headers: &HeaderMap, name: &HeaderName) -> String {
    let lines: Vec<_> = headers.get_all(name).iter().map(|line| line.as_bytes()).collect();
    garbled::decode(&lines.join(&b", "[..]))
}

const COMPRESSIONS: [&str; 5] = ["gzip", "deflate", "br", "zstd", "compress"];

fn body_text(
    request: &Request,
    headers: &HeaderMap,
    media_type: Option<&MediaType>,
    mut bytes: Vec<u8>,
) -> Result<String, Failure> {
    let unreadable = |bytes: &[u8]| garbled::marked(&String::from_utf8_lossy(bytes));
    let codings = [CONTENT_ENCODING, TRANSFER_ENCODING].map(|name| header_text(headers, &name));
    for coding in codings.join(",").to_lowercase().rsplit(',').map(str::trim) {
        // The reply to a HEAD, and a 304, describe a body that they do not have.
        // And some servers name no compression there, but `none` or a charset.
        if bytes.is_empty() || !COMPRESSIONS.contains(&coding.trim_start_matches("x-")) {
            continue;
        }
        let Some(unpacked) = unpack(coding, &bytes) else {
            return Ok(unreadable(&bytes));
        };
        check_size(request, unpacked.len())?;
        bytes = unpacked;
    }
    let encoding = match media_type.and_then(|media_type| media_type.parameter("charset")) {
        Some(charset) if !bytes.is_empty() => encoding(charset),
        _ => Some(UTF_8),
    };
    Ok(match encoding.map(|encoding| encoding.decode(&bytes)) {
        Some((text, _, false)) => text.into(),
        Some((text, _, true)) => garbled::marked(&text),
        // Whatever the charset is, this is how it writes ASCII.
        None if bytes.is_ascii() && !bytes.contains(&0) => garbled::decode(&bytes),
        None => unreadable(&bytes),
    })
}

/// Stops just past the limit, since a small body can unpack to any size.
fn unpack(coding: &str, bytes: &[u8]) -> Option<Vec<u8>> {
    let read = |decoder: &mut dyn Read| {
        let mut unpacked = Vec::new();
        decoder.take(limits::OUTPUTS.most as u64 + 1).read_to_end(&mut unpacked).ok()?;
        Some(unpacked)
    };
    match coding {
        "gzip" | "x-gzip" => read(&mut MultiGzDecoder::new(bytes)),
        // Some servers leave out the zlib wrapper that the standard asks for.
        "deflate" => {
            read(&mut ZlibDecoder::new(bytes)).or_else(|| read(&mut DeflateDecoder::new(bytes)))
        }
        _ => None,
    }
}

fn encoding(charset: &str) -> Option<&'static Encoding> {
    match &*charset.to_lowercase() {
        // The library takes these for Windows-1252, and would make a letter of any stray byte.
        "us-ascii" | "ascii" => Some(UTF_8),
        "utf8mb3" | "utf8mb4" | "binary" => Some(UTF_8),
        label => Encoding::for_label_no_replacement(label.as_bytes()),
    }
}

/// A number of seconds, or a date (RFC 9110, section 10.2.3).
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    let wait = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
        Err(_) => httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok()?,
    };
    (wait <= LONGEST_WAIT).then_some(wait)
}
