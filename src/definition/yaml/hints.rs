//! Words for YAML's traps, in place of the parser's own.

use super::Entry;
use crate::expr::Mistake;
use crate::record::limits;

const NEGATION: &str = "quote the whole value, as in `if: '!inputs.dry'` or `run: '! grep x file'`";
const NO_BREAK: &str =
    "the file has a no-break space (U+00A0), as text copied from a page does; use plain spaces";

pub fn tag(tag: &str) -> Mistake {
    let message = format!("YAML reads `{tag}` as a tag, and process files have none");
    Mistake::new(message, NEGATION).near(tag)
}

pub fn false_indent() -> Mistake {
    Mistake::new("this line is not indented with spaces", NO_BREAK)
}

pub fn second_document() -> Mistake {
    Mistake::new(
        "this is a second YAML document",
        "a file holds one process: remove the `---`, or move this to a file of its own",
    )
}

/// The parser acts on a standard tag such as `!!str` without showing it, so look for it in the
/// text.
pub fn tag_before(source: &str, at: usize) -> Option<(usize, Mistake)> {
    let before = source.get(..at)?.trim_end_matches(['\'', '"']).strip_suffix(' ')?;
    let word = before.rsplit([' ', '\n', '[', '{', ',']).next()?;
    word.starts_with("!!").then(|| (before.len() - word.len(), tag(word)))
}

pub fn tag_after_key(source: &str, entry: &Entry) -> Option<(usize, Mistake)> {
    let after = source.get(entry.at..)?.strip_prefix(&entry.key)?.strip_prefix(": ")?;
    let word = after.starts_with("!!").then(|| after.split_whitespace().next())??;
    Some((entry.at, tag(word)))
}

pub fn limit_passed(error: &serde_yaml::Error) -> Option<limits::Limit> {
    let signs = [
        (limits::NODES.to_string(), limits::NODES),
        (limits::EXPANDED.to_string(), limits::EXPANDED),
        ("repetition limit".into(), limits::NODES),
        ("recursion limit".into(), limits::DEPTH),
    ];
    let said = error.to_string();
    signs.into_iter().find(|(sign, _)| said.contains(sign)).map(|(_, limit)| limit)
}

/// What an editor or a merge left in the file, which the parser reports in some other place.
fn debris(source: &str) -> Option<(usize, Mistake)> {
    let mut characters = source.char_indices();
    if let Some((at, c)) = characters.find(|(_, c)| c.is_control() && !"\t\n\r\u{85}".contains(*c))
    {
        let message = format!("invalid YAML: the control character U+{:04X}", u32::from(c));
        return Some((
            at,
            Mistake::new(message, "remove it, or write it as an escape in double quotes"),
        ));
    }
    let mut markers = source.match_indices("<<<<<<< ").map(|(at, _)| at);
    let at = markers.find(|at| *at == 0 || source[..*at].ends_with('\n'))?;
    let help = "keep one side, and remove the markers";
    Some((at, Mistake::new("invalid YAML: this is a merge conflict", help)))
}

pub fn explain(source: &str, error: &serde_yaml::Error) -> (usize, Mistake) {
    if let Some(found) = debris(source) {
        return found;
    }
    let said = error.to_string();
    let at = error.location().map_or(0, |place| place.index());
    let at = source.floor_char_boundary(at);
    if let Some(limit) = limit_passed(error) {
        let help = "split it into files that call one another, or give large data as an input";
        return (at, Mistake::new(format!("this file is past {limit}"), help));
    }
    let start = source[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = source[start..].lines().next().unwrap_or("");
    let indent = &line[..line.len() - line.trim_start().len()];
    let what = said.split(" at line ").next().unwrap_or(&said);
    let help = if indent.contains('\t') || what.contains("tab character") {
        "YAML is indented with spaces, and this line has a tab"
    } else if source[..start + line.len()].contains('\u{a0}') {
        NO_BREAK
    } else if line.contains("if: !") {
        NEGATION
    } else if line.starts_with("```") {
        "remove the Markdown fence around the file"
    } else if source.lines().any(|line| line.trim_start().starts_with("//")) {
        "a comment starts with `#`, not with `//`"
    } else if what.contains("expected a plain key") {
        "write an expression as `${{ … }}`, and quote a value that starts with `{`"
    } else if what.contains("unknown anchor") || what.contains("alphabetic or numeric") {
        "define the anchor above its use, or quote a value that starts with `*` or `&`"
    } else if line.contains("${{") && said.contains("flow") {
        "inside [ ] or { }, quote a value that holds an expression: [a, \"${{ b }}\"]"
    } else if what.contains("mapping values are not allowed") {
        "if this value holds `: `, quote all of it or write it under `|`; otherwise check the \
         indentation"
    } else if what.contains("unknown escape") {
        "in double quotes a backslash starts an escape; use single quotes, or write the value \
         under `|`"
    } else {
        "check the indentation and the quotes, here and above; quote a value that starts with a \
         symbol or a quote, or write it under `|`"
    };
    // The parser names the construct that it was in, whose start is often the real mistake.
    let what = match said.split_once(", while ") {
        Some((_, within)) if within.contains(" at line ") => format!("{what}, while {within}"),
        _ => what.rsplit_once(": invalid type").map_or(what, |_| "a key is not plain text").into(),
    };
    (at, Mistake::new(format!("invalid YAML: {what}"), help))
}
