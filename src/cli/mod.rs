//! The command line: a file for each command.

mod cancel;
mod error;
mod files;
mod flags;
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

use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use nix::sys::signal::{SigHandler, Signal, killpg, raise};
use nix::unistd::getpgrp;

use crate::activity::leave_a_reaper_behind;
use crate::record::{Problem, Run};
use crate::report::Commands;
use crate::store::Store;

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

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// Where runs are kept [default: $FLOWRUN_STATE_DIR, or .flowrun]
    #[arg(long, global = true, value_name = "DIR")]
    state_dir: Option<PathBuf>,
    /// Say nothing but failures. Steps' own output still comes through
    #[arg(long, short, global = true)]
    quiet: bool,
    #[arg(skip)]
    interrupt: Cell<Option<Interrupt>>,
}

/// An INT that flowrun has dealt with. It dies of it in the end, since only that tells a shell to
/// leave the loop that it runs flowrun in.
#[derive(Clone, Copy)]
enum Interrupt {
    Own,
    /// Ctrl-C went to a step that had the terminal, and so the shell has yet to get it.
    Group,
}

impl Interrupt {
    fn deliver(self) {
        // SAFETY: this installs no handler.
        let _ = unsafe { nix::sys::signal::signal(Signal::SIGINT, SigHandler::SigDfl) };
        let _ = match self {
            Self::Own => raise(Signal::SIGINT),
            Self::Group => killpg(getpgrp(), Signal::SIGINT),
        };
    }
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
    set_signals();
    // SAFETY: no other thread has been started yet.
    let reaped = unsafe { leave_a_reaper_behind() }.context("cannot act as process 1");
    let code = error::exit(reaped.and_then(|()| dispatch(command, &global)));
    global.interrupt.take().inspect(|interrupt| interrupt.deliver());
    code
}

/// Gives the exit code.
fn dispatch(command: Command, global: &Global) -> Result<u8> {
    let done = match command {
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

/// Makes a write past the file size limit an error and not our death, by a handler, since steps
/// would inherit an ignored signal. And if we have inherited an ignored SIGCHLD, no exit code would
/// reach us.
fn set_signals() {
    extern "C" fn carry_on(_: std::ffi::c_int) {}
    for (signal, handler) in
        [(Signal::SIGXFSZ, SigHandler::Handler(carry_on)), (Signal::SIGCHLD, SigHandler::SigDfl)]
    {
        // SAFETY: the handler does nothing.
        let _ = unsafe { nix::sys::signal::signal(signal, handler) };
    }
}

fn print(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    out.write_all(text.as_bytes()).and_then(|()| out.flush()).context("cannot write to stdout")
}

fn json_line(document: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string(document)? + "\n")
}

fn current_dir() -> Result<PathBuf, Problem> {
    let dir = std::env::current_dir()
        .map_err(|error| Problem::usage(format!("cannot tell the current directory: {error}")))?;
    match dir.to_str() {
        Some(_) => Ok(dir),
        None => Err(Problem::usage(format!(
            "the path of the current directory is not UTF-8: {}",
            dir.display()
        ))),
    }
}

impl Global {
    fn state_dir(&self) -> PathBuf {
        let inherited = || {
            std::env::var_os("FLOWRUN_STATE_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from)
        };
        self.state_dir.clone().or_else(inherited).unwrap_or(".flowrun".into())
    }

    fn commands(&self) -> Commands {
        Commands { state_dir: self.state_dir.as_ref().map(|dir| dir.to_string_lossy().into()) }
    }

    fn find(&self, name: &str) -> Result<(Store, Run)> {
        let dir = self.state_dir();
        let none = || {
            Problem::usage(format!("there is no run `{name}`: {} holds no runs", dir.display()))
                .hint("run this where the run was started, or give --state-dir")
        };
        let store = Store::open_existing(&dir)?.ok_or_else(none)?;
        let run = store.find(name)?;
        Ok((store, run))
    }

    /// A line for the user, on stderr. There is nobody to tell if that is closed.
    fn say(&self, text: &str) {
        if !self.quiet {
            let _ = writeln!(std::io::stderr(), "{text}");
        }
    }
}
