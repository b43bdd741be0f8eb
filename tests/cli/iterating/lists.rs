//! Where a loop's list is worked out.

use crate::support::{Project, each};

#[test]
fn a_list_is_worked_out_in_the_steps_folder_and_environment() {
    let rows = [
        ("defaults: {working_dir: sub}", "glob('*.csv')", ""),
        ("", "glob('*.csv')", "working_dir: sub"),
        ("defaults: {working_dir: sub}", "[env.FILE]", "env: {FILE: a.csv}"),
    ];
    each(rows, |(top, list, key)| {
        let process = format!(
            "
            {top}
            steps:
              - id: b
                for_each: ${{{{ {list} }}}}
                run: cat ${{{{ item }}}}
                {key}
            "
        );
        Project::new(&process).with("sub/a.csv", "found").run(&[]).ok().prints("found");
    });
}
