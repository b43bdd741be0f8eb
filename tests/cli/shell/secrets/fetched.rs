//! `secret: true` steps, which fetch a value.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::{assert_no_leak, guarded};

#[test]
fn a_secret_steps_stdout_and_outputs_are_masked_from_then_on() {
    let project = guarded(
        r#"
        steps:
          - id: login
            secret: true
            run: |
              . ./mint
              key=$(. ./mint)
              echo "got $key" >&2
              echo "key=$key" >> $FLOWRUN_OUTPUT
          - {id: use, run: "echo ${{ steps.login.stdout }} ${{ steps.login.outputs.key }} | tee log"}
        "#,
    );
    let run = project.run(&[]).ok().says("got ***\n");
    assert_eq!(run.stdout, "***\n*** ***\n");
    assert_eq!(project.log(), "hunter2-1 hunter2-2");
    assert_eq!(project.step("login")["outputs"]["key"], "***");
    assert_no_leak(&project, &run);
}

#[test]
fn a_secret_step_that_fails_gives_nothing_away() {
    for script in [
        ". ./mint | tee /dev/stderr; false",
        "key=$(. ./mint); echo key=$key >> $FLOWRUN_OUTPUT; echo $key >&2; false",
        ". ./mint >> $FLOWRUN_OUTPUT",
    ] {
        let project = guarded(&format!("steps: [{{id: login, secret: true, run: '{script}'}}]"));
        assert_no_leak(&project, &project.run(&[]).exits(1));
    }
}

#[test]
fn a_field_picked_from_a_secret_steps_json_is_masked_and_follows_the_new_value() {
    let project = guarded(
        r#"
        steps:
          - id: login
            secret: true
            run: |
              echo "{\"token\": \"$(. ./mint)\"}"
          - {id: pick, set: {token: "${{ from_json(steps.login.stdout).token }}"}}
          - {id: use, run: "echo ${{ steps.pick.outputs.token }} | tee -a log; test -e ok"}
        "#,
    );
    project.run(&[]).exits(1);
    project.touch("ok");
    assert_no_leak(&project, &project.restart(&[]).ok());
    assert_eq!(project.log(), "hunter2-1 hunter2-2");
}

#[test]
fn a_token_from_a_web_service_is_masked() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let head = "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n";
        write!(stream, r#"{head}{{"token": "hunter2-served"}}"#).unwrap();
    });
    let process = r#"
        steps:
          - {id: login, secret: true, http: {url: "http://ADDRESS/token"}}
          - {id: use, run: "echo ${{ steps.login.outputs.json.token }} | tee log"}
        "#;
    let project = guarded(&process.replace("ADDRESS", &address.to_string()))
        .env("no_proxy", "127.0.0.1")
        .env("NO_PROXY", "127.0.0.1");
    assert_no_leak(&project, &project.run(&[]).ok());
    assert_eq!(project.log(), "hunter2-served");
}

#[test]
fn a_secret_step_runs_once_for_each_runner_and_not_for_each_retry_of_its_reader() {
    let project = guarded(
        r#"
        steps:
          - {id: login, secret: true, run: . ./mint}
          - {id: build, run: echo build >> log}
          - id: use
            run: echo ${{ steps.login.stdout }} >> log; false
            retry: {count: 1, interval: 0}
        "#,
    );
    project.run(&[]).exits(1);
    project.restart(&["--dry-run"]).ok().prints("secret step");
    project.restart(&[]).exits(1);
    assert_eq!(project.log(), "build hunter2-1 hunter2-1 hunter2-2 hunter2-2");
}

#[test]
fn a_secret_step_that_is_not_safe_to_repeat_is_offered_only_ways_out_that_work() {
    let process = "
        steps:
          - {id: login, secret: true, restartable: false, run: . ./mint}
          - {id: gate, run: test -e ok}
        ";
    let failed = || {
        let project = guarded(process);
        let said = project.run(&[]).exits(1).stderr;
        project.touch("ok");
        (project, said)
    };
    let (project, said) = failed();
    project.restart(&[]).exits(5).says("login");
    let ways: Vec<_> = said.lines().filter(|line| line.contains("flowrun restart")).collect();
    assert!(!ways.is_empty(), "{said}");
    for way in ways {
        failed().0.shell(way).ok();
    }
}
