//! Every example, and every process file on a page, passes `validate` and the JSON Schema.

use jsonschema::Validator;
use serde_json::{Value, json};

use super::pages::Page;
use super::{clone, files_in};
use crate::support::Project;

fn schema() -> Validator {
    jsonschema::validator_for(&Project::empty().cli(&["schema"]).ok().json()).unwrap()
}

#[track_caller]
fn check(project: &Project, schema: &Validator, file: &str, origin: &str) {
    let (text, validated) = (project.read(file), project.cli(&["validate", file]));
    assert_eq!(validated.code, 0, "in {origin}:\n{}", validated.stderr);
    let process: Value = serde_yaml::from_str(&text).unwrap();
    let errors: Vec<_> = schema.iter_errors(&process).map(|error| error.to_string()).collect();
    assert!(errors.is_empty(), "in {origin}:\n{text}\n{errors:#?}");
}

#[test]
fn every_example_is_valid() {
    let (project, schema) = (clone(), schema());
    for file in files_in("processes", ".yaml") {
        check(&project, &schema, &file, &file);
    }
}

#[test]
fn every_process_file_on_a_page_is_valid() {
    let (schema, mut checked) = (schema(), 0);
    for page in Page::all() {
        let project = clone();
        for block in page.blocks().iter().filter(|block| block.is_process()) {
            let file = block.file_name().unwrap_or("p.yaml");
            project.write(file, block.text);
            // This one is there to show what a mistake looks like.
            if file != "typo.yaml" {
                check(&project, &schema, file, &page.name);
                checked += 1;
            }
        }
    }
    assert!(checked > 15, "only {checked} process files were found");
}

#[test]
fn the_schema_refuses_what_an_editor_should_mark() {
    let schema = schema();
    for step in [
        json!({"id": "a", "run": "make", "retyr": 3}),
        json!({"id": "a"}),
        json!({"run": "make"}),
        json!({"id": "a", "run": "make", "fail": "no"}),
        json!({"id": "a", "run": "make", "on_failure": "ignore"}),
    ] {
        assert!(!schema.is_valid(&json!({"steps": [step]})), "{step}");
    }
}
