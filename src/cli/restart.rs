//! `flowrun restart`.

use anyhow::Result;

use super::flags::{self, Assignment, Attending, Inputs, Running};
use super::global::{Global, json_line, print};
use super::session::Session;
use crate::engine::{self, Mode, Restart, RestartRequest};
use crate::record::wording::excerpt;
use crate::record::{Options, Problem, Run};
use crate::report::{Advice, json, plan};
use crate::store::Store;

/// Continue a failed, interrupted or waiting run from where it stopped
#[derive(clap::Args)]
#[command(after_help = "\
The process files are read as they are now, so fix them first.

Examples:
  flowrun restart last
  flowrun restart last --dry-run                       See what would run, and why
  flowrun restart last --skip pay --output receipt=R1  It was done by hand
  flowrun restart last --from 'deploy[1]/upload'       Do it again, with all that depends on it")]
pub struct Args {
    /// A run's id, a unique start of one, or `last`
    run: String,
    /// List what would be kept and what would run, and change nothing
    #[arg(long, conflicts_with_all = ["detach", "junit"])]
    dry_run: bool,
    /// Mark an unfinished step as skipped: it was done by hand
    #[arg(long, value_name = "PATH")]
    skip: Vec<String>,
    /// Supply an output of the skipped step
    #[arg(long, value_name = "NAME=VALUE", value_parser = flags::assignment, requires = "skip")]
    output: Vec<Assignment>,
    /// Do a step again from its start, and all that depends on it
    #[arg(long, value_name = "PATH")]
    from: Vec<String>,
    /// Use the files as they were stored with the run
    #[arg(long)]
    pinned: bool,
    /// Go on in spite of a refusal, keeping finished results
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    attending: Attending,
}

/// A restart, whichever command asks for it.
pub struct Asked<'a> {
    pub request: RestartRequest,
    /// The flags that made the request, to be repeated in a way out of a refusal.
    pub flags: Vec<String>,
    pub attending: &'a Attending,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (store, run) = global.find(&self.run)?;
        let request = RestartRequest {
            set: self.inputs.values()?,
            from: self.from.clone(),
            skip: self.skip.clone(),
            outputs: flags::values(&self.output),
            pinned: self.pinned,
            force: self.force,
            ..RestartRequest::default()
        };
        let asked = Asked { request, flags: self.flags(), attending: &self.attending };
        if !self.dry_run {
            return asked.carry_out(global, store, &run, |options| self.running.apply(options));
        }
        Restart::check_status(&run, !self.from.is_empty())?;
        let restart = Restart::plan(&store, run, asked.request)?;
        restart.changes.iter().chain(&restart.remarks).for_each(|line| global.say(line));
        match self.attending.json {
            true => print(&json_line(&json::plan(&store, &restart))?)?,
            false => print(&plan::text(&restart.lines(&store, true)))?,
        }
        check(global, &store, &restart, &asked.flags)?;
        restart.lock_refusal(&store)?.map_or(Ok(0), |refusal| Err(refusal.into()))
    }

    fn flags(&self) -> Vec<String> {
        let each = |flag: &str, values: Vec<String>| {
            values.into_iter().flat_map(|value| [flag.into(), value]).collect()
        };
        let outputs = self.output.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let switches = [("--pinned", self.pinned), ("--detach", self.attending.detach)];
        let switches =
            switches.iter().filter(|(_, is_on)| *is_on).map(|(flag, _)| flag.to_string()).collect();
        [
            self.inputs.flags(),
            each("--from", self.from.clone()),
            each("--skip", self.skip.clone()),
            each("--output", outputs),
            switches,
        ]
        .concat()
    }
}

impl Asked<'_> {
    pub fn carry_out(
        self,
        global: &Global,
        store: Store,
        run: &Run,
        change: impl FnOnce(&mut Options),
    ) -> Result<u8> {
        let (mut run, claim) = engine::claim(&store, run)?;
        Restart::check_status(&run, !self.request.from.is_empty())?;
        change(&mut run.options);
        let restart = Restart::plan(&store, run, self.request)?;
        if !restart.refusals().is_empty() {
            restart.changes.iter().for_each(|line| global.say(line));
        }
        check(global, &store, &restart, &self.flags)?;
        let session = Session::for_run(global, store, restart.run.options.jobs(), self.attending)?;
        let title =
            format!("run {} of {}, restarted", restart.run.id, excerpt(&restart.run.process, 80));
        let notes = [restart.changes.clone(), restart.remarks.clone(), restart.actions()].concat();
        let begin = async {
            let runner =
                restart.begin(&session.runtime, claim, self.attending.mode(Mode::Restart)).await?;
            session.say(&notes.iter().fold(title, |text, note| format!("{text}\n  {note}")));
            Ok(runner)
        };
        session.walk(begin, self.attending)
    }
}

fn check(global: &Global, store: &Store, restart: &Restart, flags: &[String]) -> Result<()> {
    if restart.refusals().is_empty() {
        return Ok(());
    }
    let advice = Advice::for_restart(store, restart, flags, &global.commands());
    Err(Problem::refused(format!(
        "run {} is not restarted, and nothing has changed\n{}",
        restart.run.id,
        advice.text().trim_end()
    ))
    .into())
}
