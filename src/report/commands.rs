//! Command lines that can be pasted.

use crate::record::wording::quoted;

#[derive(Clone, Default)]
pub struct Commands {
    /// As the user gave it with `--state-dir`, which the next command needs too.
    pub state_dir: Option<String>,
}

impl Commands {
    pub fn line(&self, words: &[&str], flags: &[String]) -> String {
        let state_dir = self.state_dir.iter().flat_map(|dir| ["--state-dir", dir]);
        let words = words.iter().copied().chain(flags.iter().map(String::as_str)).chain(state_dir);
        words.fold("flowrun".into(), |line, word| format!("{line} {}", quoted(word)))
    }

    pub fn restart(&self, run: &str, flags: &[String]) -> String {
        self.line(&["restart", run], flags)
    }
}
