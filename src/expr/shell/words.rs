//! A simple command of the shell, as its words.

use std::ops::Range;

use super::place::HOLE;

/// A word of a command.
pub struct Word<'a> {
    pub text: &'a str,
    /// Which of the script's places are in it.
    pub places: Range<usize>,
    /// Whether it is `name=(…)`.
    pub is_array: bool,
}

#[derive(Default)]
pub struct Command<'a> {
    pub words: Vec<Word<'a>>,
    /// What follows each `<<<`.
    pub here_strings: Vec<Word<'a>>,
}

impl Word<'_> {
    /// Without its quotes, as `"let"` and `\let` are both `let`.
    pub fn unquoted(&self) -> String {
        self.text.replace(['\'', '"', '\\'], "")
    }

    pub fn has_value(&self) -> bool {
        self.text.contains(HOLE)
    }
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The name and the subscript, if the text is `name=…`, `name+=…` or `name[subscript]=…`.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, rest) = text.split_at(text.find(|c| !is_name_char(c))?);
    let subscript = match rest.starts_with('[') {
        true => &rest[..rest.rfind("]=").or(rest.rfind("]+="))?],
        false => "",
    };
    let assigns = !subscript.is_empty() || rest.starts_with('=') || rest.starts_with("+=");
    assigns.then_some((name, subscript))
}

impl Command<'_> {
    /// Where the command's own name is, past keywords and assignments.
    pub fn start(&self) -> usize {
        let mut at = 0;
        while let Some(word) = self.words.get(at) {
            let text_at = |at: usize| self.words.get(at).map(|word| word.text);
            at += match &*word.unquoted() {
                "if" | "then" | "elif" | "else" | "while" | "until" | "do" | "!" | "{" => 1,
                "time" | "command" | "builtin" | "-p" | "--" => 1,
                "function" => 2,
                "coproc" => 1 + usize::from(text_at(at + 2) == Some("{")),
                "for" | "select" if text_at(at + 2) == Some("do") => 2,
                _ if assignment(word.text).is_some() => 1,
                _ => break,
            };
        }
        at.min(self.words.len())
    }

    /// Whether the next word would be the command's name.
    pub fn lacks_name(&self) -> bool {
        self.start() == self.words.len()
    }
}
