//! The flags that `run` and `restart` share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use crate::definition::read_values;
use crate::engine::Mode;
use crate::expr::{Name, Piece, Template};
use crate::record::{Options, Values, parse_duration};

pub type Assignment = (String, String);

pub fn assignment(text: &str) -> Result<Assignment, String> {
    let split = text.split_once('=').filter(|(name, _)| !name.is_empty());
    split.map(|(name, value)| (name.into(), value.into())).ok_or("write it as NAME=VALUE".into())
}

pub fn values(assignments: &[Assignment]) -> Values {
    assignments.iter().cloned().map(|(name, value)| (name, value.into())).collect()
}

pub fn jobs(text: &str) -> Result<usize, String> {
    text.parse().ok().filter(|jobs| *jobs > 0).ok_or("it is a whole number from 1 up".into())
}

#[derive(Clone)]
pub struct Words(Vec<String>);

/// Splits a command as a shell would, but keeps each expression in one piece.
fn words(text: &str) -> Result<Words, String> {
    let template = Template::parse(text).map_err(|mistake| mistake.message)?;
    let (mut line, mut sources) = (String::new(), Vec::new());
    for piece in &template.0 {
        match piece {
            Piece::Text(text) => line += &text.replace("${{", "$${{"),
            Piece::Value(value) if value.reads().iter().any(|read| read.name == Name::Steps) => {
                return Err("it is for every step, and so cannot read `steps`".into());
            }
            Piece::Value(value) => {
                line.push('\0');
                sources.push(format!("${{{{ {} }}}}", value.source()));
            }
        }
    }
    let mut sources = sources.into_iter();
    let mut restore = |word: String| {
        let pieces = word.split('\0').map(String::from);
        pieces.reduce(|word, piece| word + &sources.next().unwrap_or_default() + &piece)
    };
    let words = shlex::split(&line).ok_or("a quote is not closed")?;
    Ok(Words(words.into_iter().filter_map(&mut restore).collect()))
}

#[derive(clap::Args)]
pub struct Inputs {
    /// Give an input. A list or a map is written as JSON
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<Assignment>,
    /// Read inputs from a YAML or JSON file. --set wins over it
    #[arg(long, value_name = "FILE")]
    set_file: Vec<PathBuf>,
}

impl Inputs {
    pub fn values(&self) -> Result<Values> {
        let mut all = Values::new();
        for file in &self.set_file {
            all.extend(read_values(file)?);
        }
        all.extend(values(&self.set));
        Ok(all)
    }

    /// As they would be typed again.
    pub fn flags(&self) -> Vec<String> {
        let files = self
            .set_file
            .iter()
            .flat_map(|file| ["--set-file".into(), file.to_string_lossy().into()]);
        files
            .chain(
                self.set
                    .iter()
                    .flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]),
            )
            .collect()
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Running (a restart keeps these unless given again)")]
pub struct Running {
    /// How many programs may run at once [default: the cores, at least 8]
    #[arg(long, short, value_name = "N", value_parser = jobs)]
    jobs: Option<usize>,
    /// How long a step has between TERM and KILL [default: 10s]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    grace: Option<Duration>,
    /// After a failure, still do all that does not depend on it
    #[arg(long, short)]
    keep_going: bool,
    /// A command to put in front of the programs of steps that name none, such as 'srun --mem=4G'
    #[arg(long, value_name = "COMMAND", value_parser = words)]
    launcher: Option<Words>,
}

impl Running {
    pub fn apply(&self, options: &mut Options) {
        options.jobs = self.jobs.or(options.jobs);
        options.grace = self.grace.or(options.grace);
        options.keep_going |= self.keep_going;
        if let Some(Words(launcher)) = &self.launcher {
            options.launcher.clone_from(launcher);
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Waiting and output")]
pub struct Attending {
    /// Stay until the end: run asynchronous steps here, and wait for signals
    #[arg(long)]
    wait: bool,
    /// Leave the run to the scheduler, and print its id
    #[arg(long, conflicts_with_all = ["wait", "junit"])]
    pub detach: bool,
    /// Print the result as one JSON document. Steps' stdout goes to stderr
    #[arg(long)]
    pub json: bool,
    /// Put each step's path in front of its lines, as on a terminal
    #[arg(long)]
    pub prefix: bool,
    /// Write a JUnit report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

impl Attending {
    pub fn mode(&self, usual: Mode) -> Mode {
        match (self.detach, self.wait) {
            (true, _) => Mode::Detached,
            (_, true) => Mode::Wait,
            _ => usual,
        }
    }
}
