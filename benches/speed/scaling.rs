//! Ten times the work beside one time. Each process fails at its very end until `GO` is set, so
//! that `status` and `restart` have the most to read. They are made of `set` steps, since the
//! cost of starting programs would hide the engine's own.

use std::time::Duration;

use anyhow::Result;

use crate::measure::{Sample, pairs};
use crate::scratch::{FLOWRUN, STATE, Scratch};
use crate::table::Amount::{Kib, Time, Times};
use crate::table::{Amount, Row};

const COMMANDS: [&str; 4] = ["validate", "run", "status", "restart"];
const GOAL: Amount = Times(12.0);

/// A sample for each of `COMMANDS`.
type Life = [Sample; COMMANDS.len()];

fn live(scratch: &Scratch) -> Result<Life> {
    scratch.empty(STATE)?;
    Ok([
        scratch.time(&[FLOWRUN, "validate", "p.yaml"])?,
        scratch.time_with(&[], &[FLOWRUN, "run", "p.yaml", "--id", "r"], 1)?,
        scratch.time(&[FLOWRUN, "status", "r"])?,
        scratch.time_with(&[("GO", "1")], &[FLOWRUN, "restart", "r"], 0)?,
    ])
}

/// The rows of `size` beside a tenth of it, and the medians at `size`.
fn tenfold(size: usize, process: impl Fn(usize) -> String) -> Result<(Vec<Row>, Life)> {
    let tenth = size / 10;
    let (large, small) = (Scratch::new(&process(size))?, Scratch::new(&process(tenth))?);
    let (large, small) = pairs(|| live(&large), || live(&small))?;
    let medians = |lives: &[Life]| -> Life {
        std::array::from_fn(|command| Sample::median(lives.iter().map(|life| life[command])))
    };
    let (large, small) = (medians(&large), medians(&small));

    let samples = || COMMANDS.iter().zip(large.iter().zip(&small));
    let baseline = format!("of {tenth}");
    let mut rows: Vec<_> = samples()
        .map(|(command, (large, small))| {
            Row::new(format!("`{command}` of {size}"), large.time, GOAL)
                .beside(&baseline, small.time)
        })
        .collect();
    let steepest =
        samples().max_by_key(|(_, (large, small))| large.peak_kib * 100 / small.peak_kib);
    rows.extend(steepest.map(|(command, (large, small))| {
        let what = format!("memory that grows most (`{command}`)");
        Row::new(what, Kib(large.peak_kib), GOAL).beside(&baseline, Kib(small.peak_kib))
    }));
    Ok((rows, large))
}

/// Each step reads the one before it, and has the keys that `keys` gives for that one's id.
fn counting(size: usize, keys: impl Fn(&str) -> String) -> String {
    let steps = (1..size).map(|step| {
        let before = format!("s{}", step - 1);
        let value = format!("${{{{ steps.{before}.outputs.n + 1 }}}}");
        format!("  - {{id: s{step}, {}set: {{n: '{value}'}}}}\n", keys(&before))
    });
    let steps: String = steps.collect();
    format!("steps:\n  - {{id: s0, set: {{n: 0}}}}\n{steps}  - {{id: last, run: printenv GO}}\n")
}

pub fn steps() -> Result<Vec<Row>> {
    Ok(tenfold(10_000, |size| counting(size, |_| String::new()))?.0)
}

pub fn needs() -> Result<Vec<Row>> {
    let process = |size| counting(size, |before| format!("needs: [{before}], "));
    Ok(tenfold(10_000, process)?.0)
}

/// A loop of `set` steps whose last item or round reads `env.GO`.
fn set_loop(iterator: &str, size: usize) -> String {
    format!(
        "steps:
           - id: each
             {iterator}
             set:
               last: ${{{{ index + 1 == {size} && env.GO == '1' }}}}"
    )
}

pub fn item_loop(size: usize) -> String {
    set_loop(&format!("for_each: ${{{{ range({size}) }}}}"), size)
}

pub fn items() -> Result<Vec<Row>> {
    let (mut rows, [_, run, _, restart]) = tenfold(100_000, item_loop)?;
    let goal = (run.time / 5).max(Duration::from_millis(500));
    rows.extend([
        Row::memory(run.peak_kib.max(restart.peak_kib), 150),
        Row::new("`restart` at the last item", restart.time, Time(goal)).beside("`run`", run.time),
    ]);
    Ok(rows)
}

pub fn rounds() -> Result<Vec<Row>> {
    let process = |size| {
        let repeat = format!("repeat: {{until: result.outputs.last, max: {size}}}");
        set_loop(&repeat, size)
    };
    Ok(tenfold(10_000, process)?.0)
}

pub fn attempts() -> Result<Vec<Row>> {
    let process = |size| {
        format!(
            "steps:
               - id: flaky
                 set: {{go: '${{{{ env.GO }}}}'}}
                 retry: {{attempts: {size}, interval: 0, when: error.kind == 'expression'}}"
        )
    };
    Ok(tenfold(10_000, process)?.0)
}
