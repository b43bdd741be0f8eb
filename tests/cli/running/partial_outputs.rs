//! A step's own handlers see the outputs that it wrote, however it ended.

use nix::sys::signal::Signal;

use crate::support::{Project, each, gated};

fn creating(keys: &str, then: &str) -> Project {
    gated(&format!(
        r#"
        steps:
          - id: up
            run: echo vm=i-7 >> "$FLOWRUN_OUTPUT"; echo up >> log; {then}
            finally: [{{id: down, undoes: [], run: "echo ${{{{ steps.up.outputs.vm == 'i-7' }}}} >> log"}}]
            {keys}
        "#
    ))
}

#[test]
fn after_a_failure_or_a_timeout() {
    let rows = [
        ("", "false"),
        ("", "echo nonsense >> $FLOWRUN_OUTPUT"),
        ("secret: true", "false"),
        ("repeat: {until: 'true', max: 2}", "false"),
        ("for_each: [1]", "false"),
        ("timeout: 1s", "sh await never"),
    ];
    each(rows, |(keys, then)| {
        let project = creating(keys, then);
        project.run(&[]).exits(1);
        assert_eq!(project.log(), "up true");
        assert_eq!(project.step("up")["outputs"], serde_json::json!({}));
    });
}

#[test]
fn after_a_signal_or_a_crash_and_a_cancel() {
    each([Signal::SIGTERM, Signal::SIGKILL], |signal| {
        let project = creating("", "sh await never");
        let runner = project.start(&[]);
        project.until_logged("up");
        runner.stop(signal);
        project.cli(&["cancel", "r"]).ok();
        assert_eq!(project.log(), "up true");
    });
}

#[test]
fn later_steps_do_not_see_them() {
    let project = Project::new(
        r#"
        steps:
          - id: up
            run: echo vm=i-7 >> "$FLOWRUN_OUTPUT"; false
            catch: [{id: down, run: "echo ${{ steps.up.outputs.vm }}"}]
          - {id: later, run: "echo ${{ has(steps.up.outputs.vm) }}"}
        "#,
    );
    assert_eq!(project.run(&[]).ok().stdout, "i-7\nfalse\n");
}
