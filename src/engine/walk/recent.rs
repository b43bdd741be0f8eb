//! Keeps the values that were read last, so that the items of a loop do not each build them anew.

use crate::expr::{Bound, Read, size_of};
use serde_json::Value;
use std::cell::RefCell;
use std::collections::VecDeque;

/// The large values that were read last. Without it, a loop that looks each item up in a long list
/// would convert the list once for each.
#[derive(Default)]
pub struct Recent(RefCell<VecDeque<(Read, u64, Bound)>>);

impl Recent {
    const MOST: usize = 8;
    const LARGE: usize = 2048;

    /// `version` tells apart the values that one read can have within an instance.
    pub fn get(
        &self,
        read: &Read,
        version: u64,
        make: impl FnOnce() -> Result<Value, String>,
    ) -> Result<Bound, String> {
        self.get_sized(read, version, || make().map(|value| (Bound::from(&value), size_of(&value))))
    }

    pub fn get_sized(
        &self,
        read: &Read,
        version: u64,
        make: impl FnOnce() -> Result<(Bound, usize), String>,
    ) -> Result<Bound, String> {
        if let Some((.., bound)) =
            self.0.borrow().iter().find(|known| known.1 == version && known.0 == *read)
        {
            return Ok(bound.clone());
        }
        let (bound, size) = make()?;
        if size > Self::LARGE {
            let mut recent = self.0.borrow_mut();
            recent.truncate(Self::MOST - 1);
            recent.push_front((read.clone(), version, bound.clone()));
        }
        Ok(bound)
    }
}
