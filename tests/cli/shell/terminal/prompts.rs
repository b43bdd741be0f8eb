//! Lending the terminal.

use super::pty::{CTRL_C, Pty};
use crate::shell::{assert_has, assert_lacks, gated};
use crate::support::{Project, until};

fn asking(script: &str) -> Project {
    Project::new("steps: [{id: ask, interactive: true, run: . ./script}]").with("script", script)
}

#[test]
fn an_interactive_step_prompts_and_reads_the_answer() {
    for script in [
        "read -p 'Name? ' name; echo $name >> log",
        "printf 'Name? ' > /dev/tty; read name < /dev/tty; echo $name >> log",
    ] {
        let project = asking(script);
        let mut pty = Pty::run(&project);
        pty.shows("\nName?");
        pty.enter("Ada");
        assert_has(&pty.exits(0), &["\nName? Ada\n"]);
        assert_eq!(project.log(), "Ada");
    }
}

#[test]
fn a_prompt_works_on_a_terminal_that_stops_background_writers() {
    let project = asking("read -p 'Name? ' name; echo $name >> log");
    let mut pty = Pty::open(&project, 80);
    pty.enter("stty tostop; flowrun run p.yaml");
    pty.shows("Name?");
    pty.enter("Ada");
    pty.exits(0);
    assert_eq!(project.log(), "Ada");
}

#[test]
fn parallel_prompts_take_turns() {
    let project = Project::new(
        "
        steps:
          - id: ask
            for_each: [a, b]
            concurrency: 2
            interactive: true
            run: echo asks >> log; read -p 'Name? ' name; echo $name >> log
        ",
    );
    let mut pty = Pty::run(&project);
    for (asked, name) in [(1, "Ada"), (2, "Bob")] {
        pty.until("a prompt", |screen| screen.matches("Name?").count() == asked);
        pty.enter(name);
    }
    pty.exits(0);
    assert_eq!(project.log(), "asks Ada asks Bob");
}

#[test]
fn other_steps_go_on_but_do_not_write_into_a_prompt() {
    let project = gated(
        "
        steps:
          - id: both
            parallel:
              - {id: ask, interactive: true, run: read -p 'Name? ' name}
              - {id: noise, run: . ./await go; echo chatter}
        ",
    );
    let mut pty = Pty::run(&project);
    pty.shows("Name?");
    project.touch("go");
    until("the other step to end", || project.step("both/noise")["status"] == "succeeded");
    pty.enter("Ada");
    assert_has(&pty.exits(0), &["\nName? Ada\n", "\nboth/noise | chatter\n"]);
}

#[test]
fn a_step_that_reads_the_terminal_unasked_fails_with_the_hint() {
    for script in ["read name < /dev/tty", "head -1 /dev/tty | cat", "stty -echo < /dev/tty"] {
        let project = Project::new(&format!("steps: [{{id: ask, run: {script}}}]"));
        Pty::run(&project).exits(1);
        assert_has(project.state()["error"]["message"].as_str().unwrap(), &["`interactive: true`"]);
    }
}

#[test]
fn an_ordinary_step_reads_nothing_from_stdin() {
    let project = Project::new("steps: [{id: a, run: wc -c >> log}]");
    Pty::run(&project).exits(0);
    assert_eq!(project.log(), "0");
}

#[test]
fn ctrl_c_at_a_prompt_interrupts_the_run_and_starts_no_retry() {
    let project = Project::new(
        "
        steps: [{id: ask, interactive: true, retry: 3, run: echo ask >> log; read -p 'Name? ' name}]
        finally: [{id: tidy, run: echo tidy >> log}]
        ",
    );
    let mut pty = Pty::run(&project);
    pty.shows("Name?");
    pty.press(CTRL_C);
    pty.exits(130);
    assert_eq!(
        (project.log(), &project.state()["status"]),
        ("ask tidy".into(), &"interrupted".into())
    );
}

#[test]
fn echo_comes_back_after_a_step_that_dies_at_a_password_prompt() {
    let project = asking("stty -echo; echo Password:; read word; kill -KILL $$");
    let mut pty = Pty::run(&project);
    pty.shows("Password:");
    assert!(!pty.echoes());
    pty.enter("swordfish");
    assert_lacks(&pty.exits(1), "swordfish");
    assert!(pty.echoes());
}

#[test]
fn a_secret_step_can_prompt() {
    let project = Project::new(
        r#"
        steps:
          - {id: ask, interactive: true, secret: true, run: "read -sp 'Token? ' word; echo $word"}
          - {id: use, run: "echo ${{ steps.ask.stdout }} | tee log"}
        "#,
    );
    let mut pty = Pty::run(&project);
    pty.shows("Token?");
    pty.enter("swordfish");
    assert_lacks(&pty.exits(0), "swordfish");
    assert_eq!(project.log(), "swordfish");
}

#[test]
fn with_no_terminal_a_prompt_reads_the_runners_stdin() {
    let project = asking("read name; echo $name >> log");
    project.shell("echo Ada | setsid --wait flowrun run p.yaml").ok();
    project.shell("setsid --wait flowrun run p.yaml").exits(1);
    assert_eq!(project.log(), "Ada");
}
