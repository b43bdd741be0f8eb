//! An operator's day, in a real browser.

use serde_json::json;

use super::webdriver::Browser;
use super::{APPROVAL, Console, FAILING, failed};
use crate::support::Project;

const ENTER: char = '\u{e007}';
const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script>";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_operator_logs_in_finds_an_incident_retries_it_and_sees_the_run_succeed() {
    let (project, console) =
        failed(&FAILING.replace("the card is declined", &format!("'{MARKUP}'")));
    let browser = Browser::start();
    browser.open(&console.origin());
    browser.type_into("token", &format!("wrong{ENTER}"));
    browser.until_shown("main", "That is not the token");
    browser.type_into("token", &format!("{}{ENTER}", console.token()));
    browser.until_shown("article", MARKUP);
    assert_eq!(browser.evaluate("[location.search, document.cookie]"), json!(["", ""]));
    // The refusals above are in its log.
    browser.complaints();

    browser.click("pay");
    browser.until_shown("#log", MARKUP);
    assert_eq!(browser.evaluate("document.querySelectorAll('main img, main script').length"), 0);

    project.touch("fixed");
    browser.click("Retry…");
    browser.until_shown("table", "it failed");
    browser.click("Retry now");
    browser.until_shown("h1", "succeeded");
    assert_eq!(project.log(), "build pay ship");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_operator_approves_a_wait_and_follows_a_log() {
    let talks = "
      - id: talk
        timeout: 2m
        run: seq 500; until test -e more; do sleep 0.05; done; echo later";
    let project = Project::new(&format!("{APPROVAL}{talks}"));
    project.run(&[]).exits(3);
    let (console, browser) = (Console::start(&project), Browser::start());
    browser.open(&console.link);
    browser.click("Runs");
    browser.click("r");
    browser.type_into("outputs", "by=ada");
    // What was typed outlives an update of the page.
    project.write("q.yaml", FAILING);
    project.cli(&["run", "q.yaml"]).exits(1);
    browser.until_shown(".count", "1");
    browser.click("Send approve");
    project.until_logged("ada");

    browser.click("talk");
    browser.until_shown("#log", "500");
    project.touch("more");
    browser.until_shown("#log", "later");
    browser.until_shown("h1", "succeeded");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn several_incidents_are_retried_from_a_phone_on_which_every_page_fits() {
    let (project, console) = failed(&FAILING.replace("declined", &"long".repeat(60)));
    project.cli(&["run", "p.yaml", "--id", &"s".repeat(120)]).exits(1);
    let browser = Browser::start();
    browser.emulate_phone();
    browser.open(&console.link);
    for page in ["runs", "runs/r", "runs/last/step?path=pay", "runs/last/cancel", "retry?run=r", ""]
    {
        browser.open(&format!("{}/{page}", console.origin()));
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth"), 360, "{page}");
    }
    project.touch("fixed");
    browser.click("Select all");
    browser.click("Retry selected…");
    browser.click("Retry 2 runs");
    console.until_run("r", "succeeded");
    console.until_run("last", "succeeded");
    drop(console);
    browser.until_shown("#stale:not([hidden])", "stopped updating");
}
