//! Gives commands to a generated run, has the ledger judge each, and tries what flowrun suggests.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::rc::Rc;

use serde_json::Value;

use super::generated::{Files, write};
use super::ledger::{Ledger, starts};
use crate::support::work::Work;
use crate::support::{Finished, Project};

pub type Commands = BTreeSet<String>;

pub struct Operator {
    pub project: Project,
    pub files: Files,
    pub ledger: Ledger,
    /// What led to this state, for the message of a test that fails.
    story: String,
    /// All commands and what they said, here and in every copy.
    heard: Rc<RefCell<String>>,
}

impl Operator {
    pub fn new(files: Files) -> Self {
        let project = Project::empty().with("step", include_str!("step.sh"));
        ["log", "broken", "flaky"].iter().for_each(|name| project.touch(name));
        let mut operator = Self {
            project,
            files,
            ledger: Ledger::default(),
            story: String::new(),
            heard: Rc::default(),
        };
        operator.edit(|_| {});
        operator
    }

    /// The same run in a folder of its own, where no program fails.
    pub fn copy(&self) -> Self {
        let project = Project::empty();
        copy_folder(self.project.dir(), project.dir());
        let mut copy = Self {
            project,
            files: self.files.clone(),
            ledger: self.ledger.clone(),
            story: format!("{}# in a copy\n", self.story),
            heard: self.heard.clone(),
        };
        copy.breaks(&[], &[]);
        copy
    }

    pub fn heard(&self) -> String {
        self.heard.borrow().clone()
    }

    pub fn edit(&mut self, change: impl FnOnce(&mut Files)) {
        let before = self.files.clone();
        change(&mut self.files);
        for (name, process) in &self.files {
            if self.story.is_empty() || before[name] != *process {
                self.story += &format!("# {name}: {process}\n");
            }
        }
        write(&self.project, &self.files);
        self.ledger.outline.learn(&self.files);
    }

    /// From now on `broken` programs fail every time, and `flaky` ones once in each command.
    pub fn breaks(&mut self, broken: &[&str], flaky: &[&str]) {
        self.project.write("broken", &broken.join("\n"));
        self.project.write("flaky", &flaky.join("\n"));
        self.story += &format!("# broken: {broken:?}, flaky: {flaky:?}\n");
    }

    /// Runs a command, whether or not it is accepted, and judges what that ran.
    pub fn give(&mut self, command: &str) -> Finished {
        let is_restart = command.starts_with("flowrun restart r");
        // A scheduler has no dry run. It does no more than a plain restart would.
        let dry_run = if command.starts_with("flowrun scheduler") {
            Some(self.cli("flowrun restart r --dry-run --json"))
        } else {
            is_restart.then(|| self.cli(&format!("{command} --dry-run --json")))
        };
        let plan = dry_run.as_ref().filter(|dry| !dry.stdout.is_empty()).map(Finished::json);
        let finished = self.cli(command);
        let log = self.project.ran();
        let steps = plan.iter().flat_map(|plan| plan["steps"].as_array().unwrap());
        for step in steps {
            self.story +=
                &format!("# plan: {} {} {}\n", step["action"], step["path"], step["reason"]);
        }
        let said =
            format!("$ {command}\n{}# exit {}, ran: {log}\n", finished.stderr, finished.code);
        self.story += &said;
        *self.heard.borrow_mut() += &said;

        let starts = starts(&log);
        if let Some(dry_run) = dry_run.filter(|_| is_restart) {
            assert_eq!(
                dry_run.code == 0,
                is_accepted(&finished),
                "the dry run disagrees: {dry_run:#?}"
            );
        }
        if !is_accepted(&finished) {
            assert_eq!(log, "", "a refused command ran programs");
            return finished;
        }
        if let Some(plan) = plan.as_ref().filter(|_| is_restart) {
            self.ledger.assert_all_planned(plan, &starts, &self.project.state());
            if command.contains(" --force") {
                self.ledger.force(plan);
            }
        }
        self.ledger.assert_only_planned(plan.as_ref(), &starts);
        self.ledger.assert_nothing_unsafe_repeats(&starts);
        finished
    }

    /// Runs a command that flowrun has printed, and asserts that it is accepted.
    pub fn follow(&mut self, command: &str) -> Finished {
        let finished = self.give(command);
        assert!(is_accepted(&finished), "flowrun printed `{command}`, and does not accept it");
        finished
    }

    /// Tries each command that `last` printed, or that `status` or `incidents` prints now, on a
    /// copy of its own. Returns those of `status`.
    pub fn try_all_advice(&self, last: &Finished) -> Commands {
        let ways = self.printed_by("flowrun status r");
        let mut all = &ways | &printed(last);
        for report in ["flowrun status r --json", "flowrun incidents", "flowrun incidents --json"] {
            all.extend(self.printed_by(report));
        }
        self.try_each(&all);
        ways
    }

    pub fn try_each(&self, commands: &Commands) {
        for command in commands {
            let mut copy = self.copy();
            let finished = copy.follow(command);
            // These answer in words of their own. A restart ends like those that the test follows.
            let answers =
                ["flowrun signal", "flowrun cancel"].iter().any(|verb| command.starts_with(verb));
            if answers {
                copy.try_each(&printed(&finished));
            }
        }
    }

    fn printed_by(&self, report: &str) -> Commands {
        printed(&self.cli(report).ok())
    }

    fn cli(&self, command: &str) -> Finished {
        let words = shlex::split(command).unwrap_or_else(|| panic!("bad quoting in {command}"));
        self.project.cli(&words[1..].iter().map(String::as_str).collect::<Vec<_>>())
    }
}

impl Drop for Operator {
    /// Only the innermost copy tells its story, which includes that of its originals.
    fn drop(&mut self) {
        if std::thread::panicking() && !self.heard.take().is_empty() {
            println!("{}", self.story);
        }
    }
}

fn is_accepted(finished: &Finished) -> bool {
    // Apart from 2, 5 and 70, this rules out a crash.
    matches!(finished.code, 0 | 1 | 3 | 4)
}

/// Every `flowrun …` on either stream, in text or in JSON.
pub fn printed(finished: &Finished) -> Commands {
    let mut texts = vec![finished.stderr.clone()];
    match serde_json::from_str(&finished.stdout) {
        Ok(json) => strings(&json, &mut texts),
        Err(_) => texts.push(finished.stdout.clone()),
    }
    let pieces = texts.iter().flat_map(|text| text.split(['\n', '`']));
    let commands = pieces.filter_map(|piece| Some(piece[piece.find("flowrun ")?..].to_owned()));
    // "start a new run with `flowrun run`" names a command, and is not one to paste.
    commands.filter(|command| command != "flowrun run").collect()
}

fn strings(json: &Value, found: &mut Vec<String>) {
    match json {
        Value::String(text) => found.push(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| strings(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| strings(field, found)),
        _ => {}
    }
}

fn copy_folder(from: &Path, to: &Path) {
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.file_type().unwrap().is_dir() {
            fs::create_dir(&target).unwrap();
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
