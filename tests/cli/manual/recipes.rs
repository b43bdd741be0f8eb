//! The commands of the recipes for CI and cron continue a job that has failed.

use std::time::{Duration, Instant};

use nix::sys::signal::Signal::{SIGINT, SIGKILL, SIGTERM};
use serde_json::Value;

use super::pages::Page;
use crate::support::{Project, alive, until};

const PROCESS: &str = "
    steps:
      - {id: build, run: echo build >> log; mkdir -p out; echo app > out/app}
      - {id: test, run: echo test >> log; cat out/app fixed}
";

fn block(page: &str, language: &str, holding: &str) -> String {
    let page = Page::named(page);
    let blocks = page.blocks();
    let found = blocks.iter().find(|b| b.language == language && b.text.contains(holding));
    found.unwrap_or_else(|| panic!("no recipe with {holding}")).text.into()
}

fn workflow(holding: &str) -> Value {
    serde_yaml::from_str(&block("docs/ci.md", "yaml", holding)).unwrap()
}

/// A crontab's command, as cron hands it to the shell, for the current folder and `PATH`.
fn cron_command(page: &str, holding: &str) -> String {
    let crontab = block(page, "crontab", holding);
    let line = crontab.lines().find(|line| line.contains(holding)).unwrap();
    assert!(!line.replace("\\%", "").contains('%'), "cron takes a bare % for a line break");
    line.split_once("&& ").unwrap().1.replace("\\%", "%").replace("/usr/local/bin/", "")
}

fn carry_over(cached: &[&str], from: &Project, to: &Project) {
    let mut copy = from.program("cp");
    assert!(copy.arg("-r").args(cached).arg(to.dir()).status().unwrap().success());
}

/// Fails on one machine, and gives a second one that has only the cached paths and has gone on.
fn tried_twice(command: &str, cached: &[&str], id_variable: &str) -> Project {
    let machine = || Project::empty().with("ci.yaml", PROCESS).env(id_variable, "41");
    let (first, second) = (machine(), machine().with("fixed", ""));
    first.shell(command).exits(1);
    carry_over(cached, &first, &second);
    second.shell(command).ok();
    assert_eq!((first.log(), second.log()), ("build test".into(), "test".into()));
    second
}

#[test]
fn a_github_job_goes_on_from_its_cache() {
    let workflow = workflow("runs-on:");
    let [.., restore, run, save] = &workflow["jobs"]["build"]["steps"].as_array().unwrap()[..]
    else {
        panic!("{workflow}")
    };
    assert_eq!(restore["with"]["path"], save["with"]["path"]);
    let cached: Vec<_> = save["with"]["path"].as_str().unwrap().lines().collect();
    tried_twice(run["run"].as_str().unwrap(), &cached, "GITHUB_RUN_ID");
}

#[test]
fn a_cancelled_github_job_has_stopped_when_its_cache_is_saved_and_deploys_once() {
    let process = "
        steps:
          - {id: build, run: echo build >> log; mkdir out}
          - id: test
            run: trap '' INT TERM; echo $$ > pid; echo test >> log; test -e fixed || sleep 60
          - {id: deploy, run: echo deploy >> log}
    ";
    let workflow = workflow("runs-on:");
    let [.., run, save] = &workflow["jobs"]["build"]["steps"].as_array().unwrap()[..] else {
        panic!("{workflow}")
    };
    let machine = || {
        let project = Project::empty().with("ci.yaml", process).env("GITHUB_RUN_ID", "41");
        project.with("step.sh", run["run"].as_str().unwrap())
    };
    let (first, second) = (machine(), machine().with("fixed", ""));
    // GitHub runs a step from a file, and signals that shell alone.
    let mut shell = first.bash(&["-e", "step.sh"]);
    first.until_logged("test");
    for (signal, patience) in [(SIGINT, 7500), (SIGTERM, 2500), (SIGKILL, 0)] {
        if !shell.has_ended() {
            shell.signal(signal);
        }
        let next = Instant::now() + Duration::from_millis(patience);
        until("GitHub's next move", || shell.has_ended() || Instant::now() > next);
    }
    shell.wait().exits(130);
    assert!(!alive(&first.read("pid")));

    let cached: Vec<_> = save["with"]["path"].as_str().unwrap().lines().collect();
    carry_over(&cached, &first, &second);
    second.bash(&["-e", "step.sh"]).wait().ok();
    assert_eq!((first.log(), second.log()), ("build test".into(), "test deploy".into()));
}

#[test]
fn a_gitlab_script_ends_in_time_for_its_cache_to_be_saved() {
    let job = &workflow("script:")["build"];
    let duration = |value: &Value| humantime::parse_duration(value.as_str().unwrap()).unwrap();
    assert!(duration(&job["variables"]["RUNNER_SCRIPT_TIMEOUT"]) < duration(&job["timeout"]));
}

#[test]
fn systemd_neither_signals_the_steps_nor_stops_the_scheduler_for_one_of_them() {
    let unit = block("docs/scheduler.md", "ini", "[Service]");
    let service = unit.split("\n[").find(|section| section.starts_with("Service]")).unwrap();
    for setting in ["KillMode=mixed", "OOMPolicy=continue"] {
        assert!(service.lines().any(|line| line == setting), "no {setting}");
    }
}

#[test]
fn a_gitlab_job_goes_on_from_its_cache_and_leaves_its_report() {
    let job = &workflow("script:")["build"];
    let cached = job["cache"]["paths"].as_array().unwrap();
    let cached: Vec<_> = cached.iter().filter_map(Value::as_str).collect();
    let second = tried_twice(job["script"][1].as_str().unwrap(), &cached, "CI_PIPELINE_ID");
    let report = second.read(job["artifacts"]["reports"]["junit"].as_str().unwrap());
    assert!(report.contains(r#"tests="2""#) && report.contains(r#"failures="0""#), "{report}");
}

#[test]
fn a_cron_job_goes_on_until_it_has_succeeded_and_then_rests() {
    let project = Project::empty().with("nightly.yaml", PROCESS);
    // The day must not change in the middle of the test.
    let command = format!("date() {{ echo today; }}; {}", cron_command("docs/ci.md", "--resume"));
    project.shell(&command).exits(1);
    project.touch("fixed");
    project.shell(&command).ok();
    assert_eq!(project.shell(&command).ok().stderr, "");
    assert_eq!(project.log(), "build test test");
    project.shell(&cron_command("docs/ci.md", "prune")).ok();
    project.cli(&["status", "nightly-today"]).ok();
}

#[test]
fn a_scheduler_under_cron_carries_a_detached_run_on() {
    let project = Project::new(PROCESS).with("fixed", "");
    project.run(&["--detach"]).ok();
    project.shell(&cron_command("docs/scheduler.md", "scheduler")).ok();
    assert_eq!(project.state()["status"], "succeeded");
}
