//! Times a loop under `srun` beside the same `srun` calls from `xargs`. It submits some thousands
//! of jobs, so it runs only on the cluster that `SLURM_CONF` names:
//!
//! ```sh
//! cargo bench --bench slurm --no-run && tests/slurm-cluster cargo bench --bench slurm
//! ```

// The modules of the other benchmark offer more than this one uses.
#![allow(dead_code)]

#[path = "speed/measure.rs"]
mod measure;
#[path = "speed/scratch.rs"]
mod scratch;
#[path = "speed/stopwatch.rs"]
mod stopwatch;
#[path = "speed/table.rs"]
mod table;

use std::process::{Command, ExitCode};

use anyhow::Result;

use scratch::{FLOWRUN, STATE, Scratch};
use table::{Amount::Times, Row};

const ITEMS: usize = 200;

fn main() -> Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first() {
        Some((role, rest)) if role == stopwatch::ROLE => return stopwatch::main(rest),
        // `cargo test --all-targets` starts this program too, unoptimised and without the flag.
        _ if !args.iter().any(|arg| arg == "--bench") => return Ok(ExitCode::SUCCESS),
        _ => {}
    }
    let Some(cluster) = std::env::var("SLURM_CONF").ok().filter(|_| answers()) else {
        println!("slurm: skipped, since no cluster answers; run it by tests/slurm-cluster");
        return Ok(ExitCode::SUCCESS);
    };
    println!("{}", table::HEADER);
    for at_once in [1, 16] {
        println!("{}", beside_xargs(&cluster, at_once)?.line("srun"));
    }
    Ok(ExitCode::SUCCESS)
}

fn answers() -> bool {
    let sinfo = Command::new("sinfo").output();
    sinfo.is_ok_and(|output| output.status.success())
}

fn beside_xargs(cluster: &str, at_once: usize) -> Result<Row> {
    let scratch = Scratch::new(&format!(
        "steps:
           - id: each
             for_each: ${{{{ range({ITEMS}) }}}}
             concurrency: {at_once}
             launcher: [srun]
             run: [/bin/true, '${{{{ item }}}}']"
    ))?;
    let items: String = (0..ITEMS).map(|item| format!("{item}\n")).collect();
    scratch.write("items", &items)?;
    let jobs = at_once.to_string();
    let time = |command: &[&str]| {
        scratch.empty(STATE)?;
        scratch.time_with(&[("SLURM_CONF", cluster)], command, 0)
    };
    let (ours, xargs) = measure::compare(
        || time(&[FLOWRUN, "run", "p.yaml", "--jobs", &jobs]),
        || time(&["xargs", "-P", &jobs, "-n1", "-a", "items", "srun", "/bin/true"]),
    )?;
    let what = format!("{ITEMS} jobs, {at_once} at a time");
    Ok(Row::new(what, ours.time, Times(1.1)).beside(format!("xargs -P{jobs}"), xargs.time))
}
