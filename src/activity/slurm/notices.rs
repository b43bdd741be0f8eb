//! Picks out the lines of `srun`'s stderr in which Slurm says that it has ended something. The
//! job's program shares that stream and may print such lines too, so none is proof by itself.

use std::collections::VecDeque;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

/// More than the length of a notice, which may follow a program's unfinished line.
const LINE_END: usize = 512;
const MOST_KEPT: usize = 1000;
/// A notice bears its node's local time, whose zone we do not know.
const ANY_ZONE: SignedDuration = SignedDuration::from_hours(24);

/// Why Slurm ended a job. One that is ended for a reason is also called cancelled, so the more
/// telling causes come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Memory,
    TimeLimit,
    Preemption,
    NodeFailure,
    Requeue,
    Cancel,
}

pub struct Notice {
    pub cause: Cause,
    /// The ids of the job and of the step in it. Only a node's notices have them, not `srun`'s own.
    pub about: Option<(String, String)>,
}

pub struct Notices {
    pub heard: VecDeque<Notice>,
    unfinished: Vec<u8>,
    /// A notice from before this day is out of an old log.
    earliest: Date,
}

impl Notices {
    pub fn new() -> Self {
        let earliest = TimeZone::UTC.to_datetime(Timestamp::now() - ANY_ZONE).date();
        Self { heard: VecDeque::new(), unfinished: Vec::new(), earliest }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend_from_slice(piece);
            self.unfinished.drain(..self.unfinished.len().saturating_sub(LINE_END));
            if piece.ends_with(b"\n") {
                self.heard.extend(read(&String::from_utf8_lossy(&self.unfinished), self.earliest));
                self.heard.drain(..self.heard.len().saturating_sub(MOST_KEPT));
                self.unfinished.clear();
            }
        }
    }
}

fn read(line: &str, earliest: Date) -> Option<Notice> {
    let after = |words: &str| line.rsplit_once(words).map(|(_, rest)| rest);
    let about = |text: &str| {
        let (job, step) = text.split(' ').next()?.trim_end().split_once('.')?;
        Some((job.into(), step.trim_end_matches('.').into()))
    };
    let first_of = |text: &str, causes: &[(&str, Cause)]| {
        causes.iter().find(|(words, _)| text.contains(words)).map(|(_, cause)| *cause)
    };
    // *** STEP 7.0 ON node CANCELLED AT 2027-01-02T12:35:33 DUE TO TIME LIMIT ***
    if let Some(text) = after("*** STEP ") {
        let day = after(" AT ").and_then(|time| time.get(..10)?.parse::<Date>().ok());
        let causes = [
            ("DUE TO TIME LIMIT", Cause::TimeLimit),
            ("DUE TO PREEMPTION", Cause::Preemption),
            ("DUE TO NODE FAILURE", Cause::NodeFailure),
            ("DUE TO JOB REQUEUE", Cause::Requeue),
            (" CANCELLED AT ", Cause::Cancel),
        ];
        let cause = first_of(text, &causes).filter(|_| day.is_none_or(|day| day >= earliest))?;
        return Some(Notice { cause, about: Some(about(text)?) });
    }
    // Detected 1 oom_kill event in StepId=7.0. Some of the step tasks have been OOM Killed.
    let memory = ["oom_kill event", "oom-kill event", "exceeded memory limit"];
    if let Some(text) = after("StepId=")
        && memory.iter().any(|it| line.contains(it))
    {
        return Some(Notice { cause: Cause::Memory, about: Some(about(text)?) });
    }
    let causes = [
        (": Out Of Memory", Cause::Memory),
        ("Node failure on ", Cause::NodeFailure),
        ("Job step aborted", Cause::Cancel),
    ];
    Some(Notice { cause: first_of(after("srun: ")?, &causes)?, about: None })
}
