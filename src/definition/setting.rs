//! A duration or number that is written in the file, or computed when the step runs.

use std::time::Duration;

use crate::expr::{Scope, Template};
use crate::record::{Failure, limits};

pub type Parser<T> = fn(&str) -> Result<T, String>;

#[derive(Debug)]
pub enum Setting<T> {
    Fixed(T),
    Computed { key: &'static str, template: Box<Template>, parse: Parser<T> },
}

impl<T: Copy> Setting<T> {
    pub fn get(&self, scope: &dyn Scope) -> Result<T, Failure> {
        match self {
            Self::Fixed(value) => Ok(*value),
            Self::Computed { key, template, parse } => parse(&template.text(scope)?)
                .map_err(|why| Failure::expression(format!("{key}: {why}"))),
        }
    }

    pub fn of(setting: Option<&Self>, scope: &dyn Scope) -> Result<Option<T>, Failure> {
        setting.map(|setting| setting.get(scope)).transpose()
    }
}

pub const DURATION: Parser<Duration> = crate::record::parse_duration;

pub fn count(text: &str) -> Result<u32, String> {
    let parsed = text.trim().parse();
    parsed.map_err(|_| format!("`{text}` is not a whole number from 0 up"))
}

pub fn positive(text: &str) -> Result<u32, String> {
    let parsed = count(text).ok().filter(|count| *count > 0);
    parsed.ok_or_else(|| format!("`{text}` is not a whole number from 1 up"))
}

/// Reads `attempts` as the count of retries that it stands for.
pub fn attempts(text: &str) -> Result<u32, String> {
    positive(text).map(|attempts| attempts - 1)
}

pub fn rounds(text: &str) -> Result<u32, String> {
    match positive(text)? {
        rounds if rounds as usize > limits::ITEMS.most => {
            Err(format!("{text} is past {}", limits::ITEMS))
        }
        rounds => Ok(rounds),
    }
}

pub fn factor(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse().ok().filter(|factor| (1.0..f64::MAX).contains(factor));
    parsed.ok_or_else(|| format!("`{text}` is not a number from 1 up"))
}

pub fn share(text: &str) -> Result<f64, String> {
    let parsed = text.trim().parse().ok().filter(|share| (0.0..=1.0).contains(share));
    parsed.ok_or_else(|| format!("`{text}` is not a number from 0 to 1"))
}
