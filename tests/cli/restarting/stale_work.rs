//! A restart does not build on work that a change has made stale, however indirectly.

use crate::support::advice::refused;
use crate::support::work::{Work, failed};
use crate::support::{Project, each};

#[test]
fn an_input_cannot_slip_past_finished_work_through_a_step_that_is_redone() {
    each(["rerun_on_restart: true", "creates: [app]"], |key| {
        let process = format!(
            "
            inputs: {{db: {{default: staging}}}}
            steps:
              - {{id: login, {key}, run: 'touch app; echo ${{{{ inputs.db }}}}'}}
              - {{id: migrate, run: 'sh work migrate-${{{{ steps.login.stdout }}}}'}}
              - {{id: load, run: sh work}}
            "
        );
        let p = failed(&process, "load");
        p.shell("rm app").ok();
        refused(&p, &["--set", "db=prod"]).says("migrate");
        p.restart(&["--set", "db=prod", "--from", "login"]).ok();
        assert_eq!(p.ran(), "migrate-prod load");
    });
}

#[test]
fn a_calls_input_that_also_reads_the_environment_follows_a_step_that_is_redone() {
    let p = Project::new(
        "
        steps:
          - {id: tmp, rerun_on_restart: true, run: echo x >> count; wc -l < count}
          - {id: c, call: c.yaml, with: {d: '${{ env.BASE }}/${{ steps.tmp.stdout }}'}}
        ",
    )
    .with("c.yaml", "inputs: {d: {}}\nsteps: [{id: a, run: 'echo ${{ inputs.d }} >> log; false'}]")
    .env("BASE", "base");
    p.run(&[]).exits(1);
    p.restart(&[]).exits(1);
    assert_eq!(p.log(), "base/1 base/2");
}

#[test]
fn a_new_step_before_a_half_finished_block_is_refused() {
    let process = "steps: [{id: b, steps: [{id: build, run: sh work}, {id: t, run: sh work}]}]";
    let p = failed(process, "b/t");
    p.edit("p.yaml", "[{id: b,", "[{id: patch, run: sh work}, {id: b,");
    refused(&p, &[]).says("--from patch");
    p.restart(&["--from", "patch"]).ok();
    assert_eq!(p.ran(), "patch b/build b/t");
}

#[test]
fn what_a_handler_undid_is_not_forgotten_when_it_is_renamed_or_removed() {
    let finally = "finally: [{id: down, run: 'true', undoes: [up]}]";
    each([String::new(), finally.replace("down", "stop")], |edited| {
        let steps = "steps: [{id: up, run: sh work}, {id: test, run: sh work}]";
        let p = failed(&format!("{steps}\n{finally}"), "test");
        p.edit("p.yaml", finally, &edited);
        p.restart(&[]).ok();
        assert_eq!(p.ran(), "up test");
    });
}

#[test]
fn a_failed_finally_that_is_removed_leaves_the_status() {
    let finally = "finally: [{id: f, run: sh work, undoes: []}]";
    let p = failed(&format!("steps: [{{id: a, run: sh work}}]\n{finally}"), "@finally/f");
    p.edit("p.yaml", finally, "");
    p.restart(&[]).ok();
    let state = p.state();
    let mut steps = state["steps"].as_array().unwrap().iter();
    assert!(steps.all(|step| step["status"] != "failed"), "{state:#}");
}

#[test]
fn a_path_that_a_step_should_create_and_does_not_is_a_warning() {
    let p = Project::new("steps: [{id: a, run: touch a.o, creates: ['*.o']}]");
    p.run(&[]).ok().says("warning").says("*.o");
}

const PAY: &str = "
    steps:
      - {id: a, run: sh work}
      - {id: pay, restartable: false, run: sh work; echo rc=R1 >> $FLOWRUN_OUTPUT}
      - {id: z, run: 'sh work z-${{ steps.pay.outputs.rc }}'}
";

#[test]
fn renaming_a_step_that_is_not_safe_to_repeat_does_not_repeat_it() {
    let p = failed(PAY, "pay");
    p.write("p.yaml", &PAY.replace("pay", "charge"));
    refused(&p, &[]).says("pay");
}

#[test]
fn skipping_a_step_that_had_succeeded_keeps_its_outputs() {
    let p = failed(PAY, "z-R1");
    p.restart(&["--from", "a", "--skip", "pay"]).ok();
    assert_eq!(p.ran(), "a z-R1");
}

#[test]
fn an_output_that_a_skip_forgot_can_be_given_later() {
    let p = failed(PAY, "pay");
    p.restart(&["--skip", "pay"]).exits(1);
    p.restart(&["--skip", "pay", "--output", "rc=R2"]).ok();
    assert_eq!(p.ran(), "z-R2");
}
