//! What flowrun gives `srun` and makes of its answer, with scripts standing in for Slurm.

use crate::support::{Project, each};

/// Notes its arguments and does what `answer` says.
const SRUN: &str = r#"
    #!/bin/sh
    echo "${1#--job-name=}" > name
    echo "$@" > arguments
    . ./answer
"#;

/// Knows the job as number 7, if `state` gives its state.
const SQUEUE: &str = r#"
    #!/bin/sh
    echo squeue >> log
    if test -e state; then echo "7 $(cat state) $(cat name)"; fi
"#;

fn mocked(step: &str, answer: &str) -> Project {
    let project = Project::new(&format!("steps: [{{id: a, run: [prog], {step}}}]"));
    let project = project.with("bin/srun", SRUN).with("bin/squeue", SQUEUE).with("answer", answer);
    project.shell("chmod +x bin/*").ok();
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    project.env("PATH", &path)
}

fn launching(options: &str) -> Project {
    mocked(&format!("launcher: {:?}", Vec::from_iter(format!("srun {options}").split(' '))), "")
}

#[test]
fn only_sruns_own_options_lose_a_job_name() {
    let rows = [
        ("-J mine -Q", "-Q"),
        ("-Jmine --job-name=mine --job-name mine --job-n mine -Q", "-Q"),
        ("-QJmine -lJ mine", "-Q -l"),
        ("--mem 4G -p short -c4 -J mine", "--mem 4G -p short -c4"),
        ("--part short --time 5 -J mine", "--part short --time 5"),
        ("--plugin-image x --plugin-flag -J mine", "--plugin-image x --plugin-flag"),
        ("--comment -Jx -A -Jy -pJz", "--comment -Jx -A -Jy -pJz"),
        ("-J mine apptainer exec IMAGE -Jx -J y", "apptainer exec IMAGE -Jx -J y"),
        ("--exclusive java -Jx --job-name=y", "--exclusive java -Jx --job-name=y"),
        ("--unbuf -K java -Jx", "--unbuf -K java -Jx"),
        ("-Q -- java -Jx", "-Q -- java -Jx"),
    ];
    each(rows, |(given, kept)| {
        let project = launching(given);
        project.run(&[]).ok();
        let name = project.read("name");
        assert!(name.starts_with("flowrun-"), "{name}");
        let expected = format!("--job-name={} --export=ALL {kept} prog\n", name.trim());
        assert_eq!(project.read("arguments"), expected);
    });
}

#[test]
fn inside_an_allocation_one_task_is_asked_for_unless_the_launcher_gives_a_size() {
    let rows = [
        ("--exact -c 4", true),
        ("nice -n 5", true),
        ("--comment -n4", true),
        ("-Qn4", false),
        ("--ntasks-per-node 2", false),
        ("--mem 1G -N 2", false),
        ("--nodelist=a,b", false),
    ];
    each(rows, |(options, asks)| {
        let project = launching(options).env("SLURM_JOB_ID", "7");
        project.run(&[]).ok();
        assert_eq!(project.read("arguments").contains("--ntasks=1 --nodes=1"), asks);
    });
}

#[test]
fn an_ordinary_job_costs_the_controller_no_question() {
    let project = mocked("launcher: [srun]", "echo 'srun: job 7 queued and waiting' >&2");
    project.run(&[]).ok();
    assert_eq!(project.log(), "");
}

#[test]
fn a_job_that_ran_out_of_memory_says_so() {
    let rows = [
        (Some("OUT_OF_MEMORY"), ""),
        (Some("COMPLETING"), "error: Detected 1 oom_kill event in StepId=7.0. Some of the step"),
        (Some("COMPLETING"), "error: Detected 2 oom-kill event(s) in StepId=7.0 cgroup."),
        (Some("FAILED"), "error: StepId=7.0 exceeded memory limit (9 > 8), being killed"),
        (None, "srun: error: node: task 0: Out Of Memory"),
    ];
    each(rows, |(state, line)| {
        let answer = format!("echo '{line}' >&2; exit 1");
        let project = mocked("launcher: [srun], ok_exit_codes: [0, 1]", &answer);
        state.inspect(|state| project.write("state", state));
        project.run(&[]).exits(1).says("it ran out of memory");
        assert_eq!(project.state()["error"]["exit_code"], 1);
    });
}

#[test]
fn a_notice_counts_unless_it_is_old_or_about_something_else() {
    let rows = [
        (Some("COMPLETING"), "7.0", "now", 1),
        (None, "7.0", "now", 1),
        (Some("COMPLETED"), "6.0", "now", 0),
        (Some("COMPLETED"), "7.1", "now", 0),
        (Some("COMPLETED"), "7.0", "last week", 0),
        (None, "7.0", "last week", 0),
    ];
    each(rows, |(state, id, when, code)| {
        let answer = format!(
            "echo \"slurmstepd: error: *** STEP {id} ON node CANCELLED AT \
             $(date -d '{when}' +%FT%T) DUE TO TIME LIMIT ***\" >&2"
        );
        let project = mocked("launcher: [srun], secret: true", &answer);
        state.inspect(|state| project.write("state", state));
        let run = project.run(&[]).exits(code);
        assert_eq!(run.stderr.contains("it reached its time limit"), code == 1);
    });
}

#[test]
fn sruns_own_word_counts_for_a_job_that_was_killed_before_its_nodes_notice() {
    each([(137, 1), (0, 0)], |(exit, code)| {
        let answer = format!("echo 'srun: Job step aborted: Waiting' >&2; exit {exit}");
        let project = mocked("launcher: [srun], ok_exit_codes: [0, 137]", &answer);
        let run = project.with("state", "COMPLETING").run(&[]).exits(code);
        assert_eq!(run.stderr.contains("it was cancelled"), code == 1);
    });
}
