//! The command line: a file for each command.

mod cancel;
mod error;
mod files;
mod flags;
mod global;
mod incidents;
mod init;
mod logs;
mod prune;
mod restart;
mod run;
mod scheduler;
mod serve;
mod session;
mod signal;
mod status;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use self::global::{Global, print};
use crate::platform::resources::with_deep_stack;
use crate::platform::{leave_a_reaper_behind, signals};

/// Runs YAML processes with retries and checkpoints, and continues a run however it stopped.
#[derive(Parser)]
#[command(
    name = "flowrun",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  flowrun init                      Write a small process.yaml
  flowrun run process.yaml          Run it
  flowrun restart last              Continue it from its point of failure
  flowrun status last               See its steps, attempts and errors

RUN is a run's id, a unique start of one, or `last`."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Restart(restart::Args),
    Status(status::Args),
    Logs(logs::Args),
    Cancel(cancel::Args),
    Incidents(incidents::Args),
    Signal(signal::Args),
    Scheduler(scheduler::Args),
    Serve(serve::Args),
    Prune(prune::Args),
    Init(init::Args),
    Validate(files::Validate),
    Graph(files::Graph),
    /// Print the JSON Schema of process files, for editors
    #[command(after_help = "Example:\n  flowrun schema > flowrun.schema.json")]
    Schema,
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(flowrun completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    // Ids and idempotency keys come from this generator, whose own seed is little more than the
    // time.
    if let Ok(seed) = getrandom::u64() {
        fastrand::seed(seed);
    }
    signals::set_up();
    // SAFETY: no other thread has been started yet.
    let reaped = unsafe { leave_a_reaper_behind() }.context("cannot act as process 1");
    let code = error::exit(reaped.and_then(|()| with_deep_stack(|| dispatch(command, &global))));
    global.interrupt.take().inspect(|interrupt| interrupt.deliver());
    code
}

/// Gives the exit code.
fn dispatch(command: Command, global: &Global) -> Result<u8> {
    let done = match command {
        Command::Run(args) if args.file.is_none() => {
            let mut cli = Cli::command();
            cli.build();
            Ok(cli.find_subcommand_mut("run").expect("this is that command").print_help()?)
        }
        Command::Run(args) => return args.run(global),
        Command::Restart(args) => return args.run(global),
        Command::Status(args) => args.run(global),
        Command::Logs(args) => args.run(global),
        Command::Cancel(args) => args.run(global),
        Command::Incidents(args) => args.run(global),
        Command::Signal(args) => args.run(global),
        Command::Scheduler(args) => args.run(global),
        Command::Serve(args) => args.run(global),
        Command::Prune(args) => args.run(global),
        Command::Init(args) => args.run(global),
        Command::Validate(args) => return args.run(global),
        Command::Graph(args) => args.run(),
        Command::Schema => print(&format!("{:#}\n", crate::definition::schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "flowrun", &mut script);
            print(&String::from_utf8_lossy(&script))
        }
    };
    done.map(|()| 0)
}
