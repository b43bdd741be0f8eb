//! `rerun_on_restart` and `creates`: set-up that a restart does again.

use std::fs;

use crate::support::work::{Work, failed, project};

#[test]
fn set_up_runs_on_every_restart_and_its_finished_dependants_stand() {
    let p = failed(
        r#"
        steps:
          - {id: login, run: sh work; echo token$FLOWRUN_ATTEMPT, rerun_on_restart: true}
          - {id: fetch, run: "sh work fetch:${{ steps.login.stdout }}"}
          - {id: push, run: "sh work push:${{ steps.login.stdout }}"}
        "#,
        "push:token1",
    );
    p.breaks("push:token2");
    p.restart(&[]).exits(1);
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "login push:token2 login push:token3");
}

#[test]
fn set_up_runs_only_in_the_blocks_that_a_restart_enters() {
    let p = project(
        r#"
        steps:
          - {id: mount, run: sh work, rerun_on_restart: true}
          - {id: each, for_each: [a, b], call: c.yaml}
        "#,
    )
    .with(
        "c.yaml",
        r#"
        steps:
          - {id: login, run: sh work, rerun_on_restart: true}
          - {id: build, run: sh work, creates: [never-made]}
          - {id: push, run: sh work}
        "#,
    )
    .failed_at("each[1]/push");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "mount each[1]/login each[1]/build each[1]/push");
}

#[test]
fn unfinished_work_waits_for_set_up_behind_a_finished_step() {
    let p = failed(
        r#"
        steps:
          - {id: mount, run: sleep 0.1; sh work, rerun_on_restart: true}
          - {id: fetch, needs: [mount], run: sh work}
          - {id: push, needs: [fetch], run: sh work}
        "#,
        "push",
    );
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "mount push");
}

#[test]
fn set_up_may_be_a_block_a_call_or_a_loop() {
    for (action, ran) in [
        ("steps: [{id: a, run: sh work}]", "setup/a use"),
        ("call: c.yaml", "setup/a use"),
        ("for_each: [x, y], run: sh work", "setup[0] setup[1] use"),
        ("if: 'false', run: sh work", "use"),
    ] {
        let p = project(&format!(
            "steps: [{{id: setup, rerun_on_restart: true, {action}}}, {{id: use, run: sh work}}]"
        ))
        .with("c.yaml", "steps: [{id: a, run: sh work}]")
        .failed_at("use");
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran, "{action}");
    }
}

#[test]
fn set_up_that_fails_on_a_restart_fails_the_run_and_loses_no_finished_work() {
    let p = failed(
        r#"
        steps:
          - {id: login, run: sh work, rerun_on_restart: true}
          - {id: fetch, run: sh work}
          - {id: push, run: sh work}
        "#,
        "push",
    );
    p.breaks("login");
    p.restart(&[]).exits(1);
    assert_eq!(p.ran(), "login");
    p.mend();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "login push");
}

#[test]
fn set_up_may_be_edited_since_it_runs_again_anyway() {
    let p = failed(
        "steps: [{id: login, run: sh work old, rerun_on_restart: true}, {id: use, run: sh work}]",
        "use",
    );
    p.edit("p.yaml", "old", "new");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "new use");
}

#[test]
fn creates_redoes_a_step_only_if_one_of_its_files_is_gone() {
    for (removed, ran) in
        [("unrelated", "ship"), ("app.bin", "build ship"), ("app map", "build ship")]
    {
        let p = failed(
            r#"
            inputs: {name: {default: app}}
            steps:
              - id: build
                creates: ["${{ inputs.name }}.bin", app map]
                run: sh work; touch app.bin 'app map' unrelated
              - {id: test, run: sh work}
              - {id: ship, run: sh work}
            "#,
            "ship",
        );
        fs::remove_file(p.path(removed)).unwrap();
        p.restart(&[]).ok();
        assert_eq!(p.ran(), ran, "{removed}");
    }
}

#[test]
fn creates_does_not_spare_a_step_that_has_never_run() {
    let p = project("steps: [{id: build, run: sh work, creates: [p.yaml]}]");
    p.run(&[]).ok();
    assert_eq!(p.ran(), "build");
}

#[test]
fn creates_is_checked_for_each_item() {
    let p = failed(
        r#"
        steps:
          - id: each
            for_each: [a, b, c]
            creates: ["${{ item }}.out"]
            run: sh work; touch ${{ item }}.out
          - {id: ship, run: sh work}
        "#,
        "ship",
    );
    fs::remove_file(p.path("b.out")).unwrap();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "each[1] ship");
}

#[test]
fn created_files_are_looked_for_where_the_step_ran() {
    let p = project(
        r#"
        steps:
          - {id: build, working_dir: sub, creates: [out], run: touch out; echo build >> ../log}
          - {id: ship, run: sh work}
        "#,
    )
    .with("sub/.keep", "")
    .failed_at("ship")
    .broken("ship");
    let restart = "cd sub && flowrun restart r --state-dir ../.flowrun";
    p.shell(restart).exits(1);
    assert_eq!(p.ran(), "ship");
    fs::rename(p.path("sub/out"), p.path("out")).unwrap();
    p.shell(restart).exits(1);
    assert_eq!(p.ran(), "build ship");
}
