//! A folder to measure in. It lies under `target/`, since a sync is free where `/tmp` is in memory.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::measure::Sample;
use crate::stopwatch;

pub const FLOWRUN: &str = env!("CARGO_BIN_EXE_flowrun");
pub const STATE: &str = ".flowrun";

pub struct Scratch(TempDir);

impl Scratch {
    /// A folder whose process is `p.yaml`.
    pub fn new(process: &str) -> Result<Self> {
        let scratch = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR"))?);
        scratch.write("p.yaml", process)?;
        Ok(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path(name), text)?)
    }

    /// Makes a folder empty, and syncs that now so that the next sample does not pay for it.
    pub fn empty(&self, name: &str) -> Result<()> {
        let path = self.path(name);
        if path.exists() {
            fs::remove_dir_all(&path)?;
        }
        fs::create_dir(&path)?;
        Ok(File::open(path)?.sync_all()?)
    }

    /// Cargo's environment stays out: its library path slows the start of every program.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env_clear();
        for name in ["PATH", "HOME"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        command
    }

    /// Measures a command that must exit with `code`. Its stdout is dropped.
    pub fn time_with(&self, env: &[(&str, &str)], command: &[&str], code: i32) -> Result<Sample> {
        let output = self
            .command(&this_program()?)
            .arg(stopwatch::ROLE)
            .args(command)
            .envs(env.iter().copied())
            .stderr(File::create(self.path("stderr"))?)
            .output()?;
        self.check(command, output.status.code(), code)?;
        Ok(serde_json::from_slice(&output.stdout)?)
    }

    pub fn time(&self, command: &[&str]) -> Result<Sample> {
        self.time_with(&[], command, 0)
    }

    /// Measures `flowrun run p.yaml ARGS` in an empty state directory.
    pub fn time_first_run(&self, args: &[&str]) -> Result<Sample> {
        self.empty(STATE)?;
        self.time(&[&[FLOWRUN, "run", "p.yaml"], args].concat())
    }

    /// The stdout of a flowrun command that must exit with `code`.
    pub fn flowrun(&self, args: &[&str], code: i32) -> Result<String> {
        let stderr = File::create(self.path("stderr"))?;
        let output = self.command(FLOWRUN).args(args).stderr(stderr).output()?;
        self.check(args, output.status.code(), code)?;
        Ok(String::from_utf8(output.stdout)?)
    }

    /// Starts a flowrun command that stays, with its stdout in the file `stdout`.
    pub fn daemon(&self, args: &[&str]) -> Result<Daemon> {
        let mut command = self.command(FLOWRUN);
        command.args(args).stderr(Stdio::null());
        command.stdout(File::create(self.path("stdout"))?);
        Ok(Daemon(command.spawn()?))
    }

    fn check(&self, command: &[&str], code: Option<i32>, expected: i32) -> Result<()> {
        ensure!(
            code == Some(expected),
            "`{}` exited with {code:?}, not {expected}:\n{}",
            command.join(" "),
            self.end_of_stderr()?
        );
        Ok(())
    }

    fn end_of_stderr(&self) -> Result<String> {
        let text = fs::read_to_string(self.path("stderr"))?;
        let lines: Vec<_> = text.lines().collect();
        Ok(lines[lines.len().saturating_sub(12)..].join("\n"))
    }
}

/// Killed when dropped.
pub struct Daemon(pub Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub fn this_program() -> Result<String> {
    Ok(std::env::current_exe()?.display().to_string())
}
