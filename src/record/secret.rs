//! Keeps secrets out of output and out of the state.
//!
//! Text that is stored is *sealed*: each secret in it is replaced by a reference to its name. A
//! runner that knows the secrets unseals it for a step; anyone else can only mask it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::wording::hex;
use super::{Values, garbled};

pub const MASK: &str = "***";

// Unicode sets these two aside for a program's inner use. Where a text has an `OPEN` of its own,
// it is sealed as a reference to no name, so that no step can forge a reference.
const OPEN: char = '\u{FDD0}';
const CLOSE: char = '\u{FDD1}';
/// Starts a string that stands for a number with a secret in it.
const NUMBER: &str = "\u{FDD0}#\u{FDD1}";

/// A shorter part of a secret is likely to be an ordinary word.
const SHORTEST_PART: usize = 8;
/// Masking anything shorter than this would only garble other text.
const SHORTEST: usize = 4;

/// Whether a field, header or variable of this name is likely to hold a credential.
pub fn is_credential(name: &str) -> bool {
    let signs = [
        "auth",
        "cookie",
        "cred",
        "key",
        "otp",
        "pass",
        "pin",
        "private",
        "pw",
        "secret",
        "session",
        "signature",
        "token",
    ];
    let name = name.to_lowercase();
    signs.iter().any(|sign| name.contains(sign))
}

/// A name for a value that may well match by chance, such as the password `postgres`. It changes
/// with the value, so that stored text is never filled in with another one. Its 16 bits tell a
/// change, and are too few to guess the value from.
fn tagged(name: &str, value: &str) -> String {
    format!("{name}{TAG}{}", hex(&Sha256::digest(value)[..2]))
}

const TAG: char = '~';

/// The secret that a reference is to, as users know it.
pub fn name_in(reference: &str) -> String {
    reference.split(TAG).next().unwrap_or_default().replace("./", "")
}

/// What a value is escaped with inside a URL.
pub const URL_PIECE: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub struct Secrets {
    values: HashMap<String, String>,
    /// Values to look for, with their names, in the matcher's order. Outdated values stay.
    sought: IndexMap<String, String>,
    matcher: OnceCell<AhoCorasick>,
}

impl Secrets {
    /// Learns a declared secret, however short, with the parts of it that a step may pick out.
    pub fn add(&mut self, name: &str, value: &str) {
        self.learn_from(0, name, &value.into());
    }

    /// Learns the values that these names have in our environment, if it has not yet. They are the
    /// secrets of other runs, which our steps inherit too.
    pub fn add_inherited(&mut self, names: &[String]) {
        for name in names {
            if let (None, Ok(value)) = (self.get(name), std::env::var(name)) {
                self.learn(&tagged(name, &value), &value.as_str().into());
                self.values.insert(name.clone(), value);
            }
        }
    }

    /// Looks for a value in all text from now on.
    fn seek(&mut self, name: &str, value: &str) {
        // flowrun, `set -x` and the common libraries write values in these forms.
        let json = Value::from(value).to_string();
        let (json, url) =
            (&json[1..json.len() - 1], utf8_percent_encode(value, URL_PIECE).to_string());
        let ascii = json.encode_utf16().map(|unit| match unit {
            0..0x80 => char::from(unit as u8).to_string(),
            _ => format!("\\u{unit:04x}"),
        });
        let forms = [
            ("", value.to_owned()),
            ("|json", json.to_owned()),
            ("|ascii", ascii.collect()),
            ("|url", url.clone()),
            ("|path", url.replace("%2F", "/")),
            ("|form", url.replace("%20", "+")),
            ("|shell", value.replace('\'', r"'\''")),
            ("|trimmed", value.trim().to_owned()),
            ("|words", value.split_whitespace().collect::<Vec<_>>().join(" ")),
            ("|plain", String::from_utf8_lossy(&Plain::of(value.as_bytes()).text).into_owned()),
        ];
        for (form, text) in forms {
            let name = format!("{name}{form}");
            if !text.is_empty() {
                self.sought.entry(text.clone()).or_insert_with(|| name.clone());
            }
            self.values.insert(name, text);
        }
        self.matcher.take();
    }

    /// Learns what a secret step gave, with the parts of it that a later step is likely to pick
    /// out. A value as short as `1` or as common as `true` is left alone: masking it would only
    /// garble other text.
    pub fn learn(&mut self, name: &str, value: &Value) {
        self.learn_from(SHORTEST, name, value);
    }

    fn learn_from(&mut self, shortest: usize, name: &str, value: &Value) {
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter().enumerate() {
                    self.learn_from(shortest, &format!("{name}/{index}"), item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    let name = format!("{name}/{key}");
                    self.learn_from(shortest, &name, field);
                    if shortest > SHORTEST && is_credential(key) {
                        self.learn(&tagged(&name, &field.to_string()), field);
                    }
                }
            }
            Value::Number(number) => self.learn_from(shortest, name, &number.to_string().into()),
            Value::String(text)
                if shortest > 0 && matches!(text.trim(), "true" | "false" | "null") => {}
            Value::String(text) if text.len() >= shortest => {
                let text = garbled::unmarked(text);
                self.seek(name, text);
                match serde_json::from_str(text) {
                    Ok(parts @ (Value::Array(_) | Value::Object(_))) => {
                        self.learn_from(SHORTEST_PART, name, &parts);
                    }
                    _ => self.learn_parts(name, text),
                }
            }
            _ => {}
        }
    }

    /// Learns each line, the value of each `NAME=VALUE`, and the password in an address.
    fn learn_parts(&mut self, name: &str, text: &str) {
        if text.contains('\n') {
            self.learn_from(SHORTEST_PART, name, &text.lines().collect());
        }
        for (variable, part) in text.lines().filter_map(assignment) {
            let name = format!("{name}/{variable}");
            match part.len() {
                SHORTEST_PART.. => self.seek(&name, &part),
                SHORTEST.. if is_credential(variable) => {
                    self.learn(&tagged(&name, &part), &part.into())
                }
                _ => {}
            }
        }
        if let Some(password) = password_in(text).filter(|password| password.len() >= SHORTEST) {
            self.seek(&tagged(&format!("{name}/password"), password), password);
        }
    }

    fn matcher(&self) -> Option<&AhoCorasick> {
        let build = || {
            let mut builder = AhoCorasick::builder();
            builder.match_kind(MatchKind::LeftmostLongest);
            let matcher = builder.build(self.sought.keys());
            matcher.expect("values are far below the matcher's size limit")
        };
        (!self.is_empty()).then(|| self.matcher.get_or_init(build))
    }

    pub fn is_empty(&self) -> bool {
        self.sought.is_empty()
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn seal<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let escape = |text: &'a str| -> Cow<'a, str> {
            if text.contains(OPEN) {
                return text.replace(OPEN, &format!("{OPEN}{CLOSE}")).into();
            }
            text.into()
        };
        let (mut sealed, mut from) = (String::new(), 0);
        for found in self.matcher().iter().flat_map(|all| all.find_iter(text)) {
            let name = &self.sought[found.pattern().as_usize()];
            sealed += &format!("{}{OPEN}{name}{CLOSE}", escape(&text[from..found.start()]));
            from = found.end();
        }
        if from == 0 {
            return escape(text);
        }
        (sealed + &escape(&text[from..])).into()
    }

    pub fn seal_value(&self, value: &mut Value) {
        let Ok(()) = rewrite::<Infallible>(value, &|text| Ok(self.seal(text)), &|leaf| {
            if leaf.is_number()
                && !self.is_empty()
                && let Cow::Owned(sealed) = self.seal(&leaf.to_string())
            {
                *leaf = format!("{NUMBER}{sealed}").into();
            }
        });
    }

    pub fn seal_all(&self, values: Values) -> Values {
        let seal = |(name, mut value): (String, Value)| {
            self.seal_value(&mut value);
            (self.seal(&name).into_owned(), value)
        };
        values.into_iter().map(seal).collect()
    }

    /// Text as it may be shown.
    pub fn hide(&self, text: &str) -> String {
        mask(&self.seal(text)).into_owned()
    }

    /// Fails with the name of a secret that is not known.
    pub fn unseal<'a>(&self, text: &'a str) -> Result<Cow<'a, str>, String> {
        fill(text, |name| self.get(name).ok_or_else(|| name.to_owned()))
    }

    pub fn unseal_value(&self, value: &mut Value) -> Result<(), String> {
        rewrite(value, &|text| self.unseal(text), &|leaf| {
            if let Some(number) = leaf.as_str().and_then(|text| text.strip_prefix(NUMBER)) {
                *leaf = serde_json::from_str(number).unwrap_or_else(|_| number.into());
            }
        })
    }
}

/// The name and value in a line that is meant for `eval`, such as `export NAME='value';`.
fn assignment(line: &str) -> Option<(&str, String)> {
    let (name, rest) = line.trim().trim_start_matches("export ").split_once('=')?;
    let rest = rest.split("; export ").next()?.trim_end_matches(';');
    let word = shlex::split(rest).filter(|words| words.len() == 1);
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then(|| (name, word.map_or(rest.into(), |word| word.concat())))
}

/// The password of an address such as `postgres://user:password@host`.
fn password_in(address: &str) -> Option<&str> {
    let authority = address.split_once("://")?.1.split(['/', ' ', '\n']).next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Sealed text as it may be shown.
pub fn mask(text: &str) -> Cow<'_, str> {
    let text = garbled::unmarked(text.strip_prefix(NUMBER).unwrap_or(text));
    let Ok(masked) = fill::<Infallible>(text, |_| Ok(MASK));
    masked
}

pub fn masked(mut value: Value) -> Value {
    let Ok(()) =
        rewrite::<Infallible>(&mut value, &|text| Ok(mask(text).into_owned().into()), &|_| {});
    value
}

/// The names that sealed text refers to.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(OPEN).skip(1);
    pieces.filter_map(|piece| Some(piece.split_once(CLOSE)?.0))
}

fn fill<'a, 'b, E>(
    text: &'a str,
    value: impl Fn(&str) -> Result<&'b str, E>,
) -> Result<Cow<'a, str>, E> {
    let Some((before, rest)) = text.split_once(OPEN) else {
        return Ok(text.into());
    };
    let mut filled = before.to_owned();
    for piece in rest.split(OPEN) {
        let (name, after) = piece.split_once(CLOSE).unwrap_or(("", piece));
        match name {
            "" => filled.push(OPEN),
            "#" => filled += NUMBER,
            name => filled += value(name)?,
        }
        filled += after;
    }
    Ok(filled.into())
}

/// Changes every string and key in a value, and then shows each leaf to `after`.
fn rewrite<E>(
    value: &mut Value,
    change: &impl Fn(&str) -> Result<Cow<str>, E>,
    after: &impl Fn(&mut Value),
) -> Result<(), E> {
    match value {
        Value::Array(items) => {
            for item in items {
                rewrite(item, change, after)?;
            }
        }
        Value::Object(fields) => {
            for (key, mut field) in std::mem::take(fields) {
                rewrite(&mut field, change, after)?;
                fields.insert(change(&key)?.into_owned(), field);
            }
        }
        leaf => {
            if let Value::String(text) = leaf
                && let Cow::Owned(changed) = change(text)?
            {
                *text = changed;
            }
            after(leaf);
        }
    }
    Ok(())
}

/// A stream as a terminal shows it: without the codes for colour, which `grep` puts inside a
/// secret.
struct Plain<'a> {
    text: Cow<'a, [u8]>,
    /// Where each code was taken out of `text`, and where it is in the stream.
    codes: Vec<(usize, Range<usize>)>,
}

impl<'a> Plain<'a> {
    fn of(stream: &'a [u8]) -> Self {
        let (mut text, mut codes, mut from) = (Vec::new(), Vec::new(), 0);
        for start in memchr::memchr_iter(0x1b, stream) {
            // The end of the stream may cut a code short.
            let length = match &stream[start + 1..] {
                [b'[', rest @ ..] => {
                    match rest.iter().position(|byte| !(0x20..0x40).contains(byte)) {
                        Some(last) if !(0x40..0x7f).contains(&rest[last]) => continue,
                        last => 2 + last.map_or(rest.len(), |last| last + 1),
                    }
                }
                [b'(', b'B', ..] => 3,
                rest @ ([] | [b'(']) => 1 + rest.len(),
                _ => continue,
            };
            text.extend_from_slice(&stream[from..start]);
            from = start + length;
            codes.push((text.len(), start..from));
        }
        if codes.is_empty() {
            return Self { text: stream.into(), codes };
        }
        text.extend_from_slice(&stream[from..]);
        Self { text: text.into(), codes }
    }

    /// The codes that stand before the byte at `at`.
    fn before(&self, at: usize) -> &[(usize, Range<usize>)] {
        &self.codes[..self.codes.partition_point(|(place, _)| *place <= at)]
    }

    /// Where the byte at `at` is in the stream.
    fn origin(&self, at: usize) -> usize {
        self.before(at).last().map_or(at, |(place, code)| code.end + at - place)
    }
}

/// Masks a stream, in which a secret may span two reads.
#[derive(Default)]
pub struct Masker {
    /// The end of what came so far, if it could be the start of a secret.
    held: Vec<u8>,
}

impl Masker {
    /// What can be shown now. With `last`, nothing is held back.
    pub fn push(&mut self, secrets: &Secrets, chunk: &[u8], last: bool) -> Vec<u8> {
        let Some(matcher) = secrets.matcher() else {
            return chunk.to_vec();
        };
        let mut stream = std::mem::take(&mut self.held);
        stream.extend_from_slice(chunk);
        let plain = Plain::of(&stream);
        let text = &*plain.text;
        let undecided = |from: usize| {
            let starts = secrets.sought.keys().filter_map(|value| {
                let mut starts = from.max((text.len() + 1).saturating_sub(value.len()))..text.len();
                starts.find(|&start| value.as_bytes().starts_with(&text[start..]))
            });
            starts.min().filter(|_| !last).unwrap_or(text.len())
        };
        let (mut shown, mut from, mut until) = (Vec::new(), 0, undecided(0));
        for found in matcher.find_iter(text) {
            if found.start() >= until {
                break;
            }
            shown.extend_from_slice(&stream[from..plain.origin(found.start())]);
            shown.extend_from_slice(MASK.as_bytes());
            // The codes inside it stay, or a colour might never end.
            for (_, code) in &plain.before(found.end() - 1)[plain.before(found.start()).len()..] {
                shown.extend_from_slice(&stream[code.clone()]);
            }
            from = plain.origin(found.end() - 1) + 1;
            if found.end() > until {
                until = undecided(found.end());
            }
        }
        let until = plain.origin(until);
        self.held = stream.split_off(until);
        if from == 0 {
            return stream;
        }
        shown.extend_from_slice(&stream[from..]);
        shown
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn knowing(values: &[String]) -> Secrets {
        let mut secrets = Secrets::default();
        for (index, value) in values.iter().enumerate() {
            secrets.add(&format!("S{index}"), value);
        }
        secrets
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_stream_is_masked_alike_however_it_is_cut_or_coloured(
            values in prop::collection::vec("[ab]{2,5}", 1..4),
            stream in "([abc]|[abc]|\x1b\\[1;31m|\x1b\\(B){0,30}",
            size in 1..6usize,
        ) {
            let (secrets, mut masker) = (knowing(&values), Masker::default());
            let mut shown = Vec::new();
            for chunk in stream.as_bytes().chunks(size) {
                shown.extend(masker.push(&secrets, chunk, false));
            }
            shown.extend(masker.push(&secrets, b"", true));
            let shown = String::from_utf8(shown).unwrap();
            let plain = |text: &str| text.replace("\x1b[1;31m", "").replace("\x1b(B", "");
            prop_assert_eq!(plain(&shown), secrets.hide(&plain(&stream)));
            prop_assert_eq!(shown.matches('\x1b').count(), stream.matches('\x1b').count());
        }

        #[test]
        fn sealing_changes_no_value(
            values in prop::collection::vec("[ab1]{1,3}", 0..3),
            text in "(a|b|1|\u{FDD0}|\u{FDD1}|S0){0,10}",
            number in 0..2000,
        ) {
            let secrets = knowing(&values);
            let original = serde_json::json!({ &text: [&text, number] });
            let mut value = original.clone();
            secrets.seal_value(&mut value);
            secrets.unseal_value(&mut value).unwrap();
            prop_assert_eq!(value, original);
        }
    }
}
