//! `repeat`: the step in rounds, until a condition holds.

use std::cell::Cell;

use super::Context;
use super::handlers::{Handlers, Work};
use super::step::Role;
use crate::definition::{Repeat, Setting, Step};
use crate::engine::outcome::Outcome;
use crate::record::wording::{counted, excerpt};
use crate::record::{Ending, Failure, Happening, Key, NodeKind, OnFailure, Payload, Transition};

impl<'a> Context<'a> {
    pub(super) async fn repeat(&self, key: &Key, step: &'a Step, repeat: &Repeat) -> Work {
        if self.is_too_late(key) {
            return Work::Unstarted;
        }
        self.begin(key, NodeKind::Repeat);
        self.journal().apply(key, Transition::EnterLoop);
        self.runner.emit(key, Happening::Started { kind: NodeKind::Repeat, attempt: 1 });
        let directive = Cell::new(None);
        let outcome = self
            .rounds(key, step, repeat, &directive)
            .await
            .unwrap_or_else(|failure| self.failed(key, failure));
        let ending = match outcome {
            Outcome::Done => Ending::Succeeded,
            Outcome::Failed(error) => self.give_up(
                key,
                step,
                Handlers::of(step, NodeKind::Repeat),
                error,
                directive.get(),
            ),
            other => return Work::Open(other),
        };
        // Its result is the last round's.
        let journal = self.journal();
        let last = key.item(journal.node(key).total().saturating_sub(1) as usize);
        let (exit_code, payload) =
            (journal.node(&last).exit_code(), Payload::clone(&journal.payload(&last)));
        journal.apply(key, Transition::TakeExitCode(exit_code));
        journal.set_result(key, payload, step.secret);
        Work::Ended(ending)
    }

    async fn rounds(
        &self,
        key: &Key,
        step: &'a Step,
        repeat: &Repeat,
        directive: &Cell<Option<OnFailure>>,
    ) -> Result<Outcome, Failure> {
        let (journal, node) = (self.journal(), self.journal().node(key));
        let max = repeat.max.get(&self.around(step))?;
        // The rounds before the latest have been judged already.
        let mut index = node.total().saturating_sub(1);
        loop {
            journal.apply(key, Transition::StartRound(index));
            self.runner.idle.yield_sometimes().await;
            let inner = Context {
                closed: Default::default(),
                ..self.in_turn(step, key, index as usize, None)
            };
            match inner.unit(key.item(index as usize), step, Role::Round(directive)).await {
                Outcome::Done => index += 1,
                other => return Ok(other),
            }
            self.runner
                .emit(key, Happening::Progress { done: index as usize, failed: 0, total: None });
            let inner = inner.around(step);
            let with_way_out = |failure: Failure| {
                let round = key.item(index as usize - 1).path();
                Failure {
                    message: format!("{} (--from {round} does that round again)", failure.message),
                    ..failure
                }
            };
            if repeat.until.value.holds(&inner).map_err(with_way_out)? {
                return Ok(Outcome::Done);
            }
            if index.saturating_sub(node.rounds_before_restart()) >= max {
                let until = excerpt(repeat.until.value.source(), 80);
                return Err(Failure::limit(format!(
                    "`{until}` still does not hold after its max of {}",
                    counted(max as usize, "round")
                )));
            }
            let interval = Setting::of(repeat.interval.as_ref(), &inner)?.unwrap_or_default();
            if let Err(outcome) = self.pause(key, self.start_pause(key, interval)).await {
                return Ok(outcome);
            }
        }
    }
}
