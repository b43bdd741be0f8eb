//! A step's output, stored and passed on, beside `tee`, which does the same.

use std::fs::File;
use std::io::Write;

use anyhow::Result;

use crate::measure::compare;
use crate::scratch::{FLOWRUN, STATE, Scratch};
use crate::table::Amount::Times;
use crate::table::Row;

const SECRET: &str = "tok-5f1c9a7e30b2d846";

/// Writes so many megabytes of 65-byte lines to `text`. One line in a thousand holds the secret.
fn write_text(scratch: &Scratch, megabytes: usize) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut block = String::new();
    for line in 0..4000 {
        let start = if line % 1000 == 0 { SECRET } else { "" };
        block.push_str(start);
        block.extend((start.len()..64).map(|_| rng.alphanumeric()));
        block.push('\n');
    }
    let mut file = File::create(scratch.path("text"))?;
    for _ in 0..megabytes * 1_000_000 / block.len() {
        file.write_all(block.as_bytes())?;
    }
    Ok(file.sync_all()?)
}

fn beside_tee(secrets: &str) -> Result<Vec<Row>> {
    let scratch =
        Scratch::new(&format!("secrets: [{secrets}]\nsteps: [{{id: print, run: cat text}}]"))?;
    write_text(&scratch, 260)?;
    // Both copies go before either sample, so that none runs while the other's is written back.
    let time = |command: &[&str]| {
        scratch.empty(STATE)?;
        scratch.empty("tee")?;
        scratch.time_with(&[("TOKEN", SECRET)], command, 0)
    };
    let (ours, tee) = compare(
        || time(&[FLOWRUN, "run", "p.yaml"]),
        || time(&["sh", "-c", "cat text | tee tee/copy"]),
    )?;
    Ok(vec![
        Row::new("260 MB", ours.time, Times(1.5)).beside("tee", tee.time),
        Row::memory(ours.peak_kib, 50),
    ])
}

pub fn plain() -> Result<Vec<Row>> {
    beside_tee("")
}

pub fn masked() -> Result<Vec<Row>> {
    beside_tee("TOKEN")
}
