//! What the pages and the JSON show.

use nix::sys::signal::Signal;

use super::http::encoded;
use super::{APPROVAL, Console, FAILING, failed};
use crate::support::Project;

#[test]
fn an_incident_has_its_step_process_attempts_error_and_last_output() {
    let (_project, console) = failed(&format!("\n    name: shop{FAILING}"));
    let page = console.page("/").shows("Incidents 1").shows("shop r");
    page.shows("failed pay after 2 attempts").shows("exited with code 1 the card is declined");
}

#[test]
fn a_run_with_many_incidents_leaves_room_for_the_others() {
    let (project, console) = failed(FAILING);
    let many = "steps: [{id: a, for_each: '${{ range(70) }}', keep_going: true, fail: no}]";
    project.write("many.yaml", many);
    project.cli(&["run", "many.yaml"]).exits(1);
    console.page("/").shows("Incidents 71").shows("and 67 more in this run").shows("failed pay");
}

#[test]
fn runs_and_incidents_are_paged_and_runs_are_filtered() {
    let project = Project::new("steps: [{id: a, fail: no}]").with("q.yaml", APPROVAL);
    project.shell("for n in $(seq 52); do flowrun run p.yaml --id p-$n-; done 2>/dev/null");
    project.cli(&["run", "q.yaml", "--id", "q-1-"]).exits(3);
    let console = Console::start(&project);
    for (start, count) in [
        ("/runs", 53),
        ("/runs?state=failed&process=p", 52),
        ("/runs?state=waiting", 1),
        ("/runs?process=q", 1),
        ("/runs?state=failed&process=q", 0),
        ("/", 52),
    ] {
        let (mut next, mut ids) = (Some(start.to_string()), Vec::new());
        while let Some(target) = next {
            let page = console.page(&target);
            let text = page.text();
            let own: Vec<_> = text.split(' ').filter(|word| word.ends_with('-')).collect();
            assert!(own.len() <= 50);
            ids.extend(own.into_iter().map(String::from));
            next = page.find_link("Older");
        }
        ids.dedup();
        assert_eq!(ids.len(), count, "{start}: {ids:?}");
    }
    console.get("/runs?state=broken").is(400).shows("`broken` is not one of");
}

#[test]
fn a_run_shows_its_children_iterations_items_and_handlers() {
    let project = Project::new(
        "
        inputs: {regions: {type: list, default: [eu, us]}}
        steps:
          - id: deploy
            for_each: ${{ inputs.regions }}
            call: child.yaml
            with: {region: '${{ item }}'}
            retry: {count: 1, interval: 0}
        finally: [{id: report, set: {sent: 'yes'}}]",
    );
    let child = "
        inputs: {region: {}}
        steps:
          - id: upload
            run: echo pass $FLOWRUN_INSTANCE_ITERATION; test ${{ inputs.region }} = eu";
    project.write("child.yaml", child);
    project.run(&[]).exits(1);
    let console = Console::start(&project);
    let run = console.page("/runs/r").shows("deploy 2 items").shows("deploy[1] us, 2 iterations");
    let run = run.shows("@finally/report").shows(r#"regions ["eu","us"]"#);
    console.page(&run.link("deploy")).shows("deploy[0] eu").shows("deploy[1] us");
    console.page(&run.link("@finally/report")).shows("Outputs sent yes");
    let call = console.page(&run.link("deploy[1]")).shows("Inputs region us").shows("iteration 1");
    let upload = console.page(&call.link("upload")).shows("pass 2");
    console.page(&upload.link("attempt 1")).shows("pass 1").lacks("pass 2");
}

#[test]
fn the_timeline_shows_attempts_and_waits() {
    let project = Project::new(
        "
        steps:
          - {id: flaky, retry: {count: 1, interval: 10ms}, run: test $FLOWRUN_ATTEMPT = 2}
          - {id: gate, wait_for: approve}",
    );
    project.run(&[]).exits(3);
    let console = Console::start(&project);
    let page = console.page("/runs/r").lacks("interrupted");
    let bars = page.body.split("<rect class=\"").filter_map(|rest| rest.split_once("\" x="));
    let bars: Vec<_> = bars.map(|(class, _)| class).filter(|class| *class != "lull").collect();
    assert_eq!(bars, ["work failed", "wait pending", "work succeeded", "wait waiting"]);
    console.page("/runs/r/step?path=gate").shows("waiting attempt 1").lacks("interrupted");
}

#[test]
fn a_long_loop_is_folded_and_its_own_page_lists_every_item() {
    let (_project, console) = failed(
        "
        steps:
          - id: each
            for_each: ${{ range(250) }}
            keep_going: true
            steps: [{id: check, if: item == 180, fail: odd one}]",
    );
    let run = console.page("/runs/r").shows("each[…] 249 succeeded").lacks("each[7]");
    let items = console.page(&run.shows("odd one").link("each[…]")).lacks("each[100]");
    let last = console.page(&items.link("Last")).shows("each[249]").shows("Page 3 of 3");
    console.page(&last.link("each[200]")).shows("check skipped");
    console.page(&items.link("1 failed")).shows("each[180]").lacks("each[0]");
}

#[test]
fn a_run_with_many_steps_is_paged() {
    let steps: String = (0..310).map(|n| format!("- {{id: s{n}, set: {{n: 1}}}}\n")).collect();
    let project = Project::new(&format!("steps:\n{steps}"));
    project.run(&[]).ok();
    let console = Console::start(&project);
    let first = console.page("/runs/r").shows("s299").lacks("s300");
    console.page(&first.link("Next")).shows("s309").lacks("s299");
}

#[test]
fn a_run_whose_runner_died_is_interrupted_and_can_be_retried() {
    let step = "test -e fixed && exit; echo began >> log; sleep 30";
    let project = Project::new(&format!("steps: [{{id: a, run: {step}}}]"));
    let (console, runner) = (Console::start(&project), project.start(&[]));
    project.until_logged("began");
    console.page("/runs/r").shows("a running").lacks("Retry…");
    runner.stop(Signal::SIGKILL);
    project.touch("fixed");
    let page = console.page("/runs/r").shows("a interrupted");
    console.submit(&console.page(&page.link("Retry…")), "").is(303);
    console.until_run("r", "succeeded");
}

#[test]
fn markup_stays_text_and_secrets_stay_masked_on_every_page() {
    let project = Project::new(
        r#"
        name: <i>"name</i>
        secrets: [KEY]
        inputs: {note: {}}
        steps:
          - id: each
            for_each: ["<i>item ${{ secrets.KEY }}"]
            set: {out: "<i>${{ secrets.KEY }}"}
          - id: say
            run: echo "<i>said $KEY"; echo "message=<i>$KEY" >> $FLOWRUN_CONTROL; false"#,
    )
    .env("KEY", "hunter2222");
    project.run(&["--set", "note=<i>hunter2222"]).exits(1);
    let (console, markup) = (Console::start(&project), encoded("\"><i>"));
    for target in [
        "/",
        "/runs",
        "/runs/r",
        "/runs/r/cancel",
        "/runs/r/step?path=each",
        "/runs/r/step?path=each%5B0%5D",
        "/runs/r/step?path=say",
        "/retry?run=r",
        &format!("/runs?process={markup}"),
        &format!("/runs/{markup}"),
        &format!("/retry?run=r&skip={markup}"),
    ] {
        let body = console.get(target).body;
        assert!(body.contains("&#60;i&#62;") && !body.contains("<i>"), "{target}: {body}");
        let is_sealed = |c: char| !c.is_ascii() && !"…·".contains(c) || c.is_control() && c != '\n';
        assert!(!body.contains("hunter2222") && !body.contains(is_sealed), "{target}: {body}");
    }
    console.page("/").shows("<i>said ***");
}

#[test]
fn the_json_is_that_of_the_command_line() {
    let (project, console) = failed(FAILING);
    for (target, command) in [
        ("/api/incidents", "incidents"),
        ("/api/runs", "status"),
        ("/api/runs?state=waiting", "status --state waiting"),
        ("/api/runs/last", "status r"),
        ("/api/runs/r/plan?from=build", "restart r --dry-run --from build"),
    ] {
        let mut served = console.page(target).json();
        served.as_object_mut().map(|document| document.shift_remove("fingerprint"));
        assert_eq!(served, project.shell(&format!("flowrun {command} --json")).ok().json());
    }
    let error = console.get("/api/runs/nothing").is(404).json();
    assert!(error["error"].as_str().unwrap().contains("there is no run `nothing`"));
}
