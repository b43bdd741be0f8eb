//! Recognises a script that is one plain command, which starts three times faster with no shell.

use crate::expr::Piece;

/// Words that mean something to the shell itself. `true` and `false` are left out, since the
/// programs of those names do the same.
const SHELL_WORDS: &[&str] = &[
    ".",
    ":",
    "alias",
    "bg",
    "bind",
    "break",
    "builtin",
    "caller",
    "case",
    "cd",
    "command",
    "compgen",
    "complete",
    "compopt",
    "continue",
    "coproc",
    "declare",
    "dirs",
    "disown",
    "do",
    "done",
    "echo",
    "elif",
    "else",
    "enable",
    "esac",
    "eval",
    "exec",
    "exit",
    "export",
    "fc",
    "fg",
    "fi",
    "for",
    "function",
    "getopts",
    "hash",
    "help",
    "history",
    "if",
    "in",
    "jobs",
    "kill",
    "let",
    "local",
    "logout",
    "mapfile",
    "popd",
    "printf",
    "pushd",
    "pwd",
    "read",
    "readarray",
    "readonly",
    "return",
    "select",
    "set",
    "shift",
    "shopt",
    "source",
    "suspend",
    "test",
    "then",
    "time",
    "times",
    "trap",
    "type",
    "typeset",
    "ulimit",
    "umask",
    "unalias",
    "unset",
    "until",
    "wait",
    "while",
];

/// The command's words, with each value by its position. Anything doubtful is left to the shell.
pub fn words(pieces: &[Piece<&str>]) -> Option<Vec<Vec<Piece<usize>>>> {
    let (mut words, mut word) = (Vec::new(), None::<Vec<Piece<usize>>>);
    let (mut quote, mut values, mut line_ended) = (None, 0, false);
    for piece in pieces {
        let Piece::Text(text) = piece else {
            (!line_ended).then_some(())?;
            word.get_or_insert_default().push(Piece::Value(values));
            values += 1;
            continue;
        };
        for c in text.chars() {
            match (quote, c) {
                (None, ' ' | '\t' | '\n') => {
                    words.extend(word.take());
                    line_ended |= c == '\n' && !words.is_empty();
                }
                _ if line_ended => return None,
                (None, '\'' | '"') => {
                    quote = Some(c);
                    word.get_or_insert_default();
                }
                (Some(open), _) if c == open => quote = None,
                (Some('"'), '$' | '`' | '\\') => return None,
                (None, _) if !c.is_alphanumeric() && !"_-./:=,+@%".contains(c) => return None,
                _ => {
                    let word = word.get_or_insert_default();
                    match word.last_mut() {
                        Some(Piece::Text(text)) => text.push(c),
                        _ => word.push(Piece::Text(c.into())),
                    }
                }
            }
        }
    }
    words.extend(word);
    let [Piece::Text(program)] = &words.first()?[..] else {
        return None;
    };
    let is_builtin = matches!(&**program, "true" | "false") && words.len() > 1;
    (quote.is_none() && is_program(program) && !is_builtin).then_some(words)
}

/// Whether a command's first word is sure to mean nothing to the shell itself.
fn is_program(word: &str) -> bool {
    let is_name = word.chars().all(|c| c.is_alphanumeric() || "_-./+".contains(c));
    is_name && !word.starts_with('-') && !is_shell_word(word)
}

pub fn is_shell_word(word: &str) -> bool {
    SHELL_WORDS.contains(&word)
}
