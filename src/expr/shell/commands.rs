//! What each command does with the values among its words.
//!
//! A program only receives its arguments. The shell's builtins may evaluate theirs, so a value is
//! allowed only in the places that are known to be safe.

use super::place::{HOLE, Hazard, Quoting};
use super::plain::is_shell_word;
use super::scan::{Scan, Scanner};
use super::words::{Command, Word, assignment, is_name_char};

/// Builtins that take all of their arguments as data, or, like `eval`, are asked to run them.
const SAFE: &[&str] = &[
    ".", ":", "break", "case", "cd", "continue", "dirs", "disown", "done", "echo", "esac", "eval",
    "exec", "exit", "fi", "hash", "help", "in", "kill", "popd", "pushd", "pwd", "return", "set",
    "shift", "shopt", "source", "type", "ulimit", "umask",
];

/// Variables whose text bash evaluates, when they are assigned or when it uses them.
const SPECIAL: &[&str] = &[
    "BASHPID",
    "BASH_ENV",
    "BASH_SUBSHELL",
    "HISTCMD",
    "LINENO",
    "MAILCHECK",
    "OPTIND",
    "PROMPT_COMMAND",
    "PS0",
    "PS1",
    "PS2",
    "PS4",
    "RANDOM",
    "SECONDS",
    "SRANDOM",
];

impl Scanner<'_> {
    pub fn check_command(&mut self, command: &Command) {
        let (before, words) = command.words.split_at(command.start());
        before.iter().for_each(|word| self.check_assignment(word));
        let Some((first, args)) = words.split_first() else { return };
        let name = first.unquoted();
        match &*name {
            "let" => args.iter().for_each(|word| self.arithmetic_word(word)),
            "[[" => self.check_test(args, true),
            "[" | "test" => self.check_test(args, false),
            "printf" => self.check_printf(args),
            "read" => self.check_read(args, &command.here_strings, "dinNptu"),
            "mapfile" | "readarray" => self.check_read(args, &command.here_strings, "cdnOsu"),
            "compgen" if args.len() == 2 && args[0].text == "-G" => {}
            "declare" | "typeset" | "local" | "export" | "readonly" => {
                self.check_declaration(&name, args);
            }
            "for" | "select" => {
                let Some((variable, values)) = args.split_first() else { return };
                values.iter().for_each(|word| self.assign(word, variable.text));
            }
            "trap" => self.check_trap(args),
            "unset" => args.iter().for_each(|word| self.evaluate(word, Hazard::NAME)),
            _ if is_shell_word(&name) && !SAFE.contains(&&*name) => {
                args.iter().for_each(|word| self.evaluate(word, Hazard::BUILTIN));
            }
            // `list[ 1 + 2 ]=x` is one assignment, in spite of its spaces.
            _ if name.contains('[') && !name.contains(']') => {
                words.iter().for_each(|word| self.arithmetic_word(word));
            }
            _ => {}
        }
        if !matches!(&*name, "[[" | "case" | ":") {
            let is_declaration =
                matches!(&*name, "declare" | "typeset" | "local" | "export" | "readonly");
            let split =
                words.iter().filter(|word| !is_declaration || assignment(word.text).is_none());
            split.for_each(|word| self.check_splitting(word));
        }
    }

    pub fn check_splitting(&mut self, word: &Word) {
        for place in self.direct(word).filter(|place| place.may_split) {
            place.hazard.get_or_insert(Hazard::SPLIT);
        }
    }

    /// The subscript of `name[…]=`, or of `[…]=` inside an array's brackets, is arithmetic.
    pub fn check_assignment(&mut self, word: &Word) {
        let Some((name, subscript)) = assignment(word.text) else { return };
        let first = word.places.start;
        self.refuse(first..first + subscript.matches(HOLE).count(), Hazard::ARITHMETIC);
        self.note_evaluated(subscript);
        self.assign(word, name);
        if word.is_array {
            self.arrays.insert(name.into());
        }
        self.assignments.push((name.into(), word.text.into()));
    }

    fn assign(&mut self, word: &Word, name: &str) {
        self.direct(word).for_each(|place| place.assigned_to.push(name.into()));
        self.places[word.places.clone()]
            .iter_mut()
            .for_each(|place| place.flows_to.push(name.into()));
    }

    /// Refuses text among the word's own values, though not in a `$(…)` inside it.
    pub fn evaluate(&mut self, word: &Word, hazard: Hazard) {
        self.direct(word).for_each(|place| _ = place.hazard.get_or_insert(hazard));
        if word.text.contains('$') {
            self.note_evaluated(word.text);
        }
    }

    fn arithmetic_word(&mut self, word: &Word) {
        self.refuse(word.places.clone(), Hazard::ARITHMETIC);
        self.note_evaluated(word.text);
    }

    fn check_test(&mut self, args: &[Word], is_double: bool) {
        let compares =
            |word: &Word| matches!(word.text, "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge");
        for (at, word) in args.iter().enumerate() {
            let before = at.checked_sub(1).map(|before| &args[before]);
            // To `test`, the value before this one may be the `-v`.
            let may_be_name = |before: &Word| {
                matches!(&*before.unquoted(), "-v" | "-R") || !is_double && before.has_value()
            };
            if is_double && before.into_iter().chain(args.get(at + 1)).any(compares) {
                self.arithmetic_word(word);
            } else if before.is_some_and(may_be_name) {
                self.evaluate(word, Hazard::NAME);
            }
        }
    }

    fn check_printf(&mut self, mut args: &[Word]) {
        while let Some((first, rest)) = args.split_first() {
            args = rest;
            match &*first.unquoted() {
                "--" => {}
                "-v" => {
                    let Some((name, rest)) = args.split_first() else { return };
                    self.evaluate(name, Hazard::NAME);
                    rest.iter().for_each(|word| self.assign(word, name.text));
                    args = rest;
                }
                text if text.starts_with("-v") => self.evaluate(first, Hazard::NAME),
                // It would be meant as the format, and could be the `-v` too.
                text if !rest.is_empty() && text.trim_matches(HOLE).is_empty()
                    || text.contains(&format!("%{HOLE}")) =>
                {
                    return self.evaluate(first, Hazard::FORMAT);
                }
                _ => return self.direct(first).for_each(|place| place.in_format = true),
            }
        }
    }

    fn check_read(&mut self, args: &[Word], here_strings: &[Word], options: &str) {
        let mut is_data = false;
        for word in args {
            let text = word.unquoted();
            if !is_data {
                self.evaluate(word, Hazard::NAME);
                here_strings.iter().for_each(|input| self.assign(input, &text));
            }
            // These options take a prompt, a delimiter, a count and the like.
            is_data = !is_data && text.starts_with('-') && text.ends_with(|c| options.contains(c));
        }
    }

    fn check_declaration(&mut self, command: &str, args: &[Word]) {
        let has_flag = |flags: &[char]| {
            args.iter().any(|word| word.text.starts_with('-') && word.text.contains(flags))
        };
        let is_evaluated = command != "export" && has_flag(&['i', 'n']);
        for word in args {
            let text = word.unquoted();
            let name = text.split(|c| !is_name_char(c)).next().unwrap_or_default();
            if is_evaluated {
                self.evaluating.insert(name.into());
            }
            if has_flag(&['a', 'A']) {
                self.arrays.insert(name.into());
            }
            self.check_assignment(&Word { text: &text, places: word.places.clone(), ..*word });
            // For an array, a declaration parses text such as `(a b)` again.
            if assignment(&text).is_none() || self.arrays.contains(name) && !word.is_array {
                self.evaluate(word, Hazard::NAME);
            }
        }
    }

    /// The shell reads a trap's action when it is due. In single quotes, a value's variable is
    /// still a variable by then.
    fn check_trap(&mut self, args: &[Word]) {
        let Some(action) = args.iter().find(|word| word.text != "--") else { return };
        let inner = action.text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
        let Some(inner) = inner.filter(|inner| !inner.contains('\'')) else {
            return self.evaluate(action, Hazard::TRAP);
        };
        let Scan { places, evaluated, .. } = Scanner::scan(inner);
        self.evaluated.extend(evaluated);
        self.places.splice(action.places.clone(), places);
    }

    /// What can be told only once all of the script's declarations are known.
    pub fn check_variables(&mut self) {
        self.evaluating.extend(SPECIAL.iter().copied().map(String::from));
        for place in self.places.iter_mut().filter(|place| place.quoting != Quoting::Comment) {
            if place.assigned_to.iter().any(|name| self.evaluating.contains(name)) {
                place.hazard.get_or_insert(Hazard::SPECIAL);
            }
        }
        // In `n=$N; echo $((n))` it is the text of `N` that is evaluated.
        for (name, text) in std::mem::take(&mut self.assignments).into_iter().rev() {
            let is_evaluated = self.evaluating.contains(&name) || self.evaluated.contains(&name);
            if is_evaluated {
                self.note_evaluated(&text);
            }
        }
    }
}
