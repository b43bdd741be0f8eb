//! The fields of a query or a form. A name may come several times.

use std::fmt::Display;
use std::str::FromStr;

use crate::record::wording::excerpt;
use crate::record::{Problem, Values};

pub struct Fields(pub Vec<(String, String)>);

impl Fields {
    /// A field that was left empty counts as not given.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &str> {
        let given = self.0.iter().filter(move |(own, value)| own == name && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn require(&self, name: &str) -> Result<&str, Problem> {
        self.get(name).ok_or_else(|| Problem::usage(format!("the field `{name}` is missing")))
    }

    pub fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, Problem> {
        let parsed = self.get(name).map(str::parse).transpose();
        parsed.map_err(|why| Problem::usage(format!("the field `{name}` is wrong: {why}")))
    }

    /// Lines of NAME=VALUE.
    pub fn values(&self, name: &str) -> Result<Values, Problem> {
        let lines = self.all(name).flat_map(str::lines).filter(|line| !line.trim().is_empty());
        let value = |line: &str| match line.split_once('=') {
            Some((name, value)) if !name.trim().is_empty() => {
                Ok((name.trim().into(), value.into()))
            }
            _ => Err(Problem::usage(format!("`{}` is not NAME=VALUE", excerpt(line, 60)))
                .hint("write one output on each line, such as receipt=R1")),
        };
        lines.map(value).collect()
    }
}
