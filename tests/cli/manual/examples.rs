//! Runs each example under `processes/`, and looks at what it has made.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;

use super::{clone, files_in, read};
use crate::support::{Finished, Project};

struct Example {
    project: Project,
    file: String,
}

impl Example {
    #[track_caller]
    fn run(&self, args: &[&str]) -> Finished {
        self.project.cli(&[&["run", &self.file, "--id", "r"], args].concat())
    }
}

fn check(file: &str, test: fn(&Example, &Project)) {
    let project = clone().env("no_proxy", "127.0.0.1").env("NO_PROXY", "127.0.0.1");
    let example = Example { project, file: format!("processes/{file}") };
    test(&example, &example.project);
    let written = "find . -type f ! -path './out/*' ! -path './.flowrun/*' -printf '%P\\n'";
    let written = example.project.shell(written).ok().stdout;
    let written: BTreeSet<_> = written.lines().map(String::from).collect();
    assert_eq!(written, files_in("processes", ".yaml").into_iter().collect(), "outside out/");
}

macro_rules! examples {
    ($($test:ident: $file:literal => $check:ident,)*) => {
        const COVERED: &[&str] = &[$($file),*];
        $(#[test]
        fn $test() {
            check($file, $check);
        })*
    };
}

examples! {
    an_archive_is_published_whole: "archive.yaml" => archive,
    a_report_is_delivered_without_counting_again: "report.yaml" => report,
    an_order_ships_in_spite_of_three_troubles: "order.yaml" => order,
    an_order_is_wrapped_if_there_is_paper: "order.yaml" => wrapped_order,
    awkward_names_are_converted_and_a_restart_does_only_the_bad_file: "convert.yaml" => convert,
    a_backfill_gets_every_row_once: "backfill.yaml" => backfill,
    a_notice_is_published_only_after_approval: "approval.yaml" => approval,
    a_web_service_that_is_down_is_left_to_the_scheduler: "web-service.yaml" => web_service,
    primes_are_counted_without_a_cluster: "cluster/primes.yaml" => primes,
}

#[test]
fn every_example_is_run_here_or_called_by_one_that_is() {
    let mut covered = BTreeSet::new();
    for file in COVERED.iter().map(|file| Path::new("processes").join(file)) {
        let text = read(file.to_str().unwrap());
        let calls = text.lines().filter_map(|line| line.trim().strip_prefix("call: "));
        covered.extend(calls.map(|child| file.with_file_name(child)));
        covered.insert(file);
    }
    assert_eq!(covered, files_in("processes", ".yaml").into_iter().map(Into::into).collect());
}

#[test]
fn git_ignores_what_the_examples_write() {
    assert!(read(".gitignore").lines().any(|line| line.trim_matches('/') == "out"));
}

#[test]
fn the_first_command_of_the_readme_works() {
    let readme = read("README.md");
    let first = readme.lines().find_map(|line| line.strip_prefix("cargo run --release -- "));
    clone().shell(&format!("flowrun {}", first.unwrap())).ok().prints(": OK");
}

fn archive(example: &Example, project: &Project) {
    let outputs = &example.run(&["--json"]).ok().json()["outputs"];
    let [published, sum] = ["published", "sha256"].map(|name| outputs[name].as_str().unwrap());
    project.shell(&format!("sha256sum {published}")).ok().prints(sum);
    project.shell(&format!("tar -dzf {published} -C processes -v")).ok().prints("publish.yaml");
}

fn report(example: &Example, project: &Project) {
    example.run(&[]).exits(1).says("flowrun restart r");
    project.shell("mkdir out/inbox").ok();
    project.restart(&[]).ok();
    assert_eq!(project.step("count")["attempts"], 1);
    assert!(project.read("out/inbox/report.txt").contains("report.yaml"));
}

fn order(example: &Example, project: &Project) {
    example.run(&[]).ok();
    assert_eq!(
        project.read("out/orders/1001.txt"),
        "opened\nauthorised in iteration 1\nauthorised in iteration 2\npaid\n\
         wrap refunded: no paper left\nsent by post: the courier does not answer\nclosed\n"
    );
}

fn wrapped_order(example: &Example, project: &Project) {
    example.run(&["--set", "paper=1", "--set", "order=7"]).ok();
    assert!(project.read("out/orders/7.txt").contains("paid\nwrapped\nsent"));
}

fn convert(example: &Example, project: &Project) {
    // A folder cannot be read as a file.
    let bad = project.path("out/samples/bad.txt");
    fs::create_dir_all(&bad).unwrap();
    example.run(&[]).exits(1);
    fs::remove_dir(&bad).unwrap();
    fs::write(&bad, b"caf\xe9\r\n").unwrap();
    let restarted = project.restart(&["--json"]).ok().says("10 files").json();
    let history = restarted["history"].as_array().unwrap().iter();
    let converted = history.filter(|past| past["path"].as_str().unwrap().starts_with("convert["));
    assert_eq!(converted.count(), 11);
    for name in ["bad", "two words", "it's", "-rf", "*", "$(touch oops)", "line\nbreak", "日本語"]
    {
        assert_eq!(project.read(&format!("out/converted/{name}.txt")), "café\n", "{name}");
    }
}

fn backfill(example: &Example, project: &Project) {
    example.run(&[]).ok().prints("250 rows");
    assert_eq!(project.read("out/backfill/table.csv"), project.read("out/backfill/source.csv"));
    assert_eq!(project.step("fetch[2]")["outputs"]["next"], "");
}

fn approval(example: &Example, project: &Project) {
    example.run(&[]).exits(3);
    project.cli(&["scheduler", "--once"]).ok();
    assert!(!project.path("out/notice/published.txt").exists());
    project.cli(&["signal", "r", "approval"]).ok();
    project.cli(&["scheduler", "--once"]).ok().prints("approved by somebody");
    assert_eq!(project.read("out/notice/published.txt"), "The office is closed on Friday.\n");
}

fn web_service(example: &Example, project: &Project) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("url=http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for status in ["503 Service Unavailable", "200 OK"] {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
            let reply = "Connection: close\r\nContent-Length: 5\r\n\r\nhello";
            write!(stream, "HTTP/1.1 {status}\r\n{reply}").unwrap();
        }
    });
    project.edit(&example.file, "interval: 30s", "interval: 0");
    example.run(&["--set", &url]).exits(3).says("503");
    project.cli(&["scheduler", "--once"]).ok();
    assert_eq!(project.state()["outputs"]["status"], 200);
    assert_eq!(project.read("out/reply.txt"), "hello");
}

fn primes(example: &Example, _: &Project) {
    example.run(&["--set", "size=100"]).ok().prints("168 primes below 1000");
}
