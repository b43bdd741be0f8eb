//! A scratch project whose process is `p.yaml` and whose run is called `r`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::runner::pass_on_no_ignored_signals;
use super::{FLOWRUN, Finished, Runner, until};

pub struct Project {
    dir: TempDir,
    /// The commands' temporary folder, so that what a killed runner leaves goes with the test.
    temp: TempDir,
    env: Vec<(String, String)>,
}

impl Project {
    pub fn empty() -> Self {
        Self { dir: TempDir::new().unwrap(), temp: TempDir::new().unwrap(), env: Vec::new() }
    }

    pub fn new(process: &str) -> Self {
        Self::empty().with("p.yaml", process)
    }

    pub fn with(self, name: &str, text: &str) -> Self {
        self.write(name, text);
        self
    }

    /// Sets a variable for every later command.
    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir().join(name)
    }

    /// Writes a file, less a leading line break and the indentation of its first line.
    pub fn write(&self, name: &str, text: &str) {
        let text = text.strip_prefix('\n').unwrap_or(text);
        let indent = &text[..text.len() - text.trim_start_matches(' ').len()];
        let lines =
            text.split_inclusive('\n').map(|line| line.strip_prefix(indent).unwrap_or(line));
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, lines.collect::<String>().trim_end_matches(' ')).unwrap();
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "no {old:?} in {name}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }

    /// The file's text, which is empty if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn touch(&self, name: &str) {
        self.write(name, "");
    }

    /// Any program, in the project's folder and environment.
    pub fn program(&self, program: &str) -> Command {
        pass_on_no_ignored_signals();
        let mut command = Command::new(program);
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            // The tests may themselves run as a step, in CI or in a Slurm job.
            let prefixes = ["FLOWRUN", "GITHUB_", "SLURM_JOB"];
            if prefixes.iter().any(|prefix| text.starts_with(prefix)) || text == "CI" {
                command.env_remove(name);
            }
        }
        command.current_dir(self.dir()).stdin(Stdio::null());
        command.env("TMPDIR", self.temp.path());
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(FLOWRUN);
        command.args(args);
        command
    }

    pub fn background(&self, args: &[&str]) -> Runner {
        Runner::spawn(&mut self.command(args))
    }

    #[track_caller]
    pub fn cli(&self, args: &[&str]) -> Finished {
        self.background(args).wait()
    }

    /// Runs a line of bash in which `flowrun` is the binary under test.
    #[track_caller]
    pub fn shell(&self, line: &str) -> Finished {
        self.bash(&["-c", line]).wait()
    }

    /// Starts bash with these arguments and the binary under test on its `PATH`.
    pub fn bash(&self, args: &[&str]) -> Runner {
        let folder = Path::new(FLOWRUN).parent().unwrap().display();
        let path = format!("{folder}:{}", std::env::var("PATH").unwrap());
        Runner::spawn(self.program("bash").args(args).env("PATH", path))
    }

    /// `flowrun run p.yaml --id r ARGS`, without waiting for it.
    pub fn start(&self, args: &[&str]) -> Runner {
        self.background(&[&["run", "p.yaml", "--id", "r"], args].concat())
    }

    #[track_caller]
    pub fn run(&self, args: &[&str]) -> Finished {
        self.start(args).wait()
    }

    #[track_caller]
    pub fn restart(&self, args: &[&str]) -> Finished {
        self.cli(&[&["restart", "r"], args].concat())
    }

    /// `flowrun status r --json`.
    #[track_caller]
    pub fn state(&self) -> Value {
        self.cli(&["status", "r", "--json"]).ok().json()
    }

    #[track_caller]
    pub fn step(&self, path: &str) -> Value {
        let state = self.state();
        let steps = state["steps"].as_array().unwrap();
        let step = steps.iter().find(|step| step["path"] == path);
        step.unwrap_or_else(|| panic!("no step {path} in {state:#}")).clone()
    }

    /// The lines of `log`, joined by spaces.
    pub fn log(&self) -> String {
        self.read("log").lines().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn until_logged(&self, line: &str) {
        until(&format!("{line:?} in the log"), || {
            self.read("log").lines().any(|logged| logged == line)
        });
    }
}
