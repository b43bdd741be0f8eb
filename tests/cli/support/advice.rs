//! What flowrun tells an operator: plans, refusals and commands to paste.

use rusqlite::types::Value as Cell;
use rusqlite::{Connection, OpenFlags};
use serde_json::Value;

use super::{Finished, Project};

/// Runs the command, and asserts that it neither ran a step nor touched the stored state.
#[track_caller]
pub fn harmless(project: &Project, args: &[&str]) -> Finished {
    let before = (project.log(), stored_rows(project));
    let finished = project.cli(args);
    let after = (project.log(), stored_rows(project));
    assert!(before == after, "{args:?} changed something: {finished:#?}");
    finished
}

/// Asserts that `restart r ARGS` is refused and changes nothing.
#[track_caller]
pub fn refused(project: &Project, args: &[&str]) -> Finished {
    harmless(project, &[&["restart", "r"], args].concat()).exits(5)
}

/// What `restart r --dry-run --json ARGS` prints.
#[track_caller]
pub fn plan(project: &Project, args: &[&str]) -> Value {
    let args = [&["restart", "r", "--dry-run", "--json"], args].concat();
    harmless(project, &args).json()
}

/// The paths to which the plan gives this action, in its order.
pub fn planned<'a>(plan: &'a Value, action: &str) -> Vec<&'a str> {
    let steps = plan["steps"].as_array().unwrap().iter();
    steps
        .filter(|step| step["action"] == action)
        .map(|step| step["path"].as_str().unwrap())
        .collect()
}

/// Each `flowrun VERB …` in the text, up to the end of its line or its closing backtick.
pub fn commands(text: &str, verb: &str) -> Vec<String> {
    let opening = format!("flowrun {verb}");
    let rests = text.lines().filter_map(|line| Some(&line[line.find(&opening)?..]));
    rests.map(|rest| rest.split('`').next().unwrap().to_owned()).collect()
}

/// The first `flowrun VERB …` in the text.
#[track_caller]
pub fn command(text: &str, verb: &str) -> String {
    let first = commands(text, verb).into_iter().next();
    first.unwrap_or_else(|| panic!("no `flowrun {verb}` in:\n{text}"))
}

fn stored_rows(project: &Project) -> Vec<Vec<Cell>> {
    let file = project.path(".flowrun/state.db");
    let db = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY).unwrap();
    let rows = |sql: &str| -> Vec<Vec<Cell>> {
        let mut query = db.prepare(sql).unwrap();
        let columns = query.column_count();
        let rows = query.query_map([], |row| (0..columns).map(|n| row.get(n)).collect());
        rows.unwrap().map(Result::unwrap).collect()
    };
    let selects = rows("SELECT 'SELECT * FROM ' || name FROM sqlite_schema WHERE type = 'table'");
    (selects.iter().flatten())
        .flat_map(|select| match select {
            Cell::Text(sql) => rows(sql),
            other => panic!("{other:?} is no statement"),
        })
        .collect()
}
