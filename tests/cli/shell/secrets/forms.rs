//! A secret that a program has coloured, escaped or put into an assignment.

use super::{MARK, assert_no_leak, guarded};
use crate::shell::assert_lacks;

#[test]
fn a_coloured_secret_is_masked_and_no_report_puts_it_together() {
    let project = guarded(
        r#"
        secrets: [TOKEN]
        steps:
          - {id: a, run: 'echo "key $TOKEN." | grep --color=always ter >&2; false'}
        "#,
    )
    .env("GITHUB_ACTIONS", "true");
    let run = project.run(&["--junit", "junit.xml"]).exits(1).says("| key ***.");
    assert_lacks(&run.stderr, "first");
    assert_lacks(&project.read("junit.xml"), MARK);
    assert_no_leak(&project, &run);
}

#[test]
fn a_secret_is_masked_as_shells_and_libraries_escape_it() {
    let project =
        guarded("{secrets: [TOKEN], steps: [{id: a, run: cat forms}]}").env("TOKEN", "it's a/é😀");
    let forms = [
        r"it'\''s a/é😀",
        r"it's a/\u00e9\ud83d\ude00",
        "it%27s%20a%2F%C3%A9%F0%9F%98%80",
        "it%27s%20a/%C3%A9%F0%9F%98%80",
        "it%27s+a%2F%C3%A9%F0%9F%98%80",
    ];
    project.write("forms", &forms.join(","));
    assert_eq!(project.run(&[]).ok().stdout.trim_end(), "***,***,***,***,***");
}

#[test]
fn a_value_that_a_secret_step_prints_for_eval_is_masked() {
    for line in ["export KEY=%s", "KEY=%s; export KEY;", "export A=1\\nexport KEY='%s'"] {
        let project = guarded(
            r#"
            steps:
              - {id: login, secret: true, run: 'printf "$LINE" $(. ./mint)'}
              - {id: use, run: 'eval ${{ steps.login.stdout }}; echo $KEY | tee log'}
            "#,
        )
        .env("LINE", line);
        assert_no_leak(&project, &project.run(&[]).ok());
        assert_eq!(project.log(), "hunter2-1");
    }
}

#[test]
fn a_secret_steps_true_false_and_null_garble_no_json() {
    let project = guarded(
        r#"
        steps:
          - {id: login, secret: true, run: 'printf "a=true\nb=false\nc=null\n" >> $FLOWRUN_OUTPUT'}
          - {id: use, run: 'echo "[true, false, null]"'}
        "#,
    );
    assert_eq!(project.run(&[]).ok().stdout, "[true, false, null]\n");
}
