//! The one place where a runner's events become output. It has a thread of its own, so that a slow
//! or closed stdout never holds the engine up.

mod interleaver;
mod lines;
mod live;
mod look;
mod prefix;
mod writer;

use std::collections::{HashMap, HashSet};
use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

use interleaver::{Interleaver, Speaker};
use lines::Lines;
use live::Live;
use prefix::Line;
use writer::OutputWriter;

use super::paint::Paint;
use crate::platform::terminal;
use crate::record::{Event, Events, Happening, Inbox, Key, NodeKind, Stream};

pub use look::Look;

const NAP: Duration = Duration::from_millis(5);
const HIDE_CURSOR: &[u8] = b"\x1b[?25l";
const SHOW_CURSOR: &[u8] = b"\x1b[?25h";

pub fn watch(look: Look) -> Events {
    Events::to(move |inbox| Watcher::new(look).run(&inbox))
}

struct Watcher {
    look: Look,
    /// By stream. Where both streams are one file, only the first is used.
    interleavers: [Interleaver; 2],
    shares_lane: bool,
    prefixes: [bool; 2],
    terminals: [bool; 2],
    /// The prefixed programs whose last output, on stdout or not, did not end its line.
    mid_line: HashMap<(Arc<str>, Key, bool), Line>,
    programs: HashSet<(Arc<str>, Key)>,
    /// The step that has the terminal.
    borrower: Option<Speaker>,
    /// Where a step has hidden the cursor. It may be killed before it shows it again.
    cursor_hidden_on: Option<Stream>,
    lines: Lines,
    live: Option<Live>,
    writer: OutputWriter,
}

impl Watcher {
    fn new(look: Look) -> Self {
        let terminals = [std::io::stdout().is_terminal(), std::io::stderr().is_terminal()];
        let is_capable = std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        // The far end of a pipe, such as `tee` or `less`, is likely to write to the terminal too.
        let has_company = !look.reserves_stdout && writer::is_stdout_a_pipe();
        let is_live = terminals[1] && is_capable && !has_company && !look.quiet && !look.is_log;
        let live = is_live.then(Live::new);
        Self {
            interleavers: Default::default(),
            shares_lane: writer::is_one_file(),
            prefixes: terminals.map(|is_terminal| look.prefix || is_terminal && !look.quiet),
            terminals,
            mid_line: HashMap::new(),
            programs: HashSet::new(),
            borrower: None,
            cursor_hidden_on: None,
            lines: Lines::new(look, live.is_some()),
            writer: OutputWriter::new(look.reserves_stdout),
            look,
            live,
        }
    }

    fn run(mut self, inbox: &Inbox) {
        loop {
            let is_drawing = self.live.is_some() && self.borrower.is_none();
            let patience = match (self.writer.is_empty(), is_drawing) {
                (true, true) => live::FRAME,
                (true, false) => Duration::MAX,
                (false, true) => live::GATHER,
                (false, false) => Duration::ZERO,
            };
            match inbox.next(patience) {
                Ok(event) => self.take(event),
                Err(RecvTimeoutError::Timeout) => {
                    self.flush();
                    // While we are not listening, an event costs the engine no system call.
                    std::thread::park_timeout(NAP);
                }
                Err(RecvTimeoutError::Disconnected) => return self.flush(),
            }
            if self.writer.is_full() || self.live.as_ref().is_some_and(Live::is_due) {
                self.flush();
            }
        }
    }

    fn flush(&mut self) {
        let is_line_open = self.interleavers[self.interleaver(Stream::Stderr)].is_open();
        match &mut self.live {
            Some(live) => live.around(
                self.borrower.is_none() && !is_line_open,
                !self.writer.is_empty(),
                || self.writer.flush(),
            ),
            None => self.writer.flush(),
        }
    }

    fn interleaver(&self, stream: Stream) -> usize {
        if self.shares_lane { 0 } else { stream as usize }
    }

    fn take(&mut self, event: Event) {
        if let Some(line) = self.lines.of(&event) {
            self.say(Stream::Stderr, line);
        }
        if let Some(live) = &mut self.live {
            live.note(&event);
        }
        let Event { run, key, what } = event;
        match what {
            Happening::Started { kind: NodeKind::Program, .. } => {
                self.programs.insert((run, key));
            }
            Happening::Output(stream, bytes) => self.output(run, key, stream, bytes),
            Happening::OutputEnded | Happening::Ended { kind: NodeKind::Program, .. } => {
                for is_stdout in [true, false] {
                    let stream = if is_stdout { Stream::Stdout } else { Stream::Stderr };
                    if self.mid_line.contains_key(&(run.clone(), key.clone(), is_stdout)) {
                        self.output(run.clone(), key.clone(), stream, b"\n".into());
                    }
                }
                self.programs.remove(&(run.clone(), key.clone()));
                let speaker = Speaker::Step(run, key);
                self.interleavers.iter_mut().for_each(|interleaver| interleaver.end(&speaker));
                self.release();
            }
            Happening::Borrowing(cleared) => {
                self.borrower = Some(Speaker::Step(run, key));
                self.flush();
                terminal::allow_background_writes();
                let _ = cleared.send(());
            }
            Happening::Returned => {
                self.borrower = None;
                terminal::forbid_background_writes();
                self.release();
            }
            Happening::Text(stream, text) => self.say(stream, text),
            Happening::Drain(drained) => {
                self.live.iter_mut().for_each(Live::step_aside);
                if let Some(stream) = self.cursor_hidden_on.take() {
                    self.writer.write(stream, SHOW_CURSOR.into());
                }
                self.flush();
                let _ = drained.send(());
            }
            _ => {}
        }
    }

    fn say(&mut self, stream: Stream, text: String) {
        let interleaver = self.interleaver(stream);
        self.interleavers[interleaver].push(Speaker::Flowrun, stream, stream, text.into());
        self.release();
    }

    fn output(&mut self, run: Arc<str>, key: Key, from: Stream, mut bytes: Vec<u8>) {
        let stream = if self.look.reserves_stdout { Stream::Stderr } else { from };
        let speaker = Speaker::Step(run.clone(), key.clone());
        if self.prefixes[stream as usize] && self.borrower.as_ref() != Some(&speaker) {
            let name = if self.look.is_log {
                format!("{run} {} |", key.path())
            } else {
                format!("{} |", key.path())
            };
            let prefix = Paint(stream).faint(&name) + " ";
            let state = (run, key, from == Stream::Stdout);
            let mut line = self.mid_line.remove(&state).unwrap_or_default();
            bytes = line.prefixed(&prefix, &bytes, self.terminals[stream as usize]);
            self.mid_line.extend(line.is_open().then_some((state, line)));
        }
        if self.terminals[stream as usize] && memchr::memmem::find(&bytes, HIDE_CURSOR).is_some() {
            self.cursor_hidden_on = Some(stream);
        }
        let interleaver = self.interleaver(stream);
        self.interleavers[interleaver].push(speaker, from, stream, bytes);
        self.release();
    }

    fn release(&mut self) {
        // A line that is not whole yet may go out when there is no one to cut into it.
        let is_alone = self.programs.len() <= 1;
        let stderr = self.interleaver(Stream::Stderr);
        for (position, interleaver) in self.interleavers.iter_mut().enumerate() {
            let is_drawn_on = self.live.is_some() && position == stderr;
            let is_eager =
                self.borrower.is_some() || is_alone && !is_drawn_on && !self.prefixes[position];
            interleaver.release(is_eager, self.borrower.as_ref(), &mut self.writer);
        }
    }
}
