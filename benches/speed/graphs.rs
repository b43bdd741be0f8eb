//! Task graphs in the shapes that scientific workflows have, as a process and as a Makefile.

use fastrand::Rng;

/// The parents of each task, which all come before it.
#[derive(Default)]
pub struct Graph(Vec<Vec<usize>>);

impl Graph {
    fn add(&mut self, parents: &[usize]) -> usize {
        let mut parents = parents.to_vec();
        parents.sort_unstable();
        parents.dedup();
        self.0.push(parents);
        self.0.len() - 1
    }

    fn add_each(
        &mut self,
        count: usize,
        mut parents: impl FnMut(usize) -> Vec<usize>,
    ) -> Vec<usize> {
        (0..count).map(|index| self.add(&parents(index))).collect()
    }

    pub fn tasks(&self) -> usize {
        self.0.len()
    }

    pub fn process(&self) -> String {
        let steps = self.0.iter().enumerate().map(|(task, parents)| {
            let needs = names(parents.iter().copied(), ", ");
            format!("  - {{id: t{task}, needs: [{needs}], run: /bin/true}}\n")
        });
        format!("steps:\n{}", steps.collect::<String>())
    }

    /// The targets are phony, which spares make its search for files and implicit rules.
    pub fn makefile(&self) -> String {
        let all = names(0..self.tasks(), " ");
        let rules = self.0.iter().enumerate().map(|(task, parents)| {
            let needs = names(parents.iter().copied(), " ");
            format!("t{task}: {needs}\n\t/bin/true\n")
        });
        let rules: String = rules.collect();
        format!(".PHONY: all {all}\nall: {all}\n{rules}")
    }
}

fn names(tasks: impl Iterator<Item = usize>, separator: &str) -> String {
    let names: Vec<_> = tasks.map(|task| format!("t{task}")).collect();
    names.join(separator)
}

pub fn chain(tasks: usize) -> Graph {
    let mut graph = Graph::default();
    graph.add_each(tasks, |task| Vec::from_iter(task.checked_sub(1)));
    graph
}

/// Independent tasks, and one that gathers them all.
pub fn fan_in() -> Graph {
    let mut graph = Graph::default();
    let sources = graph.add_each(900, |_| Vec::new());
    graph.add(&sources);
    graph
}

/// A split, a short chain for each piece, and a merge.
pub fn pipelines() -> Graph {
    let mut graph = Graph::default();
    let split = graph.add(&[]);
    let mut stage = graph.add_each(225, |_| vec![split]);
    for _ in 0..3 {
        stage = graph.add_each(stage.len(), |piece| vec![stage[piece]]);
    }
    graph.add(&stage);
    graph
}

/// Tiles compared with their neighbours, a fit over all of those, then each tile corrected by it.
pub fn mosaic() -> Graph {
    const TILES: usize = 120;
    let mut graph = Graph::default();
    let tiles = graph.add_each(TILES, |_| Vec::new());
    let overlaps = graph.add_each(TILES * 6, |pair| {
        let tile = pair % TILES;
        vec![tiles[tile], tiles[(tile + 1 + pair / TILES) % TILES]]
    });
    let fit = graph.add(&overlaps);
    let corrected = graph.add_each(TILES, |tile| vec![tiles[tile], fit]);
    graph.add(&corrected);
    graph
}

/// Deep and uneven: each task needs up to four of the layer above, picked at random.
pub fn layers() -> Graph {
    let mut rng = Rng::with_seed(1);
    let mut graph = Graph::default();
    let mut layer = graph.add_each(10, |_| Vec::new());
    for _ in 0..60 {
        layer = graph.add_each(rng.usize(2..30), |_| {
            (0..4).map(|_| layer[rng.usize(..layer.len())]).collect()
        });
    }
    graph
}
