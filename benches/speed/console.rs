//! How long the console takes to send a whole page, when there is a great deal behind it.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::history::with_past;
use crate::measure::{median, until};
use crate::scaling::item_loop;
use crate::scratch::{FLOWRUN, Scratch};
use crate::table::{Amount, Row};

const VISITS: usize = 5;

fn visit(address: &str, token: &str, page: &str) -> Result<Duration> {
    let request =
        format!("GET {page} HTTP/1.0\r\nHost: {address}\r\nAuthorization: Bearer {token}\r\n\r\n");
    let start = Instant::now();
    let mut stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(Duration::from_secs(60)))?;
    stream.write_all(request.as_bytes())?;
    let mut reply = String::new();
    stream.read_to_string(&mut reply)?;
    let time = start.elapsed();
    let status = reply.lines().next().unwrap_or_default();
    ensure!(status.ends_with("200 OK"), "{page} answered {status}");
    Ok(time)
}

fn pages(scratch: &Scratch, pages: &[&str]) -> Result<Vec<Row>> {
    let _server = scratch.daemon(&["serve", "--listen", "127.0.0.1:0"])?;
    let printed = || fs::read_to_string(scratch.path("stdout")).unwrap_or_default();
    until("the console's link", || printed().ends_with('\n'))?;
    let link = printed();
    let (address, token) = (link.trim().strip_prefix("http://"))
        .and_then(|link| link.split_once("/?token="))
        .with_context(|| format!("not a link: {link}"))?;
    let row = |page: &&str| {
        let times: Result<Vec<_>> = (0..VISITS).map(|_| visit(address, token, page)).collect();
        Ok(Row::new(format!("`{page}`"), median(times?), Amount::millis(100)))
    };
    pages.iter().map(row).collect()
}

/// A folder whose run `r` has failed, so that it is among the incidents.
fn failed_run(process: &str) -> Result<Scratch> {
    let scratch = Scratch::new(process)?;
    scratch.time_with(&[], &[FLOWRUN, "run", "p.yaml", "--id", "r"], 1)?;
    Ok(scratch)
}

pub fn many_runs() -> Result<Vec<Row>> {
    pages(&with_past(100_000, 1000)?, &["/", "/runs", "/runs?state=failed", "/runs/last"])
}

pub fn many_items() -> Result<Vec<Row>> {
    pages(
        &failed_run(&item_loop(100_000))?,
        &[
            "/",
            "/runs/r",
            "/runs/r/step?path=each",
            "/runs/r/step?path=each[99999]",
            "/retry?run=r",
        ],
    )
}

pub fn long_log() -> Result<Vec<Row>> {
    let process = "steps:
                     - id: noisy
                       run: yes a line of a very long log | head -c 1000000000; exit 1";
    pages(
        &failed_run(process)?,
        &["/", "/runs/r", "/runs/r/step?path=noisy", "/runs/r/step?path=noisy&from=500000000"],
    )
}
