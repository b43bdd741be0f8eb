//! The machine's processes, as `/proc` tells of them.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use nix::time::{ClockId, clock_gettime};
use nix::unistd::{Pid, SysconfVar, getpgrp, getpid, sysconf};

use crate::record::Problem;

/// In a flowrun that is itself a step: the `$FLOWRUN_OUTPUT` of each step around it, one to a line.
const OUTER_STEPS: &str = "FLOWRUN_OUTER_STEPS";

/// Whether `/proc` has our own process ids, and not those of a namespace around ours.
static HAS_OUR_IDS: LazyLock<bool> =
    LazyLock::new(|| fs::read_link("/proc/self").is_ok_and(|own| own == *getpid().to_string()));

static NAMESPACE: LazyLock<PathBuf> =
    LazyLock::new(|| fs::read_link("/proc/self/ns/pid").unwrap_or_default());

/// A process that has not ended.
pub struct Living {
    pub pid: Pid,
    pub group: Pid,
    /// In clock ticks since boot.
    pub started: u64,
}

/// Without `/proc`, a step's programs could be neither stopped for sure nor found after a crash.
pub fn check_visible() -> Result<(), Problem> {
    fs::metadata("/proc/self/stat").map(drop).map_err(|_| {
        Problem::usage("/proc is not mounted, and flowrun needs it to stop a step's programs")
            .hint("mount it: mount -t proc proc /proc")
    })
}

impl Living {
    fn read(folder: &Path) -> Option<Self> {
        let stat = fs::read(folder.join("stat")).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let id = |text: &str| text.parse().ok().map(Pid::from_raw);
        let (pid, group) = if *HAS_OUR_IDS {
            (id(stat.split(' ').next()?)?, id(fields.get(2)?)?)
        } else {
            fs::read_link(folder.join("ns/pid")).ok().filter(|own| *own == *NAMESPACE)?;
            let status = fs::read_to_string(folder.join("status")).ok()?;
            let innermost = |name| {
                let line = status.lines().find_map(|line| line.strip_prefix(name))?;
                id(line.split_whitespace().next_back()?)
            };
            (innermost("NSpid:")?, innermost("NSpgid:")?)
        };
        let started = fields.get(19)?.parse().ok()?;
        (!matches!(fields[0], "Z" | "X")).then_some(Self { pid, group, started })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        folders().filter_map(|folder| Self::read(&folder))
    }

    pub fn find(pid: Pid) -> Option<Self> {
        match *HAS_OUR_IDS {
            true => Self::read(format!("/proc/{pid}").as_ref()),
            false => Self::all().find(|process| process.pid == pid),
        }
    }
}

fn folders() -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let processes =
        entries.filter(|entry| entry.file_name().as_encoded_bytes()[0].is_ascii_digit());
    processes.map(|entry| entry.path())
}

/// Which of an attempt's programs to look for.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Own,
    /// Also the steps of a flowrun among them, which are that one's to stop while it lives.
    Nested,
}

/// The groups of the programs that have one of these as `$FLOWRUN_OUTPUT`. That finds one which
/// was never noted, has outlived its leader, or has a group of its own, as under `timeout`.
pub fn marked<'a>(markers: impl IntoIterator<Item = &'a str>, reach: Reach) -> BTreeSet<Pid> {
    let markers: HashSet<_> = markers.into_iter().map(str::as_bytes).collect();
    let is_marker = |variable: &[u8]| {
        let value = |name: &str| variable.strip_prefix(name.as_bytes())?.strip_prefix(b"=");
        let outer = value(OUTER_STEPS).filter(|_| reach == Reach::Nested).unwrap_or_default();
        let mut own = value("FLOWRUN_OUTPUT").into_iter().chain(outer.split(|byte| *byte == b'\n'));
        own.any(|own| markers.contains(own))
    };
    let is_marked = |folder: &PathBuf| {
        let environment = fs::read(folder.join("environ")).unwrap_or_default();
        environment.split(|byte| *byte == 0).any(is_marker)
    };
    let found = folders().filter(is_marked).filter_map(|folder| Living::read(&folder));
    let groups = found.map(|process| process.group);
    groups.filter(|group| *group != getpgrp() && group.as_raw() > 1).collect()
}

/// The variable by which the flowruns around this one find its steps, if there are any.
pub fn outer_steps() -> Option<(&'static str, OsString)> {
    let mut markers = std::env::var_os("FLOWRUN_OUTPUT")?;
    if let Some(further) = std::env::var_os(OUTER_STEPS) {
        markers.extend(["\n".into(), further]);
    }
    Some((OUTER_STEPS, markers))
}

/// Changes each time that the machine starts.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
}

/// Process ids mean something only within one boot and one namespace.
pub fn realm() -> String {
    format!("{} {}", boot_id(), NAMESPACE.display())
}

pub fn ticks_since_boot() -> Option<u64> {
    let now = std::time::Duration::from(clock_gettime(ClockId::CLOCK_BOOTTIME).ok()?);
    let rate = sysconf(SysconfVar::CLK_TCK).ok()??;
    Some((now.as_secs_f64() * rate as f64) as u64)
}

pub fn host_name() -> std::io::Result<String> {
    Ok(nix::sys::utsname::uname()?.nodename().to_string_lossy().into_owned())
}
