//! Two programs at a time, beside tools that record nothing.

use anyhow::Result;

use crate::graphs::Graph;
use crate::measure::{Sample, compare};
use crate::scratch::Scratch;
use crate::table::Amount::Times;
use crate::table::Row;

pub fn graph(graph: &Graph) -> Result<Vec<Row>> {
    let scratch = Scratch::new(&graph.process())?;
    scratch.write("Makefile", &graph.makefile())?;
    let (ours, make) = compare(
        || scratch.time_first_run(&["--jobs", "2"]),
        || scratch.time(&["make", "-s", "-j2"]),
    )?;
    let what = format!("{} steps", graph.tasks());
    Ok(vec![Row::new(what, ours.time, Times(1.3)).beside("make -j2", make.time)])
}

pub fn commands() -> Result<Vec<Row>> {
    let scratch = Scratch::new(
        "steps:
           - id: each
             for_each: ${{ range(10000) }}
             concurrency: 2
             run: /bin/true ${{ item }}",
    )?;
    let (ours, xargs) = compare(|| scratch.time_first_run(&[]), || xargs(&scratch, 10_000))?;
    Ok(vec![Row::new("10,000 commands", ours.time, Times(1.3)).beside("xargs -P2", xargs.time)])
}

pub fn xargs(scratch: &Scratch, commands: usize) -> Result<Sample> {
    let items: String = (0..commands).map(|item| format!("{item}\n")).collect();
    scratch.write("items", &items)?;
    scratch.time(&["xargs", "-P2", "-n1", "-a", "items", "/bin/true"])
}
