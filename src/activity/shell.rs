//! The command that runs a script in a shell.

use std::io;
use std::process::{Command, Stdio};
use std::sync::{Arc, LazyLock};

use super::Files;
use super::search_path::find;
use crate::record::limits;
use crate::record::wording::quoted;

pub struct ShellScript {
    pub text: Arc<str>,
    /// The step's own shell with its options, in place of the default one.
    pub shell: Option<Vec<String>>,
    /// Its arguments, if it is one plain command.
    pub words: Option<Vec<String>>,
    pub is_secret: bool,
}

/// Values and outputs depend on the environment and on a shared folder. Without them a script
/// would succeed all the same, on empty text. Its first part also works behind `ssh`, which joins
/// the command's words and has them read by another shell.
const LAUNCH_GUARD: &str = r#": "${FLOWRUN_OUTPUT?the launcher did not pass the environment on}"; [ -e "$FLOWRUN_OUTPUT" ] || { echo "the folder of this run cannot be seen from where the launcher starts the step" >&2; exit 125; }; "#;

/// Sends what `set -x` traces nowhere, also in the bash scripts that this one starts.
const HIDE_TRACE: &str =
    r#"[ -z "${BASH_VERSION-}" ] || eval 'exec 97>/dev/null; export BASH_XTRACEFD=97'; "#;

static DEFAULT: LazyLock<Vec<String>> = LazyLock::new(|| {
    let bash = find("bash", &std::env::var_os("PATH").unwrap_or_default(), "/".as_ref());
    let knows_pipefail = || {
        let mut probe = Command::new("/bin/sh");
        probe.args(["-c", "set -o pipefail"]).stdin(Stdio::null()).stderr(Stdio::null());
        probe.status().is_ok_and(|status| status.success())
    };
    let options: &[_] = match bash.is_some() || knows_pipefail() {
        true => &["-e", "-o", "pipefail", "-c", "--"],
        false => &["-e", "-c", "--"],
    };
    let program = bash.map_or("/bin/sh".into(), |bash| bash.to_string_lossy().into_owned());
    [program].into_iter().chain(options.iter().copied().map(String::from)).collect()
});

/// Whether the default shell fails a pipeline when any of its commands fails.
pub fn has_pipefail() -> bool {
    DEFAULT.iter().any(|word| word == "pipefail")
}

impl ShellScript {
    /// The arguments with which it can be started without a shell.
    pub(super) fn plain_words(&self) -> Option<&[String]> {
        if self.shell.is_some() || self.is_secret { None } else { self.words.as_deref() }
    }

    pub(super) fn command(&self, is_launched: bool, files: &Files) -> io::Result<Vec<String>> {
        // These stay on the first line, so that the shell's messages have the right line numbers.
        let guard = if is_launched { LAUNCH_GUARD } else { "" };
        let start = [guard, if self.is_secret { HIDE_TRACE } else { "" }].concat();
        let text = if start.len() + self.text.len() <= limits::ARGUMENT.most {
            start + &self.text
        } else {
            let file = files.script.get_or_init(|| files.output.with_extension("script"));
            std::fs::write(file, &*self.text)?;
            format!("{start}. {}", quoted(&file.to_string_lossy()))
        };
        let shell = self.shell.as_ref().unwrap_or_else(|| &DEFAULT);
        Ok(shell.iter().cloned().chain([text]).collect())
    }
}
