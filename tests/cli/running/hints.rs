//! A failure names its real cause.

use crate::support::{Project, each};

#[test]
fn a_script_whose_interpreter_is_missing_is_not_called_missing() {
    let project =
        Project::new("steps: [{id: a, run: [./crlf.sh]}]").with("crlf.sh", "#!/bin/sh\r\ntrue\r\n");
    project.shell("chmod +x crlf.sh; flowrun run p.yaml").exits(1).says("interpreter");
}

#[test]
fn the_error_names_what_is_at_fault() {
    let skipped =
        "{id: a, if: 'false', run: 'true'}, {id: b, run: 'echo ${{ steps.a.outputs.x }}'}";
    let rows = [
        ("{id: a, working_dir: p.yaml, run: echo | cat}", "working directory"),
        ("{id: a, launcher: [nosuch], run: 'true'}", "launcher"),
        ("{id: a, launcher: [nice -n 5], run: 'true'}", "launcher"),
        (skipped, "skipped"),
    ];
    each(rows, |(steps, cause)| {
        let project = Project::new(&format!("steps: [{steps}]"));
        let error = project.run(&["--json"]).exits(1).json()["error"].take();
        assert!(error["message"].as_str().unwrap().contains(cause), "{error}");
    });
}
