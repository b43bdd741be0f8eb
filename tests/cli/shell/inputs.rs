//! `--set-file`, and `run FILE --help`.

use serde_json::json;

use super::assert_has;
use crate::support::Project;

const PROCESS: &str = "
    description: Ships a release.
    secrets: [DEPLOY_KEY]
    inputs:
      version: {description: Tag to ship}
      regions: {type: list, default: [eu]}
      copies: {type: int, default: 1, choices: [1, 3]}
    steps: [{id: a, run: 'test ${{ inputs.version }} != broken'}]
    ";

fn project() -> Project {
    Project::new(PROCESS).env("DEPLOY_KEY", "swordfish")
}

#[test]
fn a_file_of_inputs_works_however_it_was_saved() {
    let yaml = "version: 3.10\nregions:\n  - 007\n  - süd 😀\ncopies: 3\n";
    let expected = json!({"version": "3.10", "regions": ["007", "süd 😀"], "copies": 3});
    for text in [
        yaml.to_owned(),
        format!("\u{feff}---\n# é\n\n{yaml}").replace('\n', "\r\n"),
        expected.to_string(),
        format!("{expected:#}").replace("  ", "\t"),
        expected.to_string().replace('ü', r"\u00fc").replace('😀', r"\ud83d\ude00"),
    ] {
        let run = project().with("in", &text).run(&["--set-file", "in", "--json"]).ok();
        assert_eq!(run.json()["inputs"], expected, "{text}");
    }
}

#[test]
fn a_later_file_wins_and_set_wins_over_all() {
    let project = project().with("a", "{version: a, regions: [a], copies: 3}");
    let project = project.with("b", "{version: b, regions: [b]}");
    project.run(&["--set", "version=c", "--set-file", "a", "--set-file", "b"]).ok();
    assert_eq!(project.state()["inputs"], json!({"version": "c", "regions": ["b"], "copies": 3}));
}

#[test]
fn inputs_may_come_on_a_pipe_and_are_never_evaluated() {
    let line = "echo 'version: ${{ 1 + 1 }}' | flowrun run p.yaml --json --set-file -";
    assert_eq!(project().shell(line).ok().json()["inputs"]["version"], "${{ 1 + 1 }}");
}

#[test]
fn a_restart_takes_a_file_of_inputs() {
    let project = project().with("in", "version: mended");
    project.run(&["--set", "version=broken"]).exits(1);
    project.restart(&["--set-file", "in"]).ok();
    assert_eq!(project.state()["inputs"]["version"], "mended");
}

#[test]
fn a_bad_file_of_inputs_is_refused_with_its_cause() {
    for (text, cause) in [
        ("version=1", "not a map"),
        ("version: 1\nversion: 2", "in:2:1"),
        ("version: 1\nregion: [eu]", "`regions`"),
        ("version: 1\ncopies: many", "`many` is not an int"),
        ("version: [1", "invalid YAML"),
        ("version:", "`version`"),
    ] {
        project().with("in", text).run(&["--set-file", "in"]).exits(2).says(cause);
    }
    project().run(&["--set-file", "absent.yaml"]).exits(2).says("absent.yaml");
}

#[test]
fn help_for_a_file_lists_its_inputs_and_secrets_and_starts_nothing() {
    let project = Project::new(PROCESS);
    assert_has(
        &project.cli(&["run", "p.yaml", "--help"]).ok().stdout,
        &[
            "Ships a release.",
            "version  Tag to ship [string; required]",
            r#"regions  [list; default: '["eu"]']"#,
            "one of 1, 3",
            "DEPLOY_KEY",
        ],
    );
    assert!(!project.path(".flowrun").exists());
}

#[test]
fn help_keeps_an_input_on_one_line_and_shows_an_empty_default() {
    let project = Project::new(
        r#"{inputs: {tag: {default: "", description: "One\ntwo"}}, steps: [{id: a, run: x}]}"#,
    );
    project.cli(&["run", "p.yaml", "-h"]).ok().prints("  tag  One two [string; default: '']\n");
}

#[test]
fn help_shows_a_default_that_reads_the_environment_as_written() {
    let project =
        Project::new("{inputs: {key: {default: '${{ env.KEY }}'}}, steps: [{id: a, run: 'true'}]}");
    project.env("KEY", "swordfish").cli(&["run", "p.yaml", "-h"]).ok().prints("${{ env.KEY }}");
}
