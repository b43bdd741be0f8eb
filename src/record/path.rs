//! A step's path as users see and write it: `deploy[1]/@finally/tidy`.
//!
//! `Key::path` prints one, and `StepPath::relation_of` finds it among keys again. Whatever else
//! takes a path apart is here too. It runs for every row of a run, so it allocates nothing.

use super::{Segment, Slot};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StepPath<'a>(pub &'a str);

/// Where a key stands, seen from a path that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Same,
    /// The process instance that the call at the path has started.
    Instance,
    /// An item, or a step of the body or of a handler.
    Child,
    Deeper,
}

impl<'a> StepPath<'a> {
    /// Without the `./` and the last `/` that people type out of habit.
    pub fn typed(text: &'a str) -> Self {
        Self(text.trim_start_matches("./").trim_end_matches('/'))
    }

    /// Nothing, if the key is neither at this path nor inside it.
    pub fn relation_of(self, mut key: &str) -> Option<Relation> {
        for segment in self.0.split('/') {
            key = key.strip_prefix('.').unwrap_or(key).strip_prefix('/')?;
            key = key.strip_prefix("./").unwrap_or(key).strip_prefix(segment)?;
        }
        let is_child = match key.strip_prefix('/') {
            None if key.is_empty() => return Some(Relation::Same),
            None if key.starts_with('[') => !key.contains('/'),
            None => return None,
            Some(".") => return Some(Relation::Instance),
            Some(inner) => {
                let mut steps = Segment::split(inner).skip_while(|it| it.slot().is_some());
                matches!(
                    (steps.next(), steps.next()),
                    (Some(Segment::Step { index: None, .. }), None)
                )
            }
        };
        Some(if is_child { Relation::Child } else { Relation::Deeper })
    }

    pub fn names(self, key: &str) -> bool {
        self.relation_of(key) == Some(Relation::Same)
    }

    pub fn holds(self, key: &str) -> bool {
        self.relation_of(key).is_some()
    }

    /// The loop and the index, if it is an item or a round.
    pub fn as_item(self) -> Option<(Self, usize)> {
        let (owner, index) = self.0.strip_suffix(']')?.rsplit_once('[')?;
        Some((Self(owner), index.parse().ok()?))
    }

    /// The items and rounds that it is or lies in, the outermost first.
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> {
        self.0.match_indices(']').map(move |(at, _)| Self(&self.0[..=at]))
    }

    /// The loops of those.
    pub fn loops(self) -> impl Iterator<Item = Self> {
        self.items().filter_map(|item| Some(item.as_item()?.0))
    }

    pub fn is_in_finally(self) -> bool {
        Segment::split(self.0).any(|segment| segment == Segment::Slot(Slot::Finally))
    }

    /// The step's name within its owner: `upload`, `deploy[1]` or `@catch/rollback`.
    pub fn name(self) -> &'a str {
        let mut starts = self.0.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]);
        let own = starts.next().unwrap_or(0);
        match starts.next() {
            Some(outer) if self.0[outer..].starts_with('@') => &self.0[outer..],
            _ => &self.0[own..],
        }
    }

    /// Each segment, with the path up to there if that is a step's.
    pub fn trail(self) -> impl Iterator<Item = (&'a str, Option<Self>)> {
        self.0.split('/').scan(0, move |start, segment| {
            let path = Self(&self.0[..*start + segment.len()]);
            *start += segment.len() + 1;
            Some((segment, (!segment.starts_with('@')).then_some(path)))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::record::Key;

    #[test]
    fn a_path_finds_its_own_key_and_those_inside() {
        use Relation::*;
        for (key, path, relation) in [
            ("./a", "a", Some(Same)),
            ("./ab", "a", None),
            ("./ab/./c", "a/c", None),
            ("./a/./b", "a/b", Some(Same)),
            ("./a/./@finally/b", "a/@finally/b", Some(Same)),
            ("./a[1]", "a", Some(Child)),
            ("./a[1]/./b", "a", Some(Deeper)),
            ("./a/.", "a", Some(Instance)),
            ("./a/./b", "a", Some(Child)),
            ("./a/./b[0]", "a", Some(Deeper)),
            ("./a/@catch/b", "a", Some(Child)),
            (".", "a", None),
        ] {
            assert_eq!(StepPath(path).relation_of(key), relation, "{key} from {path}");
        }
    }

    fn keys() -> impl Strategy<Value = Key> {
        let slots = [&[Slot::Body][..], &Slot::HANDLERS].concat();
        let step = (prop::sample::select(slots), "a|ab", prop::option::of(0..12usize));
        prop::collection::vec(step, 1..4).prop_map(|steps| {
            steps.into_iter().fold(Key::root(), |outer, (slot, id, index)| {
                let key = outer.slot(slot).step(&id);
                index.map_or(key.clone(), |index| key.item(index))
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_printed_path_finds_its_key_and_no_other(key in keys(), other in keys()) {
            let printed = key.path();
            let path = StepPath(&printed);
            prop_assert!(path.names(key.as_str()));
            prop_assert_eq!(path.names(other.as_str()), key == other);
            prop_assert_eq!(path.holds(other.as_str()), key.holds(&other));
            prop_assert_eq!(path.as_item().map(|(_, index)| index), key.index());
            for (_, outer) in path.trail() {
                prop_assert!(outer.is_none_or(|outer| outer.holds(key.as_str())));
            }
        }
    }
}
