//! Follows a shell script's quoting, to tell in what context each value stands.
//!
//! A value is never part of the script, so a wrong answer here can garble it but cannot run it.
//! The exception is arithmetic, where bash evaluates a variable's text; that is refused.

use super::{Piece, plain};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    /// In double quotes or a here-document.
    Double,
    Single,
    /// In `$'…'`.
    Escapes,
    Comment,
    Unsafe(&'static str),
}

pub struct Place {
    pub quoting: Quoting,
    /// Whether a backslash stands right before the value.
    pub escaped: bool,
}

const ARITHMETIC: Quoting = Quoting::Unsafe("arithmetic");

/// Stands for a value in the text that is scanned. No script holds one.
const HOLE: u8 = 0;

/// Deeper than any script that a person writes, and well within the stack.
const DEEPEST: usize = 200;

pub struct Scan {
    /// One for each value, in order.
    pub places: Vec<Place>,
    pub uncommented: String,
    pub ends_in_quote: bool,
}

pub fn scan(pieces: &[Piece<&str>]) -> Scan {
    let mut text = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Text(literal) => text.extend(literal.bytes().filter(|byte| *byte != HOLE)),
            Piece::Value(_) => text.push(HOLE),
        }
    }
    let mut scanner = Scanner {
        text: &text,
        at: 0,
        depth: 0,
        places: Vec::new(),
        documents: Vec::new(),
        comments: Vec::new(),
        ends_in_quote: false,
    };
    scanner.commands(None);
    let (mut kept, mut from) = (Vec::new(), 0);
    for comment in scanner.comments {
        kept.extend_from_slice(text[from..comment.start].trim_ascii_end());
        from = comment.end;
    }
    kept.extend_from_slice(&text[from..]);
    Scan {
        places: scanner.places,
        ends_in_quote: scanner.ends_in_quote,
        uncommented: String::from_utf8_lossy(kept.trim_ascii()).into_owned(),
    }
}

struct HereDocument {
    delimiter: Vec<u8>,
    quoted: bool,
    strips_tabs: bool,
}

struct Scanner<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    places: Vec<Place>,
    /// Those whose bodies begin on the next line.
    documents: Vec<HereDocument>,
    comments: Vec<std::ops::Range<usize>>,
    ends_in_quote: bool,
}

/// A word of a command, and which of the places are in it.
struct Word<'a> {
    text: &'a [u8],
    places: std::ops::Range<usize>,
    /// Whether it is part of a redirection.
    redirects: bool,
}

impl<'a> Scanner<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, start: &str) -> bool {
        let found = self.text[self.at..].starts_with(start.as_bytes());
        self.at += if found { start.len() } else { 0 };
        found
    }

    /// Takes one byte, noting it if it is a value.
    fn take(&mut self, quoting: Quoting, escaped: bool) {
        let Some(byte) = self.peek() else { return };
        if byte == HOLE {
            self.places.push(Place { quoting, escaped });
        }
        self.at += 1;
    }

    fn take_until(&mut self, end: usize, quoting: Quoting) {
        while self.at < end {
            self.take(quoting, false);
        }
    }

    fn next_of(&self, byte: u8) -> usize {
        memchr::memchr(byte, &self.text[self.at..]).map_or(self.text.len(), |found| self.at + found)
    }

    fn refuse(&mut self, places: std::ops::Range<usize>, quoting: Quoting) {
        for place in &mut self.places[places] {
            if place.quoting != Quoting::Comment {
                place.quoting = quoting;
            }
        }
    }

    fn nested(&mut self, scan: impl FnOnce(&mut Self)) {
        if self.depth == DEEPEST {
            return self.take_until(self.text.len(), Quoting::Unsafe("such deep nesting"));
        }
        self.depth += 1;
        scan(self);
        self.depth -= 1;
    }

    /// Scans commands up to and past `end`.
    fn commands(&mut self, end: Option<u8>) {
        let mut words: Vec<Word> = Vec::new();
        // Inside a `case`, a `)` ends a pattern.
        let (mut cases, mut in_test) = (0, false);
        while let Some(byte) = self.peek() {
            let ends = Some(byte) == end && (byte != b')' || cases == 0);
            if ends || b"\n;&|()".contains(&byte) && !in_test {
                self.check_command(&std::mem::take(&mut words));
            }
            match byte {
                _ if ends && !in_test => return self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.here_documents();
                }
                b'#' => {
                    let end = self.next_of(b'\n');
                    self.comments.push(self.at..end);
                    self.take_until(end, Quoting::Comment);
                }
                b'(' if !in_test && self.eat("((") => self.nested(|s| s.arithmetic(b'(', b')', 2)),
                b'(' if !in_test => {
                    self.at += 1;
                    self.nested(|s| s.commands(Some(b')')));
                }
                b'<' if self.eat("<<<") => {}
                b'<' if self.eat("<<") => self.delimiter(end),
                b'\\' if self.eat("\\\n") => {}
                _ if b" \t;&|()<>".contains(&byte) => self.at += 1,
                _ => {
                    let word = self.word(end.filter(|_| !in_test));
                    self.check_subscript(&word, &words);
                    let leads = words.iter().rev().all(|word| is_lead_in(word.text));
                    match word.text {
                        b"case" if leads => cases += 1,
                        b"esac" if leads && cases > 0 => cases -= 1,
                        b"[[" if leads => in_test = true,
                        b"]]" => in_test = false,
                        _ => {}
                    }
                    words.push(word);
                }
            }
        }
        self.check_command(&words);
    }

    /// The subscript in `name[…]=` is arithmetic, unless the word is a program's argument.
    fn check_subscript(&mut self, word: &Word, before: &[Word]) {
        let (text, first) = (word.text, word.places.start);
        let command = before.iter().find(|word| !is_lead_in(word.text));
        let is_argument = command.is_some_and(|command| {
            let name = str::from_utf8(command.text).unwrap_or("");
            !command.redirects && (name == "echo" || plain::is_program(name))
        });
        // With no name it may be in `list=(a […]=b)`, which is scanned as a command.
        if let Some(open) = memchr::memchr(b'[', text).filter(|open| *open == 0 || !is_argument)
            && text[..open].iter().all(is_name_byte)
            && let Some(close) =
                memchr::memmem::find(text, b"]=").or(memchr::memmem::find(text, b"]+="))
        {
            let inside = memchr::memchr_iter(HOLE, &text[..close]).count();
            self.refuse(first..first + inside, ARITHMETIC);
        }
    }

    /// Refuses values where bash's own commands would evaluate them as arithmetic.
    fn check_command(&mut self, words: &[Word]) {
        let start = words.iter().take_while(|word| is_lead_in(word.text)).count();
        let Some((command, rest)) = words[start..].split_first() else {
            return;
        };
        // The shell reads a trap's text again, so a variable that is left in it stays one word.
        if let (b"trap", Some(action)) = (command.text, rest.iter().find(|word| word.text != b"--"))
        {
            let quoted = self.places[action.places.clone()].iter_mut();
            quoted
                .filter(|place| place.quoting == Quoting::Single)
                .for_each(|place| place.quoting = Quoting::Bare);
        }
        let compares =
            |word: &Word| matches!(word.text, b"-eq" | b"-ne" | b"-lt" | b"-le" | b"-gt" | b"-ge");
        let makes_integers = |word: &Word| word.text.starts_with(b"-") && word.text.contains(&b'i');
        for (position, word) in rest.iter().enumerate() {
            let mut beside =
                rest[position.saturating_sub(1)..].iter().take(if position == 0 { 2 } else { 3 });
            let is_arithmetic = match command.text {
                b"let" => true,
                b"[[" => beside.any(compares) || position > 0 && rest[position - 1].text == b"-v",
                b"declare" | b"local" | b"typeset" => rest.iter().any(makes_integers),
                _ => false,
            };
            if is_arithmetic {
                self.refuse(word.places.clone(), ARITHMETIC);
            }
        }
    }

    fn word(&mut self, end: Option<u8>) -> Word<'a> {
        let (start, first) = (self.at, self.places.len());
        while self.peek().is_some_and(|byte| !b" \t\n;&|()<>".contains(&byte) && Some(byte) != end)
        {
            self.piece(Quoting::Bare);
        }
        let text = &self.text[start..self.at];
        if [&b"{\0.."[..], b"..\0}"].iter().any(|range| memchr::memmem::find(text, range).is_some())
        {
            let bare =
                self.places[first..].iter_mut().filter(|place| place.quoting == Quoting::Bare);
            bare.for_each(|place| place.quoting = Quoting::Unsafe("a range in braces (use `seq`)"));
        }
        let places = first..self.places.len();
        let before = self.text[..start].trim_ascii_end();
        let redirects = matches!(before, [.., b'<' | b'>'] | [.., b'<' | b'>', b'&' | b'|'])
            || matches!(self.peek(), Some(b'<' | b'>'));
        Word { text, places, redirects }
    }

    /// Scans one byte, or the whole of the quote or expansion that starts with it.
    fn piece(&mut self, quoting: Quoting) {
        let bare = quoting == Quoting::Bare;
        if self.eat("\\") {
            self.take(quoting, true);
        } else if self.eat("$((") {
            self.nested(|s| s.arithmetic(b'(', b')', 2));
        } else if self.eat("$[") {
            self.nested(|s| s.arithmetic(b'[', b']', 1));
        } else if self.eat("$(") {
            self.nested(|s| s.commands(Some(b')')));
        } else if self.eat("`") {
            self.nested(|s| s.commands(Some(b'`')));
        } else if self.eat("${") {
            self.nested(|s| s.parameter(quoting));
        } else if self.eat("$$") || self.eat("$#") {
        } else if bare && self.eat("$'") {
            while self.peek().is_some() && !self.eat("'") {
                let escaped = self.eat("\\");
                self.take(Quoting::Escapes, escaped);
            }
        } else if bare && self.eat("'") {
            self.take_until(self.next_of(b'\''), Quoting::Single);
            self.ends_in_quote |= !self.eat("'");
        } else if bare && self.eat("\"") {
            self.double_quoted();
        } else {
            self.take(quoting, false);
        }
    }

    fn double_quoted(&mut self) {
        while self.peek().is_some_and(|byte| byte != b'"') {
            self.piece(Quoting::Double);
        }
        self.ends_in_quote |= !self.eat("\"");
    }

    fn arithmetic(&mut self, open: u8, close: u8, mut depth: usize) {
        let first = self.places.len();
        while depth > 0
            && let Some(byte) = self.peek()
        {
            depth = depth + usize::from(byte == open) - usize::from(byte == close);
            self.piece(Quoting::Bare);
        }
        self.refuse(first..self.places.len(), ARITHMETIC);
    }

    /// Scans the rest of `${…}`, whose subscript, offset and length are arithmetic.
    fn parameter(&mut self, quoting: Quoting) {
        let _ = self.eat("#") || self.eat("!");
        while self.peek().is_some_and(|byte| is_name_byte(&byte) || b"@*".contains(&byte)) {
            self.at += 1;
        }
        if self.peek() == Some(HOLE) {
            self.take(Quoting::Unsafe("a variable's name"), false);
        }
        if self.eat("[") {
            self.arithmetic(b'[', b']', 1);
        }
        let is_slice = self.eat(":") && !self.peek().is_some_and(|byte| b"-=?+".contains(&byte));
        let first = self.places.len();
        while self.peek().is_some() && !self.eat("}") {
            if self.eat("\"") {
                self.double_quoted();
            } else {
                self.piece(quoting);
            }
        }
        if is_slice {
            self.refuse(first..self.places.len(), ARITHMETIC);
        }
    }

    fn delimiter(&mut self, end: Option<u8>) {
        let strips_tabs = self.eat("-");
        while self.eat(" ") || self.eat("\t") {}
        let word = self.word(end);
        self.refuse(word.places, Quoting::Unsafe("a here-document's delimiter"));
        let is_quote = |byte: &u8| b"'\"\\".contains(byte);
        self.documents.push(HereDocument {
            delimiter: word.text.iter().copied().filter(|byte| !is_quote(byte)).collect(),
            quoted: word.text.iter().any(is_quote),
            strips_tabs,
        });
    }

    fn here_documents(&mut self) {
        for document in std::mem::take(&mut self.documents) {
            while self.peek().is_some() {
                while document.strips_tabs && self.eat("\t") {}
                let end = self.next_of(b'\n');
                let is_last = self.text[self.at..end] == document.delimiter;
                if is_last || document.quoted {
                    self.take_until(end, Quoting::Unsafe("a quoted here-document"));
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

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Whether a command may follow this word.
fn is_lead_in(word: &[u8]) -> bool {
    matches!(
        word,
        b"if" | b"then" | b"elif" | b"else" | b"while" | b"until" | b"do" | b"!" | b"{" | b"time"
    )
}
