//! All of a step's expressions see its `env` and `working_dir`.

use serde_json::json;

use super::one_step;
use crate::support::each;

const SEES: &str = "size(glob('here')) == 1 && env.OWN == 'yes'";

#[test]
fn every_key_of_a_step_sees_the_same() {
    let count = format!("${{{{ {SEES} ? 1 : 0 }}}}");
    let logs = "echo ran >> ../log";
    let fails_once = "test $FLOWRUN_ATTEMPT = 2; echo ran >> ../log";
    let steps = [
        json!({"run": logs, "if": SEES}),
        json!({"run": logs, "if": SEES, "for_each": [1]}),
        json!({"run": logs, "for_each": format!("${{{{ {SEES} ? [1] : [] }}}}"), "concurrency": count}),
        json!({"run": logs, "repeat": {"until": SEES, "max": count}}),
        json!({"run": fails_once, "retry": {"count": count, "when": SEES, "interval": 0}}),
    ];
    each(steps, |mut step| {
        (step["working_dir"], step["env"]) = (json!("sub"), json!({"OWN": "yes"}));
        let project = one_step(step).with("sub/here", "");
        project.run(&[]).ok();
        assert_eq!(project.log(), "ran");
    });
}

#[test]
fn a_list_sees_the_parts_that_do_not_depend_on_the_item() {
    let env = json!({"NAME": "${{ item }}", "FIRST": "${{ glob('*')[0] }}"});
    let step = json!({"for_each": "${{ glob('*') }}", "working_dir": "sub", "env": env, "run": "echo $NAME $FIRST"});
    assert_eq!(one_step(step).with("sub/x", "").run(&[]).ok().stdout, "x x\n");
    let step = json!({"for_each": "${{ glob('s*') }}", "env": {"D": "${{ item }}"}, "working_dir": "${{ env.D }}", "run": "ls"});
    assert_eq!(one_step(step).with("sub/x", "").run(&[]).ok().stdout, "x\n");
}

#[test]
fn a_glob_does_not_look_elsewhere_if_the_directory_cannot_be_worked_out() {
    let step = json!({"if": "glob('*') == []", "working_dir": "${{ env.ABSENT }}", "run": "true"});
    one_step(step).run(&[]).exits(1).says("ABSENT");
}
