//! The `http` action, against real servers on loopback. Sections cited are those of RFC 9110.

mod bodies;
mod care;
mod conflicts;
mod decoding;
mod redirects;
mod replies;
mod requests;
mod retries;
mod server;

use serde_json::Value;

use crate::support::Project;
use server::Server;

/// A project in which `BASE` stands for the server's address, and that uses no proxy.
fn against(server: &Server, process: &str) -> Project {
    let mut project = Project::new(&process.replace("BASE", &server.url()));
    for name in ["http_proxy", "https_proxy", "all_proxy", "no_proxy"] {
        project = project.env(name, "").env(&name.to_uppercase(), "");
    }
    project
}

/// A process of one step, `call`, with these keys.
fn calling(server: &Server, keys: &str) -> Project {
    against(server, &format!("steps: [{{id: call, {keys}}}]"))
}

/// Runs the process, and returns the outputs of `call`.
#[track_caller]
fn outputs(project: &Project) -> Value {
    project.run(&[]).ok();
    project.step("call")["outputs"].take()
}

/// Runs the process, and returns the error with which it fails.
#[track_caller]
fn error(project: &Project) -> Value {
    project.run(&["--json"]).exits(1).json()["error"].take()
}
