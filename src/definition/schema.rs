//! The JSON Schema of a process file, for editors.
//!
//! flowrun reads every single value from its text. An editor's parser takes `3.10`, `true` and an
//! empty value for a number, a boolean and null, so most shapes have more than one type here.

use serde_json::{Value, json};

use super::keys::{ACTIONS, Key, PROCESS, STEP, Shape};
use crate::record::{Values, limits};

/// The start of an expression, which `$${{` is not.
const EXPRESSION: &str = r"(^|[^$])\$\{\{";
/// All of ASCII but letters, digits, `_` and `-`. Not every validator knows Unicode's classes.
const NOT_IN_NAME: &str = r"[\x00-\x2c./:-@\x5b-\x5e`\x7b-\x7f]";
const UNITS: &str = "nanos|nsec|ns|usec|us|µs|millis|msec|ms|seconds?|secs?|s|minutes?|mins?|m|\
                     hours?|hrs?|h|days?|d|weeks?|wks?|w";

pub fn schema() -> Value {
    let mut step = object(STEP);
    step["else"]["oneOf"] = each_given(ACTIONS);
    let mut process = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "flowrun process",
    });
    for (name, value) in object(PROCESS).as_object().into_iter().flatten() {
        process[name] = value.clone();
    }
    process["definitions"] = json!({"step": step});
    process
}

fn object(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut property = of(&key.shape);
        property["description"] = key.doc.into();
        (key.name.to_owned(), property)
    };
    let required: Vec<_> = keys.iter().filter_map(|key| key.required.map(|_| key.name)).collect();
    json!({
        "type": if required.is_empty() { json!(["object", "null"]) } else { json!("object") },
        "properties": keys.iter().map(property).collect::<Values>(),
        "patternProperties": {"^x-": {}, "^<<$": {}},
        "additionalProperties": false,
        // A parser that leaves a merge as it is cannot see the keys that the merge brings.
        "if": {"required": ["<<"]},
        "else": {
            "required": required,
            "dependencies": keys.iter().filter_map(company).collect::<Values>(),
        },
    })
}

/// What must and must not stand beside a key, if that matters.
fn company(key: &Key) -> Option<(String, Value)> {
    let any = |names: &[&str]| (!names.is_empty()).then(|| json!({"anyOf": each_given(names)}));
    let none = any(key.excludes).map(|any| json!({"not": any}));
    let rules: Vec<_> = [any(key.actions), any(key.needs), none].into_iter().flatten().collect();
    (!rules.is_empty()).then(|| (key.name.into(), json!({"allOf": rules})))
}

fn each_given(names: &[&str]) -> Value {
    names.iter().map(|name| json!({"required": [name]})).collect()
}

fn of(shape: &Shape) -> Value {
    match shape {
        Shape::Text => json!({"type": ["string", "number", "boolean", "null"]}),
        Shape::Fixed => except(of(&Shape::Text), matching(r"\$\{\{")),
        Shape::Filled(shape) => {
            except(of(shape), json!({"anyOf": [{"enum": [null, []]}, matching(r"^\s*$")]}))
        }
        Shape::Name => word(&["string", "integer", "boolean"], NOT_IN_NAME),
        Shape::Variable => word(&["string", "number", "boolean"], r"[=\x00 $]"),
        Shape::Address => matching(r"^([Hh][Tt][Tt][Pp]|\$\{\{)"),
        Shape::Flag => or_text(json!({"type": "boolean"}), "[Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]"),
        Shape::Duration => or_text(
            json!({"const": 0}),
            &format!(r"\s*(0+(\.0*)?\s*|(\d+(\.\d+)?\s*({UNITS})\s*)+)"),
        ),
        Shape::Count => whole(0, u32::MAX as usize, r"\s*\+?\d+\s*"),
        Shape::Positive => whole(1, u32::MAX as usize, r"\s*\+?0*[1-9]\d*\s*"),
        Shape::Rounds => whole(1, limits::ITEMS.most, r"\s*\+?0*[1-9]\d*\s*"),
        Shape::ExitCode => whole(0, 255, r"\+?0*(1?\d?\d|2[0-4]\d|25[0-5])"),
        Shape::Status => whole(100, 599, r"\+?0*[1-5]\d\d"),
        Shape::Factor => or_text(
            json!({"type": "number", "minimum": 1}),
            r"\s*\+?0*[1-9]\d*(\.\d*)?([Ee]\+?\d+)?\s*",
        ),
        Shape::Share => or_text(
            json!({"type": "number", "minimum": 0, "maximum": 1}),
            r"\s*\+?(0+\.?|0*\.\d+|0*1(\.0*)?|\d(\.\d*)?[Ee]-0*[1-9]\d*)\s*",
        ),
        Shape::Computed(shape) => json!({"anyOf": [of(shape), matching(EXPRESSION)]}),
        Shape::Expression => matching(r"^\$\{\{[\s\S]*\}\}\s*$"),
        Shape::Any => json!({}),
        Shape::Steps => json!({"type": "array", "items": {"$ref": "#/definitions/step"}}),
        Shape::Choice(names) => json!({"enum": names}),
        Shape::List(item) => json!({"type": "array", "items": of(item)}),
        Shape::Named(name, value) => json!({
            "type": ["object", "null"],
            "propertyNames": {"anyOf": [of(name), {"const": "<<"}]},
            "patternProperties": {"^<<$": {}},
            "additionalProperties": of(value),
        }),
        Shape::Keys(keys) => object(keys),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().map(of).collect::<Value>()}),
    }
}

fn matching(pattern: &str) -> Value {
    json!({"type": "string", "pattern": pattern})
}

fn except(schema: Value, exception: Value) -> Value {
    json!({"allOf": [schema], "not": exception})
}

fn word(types: &[&str], forbidden: &str) -> Value {
    json!({"type": types, "minLength": 1, "not": matching(forbidden)})
}

/// The value itself, or text that spells it.
fn or_text(schema: Value, spelling: &str) -> Value {
    json!({"anyOf": [schema, matching(&format!("^({spelling})$"))]})
}

fn whole(least: usize, most: usize, spelling: &str) -> Value {
    or_text(json!({"type": "integer", "minimum": least, "maximum": most}), spelling)
}
