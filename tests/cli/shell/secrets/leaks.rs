//! The less direct ways by which a secret could get out.

use crate::support::{Finished, Project, each, gated};

#[track_caller]
fn assert_hidden(project: &Project, run: &Finished, secret: &str) {
    assert!(!run.stdout.contains(secret) && !run.stderr.contains(secret), "{run:?}");
    project.shell(&format!("grep -r -a -l '{secret}' .flowrun")).exits(1);
}

#[test]
fn a_name_that_any_run_has_declared_is_masked_in_all() {
    let project = Project::new(
        "
        inputs: {copy: {default: '${{ env.CRM_KEY }}'}}
        steps: [{id: a, run: env; echo key=$CRM_KEY >> $FLOWRUN_OUTPUT; echo $CRM_KEY >&2; false}]
        ",
    )
    .with("crm.yaml", "secrets: [CRM_KEY]\nsteps: [{id: a, run: 'true'}]")
    .env("CRM_KEY", "quince-41");
    project.cli(&["run", "crm.yaml"]).ok();
    assert_hidden(&project, &project.run(&[]).exits(1).prints("CRM_KEY=***"), "quince-41");
    project.restart(&["--detach"]).ok();
    assert_hidden(&project, &project.cli(&["scheduler", "--once"]).ok(), "quince-41");
}

#[test]
fn a_secret_steps_trace_is_dropped() {
    let scripts = [
        "set -x; token=$(cat vault); echo it broke >&2; false",
        "PS4=trace; set -x; token=$(cat vault); echo it broke >&2; false",
        "bash -c 'PS4=at; set -x; token=$(cat vault)'; echo it broke >&2; false",
        "sh -xc 'token=$(cat vault); true'; echo it broke >&2; false",
        "bash -xc 'token=$(cat vault)'; echo it broke >&2; false",
    ];
    each(scripts, |script| {
        let process = serde_json::json!({"steps": [{"id": "a", "secret": true, "run": script}]});
        let project = Project::new(&process.to_string()).with("vault", "line-one\nline-two");
        assert_hidden(&project, &project.run(&[]).exits(1).says("it broke"), "line-");
    });
}

#[test]
fn a_short_part_with_a_telling_name_is_masked() {
    let secrets = [
        "{\n  \"login\": \"bot\",\n  \"password\": \"s3same\"\n}",
        r#"{"login": "bot", "db": {"apiKeys": ["s3same"]}}"#,
        "LOGIN=bot\nDB_PASSWORD=s3same",
        "postgres://bot:s3same@db/app",
    ];
    each(secrets, |secret| {
        let project = Project::new(
            "secrets: [CRED]\nsteps: [{id: a, run: echo $CRED; echo $CRED | grep -o -e bot -e 's3.ame'}]",
        );
        let project = project.env("CRED", secret);
        assert_hidden(&project, &project.run(&[]).ok().prints("bot\n***\n"), "s3same");
    });
}

#[test]
fn what_the_background_prints_is_logged_masked_and_does_not_kill_it_later() {
    let project = gated(
        r#"
        secrets: [KEY]
        steps:
          - id: serve
            run: (sh await go; echo "out $KEY"; echo "err $KEY" >&2; sh await end; echo late; echo alive >> log) &
          - id: use
            run: touch go; until test "$(cat .flowrun/logs/*/* | wc -l)" = 2; do sleep 0.01; done
        "#,
    )
    .env("KEY", "walnut-9");
    let run = project.run(&[]).ok();
    project.touch("end");
    project.until_logged("alive");
    project.cli(&["logs", "r"]).ok().prints("out ***\n").prints("err ***\n");
    assert_hidden(&project, &run, "walnut-9");
}

#[test]
fn on_github_workflow_commands_pass_without_a_prefix() {
    let script =
        "printf :; sleep 0.05; echo :add-mask::tok; echo '  ::group::x'; echo ':)'; printf :";
    let project = Project::new("steps: [{id: a, run: sh script}]").with("script", script);
    let elsewhere = project.cli(&["run", "p.yaml", "--prefix"]).ok();
    assert!(elsewhere.stdout.starts_with("a | ::add-mask"));
    let found = project.env("GITHUB_ACTIONS", "true").run(&["--prefix"]).ok();
    assert_eq!(found.stdout, "::add-mask::tok\n  ::group::x\na | :)\na | :\n");
}

#[test]
fn text_that_matched_by_chance_is_not_filled_in_with_a_new_secret() {
    let rows = [
        ("", "postgres", "walnut-9"),
        ("secrets: [PW]\n", r#"{"key": "post"}"#, r#"{"key": "next"}"#),
    ];
    each(rows, |(declared, old, new)| {
        let steps = "steps: [{id: a, run: echo postgres}, {id: b, run: 'test -e ok; echo ${{ steps.a.stdout }} > log'}]";
        let project = Project::new(&format!("{declared}{steps}"))
            .with("other.yaml", "secrets: [PW]\nsteps: [{id: a, set: {}}]")
            .env("PW", old);
        project.cli(&["run", "other.yaml"]).ok();
        project.run(&[]).exits(1);
        let project = project.with("ok", "").env("PW", new);
        project.restart(&[]).exits(1).says("the secret `PW");
        let project = project.env("PW", old);
        project.restart(&[]).ok();
        assert_eq!(project.log(), "postgres");
    });
}
