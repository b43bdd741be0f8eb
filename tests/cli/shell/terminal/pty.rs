//! An interactive bash on a pseudo-terminal, typed at as a person would.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::process::Child;

use nix::fcntl::OFlag;
use nix::pty::{PtyMaster, grantpt, posix_openpt, ptsname_r, unlockpt};
use nix::sys::termios::{LocalFlags, tcgetattr};

use super::screen::render;
use crate::support::{FLOWRUN, Project, until};

pub const CTRL_C: &str = "\x03";
pub const CTRL_Z: &str = "\x1a";

pub struct Pty {
    /// Closing it hangs up on the shell and its jobs.
    master: PtyMaster,
    shell: Child,
    width: usize,
    output: Vec<u8>,
}

impl Pty {
    /// The prompt shows the last exit code, as in `[exit 0]`.
    pub fn open(project: &Project, width: usize) -> Self {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC | OFlag::O_NONBLOCK;
        let master = posix_openpt(flags).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let mut options = File::options();
        options.read(true).write(true).custom_flags(OFlag::O_NOCTTY.bits());
        let side = || options.open(ptsname_r(&master).unwrap()).unwrap();
        let folder = Path::new(FLOWRUN).parent().unwrap().display();
        let start = format!(
            "stty cols {width} rows 24; PS1='[exit $?] ' exec bash --norc --noediting +o history -i"
        );
        let mut command = project.program("setsid");
        // A test runner may have been started with these signals ignored.
        command.args(["--ctty", "env", "--default-signal", "bash", "-c", &start]);
        command.env("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap()));
        command.env("TERM", "xterm");
        for name in ["NO_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "PROMPT_COMMAND"] {
            command.env_remove(name);
        }
        let shell = command.stdin(side()).stdout(side()).stderr(side()).spawn().unwrap();
        let mut pty = Self { master, shell, width, output: Vec::new() };
        pty.exits(0);
        pty
    }

    /// Opens 80 columns, and starts the project's run there.
    pub fn run(project: &Project) -> Self {
        let mut pty = Self::open(project, 80);
        pty.enter("flowrun run p.yaml --id r");
        pty
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    pub fn enter(&mut self, line: &str) {
        self.press(&format!("{line}\n"));
    }

    /// All that was written, with its control sequences.
    pub fn raw(&mut self) -> String {
        // This ends with an error once there is no more for now.
        let _ = self.master.read_to_end(&mut self.output);
        String::from_utf8_lossy(&self.output).into_owned()
    }

    pub fn screen(&mut self) -> String {
        render(&self.raw(), self.width)
    }

    pub fn echoes(&self) -> bool {
        tcgetattr(&self.master).unwrap().local_flags.contains(LocalFlags::ECHO)
    }

    /// Gives the first screen for which the condition holds.
    #[track_caller]
    pub fn until(&mut self, what: &str, condition: impl Fn(&str) -> bool) -> String {
        let mut screen = String::new();
        until(what, || {
            screen = self.screen();
            condition(&screen)
        });
        screen
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> String {
        self.until(&format!("{text:?} on the screen"), |screen| screen.contains(text))
    }

    /// Waits for the prompt, checks the exit code in it, and gives the screen.
    #[track_caller]
    pub fn exits(&mut self, code: i32) -> String {
        let prompt = |screen: &str| {
            let (_, code) = screen.strip_suffix("]\n")?.rsplit_once("[exit ")?;
            code.parse::<i32>().ok()
        };
        let screen = self.until("the prompt", |screen| prompt(screen).is_some());
        assert_eq!(prompt(&screen), Some(code), "\n{screen}");
        // An old prompt must not be taken for the next one.
        self.output.extend(b"$ ");
        screen
    }
}

impl Drop for Pty {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the terminal:\n{}", String::from_utf8_lossy(&self.output));
        }
        let _ = self.shell.kill();
        let _ = self.shell.wait();
    }
}
