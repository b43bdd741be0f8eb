//! `flowrun serve`: who gets in, what the pages show, and what the actions do.

mod access;
mod actions;
mod browser;
mod http;
mod items;
mod logs;
mod pages;
mod serving;
mod webdriver;

use crate::support::{Project, Runner, until};
use http::{Reply, encoded, request};

/// Fails at `pay` until there is a file `fixed`.
const FAILING: &str = "
    steps:
      - {id: build, run: echo build >> log}
      - id: pay
        retry: {count: 1, interval: 0}
        run: echo the card is declined; test -e fixed; echo pay >> log
      - {id: ship, run: echo ship >> log}";

const APPROVAL: &str = "
    steps:
      - {id: gate, wait_for: approve}
      - id: ship
        run: echo ${{ steps.gate.outputs.by }} >> log";

/// A `flowrun serve` on a free port, and a client that is logged in to it as a browser would be.
struct Console {
    server: Runner,
    link: String,
    address: String,
    cookie: String,
}

impl Console {
    fn start(project: &Project) -> Self {
        Self::start_with(project, &[])
    }

    fn start_with(project: &Project, args: &[&str]) -> Self {
        let mut server =
            project.background(&[&["serve", "--listen", "127.0.0.1:0"], args].concat());
        until("the link", || {
            assert!(!server.has_ended(), "{}", server.stderr());
            server.stdout().ends_with('\n')
        });
        let link = server.stdout().trim_end().to_string();
        let rest = link.strip_prefix("http://").unwrap();
        let (address, target) = rest.split_at(rest.find('/').unwrap());
        let reply = request(address, "GET", target, &[], "").is(303);
        let cookie = reply.header("set-cookie").split(';').next().unwrap().into();
        Self { server, address: address.into(), cookie, link }
    }

    fn token(&self) -> &str {
        self.link.split_once("?token=").unwrap().1
    }

    fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    fn send(&self, method: &str, target: &str, headers: &[(&str, &str)], form: &str) -> Reply {
        let kind = [("Content-Type", "application/x-www-form-urlencoded")];
        request(&self.address, method, target, &[headers, &kind].concat(), form)
    }

    fn get(&self, target: &str) -> Reply {
        self.send("GET", target, &[("Cookie", &self.cookie)], "")
    }

    #[track_caller]
    fn page(&self, target: &str) -> Reply {
        self.get(target).is(200)
    }

    fn post(&self, target: &str, form: &str) -> Reply {
        self.send("POST", target, &[("Cookie", &self.cookie), ("Origin", &self.origin())], form)
    }

    /// Submits the page's form that makes a change, with this typed into its outputs.
    #[track_caller]
    fn submit(&self, page: &Reply, outputs: &str) -> Reply {
        let (action, fields) = page.form();
        self.post(&action, &format!("{fields}&outputs={}", encoded(outputs)))
    }

    #[track_caller]
    fn until_run(&self, id: &str, status: &str) {
        until(&format!("{id} to be {status}"), || {
            self.page(&format!("/api/runs/{id}")).json()["status"] == status
        });
    }
}

/// A project whose run `r` has failed, with its console.
fn failed(process: &str) -> (Project, Console) {
    let project = Project::new(process);
    project.run(&[]).exits(1);
    let console = Console::start(&project);
    (project, console)
}
