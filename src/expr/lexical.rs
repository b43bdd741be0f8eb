//! Reads an expression's text before CEL does: where its strings end, and which hyphens are no minus.

use super::Name;
use super::literal::string_length;

/// An expression in which the names that hold a hyphen are quoted.
pub struct Quoted {
    pub text: String,
    /// The names that may be a subtraction after all. Only the data tells `sha-256` from `n-1`.
    pub doubtful: Vec<String>,
}

/// Quotes the name in `steps.build-app`, which CEL would read as a subtraction. It does the same
/// for the `inputs`, for outputs and headers, and for any other field that ends in a number.
/// Each of the `subtractions` is left as one.
pub fn quote_hyphens(source: &str, inputs: &[String], subtractions: &[String]) -> Quoted {
    let (mut done, mut rest, mut doubtful) = (String::new(), source, Vec::new());
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' | '`' => string_length(rest, done.ends_with(['r', 'R'])),
            _ if in_word(first) => rest.find(|c| !in_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        let is_field = done.ends_with('.');
        let token;
        (token, rest) = rest.split_at(length);
        done += token;
        let mut owner = (token, is_field);
        while let Some(after) = rest.strip_prefix('.') {
            let joined = after.split(|c| !in_word(c) && c != '-').next().unwrap_or("");
            let ends = joined.match_indices('-').map(|(at, _)| at).chain([joined.len()]);
            let mut candidates = ends.map(|end| &joined[..end]).rev();
            let is_open = |name: &&str| {
                !is_sure_subtraction(name, after) && !subtractions.iter().any(|own| own == name)
            };
            let name = match owner {
                ("steps", false) => Some(joined),
                ("inputs", false) => candidates.find(|name| inputs.iter().any(|own| own == name)),
                ("outputs" | "headers", true) => candidates.find(is_open),
                _ if !joined.starts_with(char::is_alphabetic) => None,
                _ if joined.starts_with("exit_code-") || joined.starts_with("status-") => None,
                _ => candidates.filter(is_open).find(|name| ends_in_numbers(name)),
            };
            let is_declared = matches!(owner, ("steps" | "inputs", false));
            let is_field = |name: &&str| !name.is_empty() && !after[name.len()..].starts_with('(');
            let Some(name) = name.filter(is_field) else { break };
            if !is_declared && name.split('-').skip(1).any(is_number) {
                doubtful.push(name.into());
            }
            // `has()` takes only the first form, which takes only ASCII.
            done += &if name.is_ascii() { format!(".`{name}`") } else { format!("[\"{name}\"]") };
            owner = (name, true);
            rest = &after[name.len()..];
        }
    }
    Quoted { text: done, doubtful }
}

fn in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn ends_in_numbers(name: &str) -> bool {
    name.split_once('-').is_some_and(|(_, rest)| rest.split('-').all(is_number))
}

/// Whether a hyphen in `name`, which `text` starts with, can only be a minus.
fn is_sure_subtraction(name: &str, text: &str) -> bool {
    let goes_on = &text[name.len()..];
    let has_decimals =
        goes_on.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_numeric));
    name.split('-').skip(1).any(|part| {
        part.is_empty()
            || has_decimals
            || goes_on.starts_with('(')
            || goes_on.starts_with('.') && Name::parse(part).is_some()
    })
}
