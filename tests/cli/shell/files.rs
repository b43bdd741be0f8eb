//! Process files in the places, and from the sources, that people really use.

use std::fs;

use crate::support::Project;

const GATED: &str = "steps: [{id: a, run: echo a >> log}, {id: b, run: test -e ok}]";

#[test]
fn spaces_quotes_and_other_scripts_work_in_every_path_and_in_the_suggested_command() {
    for name in ["my project", "проект 日本語", "it's $HOME & [more]"] {
        let project = Project::empty();
        let call =
            serde_json::json!({"steps": [{"id": "c", "call": format!("{name}/{name}.yml")}]});
        project.write(&format!("{name}/{name}.yaml"), &call.to_string());
        project.write(
            &format!("{name}/{name}/{name}.yml"),
            "steps: [{id: a, run: 'ls ${{ process.dir }}; echo v=1 >> \"$FLOWRUN_OUTPUT\"; test -e ok'}]",
        );
        let temp = project.path(name);
        let project = project.env("NAME", name).env("TMPDIR", temp.to_str().unwrap());
        let line = r#"cd "$NAME"; flowrun run "$NAME.yaml" --state-dir "$NAME state""#;
        let said = project.shell(line).exits(1).says(&format!("of {name}\n")).stderr;
        project.touch(&format!("{name}/ok"));
        let restart = project.shell(&format!(r#"cd "$NAME"; {}"#, said.lines().last().unwrap()));
        assert_eq!(restart.ok().stdout, format!("{name}.yml\n"));
    }
}

#[test]
fn a_file_on_a_pipe_runs_and_restarts_from_the_stored_copy() {
    for line in [
        "flowrun run <(cat p.yaml) --id r",
        "cat p.yaml | flowrun run /dev/stdin --id r",
        "cat p.yaml | flowrun run - --id r",
        "flowrun run /dev/stdin --id r < p.yaml",
        "flowrun run /dev/stdin --id r <<< $(cat p.yaml)",
        "mkfifo fifo; cat p.yaml > fifo & flowrun run fifo --id r",
    ] {
        let project = Project::new(GATED);
        project.shell(line).exits(1);
        project.touch("ok");
        project.shell("echo unrelated | flowrun restart r").ok();
        assert_eq!(project.log(), "a", "{line}");
    }
}

#[test]
fn a_generated_process_can_be_resumed_and_calls_from_the_current_directory() {
    let project = Project::new(GATED);
    let line = "flowrun run <(echo 'steps: [{id: c, call: p.yaml}]') --id r --resume";
    project.shell(line).exits(1);
    project.touch("ok");
    project.shell(line).ok();
    project.shell(line).ok().says("already succeeded");
    assert_eq!(project.log(), "a");
}

#[test]
fn a_windows_file_keeps_its_here_documents_tabs_and_continued_lines() {
    let text = "\u{feff}# Déploiement\n\nsteps:   \n\n  - id: a\t# why\n    run: |\n      cat <<END\n      \
                é\tx\n\n      END\n      echo one \\\n        two\n";
    let run = Project::new(&text.replace('\n', "\r\n")).run(&[]).ok();
    assert_eq!(run.stdout, "é\tx\n\none two\n");
}

#[test]
fn a_checkout_that_only_changes_line_ends_is_no_edit() {
    let project = Project::new(
        "steps:\n  - id: a\n    run: |\n      echo a >> log\n      true\n  - {id: b, run: test -e ok}\n",
    );
    project.run(&[]).exits(1);
    project.edit("p.yaml", "\n", "\r\n");
    project.touch("ok");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a");
}

#[test]
fn a_file_that_an_editor_spoiled_is_refused_with_the_cause() {
    let utf16 = format!("\u{feff}{GATED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(Vec<u8>, &str); 6] = [
        ("steps:\n\t- id: a\n".into(), "tab"),
        ("steps:\n  - id:\u{a0}a\n    run: x\n".into(), "no-break space"),
        (b"steps: [{id: a, run: echo caf\xe9}]".into(), "UTF-8"),
        (utf16, "UTF-8"),
        (format!("```yaml\n{GATED}\n```\n").into(), "Markdown fence"),
        ("// note\n{\"steps\": []}".into(), "not with `//`"),
    ];
    for (bytes, cause) in cases {
        let project = Project::empty();
        fs::write(project.path("p.yaml"), bytes).unwrap();
        project.run(&[]).exits(2).says("p.yaml").says(cause);
    }
}
