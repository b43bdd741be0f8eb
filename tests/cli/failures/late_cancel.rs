//! A cancel of a child either takes effect, or is refused and leaves nothing behind.

use crate::support::{Project, each, gated};

const CALLER: &str = "steps: [{id: c, call: c.yaml}, {id: after, run: echo after >> log}]";

#[test]
fn one_that_lands_as_the_child_ends_does_one_or_the_other() {
    each(0..16, |round| {
        let script = format!(
            "test -e once && exit; touch once; (sleep 0.0{round:02}; flowrun cancel r c; echo $? > code) > /dev/null 2>&1 &\nsleep 0.04"
        );
        let project = gated(CALLER)
            .with("c.yaml", "steps: [{id: a, run: setsid env -u FLOWRUN_OUTPUT sh script}]")
            .with("script", &script);
        let run = project.shell("flowrun run p.yaml --id r; code=$?; until test -s code; do sleep 0.01; done; exit $code");
        if project.read("code") == "0\n" {
            run.exits(4);
            return assert_eq!(project.log(), "");
        }
        assert_eq!((run.code, &*project.read("code")), (0, "5\n"));
        assert_eq!(project.state()["status"], "succeeded");
        assert_eq!(project.state()["notes"], serde_json::json!([]));
        project.restart(&["--from", "c"]).ok();
    });
}

#[test]
fn a_child_that_is_only_cleaning_up_or_has_failed_under_a_live_runner_is_past_it() {
    let children = [
        "steps: [{id: a, run: 'true'}]\nfinally: [{id: f, run: echo ready >> log; sh await go}]",
        "steps: [{id: a, run: test -e go}]",
    ];
    each(children, |child| {
        let process = "steps: [{id: c, call: c.yaml, finally: [{id: g, undoes: [], run: echo ready >> log; sh await go}]}]";
        let project: Project = gated(process).with("c.yaml", child);
        let runner = project.start(&[]);
        project.until_logged("ready");
        project.cli(&["cancel", "r", "c"]).exits(5).says("has ended");
        project.touch("go");
        runner.wait();
        project.restart(&["--from", "c"]).ok();
    });
}
