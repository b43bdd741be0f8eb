//! The programs that a runner has running, noted in a file so that its successor can find them.
//! The file is not synced: whatever loses it has ended the programs too.

use std::cell::RefCell;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::platform::group;
use crate::platform::processes::{Living, realm, ticks_since_boot};
use crate::platform::{Pid, Signal, signals};

/// The files that dead runners of earlier releases have left have this name too.
const FILE: &str = "roster";
const LINE: usize = 128;

pub struct PidFile {
    path: PathBuf,
    file: RefCell<Option<File>>,
    /// By line of the file, after the first.
    groups: RefCell<Vec<Option<Pid>>>,
}

/// Keeps a program in the pid file.
pub struct Entry<'a>(&'a PidFile, usize);

fn write_line(file: &File, number: usize, text: &str) {
    let line = format!("{text:<width$}\n", width = LINE - 1);
    // Without its line, a program is still found by its environment.
    let _ = file.write_all_at(line.as_bytes(), (number * LINE) as u64);
}

impl PidFile {
    pub fn inside(scratch: &Path) -> Self {
        Self { path: scratch.join(FILE), file: RefCell::default(), groups: RefCell::default() }
    }

    /// Notes a program that has just started, and has not been waited for.
    pub fn enter(&self, name: &str, group: Pid) -> Entry<'_> {
        let mut groups = self.groups.borrow_mut();
        let slot = groups.iter().position(Option::is_none).unwrap_or_else(|| {
            groups.push(None);
            groups.len() - 1
        });
        groups[slot] = Some(group);
        let mut file = self.file.borrow_mut();
        if file.is_none() {
            *file = File::create(&self.path).ok().inspect(|file| write_line(file, 0, &realm()));
        }
        if let (Some(file), Some(ticks)) = (&*file, ticks_since_boot()) {
            write_line(file, slot + 1, &format!("{name} {group} {ticks}"));
        }
        Entry(self, slot)
    }

    /// Ctrl-Z: the programs are in groups of their own, which the terminal does not reach.
    pub fn suspend(&self) {
        let groups: Vec<_> = self.groups.borrow().iter().flatten().copied().collect();
        group::send(groups.clone(), Signal::SIGTSTP);
        signals::stop_self();
        group::send(groups, Signal::SIGCONT);
    }

    /// The programs of a dead runner that still run, by name. A process that has a noted id and
    /// began no later than the note is the one that was noted.
    pub(super) fn survivors(scratch: &Path) -> Vec<(String, Pid)> {
        let text = fs::read_to_string(scratch.join(FILE)).unwrap_or_default();
        let mut lines = text.lines().map(str::trim);
        if lines.next() != Some(&realm()) {
            return Vec::new();
        }
        let survivor = |line: &str| {
            let [name, pid, ticks] = line.split(' ').collect::<Vec<_>>().try_into().ok()?;
            let process = Living::find(Pid::from_raw(pid.parse().ok()?))?;
            (process.started <= ticks.parse().ok()?).then(|| (name.into(), process.pid))
        };
        lines.filter_map(survivor).collect()
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.0.groups.borrow_mut()[self.1] = None;
    }
}
