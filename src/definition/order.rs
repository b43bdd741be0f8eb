//! Which steps of a block wait for which. This one graph decides cycles, what a step may read, and
//! what depends on it.

use std::cell::RefCell;
use std::collections::HashSet;

/// Steps are named by their position in the block.
#[derive(Debug, Default)]
pub struct Order {
    pub needs: Vec<Vec<usize>>,
    pub dependants: Vec<Vec<usize>>,
    /// Whether the step waits for all above it.
    in_line: Vec<bool>,
    /// Answers of `precedes`, so that a long chain is not searched again for each of its steps.
    known: RefCell<HashSet<(usize, usize)>>,
}

impl Order {
    /// `None` stands for a step that waits for all above it.
    pub fn new(written: Vec<Option<Vec<usize>>>) -> Self {
        let in_line = written.iter().map(Option::is_none).collect();
        let mut dependants = vec![Vec::new(); written.len()];
        let (mut needs, mut last_in_line) = (Vec::new(), 0);
        for (step, written) in written.into_iter().enumerate() {
            // The last such step stands for all above itself, which keeps the graph linear.
            let mut own = written
                .unwrap_or_else(|| (std::mem::replace(&mut last_in_line, step)..step).collect());
            own.sort_unstable();
            own.dedup();
            own.iter().for_each(|need| dependants[*need].push(step));
            needs.push(own);
        }
        let known = RefCell::default();
        Self { needs, dependants, in_line, known }
    }

    /// The steps in an order in which they could run. Those in or behind a cycle are missing.
    pub fn sorted(&self) -> Vec<usize> {
        let mut left: Vec<_> = self.needs.iter().map(Vec::len).collect();
        let mut sorted: Vec<_> = (0..left.len()).filter(|step| left[*step] == 0).collect();
        let mut next = 0;
        while let Some(&step) = sorted.get(next) {
            for &dependant in &self.dependants[step] {
                left[dependant] -= 1;
                sorted.extend((left[dependant] == 0).then_some(dependant));
            }
            next += 1;
        }
        sorted
    }

    /// Steps of which each waits for the next, and the last for the first.
    pub fn cycle(&self) -> Option<Vec<usize>> {
        let mut stuck = vec![true; self.needs.len()];
        self.sorted().into_iter().for_each(|step| stuck[step] = false);
        let mut step = stuck.iter().position(|stuck| *stuck)?;
        let (mut trail, mut seen) = (Vec::new(), HashSet::new());
        while seen.insert(step) {
            trail.push(step);
            step = *self.needs[step].iter().find(|need| stuck[**need])?;
        }
        let start = trail.iter().position(|passed| *passed == step)?;
        Some(trail.split_off(start))
    }

    /// Whether `first` is sure to have ended before `then` starts.
    pub fn precedes(&self, first: usize, then: usize) -> bool {
        let (mut queue, mut seen) = (vec![then], HashSet::new());
        while let Some(step) = queue.pop() {
            if self.in_line[step] && first < step
                || self.needs[step].binary_search(&first).is_ok()
                || self.known.borrow().contains(&(first, step))
            {
                if step != then {
                    self.known.borrow_mut().insert((first, then));
                }
                return true;
            }
            queue.extend(self.needs[step].iter().filter(|need| seen.insert(**need)));
        }
        false
    }
}
