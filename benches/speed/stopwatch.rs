//! Measures one command from a fresh copy of this program. Linux counts a parent's memory in its
//! child's peak, so the parent must be small, which the benchmark itself is not.

use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result};
use nix::sys::resource::{UsageWho, getrusage};

use crate::measure::Sample;

pub const ROLE: &str = "--stopwatch";

/// Runs the command, prints its sample as JSON and exits as it did.
pub fn main(command: &[String]) -> Result<ExitCode> {
    let (program, args) = command.split_first().context("no command")?;
    let start = Instant::now();
    let status = Command::new(program)
        .args(args)
        .stdout(Stdio::null())
        .status()
        .with_context(|| format!("cannot start {program}"))?;
    let sample = Sample {
        time: start.elapsed(),
        peak_kib: getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss().try_into()?,
    };
    println!("{}", serde_json::to_string(&sample)?);
    Ok(status.code().map_or(u8::MAX, |code| code as u8).into())
}
