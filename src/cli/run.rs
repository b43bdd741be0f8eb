//! `flowrun run`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::flags::{Attending, Inputs, Running};
use super::global::{Global, current_dir, print};
use super::restart;
use super::session::Session;
use crate::definition::{Definition, PIPED, Process};
use crate::engine::{Mode, Restart, RestartRequest, Start};
use crate::expr::text_of;
use crate::record::wording::{excerpt, first_of, quoted};
use crate::record::{OnFailure, Options, Problem, Run, RunStatus, parse_duration};
use crate::store::Store;

/// Start a run of a process
#[derive(clap::Args)]
#[command(
    disable_help_flag = true,
    after_help = "\
Examples:
  flowrun run release.yaml --set version=1.4
  flowrun run release.yaml --help                  List this process's inputs
  flowrun run ci.yaml --id \"$CI_JOB\" --resume      Start it, or continue it if it failed

Exit codes: 0 succeeded, 1 failed, 2 bad usage or input, 3 waiting, 4 cancelled or aborted,
5 refused, 70 state error, 128+N interrupted by signal N."
)]
pub struct Args {
    /// The process file
    #[arg(required_unless_present = "help")]
    pub file: Option<PathBuf>,
    /// Name the run. An id that is in use is refused
    #[arg(long, value_parser = id)]
    id: Option<String>,
    /// If the id is in use, restart that run; if it has succeeded, do nothing
    #[arg(long, requires = "id")]
    resume: bool,
    /// Print help, or with a file, that process's inputs
    #[arg(long, short)]
    help: bool,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    defaults: Defaults,
    #[command(flatten)]
    running: Running,
    #[command(flatten)]
    attending: Attending,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Defaults for `run` and `http` steps whose files give none")]
struct Defaults {
    /// Retries after the first failure
    #[arg(long, value_name = "N")]
    retry_count: Option<u32>,
    /// From a failure to the next attempt [default: 1s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    retry_interval: Option<Duration>,
    /// What a failure means: fail, continue or abort
    #[arg(long, value_name = "BEHAVIOUR")]
    on_failure: Option<OnFailure>,
}

fn id(text: &str) -> Result<String, String> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "._-:+@".contains(c));
    match text {
        "last" => Err("`last` always means the newest run".into()),
        _ if is_plain
            && text.len() <= 200
            && text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_') =>
        {
            Ok(text.into())
        }
        _ => Err(
            "an id is up to 200 letters, digits and . _ - : + @, and starts with a letter or digit"
                .into(),
        ),
    }
}

impl Args {
    pub fn run(self, global: &Global) -> Result<u8> {
        let dir = current_dir()?;
        let file = self.file.as_ref().expect("without a file, only the help is printed");
        if self.help {
            return print(&help(&Definition::read(&dir, file, None)?, file)).map(|()| 0);
        }
        let mut existing = Store::open_existing(&global.state_dir())?;
        if let Some((id, store)) = self.id.as_ref().filter(|_| self.resume).zip(existing.as_ref())
            && let Some(run) = store.with_id(id)?
            && let Some(store) = existing.take()
        {
            return self.resume(global, store, run, file);
        }
        let start = Start::new(
            Definition::read(&dir, file, None)?,
            dir,
            self.id.clone(),
            self.inputs.values()?,
            existing.as_ref(),
        )?;
        let mut options = Options::default();
        self.apply(&mut options);
        let session = Session::for_run(
            global,
            existing.map_or_else(|| Store::open(&global.state_dir()), Ok)?,
            options.jobs(),
            &self.attending,
        )?;
        let mode = self.attending.mode(Mode::Run);
        if mode == Mode::Detached {
            return session.drive(async {
                session.hand_over(
                    start.record(&session.runtime, options, mode)?.run(),
                    &self.attending,
                )
            });
        }
        let begin = async {
            let runner = start.record(&session.runtime, options, mode)?;
            session.say(&format!(
                "run {} of {}",
                runner.run().id,
                excerpt(&runner.run().process, 80)
            ));
            Ok(runner)
        };
        session.walk(begin, &self.attending)
    }

    fn apply(&self, options: &mut Options) {
        self.running.apply(options);
        options.retry_count = self.defaults.retry_count.or(options.retry_count);
        options.retry_interval = self.defaults.retry_interval.or(options.retry_interval);
        options.on_failure = self.defaults.on_failure.or(options.on_failure);
    }

    fn resume(&self, global: &Global, store: Store, run: Run, file: &Path) -> Result<u8> {
        let here = current_dir()?;
        let dir = Some(run.home.dir_beside(store.dir()))
            .filter(|dir| dir.is_dir())
            .unwrap_or(here.clone());
        let definition =
            Definition::read(&dir, &if file == "-" { file.into() } else { here.join(file) }, None)?;
        let (old, new) = (store.bundle(&run)?.root, &definition.bundle.root);
        if Path::new(&old).file_name() != Path::new(new).file_name()
            && new != PIPED
            && dir.join(&old).exists()
        {
            let message = format!("run {} is a run of {old}, not of {new}", run.id);
            return Err(Problem::refused(message).hint("choose another --id for a new run").into());
        }
        let request = RestartRequest {
            set: self.inputs.values()?,
            definition: Some(definition),
            dir: Some(dir),
            ..RestartRequest::default()
        };
        if run.status != RunStatus::Succeeded {
            let asked =
                restart::Asked { request, flags: self.inputs.flags(), attending: &self.attending };
            return asked.carry_out(global, store, &run, |options| self.apply(options));
        }
        let restart = Restart::plan(&store, run, request)?;
        let differences = restart.differences();
        if !differences.is_empty() {
            let message = format!(
                "run {} has succeeded, but with other files or inputs: {}",
                restart.run.id,
                first_of(differences, 5).join("; ")
            );
            return Err(Problem::refused(message).hint("choose another --id for a new run").into());
        }
        let session = Session::for_run(global, store, 1, &self.attending)?;
        session
            .say(&format!("run {} has already succeeded; there is nothing to do", restart.run.id));
        session.drive(async { session.report(&restart.run, &self.attending) })
    }
}

fn help(definition: &Definition, file: &Path) -> String {
    let Process { name, description, inputs, .. } = &*definition.root;
    let mut out = if description.is_empty() {
        format!("{name}\n")
    } else {
        format!("{name}: {description}\n")
    };
    out += &format!("\nUsage: flowrun run {} [--set NAME=VALUE]... [OPTIONS]\n\n", file.display());
    out += if inputs.is_empty() { "It has no inputs.\n" } else { "Inputs:\n" };
    let width = inputs.keys().map(|name| name.chars().count()).max().unwrap_or(0);
    for (name, input) in inputs {
        let mut facts = vec![input.kind.to_string()];
        facts.push(if input.default.is_some() {
            format!("default: {}", quoted(&excerpt(&input.default_text, 200)))
        } else {
            "required".into()
        });
        let choices: Vec<_> = input.choices.iter().map(text_of).collect();
        facts.extend((!choices.is_empty()).then(|| format!("one of {}", choices.join(", "))));
        let description = if input.description.is_empty() {
            String::new()
        } else {
            excerpt(&input.description, 500) + " "
        };
        out += &format!("  {name:width$}  {description}[{}]\n", facts.join("; "));
    }
    let secrets: Vec<_> = definition.secrets().into_iter().collect();
    if !secrets.is_empty() {
        out += &format!("\nSecrets, from the environment: {}\n", secrets.join(", "));
    }
    out + "\n`flowrun run --help` lists the options.\n"
}
