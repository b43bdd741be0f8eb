//! Steps one after another, where each result must be synced before the next step starts.

use anyhow::Result;

use crate::measure::compare;
use crate::scratch::{FLOWRUN, Scratch, this_program};
use crate::table::Amount::Times;
use crate::table::Row;
use crate::{floor, graphs};

const STEPS: usize = 1000;
const LABEL: &str = "1,000 steps";
const TRUE: &str = "/bin/true";
pub const ONE_STEP: &str = "steps: [{id: only, run: /bin/true}]";

/// A process whose steps all have the action that `action` gives for their number.
fn chain(action: impl Fn(usize) -> String) -> Result<Scratch> {
    let steps: String =
        (0..STEPS).map(|step| format!("  - id: s{step}\n    {}\n", action(step))).collect();
    Scratch::new(&format!("inputs: {{word: {{default: word}}}}\nsteps:\n{steps}"))
}

fn plain_chain() -> Result<Scratch> {
    chain(|_| format!("run: {TRUE}"))
}

fn beside_floor(scratch: &Scratch, step: &[&str], goal: f64) -> Result<Vec<Row>> {
    let (program, steps) = (this_program()?, STEPS.to_string());
    let command = [&[&program, floor::ROLE, "floor/state.db", &steps], step].concat();
    let (ours, floor) = compare(
        || scratch.time_first_run(&[]),
        || scratch.empty("floor").and_then(|()| scratch.time(&command)),
    )?;
    Ok(vec![Row::new(LABEL, ours.time, Times(goal)).beside("floor", floor.time)])
}

pub fn plain() -> Result<Vec<Row>> {
    beside_floor(&plain_chain()?, &[TRUE], 1.15)
}

pub fn scripts() -> Result<Vec<Row>> {
    const SCRIPT: &str = "word=one\ntest -n \"$word\"\n";
    let scratch = chain(|_| format!("run: {SCRIPT:?}"))?;
    let bash = ["bash", "-e", "-o", "pipefail", "-c", SCRIPT];
    beside_floor(&scratch, &bash, 1.25)
}

/// Each step reads an input and the result of the step before it.
pub fn expressions() -> Result<Vec<Row>> {
    let scratch = chain(|step| {
        let code =
            step.checked_sub(1).map_or("0".into(), |before| format!("steps.s{before}.exit_code"));
        format!("run: {TRUE} ${{{{ inputs.word }}}} ${{{{ {code} }}}}")
    })?;
    beside_floor(&scratch, &[TRUE, "word", "0"], 1.25)
}

pub fn calls() -> Result<Vec<Row>> {
    let scratch = chain(|_| "call: child.yaml".into())?;
    scratch.write("child.yaml", ONE_STEP)?;
    beside_floor(&scratch, &[TRUE], 1.25)
}

pub fn beside_make() -> Result<Vec<Row>> {
    let scratch = plain_chain()?;
    scratch.write("Makefile", &graphs::chain(STEPS).makefile())?;
    let (ours, make) = compare(|| scratch.time_first_run(&[]), || scratch.time(&["make", "-s"]))?;
    Ok(vec![
        Row::new(LABEL, ours.time, Times(2.0)).beside("make", make.time),
        Row::memory(ours.peak_kib, 30),
    ])
}

pub fn beside_dbos() -> Result<Vec<Row>> {
    let scratch = plain_chain()?;
    if scratch.time(&["python3", "-c", "import dbos"]).is_err() {
        eprintln!("chain dbos: left out, as python3 cannot import dbos (pip install dbos)");
        return Ok(Vec::new());
    }
    scratch.write("chain.py", include_str!("dbos_chain.py"))?;
    let steps = STEPS.to_string();
    let command = ["python3", "chain.py", "dbos/state.db", &steps, TRUE];
    let (ours, dbos) = compare(
        || scratch.time_first_run(&[]),
        || scratch.empty("dbos").and_then(|()| scratch.time(&command)),
    )?;
    Ok(vec![Row::new(LABEL, ours.time, Times(0.5)).beside("DBOS", dbos.time)])
}

/// From start to exit, in a state directory that has been used before.
pub fn one_step() -> Result<Vec<Row>> {
    let scratch = Scratch::new(ONE_STEP)?;
    scratch.write("Makefile", &graphs::chain(1).makefile())?;
    scratch.time_first_run(&[])?;
    let (ours, make) =
        compare(|| scratch.time(&[FLOWRUN, "run", "p.yaml"]), || scratch.time(&["make", "-s"]))?;
    Ok(vec![
        Row::new("one step", ours.time, Times(4.0)).beside("make", make.time),
        Row::memory(ours.peak_kib, 15),
    ])
}
