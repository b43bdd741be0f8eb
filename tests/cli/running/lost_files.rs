//! A step's outputs are its own, and are never lost without a word.

use crate::support::{Project, each, gated};

#[test]
fn a_program_that_outlives_its_step_cannot_write_anothers_outputs() {
    let project = gated(
        r#"
        steps:
          - id: a
            run: |
              setsid sh -c 'touch left; sh await go; echo stray=1 >&3; touch done' 3>> "$FLOWRUN_OUTPUT" > /dev/null 2>&1 &
              sh await left
          - {id: each, for_each: [1, 2, 3], run: 'true'}
          - {id: b, for_each: [1, 2, 3], concurrency: 3, run: touch go; sh await done}
        "#,
    );
    project.run(&[]).ok();
    assert!(!project.state().to_string().contains("stray"));
}

#[test]
fn a_step_whose_files_are_cleaned_away_fails() {
    let cleanings = [
        r#"rm -r "$TMPDIR"/flowrun-*"#,
        r#"rm "$TMPDIR"/flowrun-*/*; echo b=2 >> "$FLOWRUN_OUTPUT""#,
    ];
    each(cleanings, |cleaning| {
        let script = format!("echo a=1 >> \"$FLOWRUN_OUTPUT\"; test -e ok || {{ {cleaning}; }}");
        let project = Project::new("steps: [{id: a, run: sh script}]").with("script", &script);
        project.run(&[]).exits(1).says("$FLOWRUN_OUTPUT was removed");
        project.touch("ok");
        project.restart(&[]).ok();
        assert_eq!(project.step("a")["outputs"]["a"], "1");
    });
}

#[test]
fn a_step_may_put_another_file_in_the_place_of_its_outputs() {
    let project = Project::new("steps: [{id: a, run: echo a=1 > new; mv new $FLOWRUN_OUTPUT}]");
    project.run(&[]).ok();
    assert_eq!(project.step("a")["outputs"]["a"], "1");
}

#[test]
fn a_script_behind_a_launcher_that_cuts_it_off_fails_before_its_first_command() {
    let launchers = [
        ("exec env -i \"$@\"", "did not pass the environment"),
        // As ssh does, it joins the words and has another shell read them.
        ("exec env -i sh -c \"$*\"", "did not pass the environment"),
        ("FLOWRUN_OUTPUT=/elsewhere exec \"$@\"", "cannot be seen"),
    ];
    each(launchers, |(launcher, why)| {
        let project =
            Project::new("steps: [{id: a, launcher: [sh, launch], run: true; echo ran >> log}]");
        let project = project.with("launch", launcher);
        project.run(&[]).exits(1).says(why);
        assert_eq!(project.log(), "");
    });
}
