//! Runs the real binary in a scratch folder. Steps report what they did by appending to `log`.

pub mod advice;
mod fixtures;
mod outcome;
mod project;
mod runner;
pub mod work;

use std::time::{Duration, Instant};

pub use fixtures::{each, gated, statuses, until_status};
pub use outcome::Finished;
pub use project::Project;
pub use runner::Runner;

pub const FLOWRUN: &str = env!("CARGO_BIN_EXE_flowrun");

/// Long enough for a loaded machine; only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// Waits until `condition` holds, or fails the test.
#[track_caller]
pub fn until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Whether the process with this id still runs. A zombie does not.
pub fn alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z')))
}
