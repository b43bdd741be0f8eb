//! Takes in a program's output: masks it, passes it on, and keeps what expressions may read.

use std::cell::RefCell;

use super::Backend;
use crate::record::secret::{Masker, Secrets};
use crate::record::{Stream, garbled, limits};

/// Much more than is shown, so that a secret cut in two at its start is never among the last lines.
const TAIL_WINDOW: usize = 64 * 1024;
const TAIL_LINES: usize = 20;
const TAIL_BYTES: usize = 4096;
/// Room for the trailing newlines, which do not count toward the limit.
const SLACK: usize = 1024;

pub struct Capture<'a> {
    secrets: &'a RefCell<Secrets>,
    pass_on: &'a mut dyn FnMut(Stream, Vec<u8>),
    maskers: [Masker; 2],
    keep: usize,
    stdout: Vec<u8>,
    stdout_size: u64,
    stderr_tail: Vec<u8>,
    hides_stdout: bool,
    /// A secret step's stderr, which may hold the secret before we know it.
    withheld: Option<Vec<u8>>,
    /// It listens to stderr for a cluster's notices.
    pub backend: Backend,
}

impl<'a> Capture<'a> {
    pub fn new(
        secrets: &'a RefCell<Secrets>,
        keep: usize,
        pass_on: &'a mut dyn FnMut(Stream, Vec<u8>),
    ) -> Self {
        Self {
            secrets,
            pass_on,
            keep,
            maskers: Default::default(),
            stdout: Vec::new(),
            stdout_size: 0,
            stderr_tail: Vec::new(),
            hides_stdout: false,
            withheld: None,
            backend: Backend::Local,
        }
    }

    /// For a secret step. One that prompts must be heard at once.
    pub fn conceal(&mut self, prompts: bool) {
        self.hides_stdout = true;
        self.withheld = (!prompts).then(Vec::new);
    }

    pub(super) fn push(&mut self, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Stdout {
            self.stdout_size += bytes.len() as u64;
            if self.stdout_size <= (self.keep + SLACK) as u64 {
                self.stdout.extend_from_slice(bytes);
            } else {
                self.stdout = Vec::new();
            }
        } else {
            self.backend.hear_stderr(bytes);
            self.stderr_tail.extend_from_slice(bytes);
            if self.stderr_tail.len() > 2 * TAIL_WINDOW {
                self.stderr_tail.drain(..self.stderr_tail.len() - TAIL_WINDOW);
            }
        }
        match (stream, &mut self.withheld) {
            (Stream::Stdout, _) if self.hides_stdout => {}
            (Stream::Stderr, Some(withheld)) if withheld.len() > limits::STDOUT.most => {}
            (Stream::Stderr, Some(withheld)) => withheld.extend_from_slice(bytes),
            _ => self.mask(stream, bytes, false),
        }
    }

    fn mask(&mut self, stream: Stream, bytes: &[u8], last: bool) {
        let shown = self.maskers[stream as usize].push(&self.secrets.borrow(), bytes, last);
        if !shown.is_empty() {
            (self.pass_on)(stream, shown);
        }
    }

    /// The stdout less its trailing newlines, or its size if it was too large to keep.
    pub fn take_stdout(&mut self) -> Result<String, u64> {
        let bytes = std::mem::take(&mut self.stdout);
        let length = bytes.iter().rposition(|byte| *byte != b'\n').map_or(0, |last| last + 1);
        if bytes.len() as u64 != self.stdout_size || length > self.keep {
            return Err(self.stdout_size);
        }
        Ok(garbled::decode(&bytes[..length]))
    }

    /// Passes on what was held back, and gives the last lines of stderr, sealed.
    pub fn finish(mut self) -> String {
        if self.hides_stdout && self.stdout_size > 0 {
            (self.pass_on)(Stream::Stdout, [crate::record::secret::MASK, "\n"].concat().into());
        }
        let withheld = self.withheld.take().map(|withheld| without_trace(&withheld));
        if let Some(withheld) = &withheld {
            self.stderr_tail = withheld[withheld.len().saturating_sub(TAIL_WINDOW)..].into();
        }
        let withheld = withheld.unwrap_or_default();
        self.mask(Stream::Stdout, &[], true);
        self.mask(Stream::Stderr, &withheld, true);
        let tail = String::from_utf8_lossy(&self.stderr_tail);
        // Whoever shows it takes the colours out, which must not put a secret together.
        let tail = console::strip_ansi_codes(&tail);
        let sealed = self.secrets.borrow().seal(&tail);
        let sealed = sealed.trim_end();
        let lines = sealed.rmatch_indices('\n').nth(TAIL_LINES - 1).map_or(0, |(at, _)| at + 1);
        let bytes = sealed.ceil_char_boundary(sealed.len().saturating_sub(TAIL_BYTES));
        sealed[lines.max(bytes)..].into()
    }
}

/// Takes out what `set -x` has traced, which shows a secret step's values before they are known to
/// be secrets. A traced value can span lines, so all goes from the first such line to the last.
fn without_trace(stderr: &[u8]) -> Vec<u8> {
    let is_traced = |line: &&[u8]| line.starts_with(b"+") && line.contains(&b' ');
    let lines: Vec<_> = stderr.split_inclusive(|byte| *byte == b'\n').collect();
    let Some((first, mut last)) =
        lines.iter().position(is_traced).zip(lines.iter().rposition(is_traced))
    else {
        return stderr.into();
    };
    // bash puts a value of several lines in single quotes.
    let turns_quote = |line: &[u8]| {
        let quotes = memchr::memchr_iter(b'\'', line).count();
        (quotes - memchr::memmem::find_iter(line, b"\\'").count()) % 2 == 1
    };
    if turns_quote(lines[last]) {
        last +=
            lines[last + 1..].iter().position(|line| turns_quote(line)).map_or(0, |more| more + 1);
    }
    let note: &[u8] = b"flowrun: the trace of a secret step is left out\n";
    [&lines[..first], &[note], &lines[last + 1..]].concat().concat()
}
