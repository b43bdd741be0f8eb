//! Writes to stdout and stderr in order, in few calls, and outlives a reader that has gone.

use std::io::{stderr, stdout};

use crate::platform::Errno;
use crate::platform::files::{is_pipe, is_same_file, write_all};
use crate::record::Stream;

const FULL: usize = 32 * 1024;

pub struct OutputWriter {
    pieces: Vec<(Stream, Vec<u8>)>,
    size: usize,
    is_closed: [bool; 2],
    /// The command that prints again what stdout could not take.
    again: &'static str,
}

pub fn is_one_file() -> bool {
    is_same_file(stdout(), stderr())
}

pub fn is_stdout_a_pipe() -> bool {
    is_pipe(stdout())
}

impl OutputWriter {
    pub fn new(stdout_is_json: bool) -> Self {
        let again = if stdout_is_json { "flowrun status RUN --json" } else { "flowrun logs" };
        Self { pieces: Vec::new(), size: 0, is_closed: [false; 2], again }
    }

    pub fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.size >= FULL
    }

    pub fn write(&mut self, stream: Stream, bytes: Vec<u8>) {
        self.size += bytes.len();
        match self.pieces.last_mut() {
            Some((last, piece)) if *last == stream && bytes.len() < FULL => {
                piece.extend_from_slice(&bytes)
            }
            _ => self.pieces.push((stream, bytes)),
        }
    }

    pub fn flush(&mut self) {
        self.size = 0;
        for (stream, bytes) in std::mem::take(&mut self.pieces) {
            let written = match stream {
                _ if self.is_closed[stream as usize] => continue,
                Stream::Stdout => write_all(stdout(), &bytes),
                Stream::Stderr => write_all(stderr(), &bytes),
            };
            self.is_closed[stream as usize] = written.is_err();
            if let Some(error) =
                written.err().filter(|error| *error != Errno::EPIPE && stream == Stream::Stdout)
            {
                let warning = format!(
                    "warning: cannot write to stdout: {}; `{}` has all of it\n",
                    error.desc(),
                    self.again
                );
                let _ = write_all(stderr(), warning.as_bytes());
            }
        }
    }
}
