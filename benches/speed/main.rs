//! Times the release binary as a whole process, each case beside its baseline, and prints a
//! Markdown table. `cargo bench -- WORD` runs the cases whose name has WORD.

mod chain;
mod console;
mod floor;
mod graphs;
mod history;
mod measure;
mod output;
mod parallel;
mod scaling;
mod scheduler;
mod scratch;
mod stopwatch;
mod table;

use std::process::ExitCode;

use anyhow::Result;

use table::Row;

type Case = (&'static str, fn() -> Result<Vec<Row>>);

const CASES: &[Case] = &[
    ("chain plain", chain::plain),
    ("chain make", chain::beside_make),
    ("chain dbos", chain::beside_dbos),
    ("chain scripts", chain::scripts),
    ("chain expressions", chain::expressions),
    ("chain calls", chain::calls),
    ("start-up", chain::one_step),
    ("graph fan-in", || parallel::graph(&graphs::fan_in())),
    ("graph pipelines", || parallel::graph(&graphs::pipelines())),
    ("graph mosaic", || parallel::graph(&graphs::mosaic())),
    ("graph layers", || parallel::graph(&graphs::layers())),
    ("loop", parallel::commands),
    ("scaling steps", scaling::steps),
    ("scaling needs", scaling::needs),
    ("scaling items", scaling::items),
    ("scaling rounds", scaling::rounds),
    ("scaling attempts", scaling::attempts),
    ("stored runs", history::commands),
    ("output plain", output::plain),
    ("output masked", output::masked),
    ("scheduler latency", scheduler::latency),
    ("scheduler idle", scheduler::idle),
    ("scheduler drain", scheduler::drain),
    ("console with 100,000 runs", console::many_runs),
    ("console with 100,000 items", console::many_items),
    ("console with a 1 GB log", console::long_log),
];

fn main() -> Result<ExitCode> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.split_first() {
        Some((role, rest)) if role == stopwatch::ROLE => stopwatch::main(rest),
        Some((role, rest)) if role == floor::ROLE => floor::main(rest),
        // `cargo test --all-targets` starts this program too, unoptimised and without the flag.
        _ if !args.iter().any(|arg| arg == "--bench") => Ok(ExitCode::SUCCESS),
        _ => Ok(run_cases(&args)),
    }
}

/// A missed goal shows in the table; only a case that cannot be measured fails the command.
fn run_cases(args: &[String]) -> ExitCode {
    let words: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let wanted = |name: &str| words.is_empty() || words.iter().any(|word| name.contains(*word));
    let cases: Vec<_> = CASES.iter().filter(|(name, _)| wanted(name)).collect();
    if cases.is_empty() {
        let names: Vec<_> = CASES.iter().map(|(name, _)| *name).collect();
        eprintln!("no such case; the cases are: {}", names.join(", "));
        return ExitCode::FAILURE;
    }
    println!("{}", table::HEADER);
    let mut code = ExitCode::SUCCESS;
    for (name, case) in cases {
        match case() {
            Ok(rows) => rows.iter().for_each(|row| println!("{}", row.line(name))),
            Err(error) => {
                eprintln!("{name}: {error:#}");
                code = ExitCode::FAILURE;
            }
        }
    }
    code
}
