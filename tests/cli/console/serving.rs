//! The command itself: its link, its token, its scheduler and its end.

use nix::sys::signal::Signal;

use super::{Console, FAILING, failed};
use crate::support::{Project, until};

#[test]
fn stdout_holds_only_the_link_while_the_scheduler_works() {
    let project = Project::new("steps: [{id: a, run: echo spoken}]");
    let console = Console::start(&project);
    project.run(&["--detach"]).ok();
    console.until_run("r", "succeeded");
    let ended = console.server.stop(Signal::SIGTERM).ok().says("spoken");
    assert_eq!(ended.stdout, format!("{}\n", console.link));
}

#[test]
fn each_start_draws_a_long_new_token() {
    let project = Project::empty().env("FLOWRUN_TOKEN", "");
    let (first, second) = (Console::start(&project), Console::start(&project));
    assert!(first.token().len() >= 32 && first.token() != second.token());
    second.send("GET", "/", &[("Cookie", &first.cookie)], "").is(401);
}

#[test]
fn a_given_token_reaches_no_step_and_no_log() {
    let project = Project::new("steps: [{id: a, run: 'env; echo ${{ to_json(env) }}'}]")
        .env("FLOWRUN_TOKEN", "open sesame;&=");
    let console = Console::start(&project);
    console.send("GET", "/", &[("Authorization", "Bearer open sesame;&=")], "").is(200);
    project.run(&["--detach"]).ok();
    console.until_run("r", "succeeded");
    let log = project.cli(&["logs", "r"]).ok().prints("FLOWRUN_RUN_ID").stdout;
    let said = console.server.stop(Signal::SIGTERM).ok().stderr;
    assert!(!log.contains("sesame") && !said.contains("sesame"), "{said}");
}

#[test]
fn an_address_that_is_taken_or_wrong_is_bad_usage() {
    let project = Project::empty();
    let console = Console::start(&project);
    project.cli(&["serve", "--listen", &console.address]).exits(2).says("cannot listen on");
    project.cli(&["serve", "--listen", "7070"]).exits(2).says("ADDRESS:PORT");
    project.cli(&["serve", "--help"]).ok().prints("127.0.0.1:7070");
}

#[test]
fn a_signal_stops_it_cleanly_after_a_retry_and_the_next_start_goes_on() {
    let hangs = "test -e fixed; test -e again || { echo hangs >> log; sleep 100; };";
    let (project, console) = failed(&FAILING.replace("test -e fixed;", hangs));
    project.touch("fixed");
    console.submit(&console.page("/retry?run=r"), "").is(303);
    project.until_logged("hangs");
    console.server.stop(Signal::SIGTERM).ok();
    project.touch("again");
    let _console = Console::start(&project);
    until("the run to end", || project.log() == "build hangs pay ship");
}
