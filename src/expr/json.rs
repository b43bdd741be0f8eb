//! Reads JSON from outside, without losing a digit.

use serde_json::Value;

use super::literal::string_length;

/// An integer past 64 bits comes out as text.
pub fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&quote_long_integers(text))
}

/// An integer past 64 bits is an id, whose last digits a float would lose.
fn quote_long_integers(json: &str) -> String {
    let in_number = |c: char| c.is_ascii_digit() || "+-.eE".contains(c);
    let (mut done, mut rest) = (String::new(), json);
    while let Some(first) = rest.chars().next() {
        let token;
        (token, rest) = rest.split_at(match first {
            '"' => string_length(rest, false),
            _ if in_number(first) => rest.find(|c| !in_number(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        });
        let digits = token.strip_prefix('-').unwrap_or(token);
        let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_long = is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err();
        let quote = if is_long { "\"" } else { "" };
        done.extend([quote, token, quote]);
    }
    done
}
