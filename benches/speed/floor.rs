//! The least that a durable runner does for a step: start it, wait for it, and sync its result.

use std::process::{Command, ExitCode};

use anyhow::{Result, bail, ensure};
use rusqlite::Connection;

pub const ROLE: &str = "--floor";

/// Takes `DATABASE STEPS PROGRAM ARG…`.
pub fn main(args: &[String]) -> Result<ExitCode> {
    let [database, steps, program, args @ ..] = args else {
        bail!("usage: {ROLE} DATABASE STEPS PROGRAM ARG…");
    };
    let database = Connection::open(database)?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         CREATE TABLE results (step INTEGER PRIMARY KEY, exit_code INTEGER)",
    )?;
    let mut record = database.prepare("INSERT INTO results VALUES (?, ?)")?;
    for step in 0..steps.parse::<i64>()? {
        let status = Command::new(program).args(args).status()?;
        ensure!(status.success(), "{program} ended with {status}");
        record.execute((step, status.code()))?;
    }
    Ok(ExitCode::SUCCESS)
}
