//! `secrets:`, which come from the environment.

use nix::sys::signal::Signal;

use super::{MARK, TOKEN, assert_no_leak, guarded};
use crate::shell::{assert_has, assert_lacks};
use crate::support::{Project, until};

fn running(script: &str) -> Project {
    guarded("{secrets: [TOKEN], steps: [{id: a, run: . ./script}]}").with("script", script)
}

#[test]
fn a_secret_reaches_a_step_by_every_route_and_is_masked_on_the_way_back() {
    let project = guarded(
        r#"
        secrets: [TOKEN]
        steps:
          - id: a
            env: {COPY: "${{ secrets.TOKEN }}"}
            stdin: ${{ secrets.TOKEN }}
            run: |
              echo $TOKEN ${{ secrets.TOKEN }} $COPY $(cat) | tee log
              echo "on stderr: $TOKEN" >&2
              echo "header=Bearer $TOKEN" >> $FLOWRUN_OUTPUT
        outputs: {header: "${{ steps.a.outputs.header }}"}
        "#,
    );
    let run = project.run(&[]).ok().says("on stderr: ***\n");
    assert_eq!(run.stdout, "*** *** *** ***\n");
    assert_eq!(project.log(), [TOKEN; 4].join(" "));
    assert_eq!(project.state()["outputs"]["header"], "Bearer ***");
    assert_no_leak(&project, &run);
}

#[test]
fn a_missing_secret_is_named_before_anything_runs_even_if_only_a_child_needs_it() {
    let project = Project::new("steps: [{id: a, run: echo a >> log}, {id: b, call: c.yaml}]")
        .with("c.yaml", "{secrets: [UNSET_TOKEN], steps: [{id: c, run: 'true'}]}");
    for flags in [&[][..], &["--detach"]] {
        project.run(flags).exits(2).says("missing secret: UNSET_TOKEN");
    }
    assert_eq!(project.log(), "");
    project.cli(&["status", "r"]).exits(2);
}

#[test]
fn a_childs_secret_is_masked_in_its_parents_steps_too() {
    let project = guarded("steps: [{id: a, run: echo $TOKEN}, {id: b, call: c.yaml}]")
        .with("c.yaml", "{secrets: [TOKEN], steps: [{id: c, run: 'true'}]}");
    assert_eq!(project.run(&[]).ok().stdout, "***\n");
}

#[test]
fn a_secret_is_not_on_the_shells_command_line() {
    let project = guarded(
        r#"
        secrets: [TOKEN]
        steps:
          - id: a
            run: |
              test '${{ secrets.TOKEN }}' = "${{ secrets.TOKEN }}"
              cat /proc/$$/cmdline > log
              true
        "#,
    );
    project.run(&[]).ok();
    assert_has(&project.log(), &["cmdline > log"]);
    assert_lacks(&project.log(), MARK);
}

#[test]
fn a_secret_that_is_written_in_two_pieces_is_masked_and_a_mere_start_of_one_is_not_lost() {
    let project = running(
        "printf 'one %s' ${TOKEN:0:4}; until test -e go || ! test -e script; do sleep 0.02; done
         echo ${TOKEN:4}; printf hun",
    );
    let runner = project.start(&[]);
    until("the first piece to be read", || runner.stdout() == "one ");
    project.touch("go");
    assert_eq!(runner.wait().ok().stdout, "one ***\nhun");
}

#[test]
fn a_secret_that_starts_with_another_leaves_no_tail() {
    let project = guarded("{secrets: [TOKEN, LONG], steps: [{id: a, run: echo $LONG $TOKEN}]}")
        .env("LONG", &format!("{TOKEN}-and-more"));
    assert_eq!(project.run(&[]).ok().stdout, "*** ***\n");
}

#[test]
fn each_line_of_a_key_is_masked() {
    let project = running(r#"echo $TOKEN; echo "$TOKEN" | sed 's/^/> /'"#)
        .env("TOKEN", "hunter2-line-one\nhunter2-line-two\n");
    assert_no_leak(&project, &project.run(&[]).ok().prints("> ***"));
}

#[test]
fn a_secret_is_masked_where_flowrun_itself_escapes_it() {
    let project =
        guarded(r#"{secrets: [TOKEN], steps: [{id: a, run: "echo ${{ [secrets.TOKEN] }}"}]}"#)
            .env("TOKEN", r#"hunter2 "quoted" \ é"#);
    assert_no_leak(&project, &project.run(&[]).ok().prints(r#"["***"]"#));
}

#[test]
fn no_error_or_report_quotes_a_secret() {
    let project = guarded(
        r#"
        secrets: [TOKEN]
        steps:
          - id: all
            keep_going: true
            parallel:
              - {id: stderr, run: echo $TOKEN >&2; false}
              - {id: message, run: echo "message=$TOKEN" >> $FLOWRUN_CONTROL; false}
              - {id: control, run: echo "on_failure=$TOKEN" >> $FLOWRUN_CONTROL; false}
              - {id: output, run: echo $TOKEN >> $FLOWRUN_OUTPUT}
              - {id: program, run: ["${{ secrets.TOKEN }}"]}
              - {id: folder, run: "true", working_dir: "${{ secrets.TOKEN }}"}
              - {id: duration, sleep: "${{ secrets.TOKEN }}"}
              - {id: lookup, set: {x: "${{ {'a': 1}[secrets.TOKEN] }}"}}
              - {id: address, http: {url: "${{ secrets.TOKEN }}"}}
              - {id: fail, fail: "refused ${{ secrets.TOKEN }}"}
        "#,
    )
    .env("GITHUB_ACTIONS", "true")
    .env("GITHUB_STEP_SUMMARY", "summary.md");
    let run = project.run(&["--json", "--junit", "junit.xml", "--jobs", "10"]).exits(1);
    assert_no_leak(&project, &run.says("::error ").says("refused ***"));
    assert_has(&project.read("junit.xml"), &[r#"failures="10""#]);
    for report in ["junit.xml", "summary.md"] {
        assert_has(&project.read(report), &["refused "]);
        assert_lacks(&project.read(report), MARK);
    }
}

#[test]
fn a_secret_given_on_flowruns_own_command_line_is_not_stored() {
    let process = r#"
        secrets: [TOKEN]
        inputs: {key: {default: none}}
        steps:
          - {id: gate, run: test -e ok}
          - {id: use, run: "echo ${{ inputs.key }} $GIVEN >> log"}
        "#;
    let cases = [
        ("--set", format!("key={TOKEN}"), TOKEN.to_owned()),
        ("--launcher", format!("env GIVEN={TOKEN}"), format!("none {TOKEN}")),
    ];
    for (flag, value, logged) in cases {
        let project = guarded(process);
        assert_no_leak(&project, &project.run(&[flag, &value]).exits(1));
        project.touch("ok");
        assert_no_leak(&project, &project.restart(&[]).ok());
        assert_eq!(project.log(), logged);
    }
}

#[test]
fn a_secret_in_a_signal_or_in_supplied_outputs_is_not_stored() {
    let project = guarded(
        r#"
        secrets: [TOKEN]
        steps:
          - {id: wait, wait_for: go}
          - {id: by-hand, run: "false"}
          - {id: use, run: "echo ${{ steps.wait.outputs.v }} ${{ steps.by-hand.outputs.v }} >> log"}
        "#,
    );
    let value = format!("v={TOKEN}");
    project.run(&[]).exits(3);
    assert_no_leak(&project, &project.cli(&["signal", "r", "go", "--set", &value]).ok());
    project.restart(&[]).exits(1);
    assert_no_leak(&project, &project.restart(&["--skip", "by-hand", "--output", &value]).ok());
    assert_eq!(project.log(), [TOKEN; 2].join(" "));
}

#[test]
fn a_killed_runner_leaves_no_secret_in_the_state_directory() {
    let project = running(
        "echo $TOKEN; echo v=$TOKEN >> $FLOWRUN_OUTPUT; echo ready >> log
         while test -e script; do sleep 0.02; done",
    );
    let runner = project.start(&[]);
    project.until_logged("ready");
    until("the output", || runner.stdout() == "***\n");
    assert_no_leak(&project, &runner.stop(Signal::SIGKILL));
}

#[test]
fn what_a_background_program_prints_after_the_run_is_not_stored_unmasked() {
    let project = running(
        "(until test -e go || ! test -e script; do sleep 0.02; done; echo $TOKEN; echo late >> log) &",
    );
    let run = project.run(&[]).ok();
    project.touch("go");
    project.until_logged("late");
    assert_no_leak(&project, &run);
}
