//! What a step can do on the runner's machine, it can do on a node.

use serde_json::json;

use super::cluster::{Cluster, squeue};
use crate::launching::files_holding;
use crate::support::until;

const SRUN: &[&str] = &["--launcher", "srun"];

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn values_streams_outputs_and_exit_codes_pass_through_srun() {
    let cluster = Cluster::new(
        r#"
        inputs: {text: {default: "a,b \"c\" $(id)\nd"}}
        steps:
          - id: a
            working_dir: sub
            env: {WHO: node}
            stdin: fed
            ok_exit_codes: [3]
            run: |
              test -n "$SLURM_JOB_ID"
              test ! -e "$FLOWRUN_STATE_DIR"
              printf %s ${{ inputs.text }} > text
              echo "$WHO $(cat)"
              echo grumble >&2
              echo answer=42 >> "$FLOWRUN_OUTPUT"
              exit 3
          - id: b
            run: [sh, -c, 'echo "$*" >> log; exit 7', sh, "${{ steps.a.stdout }}", ":", "${{ steps.a.outputs.answer }}"]
        "#,
    );
    cluster.touch("sub/text");
    cluster.run(SRUN).exits(1).prints("node fed\n").says("grumble");
    assert_eq!(cluster.read("sub/text"), "a,b \"c\" $(id)\nd");
    assert_eq!(cluster.log(), "node fed : 42");
    assert_eq!(cluster.state()["error"]["exit_code"], 7);
    let logs = cluster.cli(&["logs", "r", "a"]).ok().prints("node fed\n");
    assert!((logs.stdout + &logs.stderr).contains("grumble"));
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_script_too_long_for_an_argument_reaches_the_node() {
    let padding = "x".repeat(200_000);
    let cluster = Cluster::new(&format!("steps: [{{id: a, run: 'echo ran >> log # {padding}'}}]"));
    cluster.run(SRUN).ok();
    assert_eq!(cluster.log(), "ran");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn retries_get_more_memory_obey_control_lines_and_keep_the_checkpoint() {
    let cluster = Cluster::new(
        r#"
        steps:
          - id: a
            launcher: [srun, "--mem=${{ attempt * 100 }}M"]
            retry: {count: 5, interval: 0}
            run: |
              squeue --noheader --jobs="$SLURM_JOB_ID" --format=%m >> "$FLOWRUN_CHECKPOINT"
              case $FLOWRUN_ATTEMPT in
                1) exit 1;;
                2) printf 'on_failure=fail\nmessage=out of licences\n' >> "$FLOWRUN_CONTROL"; exit 1;;
              esac
              cp "$FLOWRUN_CHECKPOINT" log
        "#,
    );
    cluster.run(&[]).exits(1).says("out of licences");
    assert_eq!(cluster.step("a")["attempts"], 2);
    cluster.restart(&[]).ok();
    assert_eq!(cluster.log(), "100M 200M 300M");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn secrets_reach_the_node_but_no_output_file_or_job_record() {
    let cluster = Cluster::new(
        r#"
        secrets: [TOKEN]
        steps:
          - id: login
            secret: true
            run: echo "key=$TOKEN-key" | tr a-z A-Z >> "$FLOWRUN_OUTPUT"
          - id: use
            run: |
              echo "using" ${{ secrets.TOKEN }} ${{ steps.login.outputs.KEY }} | tee /dev/stderr | wc -c > log
              scontrol show job "$SLURM_JOB_ID" > job
        "#,
    )
    .env("TOKEN", "hunter2");
    let run = cluster.run(SRUN).ok().says("using");
    assert_eq!(cluster.log(), "using hunter2 HUNTER2-KEY\n".len().to_string());
    assert!(cluster.read("job").contains("JobName=flowrun-"));
    for secret in ["hunter2", "HUNTER2"] {
        assert!(!run.stderr.contains(secret), "{}", run.stderr);
        let files = [cluster.dir(), cluster.runner_only()].map(|dir| files_holding(dir, secret));
        assert!(files.concat().is_empty(), "{files:?}");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn the_job_bears_flowruns_name_however_srun_is_written() {
    for launcher in [
        "srun -J mine",
        "srun -Jmine --quiet",
        "srun --job-name mine",
        "srun --job-name=mine env A=b",
        "env A=b /usr/bin/srun",
    ] {
        let cluster = Cluster::new("steps: [{id: a, run: printenv SLURM_JOB_NAME}]");
        cluster.run(&["--launcher", launcher]).ok().prints("flowrun-");
    }
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn values_arrive_though_an_enclosing_job_exports_nothing() {
    let cluster = Cluster::new("steps: [{id: a, run: 'echo n=${{ 6 * 7 }} >> $FLOWRUN_OUTPUT'}]")
        .env("SLURM_EXPORT_ENV", "NONE");
    cluster.run(SRUN).ok();
    assert_eq!(cluster.step("a")["outputs"], json!({"n": "42"}));
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_refused_job_fails_in_slurms_words_and_restarts_with_another_launcher() {
    let cluster = Cluster::new("steps: [{id: a, run: echo ran >> log}]");
    let run = cluster.run(&["--quiet", "--launcher", "srun --partition=absent"]);
    run.exits(1).says("invalid partition");
    cluster.restart(SRUN).ok();
    assert_eq!(cluster.log(), "ran");
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn a_loop_of_200_fails_midway_and_submits_only_its_unfinished_items_on_restart() {
    let cluster = Cluster::new(
        r#"
        steps:
          - id: each
            for_each: ${{ range(200) }}
            concurrency: 16
            launcher: [srun, --quiet, "--comment=${{ run.id }}-item-${{ item }}"]
            run: |
              test ${{ item }} != 100 || test -e fixed
              echo square=${{ item * item }} >> "$FLOWRUN_OUTPUT"
        outputs:
          squares: ${{ steps.each.results.map(result, int(result.outputs.square)) }}
        "#,
    );
    // By the controller's own record, which keeps a finished job for five minutes.
    let submitted = || {
        let comments = squeue(&["--states=all", "--format=%k"]);
        let item = |comment: &String| comment.strip_prefix("r-item-")?.parse().ok();
        let mut items: Vec<u32> = comments.iter().filter_map(item).collect();
        items.sort();
        items
    };
    cluster.run(&["--jobs", "16"]).exits(1).says("each[100]");
    assert!((101..200).contains(&submitted().len()), "{:?}", submitted());
    cluster.touch("fixed");
    let run = cluster.restart(&["--json"]).ok().json();
    assert_eq!(submitted(), Vec::from_iter((0..=100).chain(100..200)));
    assert_eq!(run["outputs"]["squares"], json!(Vec::from_iter((0..200).map(|n| n * n))));
    until("an empty queue", || squeue(&[]).is_empty());
}

#[test]
#[ignore = "needs tests/slurm-cluster"]
fn the_cluster_example_runs_under_srun() {
    let cluster = Cluster::new("");
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/processes/cluster/primes.yaml");
    let run = cluster.cli(&["run", example, "--launcher", "srun --mem=100M"]);
    run.ok().prints("78498 primes below 1000000");
}
