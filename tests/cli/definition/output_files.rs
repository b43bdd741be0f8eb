//! The format of `$FLOWRUN_OUTPUT`.

use std::fs;

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{awkward_text, one_step};
use crate::support::{Project, each};

fn writing(file: &str) -> Project {
    let project = one_step(json!({"run": r#"cat file >> "$FLOWRUN_OUTPUT""#}));
    fs::write(project.path("file"), file).unwrap();
    project
}

fn published(file: &str) -> Value {
    writing(file).run(&["--json"]).ok().json()["steps"][0]["outputs"].take()
}

#[test]
fn lines_and_blocks_become_text_outputs() {
    let rows = [
        ("", json!({})),
        ("a=1\n\nb=true", json!({"a": "1", "b": "true"})),
        ("a=\n", json!({"a": ""})),
        ("a= b=c \n", json!({"a": " b=c "})),
        ("a=b<<c\n", json!({"a": "b<<c"})),
        ("a=old\na=new\n", json!({"a": "new"})),
        ("a<<END\nEND\n", json!({"a": ""})),
        ("a<<E=\nb\nE=", json!({"a": "b"})),
        ("a<<END\nb=c\n END\n\nEND\n", json!({"a": "b=c\n END\n"})),
    ];
    each(rows, |(file, outputs)| assert_eq!(published(file), outputs));
}

#[test]
fn generated_files_give_back_the_values_written() {
    each(0..24, |seed| {
        let rng = &mut Rng::with_seed(seed);
        let (mut file, mut expected) = (String::new(), Map::new());
        for _ in 0..30 {
            let name = format!("name-{}", rng.u8(..20));
            let value = awkward_text(rng);
            file += &if value.contains('\n') || rng.bool() {
                format!("{name}<<STOP\n{value}\nSTOP\n")
            } else {
                format!("{name}={value}\n")
            };
            expected.insert(name, value.into());
        }
        assert_eq!(published(&file), Value::Object(expected));
    });
}

#[test]
fn a_malformed_file_fails_the_step_and_publishes_nothing() {
    each(["stray words\n", "=b\n", "b<<END\nc\n", "b<<\n"], |tail| {
        let project = writing(&format!("a=1\n{tail}"));
        let run = project.run(&["--json"]).exits(1).json();
        assert_eq!(run["error"]["kind"], "output");
        assert_eq!(run["steps"][0]["outputs"], json!({}));
    });
}

#[test]
fn each_attempt_gets_a_fresh_file() {
    let project = one_step(json!({
        "run": r#"echo "try$FLOWRUN_ATTEMPT=x" >> "$FLOWRUN_OUTPUT"; test $FLOWRUN_ATTEMPT = 2"#,
        "retry": {"count": 1, "interval": 0},
    }));
    project.run(&[]).ok();
    assert_eq!(project.step("a")["outputs"], json!({"try2": "x"}));
}

#[test]
fn a_failed_step_publishes_nothing() {
    let project = one_step(json!({"run": r#"echo a=1 >> "$FLOWRUN_OUTPUT"; exit 1"#}));
    project.run(&[]).exits(1);
    assert_eq!(project.step("a")["outputs"], json!({}));
}

#[test]
fn a_step_may_move_a_file_into_place() {
    let project = one_step(json!({"run": r#"echo a=1 > new; mv new "$FLOWRUN_OUTPUT""#}));
    project.run(&[]).ok();
    assert_eq!(project.step("a")["outputs"], json!({"a": "1"}));
}

#[test]
fn a_late_write_from_the_background_does_not_reach_the_next_step() {
    let project = crate::support::gated(
        r#"
        steps:
          - id: early
            run: (sh await started; echo late=1 >> "$FLOWRUN_OUTPUT" || true; touch written) &> /dev/null &
          - id: next
            run: touch started; sh await written
        "#,
    );
    project.run(&[]).ok();
    assert_eq!(project.step("next")["outputs"], json!({}));
}
