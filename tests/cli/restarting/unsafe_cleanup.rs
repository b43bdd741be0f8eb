//! A `restartable: false` step in the clean-up of what has been cancelled, whose runner dies.

use crate::support::Project;

/// `refund` ends its runner with that signal, the first time.
fn project(step: &str, signal: &str) -> Project {
    let project = Project::new("steps: [{id: c, call: c.yaml}]");
    let script =
        format!("echo paid >> paid; test -e k || {{ touch k; kill -{signal} $PPID; sleep 20; }}");
    let refund = format!("{{id: refund, restartable: false, undoes: [], run: '{script}'}}");
    project.write("c.yaml", &format!("{{steps: [{step}], finally: [{refund}]}}"));
    project
}

const WAIT: &str = "{id: w, wait_for: go}";

#[test]
fn it_is_not_started_again_by_any_command() {
    for (step, signal, commands) in [
        (WAIT, "KILL", "run p.yaml --id r; cancel r c; restart r"),
        (WAIT, "KILL", "run p.yaml --id r; cancel r c; restart r --detach; scheduler --once"),
        (WAIT, "KILL", "run p.yaml --id r; cancel r c; cancel r c"),
        (WAIT, "KILL", "run p.yaml --id r; cancel r c; cancel r"),
        (WAIT, "KILL", "run c.yaml --id r; cancel r; cancel r"),
        (WAIT, "TERM", "run c.yaml --id r; cancel r; cancel r"),
        ("{id: w, cancel: stop}", "KILL", "run p.yaml --id r; restart r"),
    ] {
        let project = project(step, signal);
        let finished = project.shell(&format!("flowrun {}", commands.replace("; ", "; flowrun ")));
        assert_eq!(project.read("paid"), "paid\n", "{commands}");
        finished.says("not safe to repeat");
    }
}

#[test]
fn the_plan_says_that_the_child_cleans_up() {
    let project = project(WAIT, "KILL");
    project.shell("flowrun run p.yaml --id r; flowrun cancel r c");
    let plan = project.shell("flowrun restart r --dry-run").ok();
    assert!(plan.stdout.starts_with("run   c  its child is cancelled"), "{}", plan.stdout);
}
