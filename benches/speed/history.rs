//! Commands in a state directory with a long past, beside the same in one with a short past.

use anyhow::Result;
use rusqlite::Connection;

use crate::measure::compare;
use crate::scratch::{FLOWRUN, STATE, Scratch};
use crate::table::Amount::Times;
use crate::table::Row;

const PROCESS: &str = "
inputs: {program: {default: /bin/true}}
steps: [{id: only, run: ['${{ inputs.program }}']}]";

/// Stores `count` runs like the one that `flowrun run ARGS` makes. Only that one is real; its rows
/// are copied, as running them all would take many minutes.
pub fn store_runs(scratch: &Scratch, args: &[&str], code: i32, count: usize) -> Result<()> {
    scratch.flowrun(&[&["run"], args].concat(), code)?;
    let mut database = Connection::open(scratch.path(STATE).join("state.db"))?;
    let database = database.transaction()?;
    let run: i64 = database.query_row("SELECT max(number) FROM runs", [], |row| row.get(0))?;
    for table in ["runs", "nodes", "payloads", "attempts", "incidents"] {
        let columns = database
            .prepare("SELECT name FROM pragma_table_info(?)")?
            .query_map([table], |row| row.get(0))?
            .collect::<Result<Vec<String>, _>>()?;
        let values = columns.iter().map(|column| match (table, column.as_str()) {
            ("runs", "number") => "number + copy",
            ("runs", "id") => "lower(hex(randomblob(8)))",
            (_, "id") => "id + (copy << 32)",
            (_, column) => column,
        });
        let values = values.collect::<Vec<_>>().join(", ");
        let original = match table {
            "runs" => "number = ?1",
            _ => "id >= ?1 << 32",
        };
        let sql = format!(
            "WITH copies (copy) AS (VALUES (1) UNION ALL SELECT copy + 1 FROM copies WHERE copy < ?2)
             INSERT INTO {table} SELECT {values} FROM copies CROSS JOIN {table} WHERE {original}"
        );
        database.execute(&sql, [run, count as i64 - 1])?;
    }
    Ok(database.commit()?)
}

/// The oldest `failed` runs have failed, so that a search for them has the furthest to go.
pub fn with_past(runs: usize, failed: usize) -> Result<Scratch> {
    let scratch = Scratch::new(PROCESS)?;
    store_runs(&scratch, &["p.yaml", "--set", "program=/bin/false"], 1, failed)?;
    store_runs(&scratch, &["p.yaml"], 0, runs - failed)?;
    Ok(scratch)
}

pub fn commands() -> Result<Vec<Row>> {
    let (long, short) = (with_past(100_000, 10)?, with_past(100, 10)?);
    let commands: [&[&str]; 5] = [
        &["status"],
        &["status", "last"],
        &["status", "--state", "failed"],
        &["incidents"],
        &["run", "p.yaml"],
    ];
    let row = |args: &[&str]| {
        let command = [&[FLOWRUN], args].concat();
        let (long, short) = compare(|| long.time(&command), || short.time(&command))?;
        let what = format!("`{}` among 100,000", args.join(" "));
        Ok(Row::new(what, long.time, Times(2.0)).beside("among 100", short.time))
    };
    commands.into_iter().map(row).collect()
}
