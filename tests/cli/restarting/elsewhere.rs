//! A restart that finds itself in another folder, or with another file, says so.

use crate::support::Project;
use crate::support::advice::harmless;
use crate::support::work::failed;

const FAILING: &str = "steps: [{id: a, run: exit 1}]";

#[test]
fn resume_refuses_a_run_of_another_file() {
    let p = failed("steps: [{id: a, run: sh work}]", "a")
        .with("q.yaml", "steps: [{id: b, run: sh work}]");
    harmless(&p, &["run", "q.yaml", "--id", "r", "--resume"]).exits(5).says("p.yaml");
}

#[test]
fn resume_from_another_folder_names_the_one_that_it_works_in() {
    let p = Project::empty().with("first/p.yaml", FAILING).with("second/p.yaml", FAILING);
    let resume = |folder: &str| {
        p.shell(&format!("cd {folder}; flowrun run p.yaml --id r --resume --state-dir ../state"))
    };
    resume("first").exits(1);
    resume("second").says("first, where it was started");
    p.shell("rm -r first").ok();
    p.shell("flowrun restart r --state-dir state").exits(5).says("is gone").says("--resume");
    resume("second").exits(1).says("has moved to").says("exited with code 1");
}

#[test]
fn a_restart_in_a_copy_says_where_the_project_was() {
    let p = Project::empty().with("original/p.yaml", FAILING);
    p.shell("cd original; flowrun run p.yaml --id r").exits(1);
    p.shell("cp -a original copy; cd copy; flowrun restart r").exits(1).says("original");
}

#[test]
fn resume_reads_the_process_from_stdin_each_time() {
    let p = Project::new("steps: [{id: a, run: test -e ok}]");
    let resume = "flowrun run --id r --resume - < p.yaml";
    p.shell(resume).exits(1);
    p.touch("ok");
    p.shell(resume).ok();
    p.shell(resume).ok();
}
