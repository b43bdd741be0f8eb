//! Where a node stands in a run.
//!
//! A key is a step's path with a `.` segment wherever it enters a body: `./deploy[1]/./upload`.
//! That keeps a call's own `finally` (`./c/@finally/x`) apart from its child's
//! (`./c/./@finally/x`), and gives each process instance a key: `.` for the root, `./c/.` for the
//! child of `c`.

use std::borrow::Borrow;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<str>);

/// Which of its owner's lists of steps a step is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Body,
    Catch,
    OnCancel,
    Finally,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment<'a> {
    Slot(Slot),
    Step { id: &'a str, index: Option<usize> },
}

impl Slot {
    pub const HANDLERS: [Self; 3] = [Self::Catch, Self::OnCancel, Self::Finally];

    /// The handlers that deal with a failure or a cancellation, or else the one that follows them.
    pub fn handlers(before_finally: bool) -> impl Iterator<Item = Self> {
        Self::HANDLERS.into_iter().filter(move |slot| (*slot != Self::Finally) == before_finally)
    }

    /// A handler's key in a process file.
    pub fn name(self) -> &'static str {
        self.segment().trim_start_matches('@')
    }

    fn segment(self) -> &'static str {
        match self {
            Self::Body => ".",
            Self::Catch => "@catch",
            Self::OnCancel => "@on_cancel",
            Self::Finally => "@finally",
        }
    }
}

impl<'a> Segment<'a> {
    /// Splits a key, or a path as users write it.
    pub fn split(text: &'a str) -> impl DoubleEndedIterator<Item = Self> {
        text.split('/').map(Self::parse)
    }

    pub fn slot(self) -> Option<Slot> {
        match self {
            Self::Slot(slot) => Some(slot),
            Self::Step { .. } => None,
        }
    }

    fn parse(text: &'a str) -> Self {
        let mut slots = [Slot::Body].into_iter().chain(Slot::HANDLERS);
        if let Some(slot) = slots.find(|slot| slot.segment() == text) {
            return Self::Slot(slot);
        }
        let indexed = text.strip_suffix(']').and_then(|rest| rest.split_once('['));
        match indexed.and_then(|(id, index)| Some((id, index.parse().ok()?))) {
            Some((id, index)) => Self::Step { id, index: Some(index) },
            None => Self::Step { id: text, index: None },
        }
    }
}

impl Key {
    /// A loop with more items than this is long, and is shown in brief.
    pub const FEW: usize = 12;

    pub fn root() -> Self {
        Self(".".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn step(&self, id: &str) -> Self {
        Self([&self.0, "/", id].concat().into())
    }

    pub fn item(&self, index: usize) -> Self {
        Self(format!("{}[{index}]", self.0).into())
    }

    /// What the keys of the steps in that slot start with. An instance is its own body.
    pub fn slot(&self, slot: Slot) -> Self {
        if slot == Slot::Body && self.is_instance() {
            return self.clone();
        }
        self.step(slot.segment())
    }

    pub fn body(&self) -> Self {
        self.slot(Slot::Body)
    }

    pub fn is_instance(&self) -> bool {
        self.0.ends_with('.')
    }

    /// The index of an item or round.
    pub fn index(&self) -> Option<usize> {
        match Segment::split(&self.0).next_back()? {
            Segment::Step { index, .. } => index,
            Segment::Slot(_) => None,
        }
    }

    /// The loop and the index, if it is an item or a round.
    pub fn as_item(&self) -> Option<(Self, usize)> {
        let index = self.index()?;
        Some((self.ancestors().next()?.into(), index))
    }

    /// The index of this loop's item or round that `inner` is, or lies in.
    pub fn item_of(&self, inner: &str) -> Option<usize> {
        inner.strip_prefix(&*self.0)?.strip_prefix('[')?.split_once(']')?.0.parse().ok()
    }

    /// Whether it is, or lies in, an item or round past the first few of its loop.
    pub fn is_deep_in_loop(&self) -> bool {
        Segment::split(&self.0)
            .any(|segment| matches!(segment, Segment::Step { index: Some(Self::FEW..), .. }))
    }

    /// Whether `other` is this key or lies inside it.
    pub fn holds(&self, other: &Self) -> bool {
        let rest = other.0.strip_prefix(&*self.0);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
    }

    /// Every key that holds this one, innermost first. Not each of them has a node.
    pub fn ancestors(&self) -> impl Iterator<Item = &str> {
        let cuts = self.0.rmatch_indices(['/', '[']);
        cuts.map(|(at, _)| &self.0[..at])
    }

    pub fn is_in_handler(&self) -> bool {
        Segment::split(&self.0).filter_map(Segment::slot).any(|slot| slot != Slot::Body)
    }

    /// Which handler of `outer`, one of its ancestors, it lies in.
    pub fn handler_of(&self, outer: &str) -> Option<Slot> {
        let inside = self.0.strip_prefix(outer)?.strip_prefix('/')?;
        Segment::split(inside).next()?.slot().filter(|slot| *slot != Slot::Body)
    }

    /// The same place, seen inside `to` instead of `from`.
    pub fn moved(&self, from: &Self, to: &Self) -> Self {
        Self([&to.0, &self.0[from.0.len()..]].concat().into())
    }

    /// The path that users see. The root's is empty.
    pub fn path(&self) -> String {
        let segments = self.0.split('/').filter(|segment| *segment != ".");
        segments.collect::<Vec<_>>().join("/")
    }
}

impl From<&str> for Key {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_path_splits_into_what_built_it(
            steps in prop::collection::vec(("[a-z0-9_-]{1,6}", prop::option::of(0..2000usize)), 1..5)
        ) {
            let mut key = Key::root();
            for (id, index) in &steps {
                let outer = key.clone();
                key = key.body().step(id);
                key = index.map_or(key.clone(), |index| key.item(index));
                prop_assert!(outer.holds(&key) && !key.holds(&outer));
                prop_assert!(key.ancestors().any(|ancestor| ancestor == outer.as_str()));
            }
            let path = key.path();
            let built = steps.iter().map(|(id, index)| Segment::Step { id, index: *index });
            prop_assert!(Segment::split(&path).eq(built));
        }

        #[test]
        fn any_text_splits(text in "[a\\[\\]/@.0-9é]{0,12}") {
            prop_assert_eq!(Segment::split(&text).count(), text.matches('/').count() + 1);
        }
    }
}
