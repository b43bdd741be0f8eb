//! A list of steps: their ids, and the order among them.

use std::collections::HashMap;
use std::rc::Rc;

use super::Builder;
use super::deferred::Outline;
use super::deferred::Stray;
use super::values::Keys;
use crate::definition::model::Place;
use crate::definition::yaml::{Data, Yaml};
use crate::definition::{Block, Order, keys};
use crate::expr::Name;
use crate::record::wording::listed;
use crate::record::{NodeKind, Slot, limits};

struct Listed<'y> {
    yaml: &'y Yaml,
    keys: Keys<'y>,
    id: String,
    place: usize,
}

impl Builder<'_> {
    /// Builds the steps in that slot of the step in hand, or of the process.
    pub(super) fn block(&mut self, yaml: &Yaml, slot: Slot, parallel: bool) -> Option<Block> {
        let depth = self.site.depth + 1;
        self.reach(yaml.at, depth)?;
        let mut position = 0;
        let listed = self.list(yaml, |this, yaml| {
            let listed = this.enter(yaml, slot, position)?;
            position += 1;
            Some(listed)
        })?;
        let order = Rc::new(self.order(&listed, parallel));
        self.orders.insert((self.site.step, slot), order.clone());
        let steps = listed.into_iter().filter_map(|listed| {
            self.at_site(
                |site| {
                    site.step = Some(listed.place);
                    site.after_body = false;
                    site.depth = depth;
                    site.in_handler |= slot != Slot::Body;
                    site.in_finally |= slot == Slot::Finally;
                    site.names.extend(site.in_handler.then_some(Name::Error));
                },
                |this| {
                    this.untraced(|this| {
                        this.step(listed.yaml, listed.keys, listed.id, listed.place)
                    })
                },
            )
        });
        let steps = steps.collect();
        Some(Block { steps, order })
    }

    /// Notes that the file goes this many levels down, if it may.
    pub(super) fn reach(&mut self, at: usize, depth: usize) -> Option<()> {
        if self.outer_depth + depth > limits::DEPTH.most {
            self.report(at, format!("this is past {}", limits::DEPTH), "nest less deeply");
            return None;
        }
        self.depth = self.depth.max(depth);
        Some(())
    }

    /// Checks a step's keys and gives it its place.
    fn enter<'y>(&mut self, yaml: &'y Yaml, slot: Slot, position: usize) -> Option<Listed<'y>> {
        if !matches!(yaml.data, Data::Map(_)) {
            let message = "a step is a map with an `id` and an action";
            self.report(yaml.at, message, "write `- {id: NAME, run: COMMAND}`");
            return None;
        }
        let keys = self.keys(yaml, keys::STEP)?;
        let entry = keys.entry("id");
        let id = entry.and_then(|entry| self.scalar(&entry.value)).unwrap_or("");
        let mut listed_as = id.to_owned();
        if let Some(entry) = entry {
            self.check_name(entry.value.at, id);
            if self.places.contains_key(id) {
                let help = "an id is unique in its file, blocks and handlers included: rename one";
                self.report(entry.value.at, format!("duplicate step id `{id}`"), help);
            }
        }
        // A step with a bad id still gets a place, so that the rest of it is checked.
        if id.is_empty() || self.places.contains_key(id) {
            listed_as = format!("{id} #{}", self.places.len());
        }
        let owner = self.site.step;
        let (place, _) = self.places.insert_full(listed_as, Place { owner, slot, position });
        let kind = NodeKind::Program;
        self.outlines.push(Outline { kind, action: kind, ..Outline::default() });
        Some(Listed { yaml, keys, id: id.into(), place })
    }

    fn order(&mut self, steps: &[Listed], parallel: bool) -> Order {
        let positions: HashMap<_, _> = steps.iter().map(|step| step.id.as_str()).zip(0..).collect();
        let need = |this: &mut Self, yaml: &Yaml, step: usize| {
            let id = this.fixed(yaml)?;
            let position = positions.get(&*id).copied();
            if position.is_none() {
                this.strays.push(Stray { at: yaml.at, id, step });
            }
            position
        };
        let needs = steps.iter().map(|step| match step.keys.entry("needs") {
            Some(entry) => self.list(&entry.value, |this, yaml| need(this, yaml, step.place)),
            None => parallel.then(Vec::new),
        });
        let order = Order::new(needs.collect());
        if let Some(cycle) = order.cycle() {
            let written = cycle.iter().find_map(|step| steps[*step].keys.entry("needs"));
            let names: Vec<_> =
                cycle.iter().chain(&cycle[..1]).map(|step| &steps[*step].id).collect();
            let message = format!("needs cycle: {}", listed(&names, 12).replace(", ", " -> "));
            let help =
                "a step without `needs` waits for all above it; `needs: []` makes it start at once";
            self.report(written.map_or(0, |entry| entry.at), message, help);
        }
        order
    }

    pub(super) fn report_strays(&mut self) {
        for Stray { at, id, step } in std::mem::take(&mut self.strays) {
            let message =
                format!("unknown step `{id}` in `needs`, which names steps of the same block");
            let block = |at: usize| (self.places[at].owner, self.places[at].slot);
            let name = |at: usize| self.places.get_index(at).map_or("", |(id, _)| id);
            // The two siblings that hold the one step and the other.
            let (own, other) = (self.trail(Some(step)), self.trail(self.places.get_index_of(&id)));
            let help = match own.into_iter().zip(other).find(|(own, other)| own != other) {
                Some((own, other)) if block(own) == block(other) => {
                    format!("name `{}` in the `needs` of `{}`", name(other), name(own))
                }
                _ => {
                    let places = 0..self.places.len();
                    let siblings = places.filter(|at| *at != step && block(*at) == block(step));
                    self.suggest(&id, siblings.map(name))
                }
            };
            self.report(at, message, help);
        }
    }
}
