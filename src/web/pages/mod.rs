//! The pages, a file for each, and the pieces that several of them show.

mod incidents;
mod plan;
mod run;
mod runs;
mod step;

use std::ops::Range;
use std::time::Duration;

use askama::Template;

pub use incidents::incidents;
pub use plan::plan;
pub use run::{cancel, run};
pub use runs::runs;
pub use step::step;

use super::fields::Fields;
use super::links::Link;
use crate::expr::text_of;
use crate::record::secret::{mask, masked};
use crate::record::wording::{excerpt, rounded};
use crate::record::{Problem, Time, Values};

const MOST_VALUES: usize = 100;
const LONGEST_VALUE: usize = 2000;

/// Inputs or outputs, as they may be shown.
#[derive(Template)]
#[template(path = "values.html")]
struct Listed {
    title: &'static str,
    values: Vec<(String, String)>,
    more: usize,
}

impl Listed {
    fn new(title: &'static str, values: &Values) -> Self {
        let shown = values.iter().take(MOST_VALUES).map(|(name, value)| {
            let mut text = text_of(&masked(value.clone()));
            if text.len() > LONGEST_VALUE {
                text.replace_range(text.floor_char_boundary(LONGEST_VALUE).., "…");
            }
            (excerpt(&mask(name), 80), text)
        });
        Self { title, values: shown.collect(), more: values.len().saturating_sub(MOST_VALUES) }
    }
}

/// Links to the other pages of a long list. `field` counts them from 1.
#[derive(Template)]
#[template(path = "pager.html")]
struct Pager {
    link: Link,
    field: &'static str,
    page: usize,
    size: usize,
    total: usize,
}

impl Pager {
    /// The total is to be filled in.
    fn new(fields: &Fields, field: &'static str, size: usize, link: Link) -> Result<Self, Problem> {
        let page = fields.parse::<u32>(field)?.unwrap_or(1).max(1) as usize;
        Ok(Self { link, field, page, size, total: 0 })
    }

    fn range(&self) -> Range<usize> {
        (self.page - 1) * self.size..self.page * self.size
    }

    /// Counts one more, and tells whether it is on this page.
    fn admits(&mut self) -> bool {
        self.total += 1;
        self.range().contains(&(self.total - 1))
    }

    fn last(&self) -> usize {
        self.total.div_ceil(self.size).max(1)
    }
}

impl Time {
    /// Roughly, so that a page that shows it seldom changes.
    fn age(self) -> String {
        let seconds = Self::now().since(self).as_secs();
        match [86_400, 3600, 60].into_iter().find(|unit| seconds >= *unit) {
            Some(unit) => format!("{} ago", rounded(Duration::from_secs(seconds / unit * unit))),
            None => "just now".into(),
        }
    }
}
