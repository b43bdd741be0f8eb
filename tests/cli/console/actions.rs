//! Retry, skip, cancel and signal, through the forms that the pages give.

use super::{APPROVAL, Console, FAILING, failed};
use crate::support::{Project, until};

const UNSAFE: &str = "
    steps:
      - {id: pay, restartable: false, run: 'test -e fixed; echo receipt=new >> $FLOWRUN_OUTPUT'}
      - id: ship
        run: echo ${{ steps.pay.outputs.receipt }} >> log";

#[test]
fn a_retry_shows_its_plan_and_then_keeps_the_finished_work() {
    let (project, console) = failed(FAILING);
    project.touch("fixed");
    let plan = console.page(&console.page("/").link("Retry…"));
    let plan = plan.shows("keep build succeeded run pay it failed run ship it has not run");
    assert_eq!(project.state()["status"], "failed");
    assert_eq!(console.submit(&plan, "").is(303).header("location"), "/runs/r");
    console.until_run("r", "succeeded");
    assert_eq!(project.log(), "build pay ship");
    console.page("/").shows("No incidents");
    console.page("/runs/r").shows("restarted when failed");
    console.submit(&plan, "").is(409).shows("has succeeded");
}

#[test]
fn a_plan_is_refused_once_the_files_or_the_run_have_changed() {
    let changes: [fn(&Project); 2] = [
        |project| project.edit("p.yaml", "echo ship", "echo other"),
        |project| drop(project.restart(&[]).exits(1)),
    ];
    let (project, console) = failed(FAILING);
    for change in changes {
        let plan = console.page("/retry?run=r");
        change(&project);
        let before = project.state();
        console.submit(&plan, "").is(409).shows("changed since the plan was shown");
        assert_eq!(project.state(), before);
    }
    project.touch("fixed");
    let plan = console.page("/retry?run=r");
    project.edit("p.yaml", "echo other", "echo second");
    let shown = console.page(&console.submit(&plan, "").link("See the plan as it is now"));
    console.submit(&shown, "").is(303);
    project.until_logged("second");
}

#[test]
fn a_plan_is_confirmed_only_with_the_options_that_it_was_shown_for() {
    let (_project, console) = failed(FAILING);
    let (_, form) = console.page("/retry?run=r").form();
    for more in ["skip=pay", "from=build", "force=1"] {
        console.post("/retry", &format!("{form}&{more}")).is(409).shows("changed since");
    }
    console.post("/retry", "run=r").is(400).shows("fingerprint");
}

#[test]
fn a_refusal_gives_its_reason_and_ways_out_that_work() {
    for (way, outputs, receipt) in
        [("--skip pay", "receipt=R=1\r\n", "R=1"), ("--force", "", "new")]
    {
        let (project, console) = failed(UNSAFE);
        project.touch("fixed");
        let refused = console.page("/retry?run=r").shows("not safe to repeat").lacks("Retry now");
        let plan = console.page("/api/runs/r/plan").json();
        let form = format!("run=r&plan={}", plan["fingerprint"].as_str().unwrap());
        console.post("/retry", &form).is(409).shows("not safe to repeat");
        console.submit(&console.page(&refused.link(way)), outputs).is(303);
        project.until_logged(receipt);
    }
}

#[test]
fn outputs_that_are_not_assignments_change_nothing() {
    let (project, console) = failed(UNSAFE);
    let plan = console.page(&console.page("/").link("Skip this step…"));
    console.submit(&plan, "receipt").is(400).shows("NAME=VALUE");
    assert_eq!(project.state()["status"], "failed");
}

#[test]
fn a_mistake_in_the_files_is_shown_and_the_stored_ones_are_offered() {
    let (project, console) = failed(FAILING);
    project.touch("fixed");
    project.edit("p.yaml", "retry:", "retyr:");
    let refused = console.page("/retry?run=r").shows("p.yaml:").shows("retyr");
    console.submit(&console.page(&refused.link("--pinned")), "").is(303);
    console.until_run("r", "succeeded");
}

#[test]
fn several_runs_are_retried_at_once_and_one_that_is_refused_stops_no_other() {
    let (project, console) = failed(FAILING);
    project.write("unsafe.yaml", UNSAFE);
    for (file, id) in [("p.yaml", "s+1"), ("p.yaml", "t"), ("unsafe.yaml", "u")] {
        project.cli(&["run", file, "--id", id]).exits(1);
    }
    project.touch("fixed");
    let plans = console.page("/retry?run=t&run=r&run=u&run=s%2B1").shows("Retry 3 runs");
    project.cli(&["cancel", "t"]).ok();
    console.submit(&plans, "").is(409).shows("t is not restarted").shows("r is restarted");
    console.until_run("r", "succeeded");
    console.until_run("s+1", "succeeded");
    console.until_run("u", "failed");
}

#[test]
fn a_finished_step_can_be_done_again_from_its_page() {
    let project = Project::new(FAILING).with("fixed", "");
    project.run(&[]).ok();
    let console = Console::start(&project);
    let plan = console.page(&console.page("/runs/r/step?path=pay").link("Redo from here…"));
    console.submit(&plan, "").is(303);
    until("the second pass", || project.log() == "build pay ship pay ship");
}

#[test]
fn a_retry_is_refused_if_the_console_lacks_a_secret() {
    let project = Project::new("{secrets: [CARD_KEY], steps: [{id: a, run: 'false'}]}");
    project.shell("CARD_KEY=abcdefgh flowrun run p.yaml --id r").exits(1);
    let console = Console::start(&project);
    let reason = "missing secret: CARD_KEY; start `flowrun serve` with it";
    console.page("/retry?run=r").shows(reason).lacks("Retry now");
    let plan = console.page("/api/runs/r/plan").shows(reason).json();
    let form = format!("run=r&plan={}", plan["fingerprint"].as_str().unwrap());
    console.post("/retry", &form).is(409).shows(reason);
    assert_eq!(project.state()["status"], "failed");
}

#[test]
fn cancelling_a_failed_run_closes_its_incident_for_good() {
    let (project, console) = failed(FAILING);
    let question = console.page(&console.page("/").link("Cancel run…")).shows("for good");
    console.submit(&question, "").is(303);
    console.page("/").shows("No incidents");
    until("the scheduler to finish", || project.state()["due"].is_null());
    assert_eq!(project.state()["status"], "cancelled");
    console.page("/retry?run=r").shows("was cancelled, which is for good");
}

#[test]
fn cancelling_cleans_up_whoever_has_the_run() {
    let process = |step| {
        format!(
            "{{steps: [{{id: a, run: echo began >> log}}, {step}], finally: [{{id: c, run: echo clean >> log}}]}}"
        )
    };
    for (step, code) in [("{id: b, wait_for: go}", 3), ("{id: b, run: sleep 100}", 4)] {
        let project = Project::new(&process(step));
        let (console, mut runner) = (Console::start(&project), project.start(&[]));
        project.until_logged("began");
        until("the run to wait", || code != 3 || runner.has_ended());
        console.post("/runs/r/cancel", "").is(303);
        runner.wait().exits(code);
        project.until_logged("clean");
        console.until_run("r", "cancelled");
    }
}

#[test]
fn a_change_needs_the_whole_id() {
    let project = Project::new(APPROVAL);
    project.cli(&["run", "p.yaml", "--id", "run-1"]).exits(3);
    let console = Console::start(&project);
    for name in ["run", "last"] {
        console.page(&format!("/runs/{name}")).shows("run-1");
        console.post(&format!("/runs/{name}/cancel"), "").is(404);
    }
}

#[test]
fn a_second_click_does_not_approve_the_next_wait() {
    let project = Project::new(&format!("{APPROVAL}\n      - {{id: again, wait_for: approve}}"));
    project.run(&[]).exits(3);
    let console = Console::start(&project);
    let first = console.page("/runs/r").shows("gate waits for the signal approve");
    console.submit(&first, "by=ada").is(303);
    console.submit(&first, "by=ada").is(409);
    until("the next wait", || console.page("/runs/r").text().contains("again waits for"));
    console.submit(&first, "by=ada").is(409).shows("no signal was sent");
    console.post("/runs/r/signal", "name=aprove").is(400).shows("did you mean `approve`?");
    console.submit(&console.page("/runs/r"), "").is(303);
    console.until_run("r", "succeeded");
    assert_eq!(project.log(), "ada");
}
