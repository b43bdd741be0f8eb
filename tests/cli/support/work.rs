//! Projects whose steps run `sh work`, so that a test can break them, hold them and see what ran.

use std::fs;

use super::Project;

pub fn project(process: &str) -> Project {
    Project::new(process).with("work", include_str!("work.sh"))
}

/// A project whose run has failed at the `broken` steps. They are mended, and the log is empty.
#[track_caller]
pub fn failed(process: &str, broken: &str) -> Project {
    project(process).failed_at(broken)
}

/// Lists of steps are separated by spaces, as in the log.
pub trait Work: Sized {
    fn breaks(&self, steps: &str);
    fn holds(&self, steps: &str);
    /// What was logged since this was last asked, in order.
    fn ran(&self) -> String;
    fn failed_at(self, broken: &str) -> Self;
    fn until_status(&self, path: &str, status: &str);

    fn broken(self, steps: &str) -> Self {
        self.breaks(steps);
        self
    }

    fn held(self, steps: &str) -> Self {
        self.holds(steps);
        self
    }

    fn mend(&self) {
        self.breaks("");
    }

    fn release(&self) {
        self.holds("");
    }

    fn ran_sorted(&self) -> String {
        let ran = self.ran();
        let mut steps: Vec<_> = ran.split(' ').collect();
        steps.sort_unstable();
        steps.join(" ")
    }
}

impl Work for Project {
    fn breaks(&self, steps: &str) {
        list(self, "broken", steps);
    }

    fn holds(&self, steps: &str) {
        list(self, "held", steps);
    }

    fn ran(&self) -> String {
        let log = self.log();
        self.touch("log");
        log
    }

    #[track_caller]
    fn failed_at(self, broken: &str) -> Self {
        self.breaks(broken);
        self.run(&[]).exits(1);
        self.mend();
        self.touch("log");
        self
    }

    #[track_caller]
    fn until_status(&self, path: &str, status: &str) {
        super::until_status(self, path, status);
    }
}

/// Replaces the file at a stroke, since held steps are reading it.
fn list(project: &Project, file: &str, steps: &str) {
    project.write("list.new", &steps.replace(' ', "\n"));
    fs::rename(project.path("list.new"), project.path(file)).unwrap();
}
