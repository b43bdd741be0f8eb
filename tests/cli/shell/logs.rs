//! `logs --follow`.

use nix::sys::signal::Signal;

use super::gated;
use crate::support::{Project, Runner, until};

fn follow(project: &Project, path: &[&str]) -> Runner {
    project.background(&[&["logs", "r", "--follow"], path].concat())
}

#[test]
fn following_prints_what_was_and_what_comes_and_ends_with_the_run() {
    let project = gated(
        "
        steps:
          - {id: a, run: echo past}
          - {id: b, run: echo up >> log; echo present; . ./await go; echo more}
          - {id: c, run: echo try $FLOWRUN_ATTEMPT; false, retry: {count: 1, interval: 0}}
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("up");
    let (all, one) = (follow(&project, &[]), follow(&project, &["c"]));
    until("the output so far", || all.stdout() == "past\npresent\n");
    project.touch("go");
    runner.wait().exits(1);
    assert_eq!(all.wait().ok().stdout, "past\npresent\nmore\ntry 1\ntry 2\n");
    assert_eq!(one.wait().ok().says("c, attempt 2").stdout, "try 1\ntry 2\n");
}

#[test]
fn following_keeps_the_lines_of_parallel_steps_whole() {
    let project = gated(
        "
        steps:
          - id: both
            parallel:
              - {id: a, run: printf start-; echo up >> log; . ./await go; echo end}
              - {id: b, run: . ./await next; echo other; . ./await go}
        ",
    );
    let runner = project.start(&[]);
    project.until_logged("up");
    let follower = follow(&project, &[]);
    project.touch("next");
    until("the other step's line", || follower.stdout().contains("other"));
    project.touch("go");
    runner.wait().ok();
    assert_eq!(follower.wait().ok().stdout, "other\nstart-end\n");
}

#[test]
fn following_ends_when_the_runner_dies() {
    let project = gated("steps: [{id: a, run: echo up | tee log; . ./await never}]");
    let runner = project.start(&[]);
    project.until_logged("up");
    let follower = follow(&project, &[]);
    until("the output", || follower.stdout() == "up\n");
    runner.stop(Signal::SIGKILL);
    follower.wait().ok();
}

#[test]
fn following_a_detached_run_waits_for_the_scheduler() {
    let project =
        Project::new("steps: [{id: a, run: echo now}, {id: b, async: true, run: echo later}]");
    project.run(&[]).exits(3);
    let follower = follow(&project, &[]);
    until("the output so far", || follower.stdout() == "now\n");
    project.cli(&["scheduler", "--once"]).ok();
    assert_eq!(follower.wait().ok().stdout, "now\nlater\n");
}

#[test]
fn following_a_finished_run_returns_and_a_wrong_path_is_refused() {
    let project = Project::new("steps: [{id: build, run: echo done}]");
    project.run(&[]).ok();
    assert_eq!(follow(&project, &[]).wait().ok().stdout, "done\n");
    follow(&project, &["biuld"]).wait().exits(2).says("biuld");
}

#[test]
fn a_path_may_be_typed_as_for_a_restart() {
    let project = Project::new(
        "steps: [{id: b, steps: [{id: l, for_each: [x, y], run: 'echo ${{ item }}'}]}]",
    );
    project.shell("flowrun run p.yaml --id r").ok();
    for path in ["b/l[1]", "./b/l[1]", "b/l[1]/", "b/./l[1]", "b/l[01]"] {
        assert_eq!(
            project.shell(&format!("flowrun -q logs r '{path}'")).ok().stdout,
            "y\n",
            "{path}"
        );
    }
}
