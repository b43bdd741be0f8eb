//! What a failed attempt left in the background never runs beside the next one.

use crate::support::{Project, alive, each, until};

/// Leaves a program behind and fails. The next attempt fails if that one is still there.
fn leaving(start: &str, keys: &str) -> Project {
    let script = format!(
        "if test -e pid; then ! grep -qs '^State:.[^Z]' /proc/$(cat pid)/status; exit; fi
        {start} > /dev/null 2>&1 &
        echo $! > pid
        until grep -qx sleep /proc/$!/comm; do :; done
        exit 1"
    );
    Project::new(&format!("steps: [{{id: a, {keys}}}]")).with("leave", &script)
}

const STARTS: [&str; 3] = ["sleep 60", "setsid sleep 60", "env -i /bin/sleep 60"];

#[test]
fn it_is_stopped_before_a_retry() {
    let retry = "retry: {count: 1, interval: 0}";
    let keys =
        [format!("run: sh leave, {retry}"), format!("steps: [{{id: b, run: sh leave}}], {retry}")];
    each(
        STARTS.iter().flat_map(|start| keys.iter().map(move |keys| (start, keys))),
        |(start, keys)| {
            leaving(start, keys).run(&[]).ok().says("in the background");
        },
    );
}

#[test]
fn it_is_stopped_before_a_restart_and_not_sooner() {
    each(STARTS, |start| {
        let project = leaving(start, "run: sh leave");
        project.run(&[]).exits(1);
        assert!(alive(&project.read("pid")));
        project.restart(&[]).ok();
    });
}

#[test]
fn a_scheduler_stops_it_too() {
    let project = leaving(STARTS[0], "run: sh leave");
    project.run(&[]).exits(1);
    project.restart(&["--detach"]).ok();
    project.cli(&["scheduler", "--once"]).ok();
    assert_eq!(project.state()["status"], "succeeded");
}

#[test]
fn a_restart_in_a_copy_leaves_the_original_alone() {
    let project = leaving(STARTS[0], "run: sh leave");
    project.run(&[]).exits(1);
    project.shell("mkdir copy; cp -r .flowrun p.yaml leave pid copy; cd copy; flowrun restart r; flowrun restart r").exits(1);
    assert!(alive(&project.read("pid")));
    project.restart(&[]).ok();
}

#[test]
fn what_a_successful_step_left_lives_on() {
    let project = Project::new(
        "
        steps:
          - {id: serve, run: sleep 60 > /dev/null 2>&1 & echo $! > pid}
          - {id: b, run: test -e ok, retry: {count: 1, interval: 0}}
          - {id: end, run: kill $(cat pid)}
        ",
    );
    project.run(&[]).exits(1);
    project.with("ok", "").restart(&[]).ok();
}

#[test]
fn the_steps_of_a_flowrun_that_is_itself_a_step_end_with_it() {
    let project = Project::new("steps: [{id: a, run: flowrun run inner.yaml --state-dir inner}]")
        .with("inner.yaml", "steps: [{id: b, run: trap '' TERM; echo $$ > pid; sleep 60}]");
    let stop = "flowrun run p.yaml --grace 50ms & until test -s pid; do sleep 0.01; done; kill $!; wait $!";
    project.shell(stop).exits(143);
    until("the inner step to end", || !alive(&project.read("pid")));
}
