//! Turns one file's YAML into a process. It goes on after a mistake, so that all are told at once.

mod actions;
mod blocks;
mod deferred;
mod http;
mod process;
mod reads;
mod site;
mod steps;
mod types;
mod values;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(super) use process::process;

use self::site::Site;
use super::model::Places;
use super::yaml::Mistakes;
use super::{Defaults, Fingerprint, Order, Process, Traced, diagnostic};
use crate::expr::{Mistake, Name, Type};
use crate::record::Slot;

/// The other files of a definition, as the one in hand needs them.
pub(super) trait Files {
    /// Loads what `caller` calls from `depth` levels down. A child's own mistakes are not the
    /// call's.
    fn call(
        &mut self,
        caller: &str,
        target: &str,
        depth: usize,
    ) -> Result<Option<Rc<Process>>, Mistake>;

    /// Whether the run already had the file with this very text.
    fn is_stored(&self, name: &str) -> bool;
}

struct Builder<'a> {
    loader: &'a mut dyn Files,
    file: &'a str,
    mistakes: &'a mut Mistakes,
    inputs: Vec<String>,
    input_types: HashMap<String, Type>,
    secrets: Vec<String>,
    defaults: Defaults,
    places: Places,
    /// By place.
    outlines: Vec<deferred::Outline>,
    /// By the place and slot that own the block.
    orders: HashMap<(Option<usize>, Slot), Rc<Order>>,
    /// Checked once every step of the file is known.
    mentions: Vec<deferred::Mention>,
    typings: Vec<deferred::Typing>,
    strays: Vec<deferred::Stray>,
    stdout_read: HashSet<String>,
    read_from_outside: HashSet<String>,
    site: Site,
    /// Of what is being built, while something traces it.
    fingerprint: Fingerprint,
    /// The levels above this file, and the most that it adds.
    outer_depth: usize,
    depth: usize,
    waits: bool,
}

impl Builder<'_> {
    fn report(&mut self, at: usize, message: impl Into<String>, help: impl Into<String>) {
        self.mistakes.push((at, Mistake::new(message, help)));
    }

    /// Finding the nearest of many names is slow, so it stops once nobody would read the answer.
    fn suggest<'n>(&self, given: &str, names: impl IntoIterator<Item = &'n str>) -> String {
        if self.mistakes.len() >= diagnostic::MOST {
            return String::new();
        }
        crate::record::wording::suggestion(given, names)
    }

    /// Builds something at a site that differs from the present one.
    fn at_site<T>(
        &mut self,
        change: impl FnOnce(&mut Site),
        build: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.site.clone();
        change(&mut self.site);
        let built = build(self);
        self.site = outer;
        built
    }

    fn knowing<T>(&mut self, names: &[Name], build: impl FnOnce(&mut Self) -> T) -> T {
        self.at_site(|site| site.learn(names), build)
    }

    /// Builds something, and takes its fingerprint: of each key that it gets and each name it
    /// reads.
    fn traced<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> Traced<T> {
        let outer = std::mem::take(&mut self.fingerprint);
        let value = build(self);
        let fingerprint = std::mem::replace(&mut self.fingerprint, outer);
        Traced { value, fingerprint }
    }

    /// Builds something that does not count toward the fingerprint around it.
    fn untraced<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        self.traced(build).value
    }
}

impl<T> Traced<Option<T>> {
    fn transpose(self) -> Option<Traced<T>> {
        let fingerprint = self.fingerprint;
        self.value.map(|value| Traced { value, fingerprint })
    }
}
