//! What the pages state in prose, where no transcript shows it.

use crate::support::Project;

#[test]
fn expressions_have_the_functions_and_the_strictness_that_the_reference_gives() {
    let table = [
        ("has(steps.a.outputs.n)", "true"),
        ("has(steps.a.outputs.other)", "false"),
        ("has(env.NOT_SET_ANYWHERE)", "false"),
        ("steps.a.outputs.n == '3'", "true"),
        ("int(steps.a.outputs.n) == 3", "true"),
        ("' a,b '.trim().replace('b', 'c').split(',').join('-')", "a-c"),
        ("[[3, 1], [3]].flatten().distinct().sort()", "[1,3]"),
        ("'%d'.format([7])", "7"),
    ];
    let lines: String = table.iter().map(|(it, _)| format!("    echo ${{{{ {it} }}}}\n")).collect();
    let first = "- {id: a, run: echo n=3 > $FLOWRUN_OUTPUT}";
    let project = Project::new(&format!("steps:\n{first}\n- id: b\n  run: |\n{lines}"));
    let printed = project.run(&[]).ok().stdout;
    assert_eq!(printed.lines().collect::<Vec<_>>(), table.map(|(_, value)| value));
}

#[test]
fn a_retry_with_no_count_does_not_retry_and_says_so() {
    let project = Project::new("steps: [{id: a, run: echo a >> log; false, retry: {interval: 0}}]");
    project.run(&[]).exits(1).says("`count`");
    assert_eq!(project.log(), "a");
}

#[test]
fn a_failure_is_told_before_its_catch_starts() {
    let project = Project::new("steps: [{id: a, run: exit 7, catch: [{id: c, run: 'true'}]}]");
    let said = project.run(&[]).ok().stderr;
    assert!(said.split_once("a/@catch/c").unwrap().0.contains("code 7"), "{said}");
}

#[test]
fn a_dash_reads_the_process_from_stdin() {
    Project::empty()
        .shell("echo 'steps: [{id: a, run: echo hi}]' | flowrun run -")
        .ok()
        .prints("hi");
}
