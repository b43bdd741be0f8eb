//! The JSON Schema of a process file, for editors.

use serde_json::{Value, json};

use super::keys::{ACTIONS, Key, PROCESS, STEP, Shape};
use crate::record::Values;

pub fn schema() -> Value {
    let mut step = object(STEP);
    step["required"] = json!(["id"]);
    let actions = ACTIONS.iter().map(|action| json!({"required": [action]}));
    step["oneOf"] = actions.collect();
    let mut process = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "flowrun process",
    });
    for (name, value) in object(PROCESS).as_object().into_iter().flatten() {
        process[name] = value.clone();
    }
    process["required"] = json!(["steps"]);
    process["definitions"] = json!({"step": step});
    process
}

fn object(keys: &[Key]) -> Value {
    let property = |key: &Key| {
        let mut property = of(&key.shape);
        property["description"] = key.doc.into();
        (key.name.to_owned(), property)
    };
    json!({
        "type": "object",
        "properties": keys.iter().map(property).collect::<Values>(),
        "patternProperties": {"^x-": {}, "^<<$": {}},
        "additionalProperties": false,
    })
}

fn of(shape: &Shape) -> Value {
    let computed = json!({"type": "string", "pattern": "\\$\\{\\{"});
    match shape {
        // An editor's parser takes `3.10` and `true` for a number and a boolean.
        Shape::Text => json!({"type": ["string", "number", "boolean"]}),
        Shape::Flag => json!({"type": "boolean"}),
        Shape::Duration => json!({"anyOf": [{"type": "string"}, {"const": 0}]}),
        Shape::Count => json!({"anyOf": [{"type": "integer", "minimum": 0}, computed]}),
        Shape::Number => json!({"anyOf": [{"type": "number", "minimum": 0}, computed]}),
        Shape::Any => json!({}),
        Shape::Steps => json!({"type": "array", "items": {"$ref": "#/definitions/step"}}),
        Shape::Choice(names) => json!({"enum": names}),
        Shape::List(item) => json!({"type": "array", "items": of(item)}),
        Shape::Named(value) => json!({
            "type": ["object", "null"],
            "additionalProperties": {"anyOf": [of(value), {"type": "null"}]},
        }),
        Shape::Keys(keys) => object(keys),
        Shape::Either(shapes) => json!({"anyOf": shapes.iter().map(of).collect::<Value>()}),
    }
}
