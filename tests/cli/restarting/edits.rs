//! Fix, then restart: which edits to the files are adopted, and which are refused.

use std::fs;

use crate::support::Project;
use crate::support::advice::refused;
use crate::support::work::{Work, failed, project};

const PROCESS: &str = r#"
    env: {MODE: fast}
    steps:
      - {id: a, run: sh work a}
      - {id: off, if: 1 > 2, run: sh work}
      - {id: b, run: sh work b}
      - {id: c, run: sh work c}
      - {id: d, run: sh work d}
    "#;

fn edited(old: &str, new: &str) -> Project {
    let p = failed(PROCESS, "c");
    p.edit("p.yaml", old, new);
    p
}

#[test]
fn edits_to_unfinished_steps_are_adopted() {
    for (old, new, ran) in [
        ("work c", "work fixed", "fixed d"),
        ("work d", "work fixed", "c fixed"),
        ("id: c,", "id: c, if: 'false',", "d"),
        ("id: c,", "id: renamed,", "c d"),
        ("  - {id: c, run: sh work c}\n", "", "d"),
        ("{id: c", "{id: new, run: sh work}\n  - {id: c", "new c d"),
        ("work d}", "work d}\n  - {id: e, run: sh work}", "c d e"),
        ("run: sh work c", "steps: [{id: x, run: sh work}]", "c/x d"),
        ("work c", "work, for_each: [x, y]", "c[0] c[1] d"),
        ("steps:", "finally: [{id: z, run: sh work z}]\nsteps:", "c d z"),
    ] {
        let p = edited(old, new);
        p.restart(&[]).ok().says("p.yaml");
        assert_eq!(p.ran(), ran, "{new}");
    }
}

#[test]
fn edits_that_change_nothing_a_finished_step_does_are_let_through() {
    for (old, new) in [
        ("steps:", "# A comment.\n\nsteps:"),
        ("steps:", "description: Words\nsteps:"),
        ("steps:", "timeout: 1h\nsteps:"),
        ("steps:", "defaults: {retry: 2, timeout: 1h}\nsteps:"),
        ("steps:", "inputs: {extra: {default: x}}\nsteps:"),
        ("steps:", "outputs: {a: '${{ steps.a.stdout }}'}\nsteps:"),
        ("id: a,", "id: a, description: Words,"),
        ("id: a,", "id: a, retry: {count: 5, interval: 1m},"),
        ("id: a,", "id: a, timeout: 1h,"),
        ("{id: a, run: sh work a}", "run: 'sh work a'\n    id: a"),
        ("\n", "\r\n"),
    ] {
        let p = edited(old, new);
        p.restart(&[]).ok();
        assert_eq!(p.ran(), "c d", "{new}");
    }
}

#[test]
fn edits_to_finished_work_are_refused_with_the_step_and_the_ways_out() {
    for (old, new, named) in [
        ("work b", "work other", "b"),
        ("id: b,", "id: b, env: {X: y},", "b"),
        ("id: b,", "id: b, stdin: text,", "b"),
        ("id: b,", "id: b, working_dir: sub,", "b"),
        ("1 > 2", "2 > 1", "off"),
        ("MODE: fast", "MODE: slow", "a"),
        ("steps:", "defaults: {shell: [sh, -c]}\nsteps:", "a"),
        ("  - {id: b, run: sh work b}\n", "", "b"),
        ("id: b,", "id: renamed,", "b"),
        ("{id: b", "{id: new, run: sh work}\n  - {id: b", "new"),
    ] {
        let p = edited(old, new);
        let refusal = refused(&p, &[]).says(&format!("  {named} "));
        refusal.says("--pinned").says("--force");
    }
}

#[test]
fn each_way_out_of_an_edit_does_what_it_says() {
    for (args, ran) in [
        (&["--from", "b"][..], "new-b new-c new-d"),
        (&["--from", "a"], "new-a new-b new-c new-d"),
        (&["--force"], "new-c new-d"),
        (&["--pinned"], "c d"),
    ] {
        let p = edited("work b", "work new-b");
        p.edit("p.yaml", "work c", "work new-c");
        p.edit("p.yaml", "work d", "work new-d");
        if args.contains(&"a") {
            p.edit("p.yaml", "work a", "work new-a");
        }
        p.restart(args).ok();
        assert_eq!(p.ran(), ran, "{args:?}");
    }
}

#[test]
fn from_does_not_excuse_an_edit_to_an_earlier_step() {
    refused(&edited("work a", "work other"), &["--from", "b"]).says("--from a");
}

#[test]
fn a_new_step_before_finished_ones_runs_alone_when_forced_and_with_them_under_from() {
    for (args, ran) in [(&["--force"][..], "new c d"), (&["--from", "new"], "new b c d")] {
        let p = edited("{id: b", "{id: new, run: sh work}\n  - {id: b");
        p.restart(args).ok();
        assert_eq!(p.ran(), ran, "{args:?}");
    }
}

#[test]
fn a_new_step_that_no_finished_one_waits_for_is_adopted() {
    let p = failed(
        "steps: [{id: all, parallel: [{id: a, run: sh work}, {id: b, run: sh work}]}]",
        "all/b",
    );
    p.edit("p.yaml", "[{id: a,", "[{id: new, run: sh work}, {id: a,");
    p.restart(&[]).ok();
    assert_eq!(p.ran_sorted(), "all/b all/new");
}

#[test]
fn a_forced_edit_is_not_asked_about_again() {
    let p = edited("work b", "work other").broken("d");
    p.restart(&["--force"]).exits(1);
    p.mend();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "c d d");
}

#[test]
fn adopted_files_become_the_stored_ones() {
    let p = edited("work d", "work second").broken("c");
    p.restart(&[]).exits(1);
    p.edit("p.yaml", "second", "third");
    p.mend();
    p.restart(&["--pinned"]).ok();
    assert_eq!(p.ran(), "c c second");
}

#[test]
fn a_file_that_is_no_longer_valid_is_reported_and_changes_nothing() {
    let p = edited("id: d,", "id: d, retyr: 3,");
    let before = p.state();
    p.restart(&[]).exits(2).says("p.yaml:7:").says("retry");
    assert_eq!(p.state(), before);
    p.restart(&["--pinned"]).ok();
    assert_eq!(p.ran(), "c d");
}

#[test]
fn a_new_retry_setting_applies_to_the_failed_step() {
    let p = edited("id: c,", "id: c, retry: {count: 2, interval: 0},").broken("c");
    p.restart(&[]).exits(1);
    assert_eq!(p.ran(), "c c c");
}

#[test]
fn a_fixed_step_can_read_what_no_step_read_before() {
    let p = failed("steps: [{id: a, run: echo kept}, {id: b, run: sh work b}]", "b");
    p.edit("p.yaml", "sh work b", "'sh work ${{ steps.a.stdout }}'");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "kept");
}

#[test]
fn faulty_outputs_of_the_process_can_be_fixed_without_running_anything() {
    let p = failed(
        r#"
        steps: [{id: a, run: sh work; echo n=1 >> $FLOWRUN_OUTPUT}]
        outputs: {n: "${{ steps.a.outputs.typo }}"}
        "#,
        "",
    );
    p.edit("p.yaml", "typo", "n");
    assert_eq!(p.restart(&["--json"]).ok().json()["outputs"]["n"], "1");
    assert_eq!(p.ran(), "");
}

#[test]
fn the_stored_decision_of_an_unedited_failed_step_stands() {
    let p = failed("steps: [{id: a, if: size(glob('flag')) == 0, run: touch flag; sh work}]", "a");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "a");
}

/// Two calls of one child, of which the second failed halfway.
fn calls() -> Project {
    project(
        r#"
        steps:
          - {id: done, call: lib/done.yaml}
          - {id: half, call: lib/half.yaml, with: {early: e1, late: l1}}
        "#,
    )
    .with("lib/done.yaml", "steps: [{id: x, run: sh work x}]")
    .with(
        "lib/half.yaml",
        r#"
        inputs: {early: {}, late: {}}
        steps:
          - {id: y, run: "sh work y-${{ inputs.early }}"}
          - {id: z, run: "sh work z-${{ inputs.late }}"}
        "#,
    )
    .failed_at("z-l1")
}

#[test]
fn edits_that_reach_only_a_childs_unfinished_steps_are_adopted() {
    for (file, old, new, ran) in
        [("lib/half.yaml", "z-", "fixed-", "fixed-l1"), ("p.yaml", "l1", "l2", "z-l2")]
    {
        let p = calls();
        p.edit(file, old, new);
        p.restart(&[]).ok().says(file);
        assert_eq!(p.ran(), ran);
    }
}

#[test]
fn edits_that_reach_a_childs_finished_steps_are_refused() {
    for (file, old, new, named) in [
        ("lib/done.yaml", "work x", "work other", "done"),
        ("lib/done.yaml", "}]", "}, {id: w, run: sh work}]", "done"),
        ("lib/half.yaml", "y-", "other-", "half/y"),
        ("p.yaml", "e1", "e2", "half/y"),
    ] {
        let p = calls();
        p.edit(file, old, new);
        refused(&p, &[]).says(named);
    }
}

#[test]
fn files_that_are_gone_come_from_the_stored_copy_beside_edited_ones() {
    let p = calls();
    fs::remove_file(p.path("p.yaml")).unwrap();
    fs::remove_file(p.path("lib/done.yaml")).unwrap();
    p.edit("lib/half.yaml", "z-", "fixed-");
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "fixed-l1");

    let p = calls();
    fs::remove_dir_all(p.path("lib")).unwrap();
    p.restart(&[]).ok();
    assert_eq!(p.ran(), "z-l1");
}

#[test]
fn status_remembers_that_the_file_was_changed() {
    let p = edited("work c", "work fixed");
    p.restart(&[]).ok();
    p.cli(&["status", "r"]).ok().prints("changed");
}
