//! Where each step stands in its file: what it may read, and which keys its nodes have.

use super::{Action, Process, Step};
use crate::record::wording::suggestion;
use crate::record::{Key, Segment, Slot};

/// Ends the id of a step in a call's `finally`, if the child's `finally` has a step of that id too.
/// Their paths would otherwise be the same.
pub const CALLS_OWN: &str = "@call";

/// The id as the file has it.
pub fn written_id(id: &str) -> &str {
    id.strip_suffix(CALLS_OWN).unwrap_or(id)
}

/// The indexes of the loops around a node, each by the loop's id.
pub type Indexes<'a> = &'a dyn Fn(&str) -> Option<usize>;

/// What a key or path names.
pub struct Located<'a> {
    pub key: Key,
    /// The file that `step` is in.
    pub process: &'a Process,
    /// That file's instance.
    pub instance: Key,
    /// The steps from the instance down to the one named, each with its key.
    pub trail: Vec<(&'a Step, Key)>,
}

impl<'a> Located<'a> {
    /// Nothing, if it is an instance that is named.
    pub fn step(&self) -> Option<&'a Step> {
        self.trail.last().map(|(step, _)| *step)
    }

    /// The key of another step of the same file, in the same items and rounds as this one.
    pub fn key_beside(&self, id: &str) -> Option<Key> {
        let index = |id: &str| self.trail.iter().find(|(step, _)| step.id == id)?.1.index();
        self.process.key_of(&self.instance, id, &index)
    }
}

impl Process {
    pub fn step(&self, id: &str) -> Option<&Step> {
        self.step_at(self.places.get_index_of(written_id(id))?)
    }

    fn step_at(&self, number: usize) -> Option<&Step> {
        let place = self.places[number];
        let block = match place.owner {
            Some(owner) => self.step_at(owner)?.block(place.slot),
            None => self.block(place.slot),
        };
        block?.steps.get(place.position)
    }

    /// Every step of the file, at any depth.
    pub fn all_steps(&self) -> impl Iterator<Item = &Step> {
        (0..self.places.len()).filter_map(|number| self.step_at(number))
    }

    /// The step of this id if it stands directly in that slot of `owner`, or of the process.
    pub fn step_in(&self, owner: Option<&Step>, slot: Slot, id: &str) -> Option<(usize, &Step)> {
        let position = self.places.get(written_id(id))?.position;
        let owner = owner.map(|owner| self.step(&owner.id));
        let block = owner.map_or(self.block(slot), |owner| owner?.block(slot));
        let step = block?.steps.get(position)?;
        (step.id == id).then_some((position, step))
    }

    pub fn key_of(&self, instance: &Key, id: &str, index: Indexes) -> Option<Key> {
        let (number, _, place) = self.places.get_full(written_id(id))?;
        let id = &self.step_at(number)?.id;
        let owner = match place.owner {
            Some(owner) => self.key_of(instance, self.places.get_index(owner)?.0, index)?,
            None => instance.clone(),
        };
        let key = owner.slot(place.slot).step(id);
        Some(index(id).map_or(key.clone(), |index| key.item(index)))
    }

    /// Follows a key, or a path as users write it, down from this process as the root.
    pub fn locate(&self, path: &str) -> Result<Located<'_>, String> {
        let is_key = path.starts_with('.');
        let mut at =
            Located { key: Key::root(), process: self, instance: Key::root(), trail: Vec::new() };
        let mut segments = Segment::split(path).peekable();
        let mut slot = Slot::Body;
        while let Some(segment) = segments.next() {
            match segment {
                Segment::Slot(Slot::Body) => at.enter_child(),
                Segment::Slot(handler) => {
                    // A path does not tell a call's own `finally` from its child's; the id does.
                    if let Some(Segment::Step { id, .. }) = segments.peek().filter(|_| !is_key)
                        && at.process.step_in(at.step(), handler, id).is_none()
                    {
                        at.enter_child();
                    }
                    slot = handler;
                }
                Segment::Step { id, index } => {
                    if slot == Slot::Body {
                        at.enter_child();
                    }
                    at.enter_step(std::mem::replace(&mut slot, Slot::Body), id, index)?;
                }
            }
        }
        match slot {
            Slot::Body => Ok(at),
            _ => Err("a handler is not a step; name one of its steps".into()),
        }
    }
}

impl Located<'_> {
    fn enter_child(&mut self) {
        if let Some(step) = self.step()
            && let Action::Call { child, .. } = &step.action
            && (step.iteration.is_none() || self.key.index().is_some())
        {
            self.key = self.key.body();
            self.process = child;
            self.instance = self.key.clone();
            self.trail.clear();
        }
    }

    fn enter_step(&mut self, slot: Slot, id: &str, index: Option<usize>) -> Result<(), String> {
        let owner = self.step();
        if let Some(owner) =
            owner.filter(|owner| owner.kind().has_per_item(slot) != self.key.index().is_some())
        {
            return Err(match self.key.index() {
                None => format!("`{0}` is a loop; name an item, as in `{0}[0]`", owner.id),
                Some(_) => format!("`{}` has that handler once, not for each round", owner.id),
            });
        }
        let Some((_, step)) = self.process.step_in(owner, slot, id) else {
            if let Some(key) = self.key_beside(id) {
                return Err(format!("`{id}` has the path `{}`", key.path()));
            }
            let block = owner.map_or(self.process.block(slot), |owner| owner.block(slot));
            let ids = block.iter().flat_map(|block| &block.steps).map(|step| &*step.id);
            return Err(format!("there is no step `{id}` there; {}", suggestion(id, ids)));
        };
        self.key = self.key.slot(slot).step(id);
        match (index, &step.iteration) {
            (Some(index), Some(_)) => self.key = self.key.item(index),
            (Some(_), None) => return Err(format!("`{id}` is not a loop, and has no items")),
            (None, _) => {}
        }
        self.trail.push((step, self.key.clone()));
        Ok(())
    }
}
