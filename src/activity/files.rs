//! Reads what a step wrote to `$FLOWRUN_OUTPUT` and `$FLOWRUN_CONTROL`.
//! A bad line is named by its number and not quoted, since it may hold a secret.

use std::time::Duration;

use crate::record::{Failure, FailureKind, OnFailure, Values, garbled, parse_duration};

/// The outputs up to the first line that cannot be read, and what is wrong with that one.
pub fn outputs(bytes: &[u8]) -> (Values, Option<Failure>) {
    let mut outputs = Values::new();
    let flaw = add_outputs(bytes, &mut outputs).err().map(|(number, why)| {
        Failure::new(FailureKind::Output, format!("line {number} of $FLOWRUN_OUTPUT {why}"))
    });
    (outputs, flaw)
}

fn add_outputs(bytes: &[u8], outputs: &mut Values) -> Result<(), (usize, &'static str)> {
    let mut lines = bytes.split(|byte| *byte == b'\n').zip(1..);
    while let Some((line, number)) = lines.next() {
        let without_return = line.strip_suffix(b"\r");
        let line = without_return.unwrap_or(line);
        if line.trim_ascii().is_empty() {
            continue;
        }
        let equals = memchr::memchr(b'=', line);
        let block = memchr::memmem::find(&line[..equals.unwrap_or(line.len())], b"<<");
        let name =
            block.or(equals).and_then(|end| str::from_utf8(&line[..end]).ok()).map(str::trim);
        let name = name.filter(|name| !name.is_empty() && !name.contains(' ')).ok_or((
            number,
            "is not `name=value`; for several lines write `name<<END`, the lines, and `END`",
        ))?;
        let Some(block) = block else {
            let value = equals.map_or(line, |equals| &line[equals + 1..]);
            outputs.insert(name.into(), garbled::decode(value).into());
            continue;
        };
        let delimiter = line[block + 2..].trim_ascii();
        if delimiter.is_empty() {
            return Err((number, "starts a block with no delimiter; write `name<<END`"));
        }
        let unended = "starts a block that never ends; its delimiter needs a line of its own";
        let mut value = Vec::new();
        loop {
            let (line, _) = lines.next().ok_or((number, unended))?;
            // A block that begins with CRLF has it on every line.
            match without_return.and(line.strip_suffix(b"\r")).unwrap_or(line) {
                line if line == delimiter => break,
                line => value.push(line),
            }
        }
        outputs.insert(name.into(), garbled::decode(&value.join(&b'\n')).into());
    }
    Ok(())
}

/// A step's own say on its failure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureDirective {
    Retry,
    Stop(OnFailure),
}

#[derive(Debug, Default)]
pub struct Control {
    pub directive: Option<FailureDirective>,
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
            ("on_failure", "retry") => self.directive = Some(FailureDirective::Retry),
            ("on_failure", value) => {
                let wrong =
                    |_| format!("on_failure is retry, fail, continue or abort, not `{value}`");
                // A step that is not understood may have meant to take its last directive back.
                self.directive = None;
                self.directive = Some(FailureDirective::Stop(value.parse().map_err(wrong)?));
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
