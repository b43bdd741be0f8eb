//! Every way that a step can end, crossed with every handler, for a plain step, a block and a call.
//!
//! The process is `before`, `subject`, `after`. A row gives the subject's handlers; then the run's
//! exit code, the subject's status and what ran; then the exit code and what ran when the cause
//! has been removed and the run is restarted.

use nix::sys::signal::Signal::{SIGKILL, SIGTERM};
use serde_json::{Value, json};

use crate::support::{Finished, Project, each, gated};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Success,
    Failure,
    Timeout,
    Interruption,
    Crash,
    Cancel,
    CancelStep,
    Abort,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Step,
    Block,
    Call,
}

const SHAPES: &[Shape] = &[Shape::Step, Shape::Block, Shape::Call];

#[test]
fn a_success_runs_only_finally() {
    let table = "
        none          | 0 | succeeded | work after         | 5 |
        catch         | 0 | succeeded | work after         | 5 |
        on_cancel     | 0 | succeeded | work after         | 5 |
        continue      | 0 | succeeded | work after         | 5 |
        finally       | 0 | succeeded | work finally after | 5 |
        bad-finally   | 1 | failed    | work finally       | 0 | finally after
        catch finally | 0 | succeeded | work finally after | 5 |";
    check(Ending::Success, SHAPES, table);
}

const FAILED: &str = "
    none              | 1 | failed    | work                     | 0 | work after
    catch             | 0 | recovered | work catch after         | 5 |
    bad-catch         | 1 | failed    | work catch               | 0 | work after
    on_cancel         | 1 | failed    | work                     | 0 | work after
    continue          | 0 | discarded | work after               | 5 |
    finally           | 1 | failed    | work finally             | 0 | work finally after
    bad-finally       | 1 | failed    | work finally             | 0 | work finally after
    catch finally     | 0 | recovered | work catch finally after | 5 |
    catch bad-finally | 1 | failed    | work catch finally       | 0 | finally after
    bad-catch finally | 1 | failed    | work catch finally       | 0 | work finally after";

#[test]
fn a_failure_runs_catch_then_finally() {
    check(Ending::Failure, SHAPES, FAILED);
}

#[test]
fn a_timeout_is_handled_like_any_failure() {
    check(Ending::Timeout, SHAPES, FAILED);
}

#[test]
fn an_interruption_runs_only_finally_and_can_be_restarted() {
    let table = "
        none          | 143 | interrupted | work         | 0 | work after
        catch         | 143 | interrupted | work         | 0 | work after
        on_cancel     | 143 | interrupted | work         | 0 | work after
        continue      | 143 | interrupted | work         | 0 | work after
        finally       | 143 | interrupted | work finally | 0 | work finally after
        bad-finally   | 143 | interrupted | work finally | 0 | work finally after
        catch finally | 143 | interrupted | work finally | 0 | work finally after";
    check(Ending::Interruption, SHAPES, table);
}

#[test]
fn a_crash_leaves_the_handlers_to_the_restart() {
    let table = "
        none          | 137 | interrupted | work | 0 | work after
        continue      | 137 | interrupted | work | 0 | work after
        catch finally | 137 | interrupted | work | 0 | work finally after";
    check(Ending::Crash, SHAPES, table);
}

const CANCELLED: &str = "
    none          | 4 | cancelled | work         | 5 |
    catch         | 4 | cancelled | work         | 5 |
    continue      | 4 | cancelled | work         | 5 |
    finally       | 4 | cancelled | work finally | 5 |
    bad-finally   | 4 | cancelled | work finally | 5 |
    catch finally | 4 | cancelled | work finally | 5 |";

#[test]
fn cancelling_the_run_runs_only_finally_and_is_for_good() {
    check(Ending::Cancel, SHAPES, CANCELLED);
    check(Ending::Cancel, SHAPES, "on_cancel | 4 | cancelled | work | 5 |");
}

#[test]
fn a_cancel_step_cancels_the_run_unless_a_call_has_on_cancel() {
    check(Ending::CancelStep, &[Shape::Block, Shape::Call], CANCELLED);
    let table = "
        on_cancel               | 0 | cancelled | work on_cancel after         | 5 |
        catch on_cancel finally | 0 | cancelled | work on_cancel finally after | 5 |";
    check(Ending::CancelStep, &[Shape::Call], table);
}

#[test]
fn an_abort_runs_only_finally_and_is_for_good() {
    let table = "
        none          | 4 | failed | work         | 5 |
        catch         | 4 | failed | work         | 5 |
        on_cancel     | 4 | failed | work         | 5 |
        continue      | 4 | failed | work         | 5 |
        finally       | 4 | failed | work finally | 5 |
        bad-finally   | 4 | failed | work finally | 5 |
        catch finally | 4 | failed | work finally | 5 |";
    check(Ending::Abort, SHAPES, table);
}

#[track_caller]
fn check(ending: Ending, shapes: &[Shape], table: &str) {
    let rows = (table.trim().lines())
        .flat_map(|row| shapes.iter().map(move |&shape| (shape, row.trim())))
        // Only a call can have a child to be cancelled.
        .filter(|(shape, row)| *shape == Shape::Call || !row.contains("on_cancel"));
    each(rows, |(shape, row)| {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let [handlers, code, status, ran, restart_code, ran_again] = cells[..] else {
            panic!("a row has six cells");
        };
        let project = project(ending, shape, handlers);
        let run = run(&project, ending).exits(code.parse().unwrap());
        assert_eq!(project.log(), format!("before {ran}"));
        assert_eq!(project.step("subject")["status"], status);
        let run_status = match run.code {
            0 => "succeeded",
            1 => "failed",
            4 if ending == Ending::Abort => "aborted",
            4 => "cancelled",
            _ => "interrupted",
        };
        assert_eq!(project.state()["status"], run_status);

        project.touch("fixed");
        project.write("log", "");
        let restart = project.restart(&[]).exits(restart_code.parse().unwrap());
        assert_eq!(project.log(), ran_again);
        let (run_status, status) = match (restart.code, ran_again) {
            (5, _) => (run_status, status),
            (_, "finally after") if ran.contains("catch") => ("succeeded", "recovered"),
            _ => ("succeeded", "succeeded"),
        };
        assert_eq!(project.state()["status"], run_status);
        assert_eq!(project.step("subject")["status"], status);
    });
}

fn project(ending: Ending, shape: Shape, handlers: &str) -> Project {
    let trouble = match ending {
        Ending::Success | Ending::CancelStep => "true",
        Ending::Failure => "exit 3",
        Ending::Abort => r#"echo on_failure=abort > "$FLOWRUN_CONTROL"; exit 3"#,
        Ending::Timeout | Ending::Interruption | Ending::Crash | Ending::Cancel => "sh await never",
    };
    let script = format!("echo work >> log; test -e fixed || {{ {trouble}; }}");
    let mut inner = vec![json!({"id": "work", "run": script})];
    if ending == Ending::CancelStep {
        inner.push(json!({"id": "stop", "cancel": "not needed"}));
    }
    let mut subject = match shape {
        Shape::Step => json!({"id": "subject", "run": script}),
        Shape::Block => json!({"id": "subject", "steps": inner}),
        Shape::Call => json!({"id": "subject", "call": "child.yaml"}),
    };
    if ending == Ending::Timeout {
        subject["timeout"] = json!("1500ms");
    }
    for handler in handlers.split(' ') {
        add_handler(&mut subject, handler);
    }
    let logging = |id: &str| json!({"id": id, "run": format!("echo {id} >> log")});
    gated(&json!({"steps": [logging("before"), subject, logging("after")]}).to_string())
        .with("child.yaml", &json!({"steps": inner}).to_string())
}

/// A handler logs its key. A bad one then fails, until the file `fixed` exists.
fn add_handler(subject: &mut Value, handler: &str) {
    let (key, verdict) = match handler.strip_prefix("bad-") {
        Some(key) => (key, "test -e fixed"),
        None => (handler, "true"),
    };
    match key {
        "none" => {}
        "continue" => subject["on_failure"] = json!("continue"),
        _ => {
            let script = format!("echo {key} >> log; {verdict}");
            subject[key] = json!([{"id": key, "run": script, "undoes": []}]);
        }
    }
}

fn run(project: &Project, ending: Ending) -> Finished {
    let runner = project.start(&[]);
    project.until_logged("work");
    match ending {
        Ending::Interruption => runner.signal(SIGTERM),
        Ending::Crash => runner.signal(SIGKILL),
        Ending::Cancel => drop(project.cli(&["cancel", "r"]).ok()),
        _ => {}
    }
    runner.wait()
}
