//! Whether and how a run can go on. A command that it gives has been planned, and will be accepted.

use anyhow::Result;
use indexmap::IndexMap;
use serde::Serialize;

use super::Commands;
use crate::engine::{Refusal, Restart, RestartRequest, check_cleanup_repeatable, has_cleanup_left};
use crate::record::wording::{first_of, listed, rounded};
use crate::record::{Node, Nodes, Run, RunStatus, Status};
use crate::store::Store;

#[derive(Debug, Default, Serialize)]
pub struct Advice {
    /// Whether a plain `flowrun restart` is accepted.
    pub restartable: bool,
    /// The steps at which it would go on.
    pub at: Vec<String>,
    /// What the run waits for, or why it cannot be restarted as it is.
    pub reasons: Vec<String>,
    #[serde(rename = "ways")]
    pub remedies: Vec<Remedy>,
}

#[derive(Debug, Serialize)]
pub struct Remedy {
    pub meaning: String,
    pub command: String,
    /// Whether it runs a `restartable: false` step again.
    #[serde(skip)]
    pub repeats_unsafe_work: bool,
}

fn remedy(meaning: impl Into<String>, command: String) -> Remedy {
    let meaning = meaning.into();
    Remedy { meaning, command, repeats_unsafe_work: false }
}

const MOST: usize = 10;

impl Advice {
    pub fn of(store: &Store, run: &Run, commands: &Commands) -> Result<Self> {
        let mut advice = Self::to_go_on(store, run, commands)?;
        if run.status == RunStatus::Waiting {
            let waiting = store.nodes_where(run.number, |_, status| status == Status::Waiting)?;
            advice.add_waits(store, run, &waiting, commands)?;
        }
        Ok(advice)
    }

    /// As `of`, but without what the run waits for.
    pub fn to_go_on(store: &Store, run: &Run, commands: &Commands) -> Result<Self> {
        if let Err(problem) = Restart::check_status(run, false) {
            let cancel = |flags: &[String]| commands.line(&["cancel", &run.id], flags);
            let (mut reasons, mut remedies) = (vec![problem.message], Vec::new());
            if run.status != RunStatus::Running && has_cleanup_left(store, run)? {
                match check_cleanup_repeatable(store, run)? {
                    Ok(()) => remedies
                        .push(remedy("finish its clean-up, using the stored files", cancel(&[]))),
                    Err(refusal) => reasons.push(refusal.message),
                }
                remedies.push(remedy(
                    "abandon the remaining clean-up, if you did it by hand",
                    cancel(&["--force".into()]),
                ));
            }
            return Ok(Self { reasons, remedies, ..Self::default() });
        }
        let plan = |pinned| {
            Restart::plan(
                store,
                run.clone(),
                RestartRequest { pinned, ..RestartRequest::default() },
            )
        };
        let (restart, mut flags, mut reasons) = match plan(false) {
            Ok(restart) => (restart, Vec::new(), Vec::new()),
            Err(_) => {
                let reason = "its files, as they are now, have a mistake or need a new input; \
                    `flowrun restart` tells which";
                (plan(true)?, vec!["--pinned".into()], vec![reason.into()])
            }
        };
        if let Some(refusal) = restart.lock_refusal(store)? {
            reasons.push(format!("{refusal}, and only a scheduler waits for that"));
            flags.push("--detach".into());
        }
        let mut advice = Self::for_restart(store, &restart, &flags, commands);
        advice.restartable &= flags.is_empty();
        advice.reasons.append(&mut reasons);
        Ok(advice)
    }

    /// `flags` are those that the restart was asked with.
    pub fn for_restart(
        store: &Store,
        restart: &Restart,
        flags: &[String],
        commands: &Commands,
    ) -> Self {
        let command = |more: &[String]| {
            restart.hide(&commands.restart(&restart.run.id, &[flags, more].concat()))
        };
        let at: Vec<_> = restart.lines(store, false).into_iter().map(|line| line.path).collect();
        let refusals = restart.refusals();
        if refusals.is_empty() {
            let from =
                if at.is_empty() { String::new() } else { format!(" from {}", listed(&at, 3)) };
            return Self {
                restartable: true,
                remedies: vec![remedy(format!("continue it{from}"), command(&[]))],
                at,
                reasons: Vec::new(),
            };
        }
        let mut reasons = first_of(refusals.iter().map(Refusal::to_string).collect(), MOST);
        let mut remedies: Vec<_> = restart
            .remedies(store)
            .into_iter()
            .map(|out| Remedy {
                repeats_unsafe_work: out.repeats_unsafe_work,
                ..remedy(out.meaning, command(&out.flags))
            })
            .collect();
        if let Some(silent) =
            refusals.iter().find(|refusal| matches!(refusal, Refusal::MaybeUndone { .. }))
        {
            let handler = silent.step().path();
            reasons.push(format!(
                "to settle that for good, give {handler} `undoes: [ID…]` in the \
                file, or `undoes: []` if it undoes nothing"
            ));
        }
        remedies.dedup_by(|a, b| a.command == b.command);
        Self { restartable: false, at, reasons, remedies }
    }

    fn add_waits(
        &mut self,
        store: &Store,
        run: &Run,
        nodes: &Nodes,
        commands: &Commands,
    ) -> Result<()> {
        let mut waiting: Vec<_> =
            nodes.0.iter().filter(|(_, node)| node.status() == Status::Waiting).collect();
        waiting.sort_by_key(|(_, node)| node.number());
        let waits: Vec<_> = waiting
            .iter()
            .filter_map(|(key, node)| Some(format!("{} {}", key.path(), wait_of(node)?)))
            .collect();
        self.reasons.splice(0..0, first_of(waits, MOST));
        let mut remedies = Vec::new();
        let mut open = IndexMap::<_, usize>::new();
        for name in waiting.iter().filter_map(|(_, node)| node.signal()) {
            *open.entry(name).or_default() += 1;
        }
        for (name, waits) in open {
            if remedies.len() < MOST && store.unused_signals(run.number, name)?.len() < waits {
                remedies.push(remedy(
                    "send the signal",
                    commands.line(&["signal", &run.id, name], &[]),
                ));
            }
        }
        let then = if remedies.is_empty() { "" } else { "then " };
        remedies.push(remedy(
            format!("{then}let a scheduler carry it on when it is due"),
            commands.line(&["scheduler", "--once"], &[]),
        ));
        if self.restartable {
            self.remedies[0].meaning = "or carry it on here".into();
        }
        self.remedies.splice(0..0, remedies);
        Ok(())
    }

    /// Each command on a line of its own.
    pub fn text(&self) -> String {
        let reasons = self.reasons.iter().map(|reason| format!("  {reason}\n"));
        let remedies = self
            .remedies
            .iter()
            .map(|remedy| format!("  {}:\n    {}\n", remedy.meaning, remedy.command));
        reasons.chain(remedies).collect()
    }
}

/// What a node holds still for, if it is not only that something inside it does.
pub fn wait_of(node: &Node) -> Option<String> {
    let when = |time: crate::record::Time| match time.left() {
        left if left.is_zero() => format!("{} (now due)", time.local()),
        left => format!("{} (in {})", time.local(), rounded(left)),
    };
    if let Some(lock) = node.lock().filter(|lock| !lock.is_held && node.status() == Status::Waiting)
    {
        return Some(format!("waits for the lock `{}`", lock.name.masked()));
    }
    Some(match (node.signal(), node.retry_at(), node.paused_until(), node.deadline()) {
        _ if !matches!(node.status(), Status::Waiting | Status::Running) => return None,
        (Some(name), .., Some(deadline)) => {
            format!("waits for the signal `{name}` until {}", when(deadline))
        }
        (Some(name), ..) => format!("waits for the signal `{name}`"),
        (_, Some(retry), ..) => format!("waits for its retry at {}", when(retry)),
        (_, _, Some(wake), _) => format!("waits until {}", when(wake)),
        _ if node.status() == Status::Waiting
            && node.attempts() == 0
            && node.total() == 0
            && node.kind() != crate::record::NodeKind::Instance =>
        {
            "waits for a scheduler".into()
        }
        _ => return None,
    })
}
