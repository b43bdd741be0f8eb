//! Reads what a step wrote to `$FLOWRUN_OUTPUT` and `$FLOWRUN_CONTROL`.
//! A bad line is named by its number and not quoted, since it may hold a secret.

use std::time::Duration;

use crate::record::{Failure, FailureKind, OnFailure, Values, parse_duration};

pub fn outputs(text: &str) -> Result<Values, Failure> {
    let malformed = |number: usize, why: &str| {
        Failure::new(FailureKind::Output, format!("line {number} of $FLOWRUN_OUTPUT {why}"))
    };
    let (mut outputs, mut lines) = (Values::new(), text.split('\n').zip(1..));
    while let Some((line, number)) = lines.next() {
        let (line, has_return) = line.strip_suffix('\r').map_or((line, false), |line| (line, true));
        if line.trim().is_empty() {
            continue;
        }
        let block = line.split_once("<<").filter(|(name, _)| !name.contains('='));
        let named = block.or(line.split_once('=')).map(|(name, rest)| (name.trim(), rest));
        let Some((name, rest)) = named.filter(|(name, _)| !name.is_empty() && !name.contains(' '))
        else {
            let why =
                "is not `name=value`; for several lines write `name<<END`, the lines, and `END`";
            return Err(malformed(number, why));
        };
        if block.is_none() {
            outputs.insert(name.into(), rest.into());
            continue;
        }
        if rest.trim().is_empty() {
            return Err(malformed(number, "starts a block with no delimiter; write `name<<END`"));
        }
        let mut value = Vec::new();
        loop {
            let Some((line, _)) = lines.next() else {
                return Err(malformed(
                    number,
                    "starts a block that never ends; its delimiter needs a line of its own",
                ));
            };
            match line.strip_suffix('\r').filter(|_| has_return).unwrap_or(line) {
                line if line == rest.trim() => break,
                line => value.push(line),
            }
        }
        outputs.insert(name.into(), value.join("\n").into());
    }
    Ok(outputs)
}

/// A step's own say on its failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Retry,
    Stop(OnFailure),
}

#[derive(Debug, Default)]
pub struct Control {
    pub word: Option<Word>,
    pub retry_after: Option<Duration>,
    pub message: Option<String>,
    /// What was wrong with the lines that were passed over.
    pub complaints: Vec<String>,
}

impl Control {
    pub fn parse(text: &str) -> Self {
        let mut control = Self::default();
        let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
        for (line, number) in lines {
            if let Err(why) = control.apply(line)
                && control.complaints.len() < 10
            {
                control
                    .complaints
                    .push(format!("line {number} of $FLOWRUN_CONTROL is ignored: {why}"));
            }
        }
        control
    }

    fn apply(&mut self, line: &str) -> Result<(), String> {
        let (name, value) = line.split_once('=').ok_or("it is not `name=value`")?;
        match (name.trim(), value.trim()) {
            ("on_failure", "retry") => self.word = Some(Word::Retry),
            ("on_failure", value) => {
                let wrong =
                    |_| format!("on_failure is retry, fail, continue or abort, not `{value}`");
                // A step that is not understood may have meant to take its last word back.
                self.word = None;
                self.word = Some(Word::Stop(value.parse().map_err(wrong)?));
            }
            ("retry_after", value) => self.retry_after = Some(parse_duration(value)?),
            ("message", value) => self.message = Some(value.into()),
            (name, _) => {
                return Err(format!("`{name}` is not on_failure, retry_after or message"));
            }
        }
        Ok(())
    }
}
