//! Follows a shell script's quoting and commands, to tell in what place each value stands.

use std::collections::HashSet;
use std::ops::Range;

use super::place::{ARGUMENTS, HOLE, Hazard, Place, Quoting};
use super::words::{Command, Word, is_name_char};

/// Deeper than any script that a person writes, and well within the stack.
const DEEPEST: usize = 200;

pub struct Scan {
    /// One for each value, in order.
    pub places: Vec<Place>,
    /// The variables whose text the shell evaluates, as in arithmetic.
    pub evaluated: HashSet<String>,
    pub uncommented: String,
    pub ends_in_quote: bool,
    pub has_pipeline: bool,
}

struct HereDocument {
    delimiter: String,
    quoted: bool,
    strips_tabs: bool,
}

#[derive(Default)]
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
    level: usize,
    /// Those whose bodies begin on the next line.
    documents: Vec<HereDocument>,
    comments: Vec<Range<usize>>,
    ends_in_quote: bool,
    has_pipeline: bool,
    pub places: Vec<Place>,
    pub evaluated: HashSet<String>,
    /// The variables that evaluate what is assigned to them, as after `declare -i`.
    pub evaluating: HashSet<String>,
    pub arrays: HashSet<String>,
    /// Each by its variable's name.
    pub assignments: Vec<(String, String)>,
}

impl<'a> Scanner<'a> {
    /// Each value in the text is a `HOLE`.
    pub fn scan(text: &'a str) -> Scan {
        let mut scanner = Self { text, ..Self::default() };
        scanner.commands(None);
        scanner.check_variables();
        let (mut kept, mut from) = (String::new(), 0);
        for comment in scanner.comments {
            kept += text[from..comment.start].trim_ascii_end();
            from = comment.end;
        }
        Scan {
            places: scanner.places,
            evaluated: scanner.evaluated,
            ends_in_quote: scanner.ends_in_quote,
            has_pipeline: scanner.has_pipeline,
            uncommented: (kept + &text[from..]).trim_ascii().into(),
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn eat(&mut self, start: &str) -> bool {
        let found = self.rest().starts_with(start);
        self.at += if found { start.len() } else { 0 };
        found
    }

    /// Takes one character, noting it if it is a value.
    fn take(&mut self, quoting: Quoting, escaped: bool) {
        let Some(c) = self.peek() else { return };
        if c == HOLE {
            self.places.push(Place {
                quoting,
                escaped,
                level: self.level,
                hazard: None,
                in_format: false,
                may_split: false,
                assigned_to: Vec::new(),
                flows_to: Vec::new(),
            });
        }
        self.at += c.len_utf8();
    }

    /// Gives the places that it passed.
    fn take_until(&mut self, end: usize, quoting: Quoting) -> Range<usize> {
        let first = self.places.len();
        while self.at < end {
            self.take(quoting, false);
        }
        first..self.places.len()
    }

    fn next_of(&self, c: char) -> usize {
        self.rest().find(c).map_or(self.text.len(), |found| self.at + found)
    }

    pub fn refuse(&mut self, places: Range<usize>, hazard: Hazard) {
        self.places[places].iter_mut().for_each(|place| _ = place.hazard.get_or_insert(hazard));
    }

    /// The word's own values, without those of the commands inside it.
    pub fn direct(&mut self, word: &Word) -> impl Iterator<Item = &mut Place> {
        let level = self.level;
        self.places[word.places.clone()].iter_mut().filter(move |place| place.level == level)
    }

    pub fn note_evaluated(&mut self, text: &str) {
        // Of `${#name}`, only the length is evaluated.
        let text = text.replace("${#", "${0");
        self.evaluated.extend(text.split(|c| !is_name_char(c)).map(String::from));
        let is_argument = |rest: &str| {
            rest.trim_start_matches('{').starts_with(|c| matches!(c, '1'..='9' | '@' | '*'))
        };
        if text.split('$').skip(1).any(is_argument) {
            self.evaluated.insert(ARGUMENTS.into());
        }
    }

    fn nested(&mut self, scan: impl FnOnce(&mut Self)) {
        if self.depth == DEEPEST {
            let places = self.take_until(self.text.len(), Quoting::Bare);
            return self.refuse(places, Hazard::NESTING);
        }
        self.depth += 1;
        scan(self);
        self.depth -= 1;
    }

    fn inner_commands(&mut self, end: char) {
        self.level += 1;
        self.nested(|scanner| scanner.commands(Some(end)));
        self.level -= 1;
    }

    fn comment(&mut self) {
        let end = self.next_of('\n');
        self.comments.push(self.at..end);
        self.take_until(end, Quoting::Comment);
    }

    /// Scans commands up to and past `end`.
    fn commands(&mut self, end: Option<char>) {
        let mut command = Command::default();
        // Inside a `case`, a `)` ends a pattern.
        let (mut cases, mut in_test) = (0, false);
        while let Some(c) = self.peek() {
            if !in_test && self.redirection(end, &mut command) {
                continue;
            }
            let ends = Some(c) == end && (c != ')' || cases == 0);
            if !in_test && (ends || "\n;&|()".contains(c)) {
                self.check_command(&std::mem::take(&mut command));
            }
            match c {
                _ if ends && !in_test => return self.at += 1,
                '\n' => {
                    self.at += 1;
                    self.here_documents();
                }
                '#' => self.comment(),
                '(' if !in_test && self.eat("((") => self.nested(|s| s.arithmetic('(', ')', 2)),
                '(' if !in_test && self.eat("(") => self.inner_commands(')'),
                '\\' if self.eat("\\\n") => {}
                '|' if self.eat("||") => {}
                _ if " \t;&|()<>".contains(c) && !self.is_at_substitution() => {
                    self.has_pipeline |= c == '|' && cases == 0;
                    self.at += 1;
                }
                _ => {
                    let word = self.word(end.filter(|_| !in_test));
                    match word.text {
                        "case" if command.lacks_name() => cases += 1,
                        "esac" if command.lacks_name() && cases > 0 => cases -= 1,
                        "[[" if command.lacks_name() => in_test = true,
                        "]]" => in_test = false,
                        _ => {}
                    }
                    command.words.push(word);
                }
            }
        }
        self.check_command(&command);
    }

    /// Whether `<(` or `>(` is next, which is part of a word.
    fn is_at_substitution(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    /// Scans a redirection with its word, if one is next.
    fn redirection(&mut self, end: Option<char>, command: &mut Command<'a>) -> bool {
        let unnumbered = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", ">&", "&>>", "&>", ">>", ">|", "<>", "<", ">"];
        let operator = operators.into_iter().find(|operator| unnumbered.starts_with(operator));
        let Some(operator) = operator.filter(|_| !self.is_at_substitution()) else { return false };
        self.at = self.text.len() - unnumbered.len() + operator.len();
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        let word = self.word(end);
        match operator {
            "<<<" => command.here_strings.push(word),
            "<<" | "<<-" => {
                self.refuse(word.places, Hazard::DELIMITER);
                let quotes = ['\'', '"', '\\'];
                self.documents.push(HereDocument {
                    delimiter: word.text.replace(quotes, ""),
                    quoted: word.text.contains(quotes),
                    strips_tabs: operator == "<<-",
                });
            }
            "<&" | ">&" => self.evaluate(&word, Hazard::DESCRIPTOR),
            _ => self.check_splitting(&word),
        }
        true
    }

    fn word(&mut self, end: Option<char>) -> Word<'a> {
        let (start, first, mut is_array) = (self.at, self.places.len(), false);
        while let Some(c) = self.peek() {
            if self.eat("<(") || self.eat(">(") {
                self.inner_commands(')');
            } else if self.text[start..self.at].ends_with('=') && self.eat("(") {
                is_array = true;
                self.nested(Self::array);
            } else if " \t\n;&|()<>".contains(c) || Some(c) == end {
                break;
            } else {
                self.piece(Quoting::Bare);
            }
        }
        let word =
            Word { text: &self.text[start..self.at], places: first..self.places.len(), is_array };
        if word.text.contains("{\0..") || word.text.contains("..\0}") {
            let bare = self.direct(&word).filter(|place| place.quoting == Quoting::Bare);
            bare.for_each(|place| place.hazard = Some(Hazard::RANGE));
        }
        word
    }

    /// Scans the rest of `name=(…)`.
    fn array(&mut self) {
        while !self.eat(")")
            && let Some(c) = self.peek()
        {
            match c {
                '#' => self.comment(),
                '[' if self.eat("[") => self.arithmetic('[', ']', 1),
                _ if " \t\n;&|(<>".contains(c) => self.at += 1,
                _ => {
                    let word = self.word(None);
                    self.check_splitting(&word);
                }
            }
        }
    }

    /// Scans one character, or the whole of the quote or expansion that starts with it.
    fn piece(&mut self, quoting: Quoting) {
        let bare = quoting == Quoting::Bare;
        if self.eat("\\") {
            self.take(quoting, true);
        } else if self.eat("$((") {
            self.nested(|s| s.arithmetic('(', ')', 2));
        } else if self.eat("$[") {
            self.nested(|s| s.arithmetic('[', ']', 1));
        } else if self.eat("$(") {
            self.inner_commands(')');
        } else if self.eat("`") {
            self.inner_commands('`');
        } else if self.eat("${") {
            self.nested(|s| s.parameter(quoting));
        } else if self.eat("$$") || self.eat("$#") {
        } else if bare && self.eat("$'") {
            while self.peek().is_some() && !self.eat("'") {
                let escaped = self.eat("\\");
                self.take(Quoting::Escapes, escaped);
            }
        } else if bare && self.eat("'") {
            self.take_until(self.next_of('\''), Quoting::Single);
            self.ends_in_quote |= !self.eat("'");
        } else if bare && self.eat("\"") {
            self.double_quoted();
        } else {
            self.take(quoting, false);
        }
    }

    fn double_quoted(&mut self) {
        while self.peek().is_some_and(|c| c != '"') {
            self.piece(Quoting::Double);
        }
        self.ends_in_quote |= !self.eat("\"");
    }

    fn arithmetic(&mut self, open: char, close: char, mut depth: usize) {
        let (start, first) = (self.at, self.places.len());
        while depth > 0
            && let Some(c) = self.peek()
        {
            depth = depth + usize::from(c == open) - usize::from(c == close);
            self.piece(Quoting::Bare);
        }
        self.refuse(first..self.places.len(), Hazard::ARITHMETIC);
        self.note_evaluated(&self.text[start..self.at]);
    }

    /// Scans the rest of `${…}`, whose subscript, offset and length are arithmetic.
    fn parameter(&mut self, quoting: Quoting) {
        let is_indirect = !self.eat("#") && self.eat("!");
        let rest = self.rest();
        let name = rest.split(|c| !is_name_char(c) && !"@*".contains(c)).next().unwrap_or("");
        self.at += name.len();
        if is_indirect {
            self.note_evaluated(name);
        }
        if self.peek() == Some(HOLE) {
            let places = self.take_until(self.at + 1, quoting);
            self.refuse(places, Hazard::PARAMETER);
        }
        if self.eat("[") {
            self.arithmetic('[', ']', 1);
        }
        let is_slice = self.eat(":") && !self.rest().starts_with(['-', '=', '?', '+']);
        let (assigns, replaces) = (self.eat("="), self.eat("//") || self.eat("/"));
        let (start, first) = (self.at, self.places.len());
        // The first of the places that go into the result.
        let mut in_result = assigns.then_some(first);
        while self.peek().is_some() && !self.eat("}") {
            if self.eat("\"") {
                self.double_quoted();
            } else if replaces && self.eat("/") {
                in_result.get_or_insert(self.places.len());
            } else {
                self.piece(quoting);
            }
        }
        let end = self.places.len();
        for place in &mut self.places[in_result.unwrap_or(end)..] {
            place.may_split |= quoting == Quoting::Bare;
            place.assigned_to.extend(assigns.then(|| name.into()));
            place.flows_to.extend(assigns.then(|| name.into()));
        }
        if is_slice {
            self.refuse(first..end, Hazard::ARITHMETIC);
            self.note_evaluated(&self.text[start..self.at]);
        }
    }

    fn here_documents(&mut self) {
        for document in std::mem::take(&mut self.documents) {
            while self.peek().is_some() {
                while document.strips_tabs && self.eat("\t") {}
                let end = self.next_of('\n');
                let is_last = self.text[self.at..end] == document.delimiter;
                if is_last || document.quoted {
                    let places = self.take_until(end, Quoting::Double);
                    self.refuse(places, Hazard::QUOTED_DOCUMENT);
                }
                while self.peek().is_some() && !self.eat("\n") {
                    self.piece(Quoting::Double);
                }
                if is_last {
                    break;
                }
            }
        }
    }
}
