use std::time::Duration;

use serde_json::json;

use super::Transition::*;
use super::*;
use crate::record::{AttemptUpdate, Failure, OnFailure, Reason, Status, Time};

const NOW: Time = Time(1_000_000);
const LATER: Time = Time(9_000_000);

fn error() -> Reason {
    Failure::runner_died().into()
}

fn failed_attempt() -> Transition {
    EndAttempt { status: Status::Failed, error: Some(error()), exit_code: Some(1), leftover: None }
}

/// Gives what the last of the transitions did to the open attempt.
fn apply(
    node: &mut Node,
    transitions: impl IntoIterator<Item = Transition>,
) -> Option<AttemptUpdate> {
    transitions.into_iter().fold(None, |_, transition| node.apply(transition, NOW))
}

/// A node in its first attempt, which has row 7.
fn running(kind: NodeKind) -> Node {
    let mut node = Node::new(1);
    assert!(apply(&mut node, [Begin(kind), StartAttempt { row: 7 }]).is_none());
    node
}

fn failed(kind: NodeKind) -> Node {
    let mut node = running(kind);
    let settle = Settle { status: Status::Failed, error: None };
    apply(&mut node, [Act, failed_attempt(), EndWork(Ending::Failed(error())), settle]);
    node
}

#[test]
fn a_node_that_has_ended_has_its_time_and_the_error_of_its_ending() {
    let node = failed(NodeKind::Program);
    assert_eq!(
        (node.status(), node.ended(), node.exit_code()),
        (Status::Failed, Some(NOW), Some(1))
    );
    assert_eq!(node.error(), Some(&error()));
}

#[test]
fn each_way_to_end_closes_the_open_attempt_once() {
    let ends = [
        (failed_attempt(), Status::Failed),
        (Skip(NodeKind::Wait), Status::Skipped),
        (Settle { status: Status::Cancelled, error: None }, Status::Cancelled),
        (RunnerDied(error()), Status::Interrupted),
        (Reset, Status::Cancelled),
        (
            MarkDone { kind: NodeKind::Wait, ending: Ending::Skipped, exit_code: None },
            Status::Skipped,
        ),
        (Forget, Status::Cancelled),
    ];
    for (end, status) in ends {
        let mut node = running(NodeKind::Wait);
        let update = node.apply(end.clone(), NOW).unwrap();
        assert_eq!((update.row, update.status, update.ended), (7, status, Some(NOW)), "{end:?}");
        assert!(node.apply(Forget, NOW).is_none(), "{end:?}");
    }
}

#[test]
fn a_wait_goes_on_with_its_attempt_and_its_deadline() {
    let mut node = running(NodeKind::Wait);
    let park = Settle { status: Status::Waiting, error: None };
    let parked = apply(&mut node, [SetDeadline(NOW), AwaitSignal("go".into()), park]).unwrap();
    assert_eq!((parked.ended, node.ended(), node.signal()), (None, None, Some("go")));
    let resumed =
        apply(&mut node, [Begin(NodeKind::Wait), SetDeadline(LATER), StartAttempt { row: 8 }]);
    assert_eq!((resumed.unwrap().row, node.attempts(), node.deadline()), (7, 1, Some(NOW)));
}

#[test]
fn a_restart_tries_a_program_anew_but_goes_on_inside_a_block() {
    for (kind, attempts) in [(NodeKind::Program, 2), (NodeKind::Block, 1)] {
        let mut node = failed(kind);
        let (nonce, restart) =
            (node.nonce(), Reopening { is_restart: true, ..Reopening::default() });
        node.apply(Reopen(restart), NOW);
        assert!(
            node.status() == Status::Pending && node.is_restarting() && node.ending().is_none()
        );
        apply(&mut node, [Begin(kind), StartAttempt { row: 8 }]);
        assert_eq!((node.attempts(), node.nonce(), node.is_restarting()), (attempts, nonce, false));
    }
}

#[test]
fn a_retry_is_a_new_attempt_and_counts_until_the_count_is_renewed() {
    let mut node = running(NodeKind::Block);
    apply(&mut node, [failed_attempt(), ScheduleRetry { at: LATER, error: error() }]);
    node.apply(Reopen(Reopening::default()), NOW);
    assert_eq!((node.retries_used(), node.retry_at()), (1, Some(LATER)));
    node.apply(StartAttempt { row: 8 }, NOW);
    assert_eq!((node.attempts(), node.retry_at()), (2, None));
    node.apply(Reopen(Reopening { renews_count: Some(0), ..Reopening::default() }), NOW);
    assert_eq!(node.retries_used(), 0);
}

#[test]
fn a_program_has_acted_only_once_it_is_started() {
    let mut node = running(NodeKind::Program);
    assert!(!node.may_have_acted());
    node.apply(Act, NOW);
    assert!(node.may_have_acted());
    node.apply(TakeBackAct { had_acted: false }, NOW);
    assert!(!node.may_have_acted());
}

#[test]
fn a_reset_makes_other_work_of_it() {
    let mut node = failed(NodeKind::Http);
    let before = node.clone();
    node.apply(Reset, NOW);
    assert!(before.is_in_doubt() && !node.is_in_doubt() && !node.may_have_acted());
    assert_ne!(node.nonce(), before.nonce());
    assert_eq!((node.status(), node.kind(), node.attempts()), (Status::Pending, NodeKind::Http, 1));
    assert!(node.stale().unwrap().condition);
}

#[test]
fn only_crashes_in_a_row_count() {
    let mut node = running(NodeKind::Program);
    apply(
        &mut node,
        [RunnerDied(error()), StartAttempt { row: 8 }, RunnerDied(error()), RunnerDied(error())],
    );
    assert_eq!(node.crashes(), 2);
    apply(&mut node, [StartAttempt { row: 9 }, failed_attempt()]);
    assert_eq!(node.crashes(), 0);
}

#[test]
fn the_pause_after_a_round_lasts_until_the_next_round() {
    let mut node = Node::new(1);
    apply(
        &mut node,
        [Begin(NodeKind::Repeat), StartRound(0), PauseUntil(LATER), StartRound(0), PauseUntil(NOW)],
    );
    assert_eq!((node.total(), node.paused_until()), (1, Some(LATER)));
    node.apply(FollowClock(Duration::from_secs(8)), NOW);
    assert_eq!(node.paused_until(), Some(NOW));
    node.apply(StartRound(1), NOW);
    assert_eq!((node.total(), node.paused_until()), (2, None));
}

#[test]
fn a_handler_that_is_done_again_finds_the_ending_that_led_to_it() {
    let mut node = running(NodeKind::Program);
    apply(
        &mut node,
        [EndWork(Ending::Discarded(error())), ResumeHandlers { before_finally: false }],
    );
    assert!(matches!(node.ending(), Some(Ending::Discarded(_))));
    node.apply(ResumeHandlers { before_finally: true }, NOW);
    assert!(matches!(node.ending(), Some(Ending::Catching { then: OnFailure::Continue, .. })));
}

#[test]
fn the_stored_form_reads_back_as_it_was_written() {
    let rows = [
        json!({"kind": "repeat", "nonce": 5, "attempts": 0, "spent": 2, "total": 3, "wake": 9}),
        json!({"kind": "run", "nonce": 5, "attempts": 3, "open": 4, "spent": 2, "began": true, "crashes": 1}),
        json!({"kind": "sleep", "nonce": 5, "attempts": 1, "carries_on": true, "wake": 9, "heeded": true}),
        json!({"kind": "wait_for", "nonce": 5, "attempts": 1, "deadline": 9, "signal": "go"}),
        json!({"kind": "http", "nonce": 5, "attempts": 1, "in_doubt": true, "restarting": true, "retry_at": 9}),
        json!({"kind": "process", "nonce": 5, "attempts": 0, "cancelled": error(), "ending": "succeeded"}),
    ];
    for row in rows {
        let stored: StoredNode = serde_json::from_value(row.clone()).unwrap();
        assert_eq!(json!(StoredNode::from(stored.into_node(1, Status::Running))), row);
    }
}
