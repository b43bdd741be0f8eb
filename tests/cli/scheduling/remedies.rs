//! Whatever needs an operator is an incident, with the remedies that `status` gives.

use nix::sys::signal::Signal;
use serde_json::Value;

use super::{incidents, once};
use crate::support::{Project, Runner, each, gated};

#[track_caller]
fn only_incident(project: &Project) -> Value {
    let [incident] = incidents(project).try_into().unwrap();
    incident
}

#[test]
fn an_incident_has_the_remedies_and_reasons_of_status() {
    let processes = [
        "steps: [{id: pay, run: test -e ok, restartable: false}]",
        "steps: [{id: pay, run: 'true', restartable: false}, {id: ship, run: test -e ok}]\nfinally: [{id: tidy, run: 'true'}]",
    ];
    each(processes, |process| {
        let project = Project::new(process);
        project.run(&[]).exits(1);
        let (incident, advice) = (only_incident(&project), project.state()["restart"].take());
        assert_eq!(
            (&incident["ways"], &incident["reasons"]),
            (&advice["ways"], &advice["reasons"])
        );
        let command = incident["command"].as_str().unwrap();
        assert_eq!(command, advice["ways"][0]["command"]);
        project
            .cli(&["incidents"])
            .ok()
            .prints(command)
            .prints(advice["reasons"][0].as_str().unwrap());
        project.touch("ok");
        project.shell(command).ok();
        assert_eq!(project.step("pay")["attempts"], 1);
    });
}

#[test]
fn the_command_follows_an_edit() {
    let project = Project::new("steps: [{id: a, run: echo one}, {id: b, run: test -e ok}]");
    project.run(&[]).exits(1);
    project.edit("p.yaml", "one", "two");
    assert_eq!(only_incident(&project)["command"], "flowrun restart r --from a");
}

#[test]
fn many_failed_payments_are_not_forced() {
    let project = Project::new(
        "steps: [{id: pay, for_each: '${{ range(20) }}', fail: no, restartable: false}]",
    );
    project.run(&["--keep-going"]).exits(1);
    assert_eq!(incidents(&project)[19]["command"], "flowrun status r");
}

#[test]
fn incidents_take_room_in_proportion_to_their_number() {
    let size = |items: usize| {
        let project = Project::new(&format!(
            "
            steps:
              - id: each
                for_each: ${{{{ range({items}) }}}}
                steps: [{{id: a, set: {{}}}}, {{id: b, fail: no}}]
                finally: [{{id: tidy, run: 'true'}}]
            "
        ));
        project.run(&["--keep-going", "--quiet"]).exits(1);
        let listed = project.cli(&["incidents", "--json"]).ok().stdout.len() as u64;
        listed + project.path(".flowrun/state.db").metadata().unwrap().len()
    };
    assert!(size(400) < 5 * size(100));
}

#[test]
fn an_interrupted_run_is_listed_until_it_is_restarted() {
    each([Signal::SIGKILL, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGINT], |signal| {
        let project = gated("steps: [{id: a, run: echo a >> log; sh await go}]");
        let runner = project.start(&[]);
        project.until_logged("a");
        assert!(incidents(&project).is_empty());
        runner.stop(signal);
        let incident = only_incident(&project);
        assert_eq!(
            (&incident["step"], &incident["error"]["kind"]),
            (&"a".into(), &"interrupted".into())
        );
        project.touch("go");
        project.shell(incident["command"].as_str().unwrap()).ok();
        assert!(incidents(&project).is_empty());
    });
}

const CLEANUP: &str = "
    steps: [{id: w, wait_for: go}]
    finally:
      - {id: first, run: echo first >> log}
      - {id: second, run: test -e ok; echo second >> log}
      - {id: third, run: echo third >> log}
    ";

#[test]
fn a_cancelled_runs_failed_clean_up_is_listed_and_can_be_finished() {
    let callers = [
        ("steps: [{id: c, call: c.yaml}]", 3, "c/@finally/second"),
        (
            "steps: [{id: p, parallel: [{id: c, call: c.yaml}, {id: x, run: 'false', on_failure: abort}]}]",
            4,
            "p/c/@finally/second",
        ),
        (CLEANUP, 3, "@finally/second"),
    ];
    each(callers, |(process, code, step)| {
        let project = Project::new(process).with("c.yaml", CLEANUP);
        project.run(&[]).exits(code);
        project.cli(&["cancel", "r"]).ok().says("flowrun cancel r --force");
        let incident = only_incident(&project);
        assert_eq!(incident["step"], step);
        project.cli(&["prune", "--older-than", "0"]).ok().says("deleted 0 runs");
        project.touch("ok");
        project.shell(incident["command"].as_str().unwrap()).ok();
        assert_eq!(project.log(), "first second third");
        assert!(incidents(&project).is_empty());
        project.cli(&["cancel", "r"]).exits(5);
    });
}

#[test]
fn clean_up_can_be_given_up() {
    let project = Project::new(CLEANUP);
    project.run(&[]).exits(3);
    project.cli(&["cancel", "r", "--force"]).exits(5);
    project.cli(&["cancel", "r"]).ok();
    project.cli(&["cancel", "r", "--force"]).ok();
    assert!(incidents(&project).is_empty());
    assert_eq!(
        (project.log(), project.state()["status"].take()),
        ("first".into(), "cancelled".into())
    );
}

#[test]
fn clean_up_that_a_scheduler_cannot_start_is_listed() {
    let project = gated(
        "
        secrets: [KEY]
        steps: [{id: w, run: echo w >> log; sh await never}]
        finally: [{id: f, run: echo f >> log; sh await go}]
        ",
    );
    project.shell("KEY=walnut flowrun run p.yaml --id r --detach").ok();
    let scheduler = Runner::spawn(project.command(&["scheduler"]).env("KEY", "walnut"));
    project.until_logged("w");
    let cancel = project.background(&["cancel", "r"]);
    project.until_logged("f");
    drop(cancel);
    scheduler.stop(Signal::SIGTERM);
    once(&project).says("missing secret");
    assert_eq!(only_incident(&project)["command"], "flowrun cancel r");
    project.touch("go");
    project.shell("KEY=walnut flowrun cancel r").ok();
    assert!(incidents(&project).is_empty());
}

#[test]
fn clean_up_that_is_not_safe_to_repeat_is_not_tried_again() {
    let project = Project::new(&CLEANUP.replace("id: second,", "id: second, restartable: false,"));
    project.run(&[]).exits(3);
    project.cli(&["cancel", "r"]).ok();
    project.touch("ok");
    project.cli(&["cancel", "r"]).exits(5).says("not safe to repeat");
    project.shell(only_incident(&project)["command"].as_str().unwrap()).ok();
    assert_eq!(project.log(), "first");
}
