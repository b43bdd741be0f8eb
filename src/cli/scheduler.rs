//! `flowrun scheduler`.

use anyhow::Result;

use super::flags;
use super::global::Global;
use super::session::Session;
use crate::engine::OnSignal;
use crate::engine::scheduler::schedule;
use crate::platform::processes::check_visible;
use crate::record::Options;
use crate::report::{Look, summary};
use crate::store::Store;

/// Carry on the runs that are due: asynchronous steps, retries, sleeps, signals, detached runs
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  flowrun scheduler           As a service; TERM stops it cleanly\n  flowrun scheduler --once    From cron"
)]
pub struct Args {
    /// Return as soon as nothing is due
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    scheduling: Scheduling,
}

#[derive(clap::Args)]
pub struct Scheduling {
    /// How many programs may run at once, across all runs [default: the cores, at least 8]
    #[arg(long, short, value_name = "N", value_parser = flags::jobs)]
    jobs: Option<usize>,
    /// Put each step's run and path in front of its lines, as on a terminal
    #[arg(long)]
    prefix: bool,
}

impl Scheduling {
    pub fn session<'a>(&self, global: &'a Global, reserves_stdout: bool) -> Result<Session<'a>> {
        check_visible()?;
        let jobs = Options { jobs: self.jobs, ..Options::default() }.jobs();
        let look = Look { is_log: true, prefix: self.prefix, reserves_stdout, ..Look::default() };
        Ok(Session::new(global, Store::open(&global.state_dir())?, jobs, OnSignal::Suspend, look))
    }
}

/// Schedules until a signal comes or, with `once`, until nothing is due.
pub async fn work(session: &Session<'_>, global: &Global, once: bool) -> Result<()> {
    if !once {
        session.say(&format!("scheduler started on {}", session.runtime.store.dir().display()));
    }
    schedule(&session.runtime, once, &|run| summary::line(run, &global.commands())).await?;
    if let Some(signal) = session.runtime.signal() {
        session.say(&format!("scheduler stopped by {signal}"));
    }
    Ok(())
}

impl Args {
    pub fn run(self, global: &Global) -> Result<()> {
        let session = self.scheduling.session(global, false)?;
        let work = work(&session, global, self.once);
        if self.once { session.drive(work) } else { session.drive_service(work) }
    }
}
