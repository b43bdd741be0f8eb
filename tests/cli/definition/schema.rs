//! The JSON Schema accepts the shapes that `validate` accepts, and no others.

use std::sync::LazyLock;

use jsonschema::Validator;
use serde_json::Value;

use crate::support::{Project, each};

static SCHEMA: LazyLock<Value> = LazyLock::new(|| Project::empty().cli(&["schema"]).ok().json());
static VALIDATOR: LazyLock<Validator> =
    LazyLock::new(|| jsonschema::validator_for(&SCHEMA).unwrap());

/// Each of these is put in each place below.
#[rustfmt::skip]
const VALUES: &[&str] = &[
    "", "''", "' '", "0", "'0'", "1", "'3'", "-1", "0.5", "'0.5'", "'1.5'", "255", "'256'", "600",
    "true", "'False'", "yes", "1h 30m", "1y", "continue", "http://h", "naïve-1", "a=b",
    "'${{ env.N }}'", "'$${{ env.N }}'", "[]", "[1]", "[[]]", "{}", "{x-a: []}",
];

/// Where a value can stand, as `@`: at the top of a file, and in a step.
#[rustfmt::skip]
const IN_PROCESS: &[&str] = &[
    "name: @", "description: @", "env: @", "env: {A: @}", "secrets: @", "secrets: [A, @]",
    "escalate: @", "timeout: @", "lock: @", "finally: @", "outputs: @", "x-note: @", "inputs: @",
    "inputs: {a: @}", "inputs: {a: {type: @}}", "inputs: {a: {description: @}}", "defaults: @",
    "defaults: {retry: @}", "defaults: {timeout: @}", "defaults: {on_failure: @}",
    "defaults: {shell: @}", "defaults: {working_dir: @}", "defaults: {launcher: @}",
];
#[rustfmt::skip]
const IN_STEP: &[&str] = &[
    "run: @", "run: [x, @]", "steps: @", "parallel: @", "set: @", "fail: @", "cancel: @",
    "sleep: @", "wait_for: @", "http: @", "steps: [{id: @, run: x}]", "steps: [], outputs: @",
    "steps: [], keep_going: @", "call: c.yaml, on_cancel: @", "steps: [], retry: {resume: @}",
    "http: {url: @}", "http: {url: http://h, method: @}", "http: {url: http://h, query: @}",
    "http: {url: http://h, headers: @}", "http: {url: http://h, json: @}",
    "http: {url: http://h, form: @}", "http: {url: http://h, body: @}",
    "http: {url: http://h, ok_status: @}", "http: {url: http://h, ok_status: [@]}",
];
#[rustfmt::skip]
const IN_RUN_STEP: &[&str] = &[
    "description: @", "for_each: @", "for_each: [], concurrency: @", "repeat: @",
    "repeat: {until: true, max: @}", "repeat: {until: true, max: 1, interval: @}", "env: @",
    "working_dir: @", "stdin: @", "shell: @", "shell: [sh, @]", "launcher: @", "ok_exit_codes: @",
    "ok_exit_codes: [@]", "interactive: @", "secret: @", "timeout: @", "retry: @",
    "retry: {count: @}", "retry: {attempts: @}", "retry: {interval: @}", "retry: {backoff: @}",
    "retry: {max_interval: @}", "retry: {jitter: @}", "on_failure: @", "catch: @", "finally: @",
    "restartable: @", "rerun_on_restart: @", "creates: @", "async: @", "async: {feedback: @}",
];

/// Whether a process is valid. These hold the keys whose text must also mean something.
#[rustfmt::skip]
const PROCESSES: &[(bool, &str)] = &[
    (false, ""), (false, "[]"), (false, "name: p"), (false, "steps:"), (false, "steps: [x]"),
    (false, "steps: [{run: x}]"), (false, "steps: [{id: a}]"), (false, "{steps: [], step: []}"),
    (false, "{steps: [], env: {a b: 1}}"), (false, "{steps: [], inputs: {a.b: {}}}"),
    (true, "{steps: [], inputs: {a: {type: int, default: '1', choices: [1, '2']}}}"),
    (true, "{steps: [], inputs: {a: {default: }}}"), (false, "{steps: [], inputs: {a: {choices: }}}"),
    (true, "{x-a: &a {url: http://h}, steps: [{id: a, http: {<<: *a}}]}"),
    (true, "{x-a: &a {run: x}, steps: [{<<: *a, id: a, stdin: x}]}"),
    (true, "{x-a: &a {A: 1}, env: {<<: *a}, steps: []}"),
    (true, "steps: [{id: 1, run: x}, {id: b, run: x, needs: [1]}]"),
];
#[rustfmt::skip]
const STEPS: &[(bool, &str)] = &[
    (true, "call: c.yaml"), (false, "call: "), (false, "call: []"), (false, "call: '${{ 1 }}'"),
    (true, "call: c.yaml, with: "), (false, "call: c.yaml, with: []"), (false, "run: x, with: {}"),
    (true, "run: x, if: false"), (false, "run: x, if: "), (false, "run: x, if: ' '"),
    (true, "run: x, retry: {when: 'true'}"), (false, "run: x, retry: {when: }"),
    (true, "run: x, needs: []"), (false, "run: x, needs: "), (false, "run: x, needs: ['']"),
    (true, "run: x, finally: [{id: b, run: x, undoes: [a]}]"),
    (false, "run: x, finally: [{id: b, run: x, undoes: a}]"),
    (false, "run: x, repeat: {until: true}"), (false, "run: x, repeat: {max: 1}"),
    (false, "run: x, repeat: {until: , max: 1}"), (false, "run: x, repeat: {until: true, max: 1000001}"),
    (false, "run: x, repeat: {until: true, max: 1}, for_each: []"),
    (false, "run: x, sleep: 1s"), (false, "run: x, retries: 3"), (false, "sleep: 1s, stdin: x"),
    (false, "run: x, concurrency: 2"), (false, "run: x, keep_going: true"),
    (false, "run: x, retry: {count: 1, attempts: 2}"), (false, "run: x, for_each: 'a ${{ [] }}'"),
    (true, "sleep: '${{ 1 }}s'"), (true, "sleep: 1.5h"), (true, "sleep: 2 days"), (false, "sleep: 5M"),
    (false, "http: {method: GET}"), (false, "http: {url: http://h, json: 1, form: {}}"),
    (false, "http: {url: http://h, json: 1, body: x}"), (false, "http: {url: http://h, form: {}, body: x}"),
    (false, "steps: [{id: b, run: x, retry: {cuont: 1}}]"),
];

fn with_step(keys: &str) -> String {
    format!("steps: [{{id: a, {keys}}}]")
}

fn places() -> impl Iterator<Item = String> {
    let in_process = IN_PROCESS.iter().map(|keys| format!("{{steps: [], {keys}}}"));
    let in_run_step = IN_RUN_STEP.iter().map(|keys| with_step(&format!("run: x, {keys}")));
    in_process.chain(IN_STEP.iter().map(|keys| with_step(keys))).chain(in_run_step)
}

fn documents() -> impl Iterator<Item = (bool, String)> {
    let processes = PROCESSES.iter().map(|&(is_valid, text)| (is_valid, text.into()));
    processes.chain(STEPS.iter().map(|&(is_valid, keys)| (is_valid, with_step(keys))))
}

/// Whether the document is valid, on which the two must agree.
fn verdict(document: &str) -> bool {
    let project = Project::new(document).with("c.yaml", "steps: []");
    let checked = project.cli(&["validate", "p.yaml"]);
    let is_valid = VALIDATOR.is_valid(&serde_yaml::from_str(document).unwrap());
    assert_eq!(checked.code, if is_valid { 0 } else { 2 }, "{document}\n{}", checked.stderr);
    is_valid
}

#[test]
fn they_agree_on_every_kind_of_value_in_every_place() {
    let filled = |place: String| VALUES.iter().map(move |value| place.replace('@', value));
    each(places().flat_map(filled), |document| _ = verdict(&document));
}

#[test]
fn they_agree_on_which_keys_are_required_and_go_together() {
    each(documents(), |(is_valid, document)| assert_eq!(verdict(&document), is_valid));
}

#[test]
fn the_tables_above_leave_no_key_out() {
    fn check(schema: &Value, tried: &str) {
        for (name, _) in schema["properties"].as_object().into_iter().flatten() {
            assert!(tried.contains(&format!("{name}: ")), "no row has `{name}`");
        }
        let fields = schema.as_object().into_iter().flat_map(|fields| fields.values());
        fields.chain(schema.as_array().into_iter().flatten()).for_each(|inner| check(inner, tried));
    }
    check(&SCHEMA, &places().chain(documents().map(|(_, text)| text)).collect::<String>());
}
