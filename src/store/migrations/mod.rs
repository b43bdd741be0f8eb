//! Brings a state directory of an earlier format up to date. A format's version is the number of
//! migrations that have been applied.

use std::collections::HashSet;

use anyhow::Result;
use rusqlite::params;

use super::Store;
use super::columns::{json, text};
use crate::definition::{CALLS_OWN, Definition};

type Migration = fn(&Store) -> Result<()>;

pub const MIGRATIONS: &[Migration] =
    &[|store| Ok(store.db.execute_batch(include_str!("1.sql"))?), to_format_2];

fn to_format_2(store: &Store) -> Result<()> {
    store.db.execute_batch(include_str!("2.sql"))?;
    store.each("SELECT bundle FROM definitions", [], |row| {
        // One run's unreadable files must not keep the others from opening.
        Definition::stored(&json(row, 0)?).map_or(Ok(()), |it| store.declare_secrets(&it))
    })?;
    import_locks(store)?;
    separate_shared_paths(store)
}

/// Format 1 had a file for each lock. It named the last run to take it, and said if that had parked.
fn import_locks(store: &Store) -> Result<()> {
    let sql = "INSERT INTO locks SELECT ?, number FROM runs WHERE id = ?
               AND (? OR status = 'running' OR status = 'interrupted' AND wake IS NOT NULL)";
    for file in store.dir.join("locks").read_dir().into_iter().flatten() {
        let file = file?;
        let text = std::fs::read_to_string(file.path())?;
        let (id, is_parked) = (text.lines().next(), text.ends_with("\nreserved"));
        store.execute(sql, params![file.file_name().to_string_lossy(), id, is_parked])?;
    }
    Ok(())
}

/// In format 1, a step in a call's `finally` could have the path of one in its child's.
fn separate_shared_paths(store: &Store) -> Result<()> {
    let in_finally = |table| {
        let sql = format!("SELECT id, key FROM {table} WHERE key LIKE '%/@finally/%'");
        store.all(&sql, [], |row| Ok((row.get::<_, i64>(0)?, text(row, 1)?.to_owned())))
    };
    let nodes = in_finally("nodes")?;
    let known: HashSet<_> = nodes.iter().map(|(id, key)| (id >> 32, key.clone())).collect();
    for (table, rows) in [("nodes", nodes), ("attempts", in_finally("attempts")?)] {
        for (id, key) in rows {
            let mut renamed = key.clone();
            for (at, slot) in key.rmatch_indices("/@finally/") {
                let end = key[at + slot.len()..]
                    .find(['/', '['])
                    .map_or(key.len(), |end| at + slot.len() + end);
                if known.contains(&(id >> 32, format!("{}/.{}", &key[..at], &key[at..end]))) {
                    renamed.insert_str(end, CALLS_OWN);
                }
            }
            if renamed != key {
                store.execute(
                    &format!("UPDATE {table} SET key = ? WHERE id = ?"),
                    params![renamed, id],
                )?;
            }
        }
    }
    Ok(())
}
