//! An attempt's log, of which only a window is ever in memory.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use anyhow::Result;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use memchr::{memchr, memrchr};

use super::reply::{Visit, missing};
use crate::report::readable;
use crate::store::Store;

pub const PAGE: u64 = 64 * 1024;
const GLIMPSE: u64 = 2048;
const GLIMPSE_LINES: usize = 8;
const CHUNK: u64 = 256 * 1024;

#[derive(Clone, Copy)]
pub enum Anchor {
    From(u64),
    To(u64),
}

#[derive(Default)]
pub struct Window {
    pub text: String,
    pub from: u64,
    pub to: u64,
    pub size: u64,
}

impl Anchor {
    pub const END: Self = Self::To(u64::MAX);
}

fn starts_character(byte: &u8) -> bool {
    byte & 0xc0 != 0x80
}

impl Window {
    /// The far end is cut at a line break, or in a very long line between two characters. So the
    /// next window starts where this one ends.
    pub fn read(store: &Store, run: i64, attempt: u32, anchor: Anchor, most: u64) -> Result<Self> {
        let Some(file) = store.log(run, attempt).read()? else {
            return Ok(Self::default());
        };
        let size = file.metadata()?.len();
        let (from, to) = match anchor {
            Anchor::From(from) => (from.min(size), from.saturating_add(most).min(size)),
            Anchor::To(to) => (to.min(size).saturating_sub(most), to.min(size)),
        };
        let mut bytes = vec![0; (to - from) as usize];
        file.read_exact_at(&mut bytes, from)?;
        let half = bytes.len() / 2;
        let kept = match anchor {
            Anchor::From(_) if to < size => {
                let line = memrchr(b'\n', &bytes[half..]).map(|at| at + 1);
                let cut = line.or_else(|| bytes[half..].iter().rposition(starts_character));
                0..cut.map_or(bytes.len(), |at| half + at)
            }
            Anchor::To(_) if from > 0 => {
                let line = memchr(b'\n', &bytes[..half]).map(|at| at + 1);
                let cut = line.or_else(|| bytes[..half].iter().position(starts_character));
                cut.unwrap_or(0)..bytes.len()
            }
            _ => 0..bytes.len(),
        };
        Ok(Self {
            from: from + kept.start as u64,
            to: from + kept.end as u64,
            text: readable(&String::from_utf8_lossy(&bytes[kept])),
            size,
        })
    }
}

/// The last few lines.
pub fn glimpse(store: &Store, run: i64, attempt: u32) -> Result<String> {
    let text = Window::read(store, run, attempt, Anchor::END, GLIMPSE)?.text;
    let lines: Vec<_> = text.trim_end().lines().collect();
    Ok(lines[lines.len().saturating_sub(GLIMPSE_LINES)..].join("\n"))
}

async fn next_chunk(file: File) -> io::Result<Option<(Vec<u8>, File)>> {
    let read = tokio::task::spawn_blocking(move || {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        let count = (&file).take(CHUNK).read_to_end(&mut chunk)?;
        Ok((count > 0).then_some((chunk, file)))
    });
    read.await?
}

/// The whole log, byte for byte.
pub fn download(visit: &Visit) -> Result<Response> {
    let (run, row) = (visit.run()?, visit.fields.parse("attempt")?.unwrap_or(0));
    let file = visit.store.log(run.number, row).read()?;
    let file = file.ok_or_else(|| missing("there is no such log"))?;
    let headers = [
        (CONTENT_TYPE, "text/plain; charset=utf-8".into()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{}-{row}.log\"", run.id)),
    ];
    let chunks = futures_util::stream::try_unfold(file, next_chunk);
    Ok((headers, Body::from_stream(chunks)).into_response())
}
