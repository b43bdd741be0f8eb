//! `restart --from`: a step is done again, with all that depends on it.

use crate::support::Project;
use crate::support::advice::{harmless, refused};
use crate::support::work::{Work, failed, project};

fn succeeded(p: Project) -> Project {
    p.run(&[]).ok();
    p.ran();
    p
}

fn nested() -> Project {
    let p = project(
        r#"
        steps:
          - {id: first, run: sh work}
          - id: both
            parallel:
              - {id: each, for_each: [x, y], call: c.yaml}
              - {id: beside, run: sh work}
          - {id: last, run: sh work}
          - {id: apart, needs: [first], run: sh work}
        "#,
    );
    succeeded(p.with("c.yaml", "steps: [{id: a, run: sh work}, {id: b, run: sh work}]"))
}

#[test]
fn dependants_are_done_again_at_every_level_and_the_rest_stands() {
    let p = nested();
    let items = "both/each[0]/a both/each[0]/b both/each[1]/a both/each[1]/b";
    for (path, ran) in [
        ("last", "last"),
        ("apart", "apart"),
        ("both/beside", "both/beside last"),
        ("both/each[0]/b", "both/each[0]/b last"),
        ("both/each[1]/a", "both/each[1]/a both/each[1]/b last"),
        ("both/each[0]", "both/each[0]/a both/each[0]/b last"),
        ("both/each", &format!("{items} last")),
        ("both", &format!("both/beside {items} last")),
        ("first", &format!("apart both/beside {items} first last")),
    ] {
        p.restart(&["--from", path]).ok();
        assert_eq!(p.ran_sorted(), ran, "{path}");
    }
}

#[test]
fn several_starting_points_add_up() {
    let p = nested();
    p.restart(&["--from", "apart", "--from", "both/beside"]).ok();
    assert_eq!(p.ran_sorted(), "apart both/beside last");
}

#[test]
fn a_path_that_names_nothing_is_an_error_that_changes_nothing() {
    let p = nested();
    for (path, said) in [
        ("frist", "first"),
        ("beside", "both/beside"),
        ("both/each[2]", "both/each[2]"),
        ("both/each[0]/c", "both/each[0]/c"),
        ("both/each[", "both/each["),
    ] {
        let finished = harmless(&p, &["restart", "r", "--from", path]);
        finished.exits(2).says(said);
    }
}

#[test]
fn new_results_reach_conditions_lists_calls_and_outputs() {
    let p = project(
        r#"
        steps:
          - {id: read, run: cat value}
          - {id: if-old, if: steps.read.stdout == 'old', run: sh work}
          - {id: if-new, if: steps.read.stdout != 'old', run: sh work}
          - {id: each, for_each: "${{ lines(steps.read.stdout) }}", run: "sh work ${{ item }}"}
          - {id: child, call: c.yaml, with: {v: "${{ lines(steps.read.stdout)[0] }}"}}
        outputs: {count: "${{ size(steps.each.results) }}"}
        "#,
    )
    .with("value", "one\ntwo")
    .with("c.yaml", "{inputs: {v: {}}, steps: [{id: a, run: 'sh work child-${{ inputs.v }}'}]}");
    let p = succeeded(p).with("value", "old");
    let run = p.restart(&["--from", "read", "--json"]).ok().json();
    assert_eq!(p.ran(), "if-old old child-old");
    assert_eq!(run["outputs"]["count"], 1);
    assert_eq!(p.step("if-new")["status"], "skipped");
    assert!(!run["steps"].to_string().contains("each[1]"), "{run:#}");
}

#[test]
fn it_also_continues_the_failed_work_elsewhere() {
    let p = failed("steps: [{id: a, run: sh work}, {id: b, needs: [], run: sh work}]", "b");
    p.restart(&["--from", "a"]).ok();
    assert_eq!(p.ran_sorted(), "a b");
}

#[test]
fn a_step_after_the_failure_is_no_way_around_it() {
    let p = failed("steps: [{id: a, run: sh work}, {id: b, run: sh work}]", "a");
    p.restart(&["--from", "b"]).ok();
    assert_eq!(p.ran(), "a b");
}

#[test]
fn discarded_and_recovered_steps_get_another_chance() {
    for keys in ["on_failure: continue", "catch: [{id: c, run: 'true'}]"] {
        let p = project(&format!("steps: [{{id: a, run: sh work, {keys}}}]"));
        let p = succeeded(p.broken("a"));
        p.mend();
        p.restart(&["--from", "a"]).ok();
        assert_eq!(p.ran(), "a");
        assert_eq!(p.step("a")["status"], "succeeded");
    }
}

#[test]
fn the_handlers_around_reopened_work_start_afresh() {
    let p = succeeded(project(
        r#"
        steps:
          - {id: a, run: sh work, finally: [{id: x, run: sh work}]}
          - {id: b, run: sh work, finally: [{id: y, run: sh work}]}
        finally: [{id: z, run: sh work, undoes: []}]
        "#,
    ));
    p.restart(&["--from", "b"]).ok();
    assert_eq!(p.ran(), "b b/@finally/y @finally/z");
}

#[test]
fn reopened_dependants_stay_open_when_the_redone_step_fails() {
    let p = nested().broken("both/beside");
    p.restart(&["--from", "both/beside"]).exits(1);
    assert_eq!(p.state()["status"], "failed");
    p.mend();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "both/beside both/beside last");
}

#[test]
fn what_was_redone_shows_in_the_history() {
    let p = project("steps: [{id: a, run: cat value}]").with("value", "before\n");
    let p = succeeded(p).with("value", "after\n");
    p.restart(&["--from", "a"]).ok();
    p.cli(&["logs", "r", "a"]).prints("before").prints("after");
    p.cli(&["status", "r"]).ok().prints("from");
}

#[test]
fn only_from_reopens_a_succeeded_run() {
    let p = nested();
    refused(&p, &[]).says("succeeded").says("--from");
    refused(&p, &["--force"]);
}

#[test]
fn nothing_reopens_a_cancelled_or_aborted_run() {
    for last in ["cancel: enough", "run: 'false', on_failure: abort"] {
        let p = project(&format!("steps: [{{id: a, run: sh work}}, {{id: b, {last}}}]"));
        p.run(&[]).exits(4);
        refused(&p, &["--from", "a", "--force"]);
    }
}
