//! What `signal` and `restart --detach` answer an operator.

use std::time::{Duration, Instant};

use super::once;
use crate::support::advice::{commands, refused};
use crate::support::work::failed;
use crate::support::{Project, until};

#[test]
fn a_signal_after_the_deadline_is_not_passed_off_as_an_approval() {
    let p = Project::new("steps: [{id: ok, wait_for: go, timeout: 500ms}]");
    p.run(&[]).exits(3);
    let deadline = Instant::now() + Duration::from_millis(500);
    until("the deadline", || deadline.elapsed().as_millis() > 0);
    p.cli(&["signal", "r", "go"]).ok().says("timed out");
    once(&p);
    assert_eq!(p.state()["error"]["kind"], "timeout");
}

#[test]
fn the_ways_out_of_a_refusal_keep_detach() {
    let p = failed("steps: [{id: pay, restartable: false, run: sh work}]", "pay");
    let ways = commands(&refused(&p, &["--detach"]).stderr, "restart");
    assert!(!ways.is_empty() && ways.iter().all(|way| way.contains("--detach")), "{ways:?}");
}
