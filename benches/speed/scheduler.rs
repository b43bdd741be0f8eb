//! How soon the scheduler starts new work, what it costs at rest, and how fast it clears a backlog.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use serde_json::Value;

use crate::chain::ONE_STEP;
use crate::history::store_runs;
use crate::measure::{compare, median, until};
use crate::parallel::xargs;
use crate::scratch::{FLOWRUN, STATE, Scratch};
use crate::table::Amount::{ShareOfCore, Times};
use crate::table::{Amount, Row};

const TOUCH: &str = "steps: [{id: mark, run: touch started}]";

/// The time from the start of `run --detach` until its step has run.
fn hand_over(scratch: &Scratch) -> Result<Duration> {
    let (start, mark) = (Instant::now(), scratch.path("started"));
    scratch.flowrun(&["run", "p.yaml", "--detach"], 0)?;
    until("the scheduler to start a step", || mark.exists())?;
    let time = start.elapsed();
    fs::remove_file(mark)?;
    Ok(time)
}

pub fn latency() -> Result<Vec<Row>> {
    let scratch = Scratch::new(TOUCH)?;
    let _scheduler = scratch.daemon(&["scheduler"])?;
    hand_over(&scratch)?;
    let mut rng = fastrand::Rng::with_seed(1);
    let mut times = Vec::new();
    for _ in 0..21 {
        // Uneven gaps, so that work does not always arrive at the same point of a polling cycle.
        std::thread::sleep(Duration::from_millis(rng.u64(20..300)));
        times.push(hand_over(&scratch)?);
    }
    let slowest = times.iter().copied().max().unwrap_or_default();
    let goal = Amount::millis(200);
    Ok(vec![
        Row::new("new work starts, median", median(times), goal),
        Row::new("new work starts, slowest of 21", slowest, goal),
    ])
}

/// Half of the parked runs wait for a signal, and half for a time.
pub fn idle() -> Result<Vec<Row>> {
    const RUNS: usize = 10_000;
    const WATCH: Duration = Duration::from_secs(5);
    let scratch = Scratch::new(TOUCH)?;
    for action in ["wait_for: approval", "sleep: 1h, async: true"] {
        scratch.write("parked.yaml", &format!("steps: [{{id: wait, {action}}}]"))?;
        store_runs(&scratch, &["parked.yaml"], 3, RUNS / 2)?;
    }
    let scheduler = scratch.daemon(&["scheduler"])?;
    // Once it has got round to new work, it is done with whatever the parked runs had due.
    hand_over(&scratch)?;

    let pid = scheduler.0.id();
    let clock = clock_getcpuclockid(Pid::from_raw(pid.try_into()?))?;
    let before = clock.now()?;
    std::thread::sleep(WATCH);
    let share = Duration::from(clock.now()? - before).div_duration_f64(WATCH);
    let waiting = count(&scratch, "waiting")?;
    ensure!(waiting == RUNS, "{waiting} runs are parked, not {RUNS}");
    Ok(vec![
        Row::new("share of a core, 10,000 parked runs", ShareOfCore(share), ShareOfCore(0.01)),
        Row::memory(peak_kib(pid)?, 30),
    ])
}

/// Of a process that still runs, and so has no rusage yet.
fn peak_kib(pid: u32) -> Result<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let peak = peak.context("the scheduler has ended")?;
    Ok(peak.trim_end_matches("kB").trim().parse()?)
}

pub fn drain() -> Result<Vec<Row>> {
    const RUNS: usize = 1000;
    let scratch = Scratch::new(ONE_STEP)?;
    for _ in 0..RUNS {
        scratch.flowrun(&["run", "p.yaml", "--detach"], 0)?;
    }
    fs::rename(scratch.path(STATE), scratch.path("backlog"))?;
    let drain = || {
        scratch.empty(STATE)?;
        scratch.time(&["cp", "-a", "backlog/.", STATE])?;
        scratch.time(&["sync", "--file-system", STATE])?;
        let sample = scratch.time(&[FLOWRUN, "scheduler", "--once", "--jobs", "2"])?;
        let done = count(&scratch, "succeeded")?;
        ensure!(done == RUNS, "only {done} of {RUNS} runs succeeded");
        Ok(sample)
    };
    let (ours, xargs) = compare(drain, || xargs(&scratch, RUNS))?;
    Ok(vec![Row::new("1,000 detached runs", ours.time, Times(3.0)).beside("xargs -P2", xargs.time)])
}

/// How many runs are in this state.
fn count(scratch: &Scratch, state: &str) -> Result<usize> {
    let args = ["status", "--json", "--limit", "1000000", "--state", state];
    Ok(serde_json::from_str::<Vec<Value>>(&scratch.flowrun(&args, 0)?)?.len())
}
