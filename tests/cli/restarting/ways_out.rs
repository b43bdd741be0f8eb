//! Every command that flowrun prints for an operator can be pasted, and is accepted.

use crate::support::Project;
use crate::support::advice::{command, commands, refused};
use crate::support::work::{Work, project};

/// A run that fails at `broken`, and a restart with `args`, after the edit, that is refused.
#[derive(Default)]
struct Obstacle {
    process: &'static str,
    broken: &'static str,
    edit: Option<(&'static str, &'static str)>,
    args: &'static [&'static str],
}

impl Obstacle {
    fn arrange(&self) -> Project {
        let p = project(self.process).failed_at(self.broken);
        if let Some((old, new)) = self.edit {
            p.edit("p.yaml", old, new);
        }
        p
    }

    /// Pastes each printed command into a project of its own, and returns those projects.
    #[track_caller]
    fn follow_every_way_out(&self) -> Vec<Project> {
        let refusal = refused(&self.arrange(), self.args);
        let ways = commands(&refusal.stderr, "restart");
        assert!(!ways.is_empty(), "no way out in:\n{}", refusal.stderr);
        let follow = |way: &String| {
            let p = self.arrange();
            let finished = p.shell(way);
            assert_eq!(finished.code, 0, "{way}\n{}", finished.stderr);
            assert_eq!(p.state()["status"], "succeeded", "{way}");
            p
        };
        ways.iter().map(follow).collect()
    }
}

#[test]
fn out_of_steps_that_are_not_safe_to_repeat() {
    Obstacle {
        process: "steps: [{id: pay, for_each: [a, b], keep_going: true, restartable: false, run: sh work}]",
        broken: "pay[0] pay[1]",
        ..Obstacle::default()
    }
    .follow_every_way_out();
}

#[test]
fn out_of_edits_to_finished_branches() {
    for edit in [
        ("old", "new"),
        ("{id: a, run: sh work old},", ""),
        ("{id: all", "{id: new, run: sh work}, {id: all"),
    ] {
        Obstacle {
            process: "steps: [{id: all, parallel: [{id: a, run: sh work old}, {id: b, run: sh work old}]}, {id: z, run: sh work}]",
            broken: "z",
            edit: Some(edit),
            ..Obstacle::default()
        }
        .follow_every_way_out();
    }
}

#[test]
fn out_of_clean_up_that_does_not_say_what_it_undoes() {
    Obstacle {
        process: r#"
            steps:
              - {id: a, run: sh work}
              - {id: b, needs: [], run: sh work}
              - id: each
                for_each: [x]
                steps: [{id: c, run: sh work}, {id: d, run: sh work}]
                finally: [{id: inner, run: sh work}]
            finally: [{id: outer, run: sh work}]
            "#,
        broken: "each[0]/d",
        ..Obstacle::default()
    }
    .follow_every_way_out();
}

#[test]
fn out_of_a_new_input_whose_value_needs_quoting() {
    let projects = Obstacle {
        process: r#"
            inputs: {v: {default: old}}
            steps: [{id: a, run: "echo ${{ inputs.v }}"}, {id: b, run: sh work}]
            "#,
        broken: "b",
        args: &["--set", "v=it's $HOME & *"],
        ..Obstacle::default()
    }
    .follow_every_way_out();
    for p in projects {
        assert_eq!(p.state()["inputs"]["v"], "it's $HOME & *");
    }
}

#[test]
fn out_of_two_obstacles_at_once() {
    for broken in ["pay", "mail"] {
        Obstacle {
            process: r#"
                steps:
                  - {id: build, run: sh work old}
                  - {id: pay, run: sh work, restartable: false}
                  - {id: mail, run: sh work}
                "#,
            broken,
            edit: Some(("old", "new")),
            ..Obstacle::default()
        }
        .follow_every_way_out();
    }
}

#[test]
fn a_failed_run_ends_only_with_commands_that_will_be_accepted() {
    for process in [
        "steps: [{id: a, run: sh work}, {id: b, run: sh work}]",
        "steps: [{id: a, run: sh work}, {id: b, run: sh work, restartable: false}]",
        "{steps: [{id: a, run: sh work}, {id: b, run: sh work}], finally: [{id: z, run: sh work}]}",
    ] {
        let ending = project(process).broken("b").run(&[]).exits(1).says("restart");
        for way in commands(&ending.stderr, "restart") {
            let p = project(process).failed_at("b");
            p.shell(&way).ok();
            assert_eq!(p.state()["status"], "succeeded", "{way}");
        }
    }
}

#[test]
fn the_printed_command_names_a_state_directory_that_is_not_the_default() {
    let p = project("steps: [{id: a, run: sh work}]").broken("a");
    let ending = p.run(&["--state-dir", "my state"]).exits(1);
    p.mend();
    p.shell(&command(&ending.stderr, "restart")).ok();
    assert_eq!(p.ran(), "a a");
}
