//! Keeps the lines of different speakers apart on one file, while changing no byte that it need
//! not.

use std::sync::Arc;

use super::writer::OutputWriter;
use crate::record::{Key, Stream};

/// A line longer than this goes out before it is whole, and others wait for its end.
pub const LONG_LINE: usize = 64 * 1024;
/// Once this much is waiting for someone's line to end, the line is broken.
const MOST_WAITING: usize = 16 * 1024 * 1024;

#[derive(Clone, PartialEq)]
pub enum Speaker {
    Flowrun,
    Step(Arc<str>, Key),
    /// A program that has ended.
    Gone,
}

struct Waiting {
    speaker: Speaker,
    from: Stream,
    to: Stream,
    bytes: Vec<u8>,
}

#[derive(Default)]
pub struct Interleaver {
    /// Whose line has been begun on the file and not ended.
    open: Option<Speaker>,
    waiting: Vec<Waiting>,
}

impl Interleaver {
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn push(&mut self, speaker: Speaker, from: Stream, to: Stream, bytes: Vec<u8>) {
        match self
            .waiting
            .iter_mut()
            .find(|own| own.speaker == speaker && (own.from, own.to) == (from, to))
        {
            Some(own) => own.bytes.extend_from_slice(&bytes),
            None => self.waiting.push(Waiting { speaker, from, to, bytes }),
        }
    }

    pub fn end(&mut self, speaker: &Speaker) {
        let all = self.waiting.iter_mut().map(|own| &mut own.speaker).chain(&mut self.open);
        all.filter(|own| *own == speaker).for_each(|own| *own = Speaker::Gone);
    }

    /// Writes what may go out now. While there is an `only` speaker, the others wait.
    pub fn release(&mut self, is_eager: bool, only: Option<&Speaker>, writer: &mut OutputWriter) {
        let is_overfull =
            self.waiting.iter().map(|own| own.bytes.len()).sum::<usize>() > MOST_WAITING;
        let mut position = 0;
        while let Some(own) = self.waiting.get_mut(position) {
            position += 1;
            let holder = only.or(self.open.as_ref().filter(|open| **open != Speaker::Gone));
            if holder.is_some_and(|holder| *holder != own.speaker) && !is_overfull {
                continue;
            }
            let continues =
                self.open.as_ref() == Some(&own.speaker) && own.speaker != Speaker::Gone;
            let whole = memchr::memrchr(b'\n', &own.bytes).map_or(0, |end| end + 1);
            let goes_whole = is_eager
                || own.speaker == Speaker::Gone
                || own.bytes.len() - whole > LONG_LINE
                || continues && whole == 0;
            let rest = own.bytes.split_off(if goes_whole { own.bytes.len() } else { whole });
            let bytes = std::mem::replace(&mut own.bytes, rest);
            if bytes.is_empty() {
                continue;
            }
            if self.open.is_some() && !continues {
                writer.write(own.to, b"\n".into());
            }
            self.open = (!bytes.ends_with(b"\n")).then(|| own.speaker.clone());
            writer.write(own.to, bytes);
            // Those before it may have been waiting for this line.
            position = if continues && self.open.is_none() { 0 } else { position };
        }
        self.waiting.retain(|own| !own.bytes.is_empty());
    }
}
