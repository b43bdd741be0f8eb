//! Starts a step's program: directly where that means the same, and otherwise through the shell.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use tokio::process::{Child, Command};

use super::program::Pipes;
use super::search_path::find;
use super::{Files, Running, ShellScript};
use crate::platform::files::anonymous;
use crate::platform::{Errno, processes};
use crate::record::{Failure, FailureKind, limits};

pub enum Line {
    Script(ShellScript),
    Words(Vec<String>),
}

pub struct Invocation {
    pub line: Line,
    pub launcher: Vec<String>,
    /// On top of the runner's own. Later ones win, and one with no value is unset.
    pub env: Vec<(Cow<'static, str>, Option<OsString>)>,
    pub dir: PathBuf,
    pub stdin: Option<String>,
    pub interactive: bool,
}

/// What every program gets, unless its step says otherwise.
static BASE_ENV: LazyLock<Vec<(&str, OsString)>> = LazyLock::new(|| {
    // A bash at the first level takes itself for a login over ssh, and reads `~/.bashrc`.
    let level = std::env::var("SHLVL").ok().and_then(|level| level.parse::<u32>().ok());
    let level = (level.unwrap_or(0) == 0).then(|| ("SHLVL", "1".into()));
    level.into_iter().chain(processes::outer_steps()).collect()
});

/// Whether a variable can give a plain command another meaning in bash.
fn steers_bash(name: &OsStr) -> bool {
    name == "BASH_ENV" || name == "SHELLOPTS" || name.as_encoded_bytes().starts_with(b"BASH_FUNC_")
}

static RUNNER_STEERS_BASH: LazyLock<bool> =
    LazyLock::new(|| std::env::vars_os().any(|(name, _)| steers_bash(&name)));

fn cannot_start(why: String) -> Failure {
    Failure::new(FailureKind::Spawn, why)
}

fn too_large(what: &str) -> Failure {
    Failure::limit(format!("{what}; pass large values by `stdin`, or in a file"))
}

impl Invocation {
    pub fn spawn(mut self, files: &Files) -> Result<Running, Failure> {
        let missing = |error| {
            cannot_start(format!(
                "cannot enter the working directory {}: {error}",
                self.dir.display()
            ))
        };
        // The `.` makes a file fail here, and not in the spawn.
        self.dir = self.dir.join(".").canonicalize().map_err(missing)?;
        self.check_values()?;
        self.expand_home_in_path();
        let words = match &self.line {
            Line::Words(words) => words.clone(),
            Line::Script(script) => {
                // If it cannot be started, the shell knows what that means: 126, 127, or a script
                // with no `#!`.
                let plain = if self.may_skip_shell() { script.plain_words() } else { None };
                if let Some(running) = plain.and_then(|words| self.start(words, files).ok()) {
                    return Ok(running);
                }
                script.command(!self.launcher.is_empty(), files).map_err(|error| {
                    cannot_start(format!("cannot write the script to a file: {error}"))
                })?
            }
        };
        // `srun` takes a lone `:` for the start of a second job, even after `--`.
        let words = match shlex::try_join(words.iter().map(String::as_str)) {
            Ok(line) if !self.launcher.is_empty() && words.iter().any(|word| word == ":") => {
                vec!["sh".into(), "-c".into(), format!("exec {line}")]
            }
            _ => words,
        };
        let words = [self.launcher.clone(), words].concat();
        self.start(&words, files).map_err(|error| self.explain(&words[0], &error))
    }

    /// Behind a launcher the shell stays, so that no value is on the launcher's command line.
    fn may_skip_shell(&self) -> bool {
        let steered = *RUNNER_STEERS_BASH
            || self.env.iter().any(|(name, _)| steers_bash(OsStr::new(&**name)));
        // Only bash knows whose home `~name` is.
        let path = self.variable("PATH").unwrap_or_default();
        self.launcher.is_empty() && !steered && !path.as_encoded_bytes().contains(&b'~')
    }

    fn variable(&self, name: &str) -> Option<OsString> {
        let own = self.env.iter().rfind(|(own, _)| *own == name);
        own.map_or_else(|| std::env::var_os(name), |(_, value)| value.clone())
    }

    /// bash takes `~/bin` in `PATH` for a folder in the home, and nothing else does.
    fn expand_home_in_path(&mut self) {
        let path = self.variable("PATH").filter(|path| path.as_encoded_bytes().contains(&b'~'));
        let Some((path, home)) = path.zip(self.variable("HOME")) else { return };
        let folders = std::env::split_paths(&path).map(|folder| match folder.strip_prefix("~") {
            Ok(inside) => Path::new(&home).join(inside),
            Err(_) => folder,
        });
        self.env.push(("PATH".into(), Some(std::env::join_paths(folders).unwrap_or(path.clone()))));
    }

    fn check_values(&self) -> Result<(), Failure> {
        let words = match &self.line {
            Line::Words(words) => &words[..],
            Line::Script(_) => &[],
        };
        let words = words.iter().chain(&self.launcher).map(|word| (0, word.as_bytes()));
        let variables = self
            .env
            .iter()
            .filter_map(|(name, value)| Some((name.len() + 1, value.as_ref()?.as_encoded_bytes())));
        for (extra, value) in words.chain(variables) {
            if extra + value.len() > limits::ARGUMENT.most {
                return Err(too_large(&format!(
                    "a value of {} bytes is past {}",
                    value.len(),
                    limits::ARGUMENT
                )));
            }
            if value.contains(&0) {
                return Err(cannot_start(
                    "a value holds a NUL byte, which no argument or variable \
                    can; pass it by `stdin`"
                        .into(),
                ));
            }
        }
        Ok(())
    }

    fn start(&self, words: &[String], files: &Files) -> io::Result<Running> {
        let path = self.variable("PATH");
        let program = find(&words[0], &path.unwrap_or_default(), &self.dir).ok_or(Errno::ENOENT)?;
        let mut command = Command::new(program);
        command.arg0(&words[0]).args(&words[1..]).current_dir(&self.dir).env("PWD", &self.dir);
        command.envs(BASE_ENV.iter().cloned());
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(&**name, value),
                None => command.env_remove(&**name),
            };
        }
        let ready = files.pipes.lock().ok().and_then(|mut pipes| pipes.take());
        let Pipes { ours: pipes, theirs: [out, err] } = ready.map_or_else(Pipes::new, Ok)?;
        let child: Child =
            command.stdin(self.input()?).stdout(out).stderr(err).process_group(0).spawn()?;
        Ok(Running::new(child, pipes))
    }

    /// A file in memory, so that there is no pipe to feed and nothing on the disk.
    fn input(&self) -> io::Result<Stdio> {
        let Some(text) = &self.stdin else {
            return Ok(if self.interactive { Stdio::inherit() } else { Stdio::null() });
        };
        let mut file = anonymous("stdin")?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file.into())
    }

    fn explain(&self, program: &str, error: &io::Error) -> Failure {
        let list = if self.launcher.is_empty() { "a `run` list" } else { "a `launcher`" };
        let why = match error.raw_os_error().map(Errno::from_raw) {
            Some(Errno::E2BIG) => {
                return too_large(
                    "the arguments and environment together are past the system's limit",
                );
            }
            Some(Errno::ENOENT) if program.contains('/') && self.dir.join(program).exists() => {
                "the interpreter on its `#!` line is not there; are its line ends CRLF?".into()
            }
            Some(Errno::ENOENT) => format!(
                "there is no such program ({list} is a program and its arguments, one to an item)"
            ),
            Some(Errno::ENOEXEC) => "it is not a program; a script needs a `#!` line".into(),
            _ => error.to_string(),
        };
        cannot_start(format!("cannot start `{program}`: {why}"))
    }
}
