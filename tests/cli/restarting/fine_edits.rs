//! Small edits that a restart must notice, and those that it must not mind.

use crate::support::advice::refused;
use crate::support::{Project, each};

#[test]
fn an_edit_that_only_moves_a_boundary_or_changes_a_type_is_an_edit() {
    let rows = [
        ("run: 'echo ${{ 1 }} ${{ 23 }}'", "run: 'echo ${{ 12 }} ${{ 3 }}'"),
        ("set: {n: 1}", "set: {n: '1'}"),
        ("run: echo", "run: echo, shell: [sh, -c]"),
    ];
    each(rows, |(before, after)| {
        let project = Project::new(&format!("steps: [{{id: a, {before}}}, {{id: b, fail: no}}]"));
        project.run(&[]).exits(1);
        project.edit("p.yaml", before, after);
        refused(&project, &[]).says("a has finished");
    });
}

#[test]
fn an_edited_step_that_had_failed_has_its_if_worked_out_again() {
    each(["", "for_each: [1],"], |keys| {
        let project =
            Project::new(&format!("steps: [{{id: a, {keys} if: env.GO == 'yes', run: exit 1}}]"));
        project.shell("GO=yes flowrun run p.yaml --id r").exits(1);
        project.edit("p.yaml", "exit 1", "exit 2");
        project.shell("GO=no flowrun restart r").ok();
        assert_eq!(project.step("a")["status"], "skipped");
    });
}

#[test]
fn an_edited_call_that_had_failed_has_all_of_its_inputs_worked_out_again() {
    let project = Project::new("steps: [{id: c, call: c.yaml, with: {code: 1, who: '${{ env.WHO }}'}}]").with(
        "c.yaml",
        "inputs: {code: {}, who: {}}\nsteps: [{id: a, run: 'echo ${{ inputs.who }} >> log; exit ${{ inputs.code }}'}]",
    );
    project.shell("WHO=first flowrun run p.yaml --id r").exits(1);
    project.edit("p.yaml", "code: 1", "code: 0");
    project.shell("WHO=second flowrun restart r").ok();
    assert_eq!(project.log(), "first second");
}

#[test]
fn what_is_no_change_to_a_restart_does_not_upset_a_job_that_has_succeeded() {
    let edits = [
        ("steps:", "# nightly\ndescription: Nightly\nsteps:"),
        ("id: a,", "id: a, retry: 3, timeout: 1h,"),
        (">> log'", ">> log # note'"),
    ];
    each(edits, |(before, after)| {
        let project = Project::new("steps: [{id: a, run: 'echo a >> log'}]");
        project.run(&["--resume"]).ok();
        project.edit("p.yaml", before, after);
        project.run(&["--resume"]).ok().says("already succeeded");
        project.edit("p.yaml", "}]", "}, {id: b, run: 'true'}]");
        project.run(&["--resume"]).exits(5).says("b is new");
        assert_eq!(project.log(), "a");
    });
}
