//! What a process file may say: its format, inputs, expressions and limits, and its mistakes.

mod errors;
mod expressions;
mod glob;
mod hazards;
mod hints;
mod inputs;
mod keys;
mod limits;
mod output_files;
mod schema;
mod scripts;
mod surroundings;
mod templates;
mod types;
mod values;
mod yaml;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Finished, Project};

/// Asserts that `validate` and `run` both refuse the process, and that no run is recorded.
#[track_caller]
fn refused(project: &Project) -> Finished {
    project.cli(&["validate", "p.yaml"]).exits(2);
    let refusal = project.run(&[]).exits(2);
    assert_eq!(project.log(), "");
    project.cli(&["status", "r"]).exits(2);
    refusal
}

/// The outputs of a run that succeeds.
#[track_caller]
fn outputs(project: &Project, args: &[&str]) -> Value {
    project.run(&[args, &["--json"]].concat()).ok().json()["outputs"].take()
}

/// A process of one step, `a`, with these keys. Written as JSON, it needs no care over quoting.
fn one_step(mut keys: Value) -> Project {
    keys["id"] = json!("a");
    Project::new(&json!({"steps": [keys]}).to_string())
}

/// Text made of what shells, YAML and templates give a meaning to.
fn awkward_text(rng: &mut Rng) -> String {
    const PIECES: &str = "a,7,é,日本, ,  ,\t,\n,',\",\\,\\n,$,$HOME,${x},$(touch ran),`touch ran`,\
        ;,&,|,>ran,<,<<,*,?,[a-z],~,#,!,(,),{,},}},=,%s,-n,END,\nEND\n";
    let pieces: Vec<_> = PIECES.split(',').collect();
    (0..rng.usize(..7)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
}
