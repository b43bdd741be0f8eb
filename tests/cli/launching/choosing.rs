//! Which launcher a step gets, and with which arguments.

use crate::support::Project;

/// Fails until the file `fixed` exists.
const ONE_STEP: &str = r#"
    steps:
      - id: a
        run: echo "${VIA-none}" >> log; test -e fixed
"#;

#[test]
fn a_steps_launcher_beats_the_defaults_which_beat_the_option() {
    let project = Project::new(
        r#"
        defaults: {launcher: [env, VIA=defaults]}
        steps:
          - {id: own, launcher: [env, VIA=own], run: &say 'echo "${VIA-none}" >> log'}
          - {id: plain, run: *say}
          - {id: block, steps: [{id: inner, run: *say}]}
          - {id: child, call: child.yaml}
        finally:
          - {id: last, run: *say}
        "#,
    )
    .with("child.yaml", r#"steps: [{id: a, run: 'echo "${VIA-none}" >> log'}]"#);
    project.run(&["--launcher", "env VIA=option"]).ok();
    assert_eq!(project.log(), "own defaults defaults option defaults");
}

#[test]
fn an_empty_launcher_keeps_a_step_local() {
    for (defaults, step) in [
        ("{}", "launcher: []"),
        ("{launcher: [env, VIA=defaults]}", "launcher: []"),
        ("{launcher: []}", "description: none of its own"),
    ] {
        let project = Project::new(&format!(
            "
            defaults: {defaults}
            steps:
              - id: a
                {step}
                run: echo ${{VIA-none}} >> log
            "
        ));
        project.run(&["--launcher", "env VIA=option"]).ok();
        assert_eq!(project.log(), "none", "{defaults} {step}");
    }
}

#[test]
fn the_option_is_split_as_a_shell_would_but_nothing_is_expanded() {
    for (launcher, value) in [
        ("env 'VIA=two  words'", "two  words"),
        (r#"  env   VIA="a b"\ c "#, "a b c"),
        ("env VIA=$HOME*", "$HOME*"),
    ] {
        let project = Project::new(ONE_STEP).with("fixed", "");
        project.run(&["--launcher", launcher]).ok();
        assert_eq!(project.log(), value);
    }
}

#[test]
fn the_option_may_hold_expressions() {
    let project = Project::new(ONE_STEP);
    let launcher = "env 'VIA=${{ attempt * 4 }}G'";
    let retry = ["--retry-count", "1", "--retry-interval", "0"];
    project.run(&[&["--launcher", launcher], &retry[..]].concat()).exits(1);
    assert_eq!(project.log(), "4G 8G");
}

#[test]
fn a_malformed_option_is_refused_before_anything_runs() {
    for launcher in ["env 'VIA=open", "env 'VIA=${{ 1 + }}'"] {
        let project = Project::new(ONE_STEP);
        project.run(&["--launcher", launcher]).exits(2).says("--launcher");
        project.cli(&["status", "r"]).exits(2);
    }
}

#[test]
fn restart_keeps_the_runs_launcher_until_it_is_given_another() {
    let project = Project::new(ONE_STEP);
    project.run(&["--launcher", "env VIA=first"]).exits(1);
    project.restart(&[]).exits(1);
    project.restart(&["--launcher", "env VIA=second"]).exits(1);
    project.restart(&[]).exits(1);
    project.touch("fixed");
    project.restart(&["--launcher", ""]).ok();
    assert_eq!(project.log(), "first first second second none");
}

#[test]
fn the_scheduler_uses_the_runs_launcher() {
    let project = Project::new(ONE_STEP).with("fixed", "");
    project.run(&["--detach", "--launcher", "env VIA=stored"]).ok();
    project.cli(&["scheduler", "--once"]).ok();
    assert_eq!(project.log(), "stored");
}

#[test]
fn an_edited_launcher_is_adopted_and_finished_work_stands() {
    let project = Project::new(
        r#"
        defaults: {launcher: [env, MEMORY=4G]}
        steps:
          - {id: a, run: echo a-$MEMORY >> log}
          - {id: b, run: echo b-$MEMORY >> log; test $MEMORY = 8G}
        "#,
    );
    project.run(&[]).exits(1);
    project.edit("p.yaml", "MEMORY=4G", "MEMORY=8G");
    project.restart(&[]).ok();
    assert_eq!(project.log(), "a-4G b-4G b-8G");
}

#[test]
fn arguments_are_worked_out_for_each_item_and_attempt_and_stay_one_word() {
    let project = Project::new(
        r#"
        inputs: {unit: {default: G}}
        steps:
          - id: a
            for_each: [x, "y; z"]
            launcher: [env, "VIA=${{ item }}:${{ attempt * 4 }}${{ inputs.unit }}"]
            retry: {count: 1, interval: 0}
            run: echo "$VIA" >> log; test $FLOWRUN_ATTEMPT = 2
        "#,
    );
    project.run(&[]).ok();
    assert_eq!(project.log(), "x:4G x:8G y; z:4G y; z:8G");
}

#[test]
fn a_launcher_that_cannot_be_used_fails_its_step() {
    for (launcher, kind, named) in [
        ("[no-such-launcher]", "spawn", "no-such-launcher"),
        ("[env, '${{ env.NO_SUCH_NAME }}']", "expression", "NO_SUCH_NAME"),
    ] {
        let step = format!("steps: [{{id: a, launcher: {launcher}, run: echo ran >> log}}]");
        let project = Project::new(&step);
        project.run(&[]).exits(1).says(named);
        assert_eq!(project.state()["error"]["kind"], kind);
        assert_eq!(project.log(), "");
    }
}
