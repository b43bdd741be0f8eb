//! Values as they are in columns.

use std::str::FromStr;

use anyhow::{Result, anyhow};
use rusqlite::Row;
use rusqlite::types::{Assign, FromSql, FromSqlResult, ToSql, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::record::Time;

pub fn id(run: i64, number: u32) -> i64 {
    run << 32 | i64::from(number)
}

/// The first and last id that a run's rows can have.
pub fn ids(run: i64) -> (i64, i64) {
    (id(run, 0), id(run, u32::MAX))
}

/// A row's own number, from its id in the first column.
pub fn number(row: &Row) -> Result<u32> {
    Ok(row.get::<_, i64>(0)? as u32)
}

pub fn text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    Ok(row.get_ref(column)?.as_str()?)
}

pub fn name<T: FromStr<Err = String>>(text: &str) -> Result<T> {
    text.parse().map_err(|why: String| anyhow!(why))
}

/// NULL reads as JSON's null.
pub fn json<T: DeserializeOwned>(row: &Row, column: usize) -> Result<T> {
    let text = row.get_ref(column)?.as_str_or_null()?;
    let mut reader = serde_json::Deserializer::from_str(text.unwrap_or("null"));
    // What was stored must read back, and it was at most 128 deep before we wrapped it.
    reader.disable_recursion_limit();
    Ok(T::deserialize(&mut reader)?)
}

pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?
            .into_sql(column)
    }
}

impl ToSql for Time {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
