//! A shell script whose values travel beside it, in variables, and never in its text.

use std::sync::Arc;

use super::quoting::{self, Quoting};
use super::{Expression, Mistake, Piece, Scope, plain, text_of};
use crate::record::Failure;

#[derive(Debug)]
pub struct Script {
    /// What the shell runs.
    pub text: Arc<str>,
    /// Its source less its comments, which is what an edit must change to change what it does.
    pub essence: String,
    /// Whether a quote is left open.
    pub ends_in_quote: bool,
    values: Vec<Expression>,
    /// Its words, if it is one plain command, with values by their position.
    words: Option<Vec<Vec<Piece<usize>>>>,
}

fn variable(position: usize) -> String {
    format!("FLOWRUN_VALUE_{position}")
}

/// Exactly one word when bare, in double quotes and in a here-document.
fn word(position: usize) -> String {
    format!("${{{0}+\"${0}\"}}", variable(position))
}

impl Script {
    /// `compile` reports its own mistakes, and gives nothing for an expression that has one.
    pub fn parse(
        pieces: &[Piece<&str>],
        compile: &mut dyn FnMut(&str) -> Option<Expression>,
    ) -> Result<Self, Vec<Mistake>> {
        let scan = quoting::scan(pieces);
        let (mut places, mut essence) = (scan.places.into_iter(), scan.uncommented);
        let mut mistakes = Vec::new();
        let (mut text, mut values) = (String::new(), Vec::new());
        for piece in pieces {
            let source = match piece {
                Piece::Text(literal) => {
                    text += literal;
                    continue;
                }
                Piece::Value(source) => source,
            };
            let place = places.next().expect("each value has a place");
            let (open, close) = match place.quoting {
                Quoting::Comment => continue,
                Quoting::Bare | Quoting::Double => ("", ""),
                Quoting::Single => ("'", "'"),
                Quoting::Escapes => ("'", "$'"),
                Quoting::Unsafe(what) => {
                    let message = format!("a value cannot be kept as data in {what}");
                    let help = "pass it in `env`, and read the variable in the script";
                    mistakes.push(Mistake::new(message, help).near(source.trim()));
                    continue;
                }
            };
            // A backslash before the value must not escape the `$` that takes its place.
            match (place.escaped, place.quoting) {
                (false, _) => {}
                (true, Quoting::Bare) => text.truncate(text.len() - 1),
                (true, _) => text.push('\\'),
            }
            text.extend([open, &word(values.len()), close]);
            essence += source.trim();
            values.extend(compile(source));
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        let words = plain::words(pieces);
        Ok(Self { text: text.into(), essence, ends_in_quote: scan.ends_in_quote, values, words })
    }

    /// A program and its arguments, if the script is nothing but one value and that is a list.
    pub fn as_list(&self, scope: &dyn Scope) -> Result<Option<Vec<String>>, Failure> {
        let ([value], true) = (&self.values[..], self.text.trim() == word(0)) else {
            return Ok(None);
        };
        let list = value.eval(scope)?;
        let list = list.as_array().filter(|words| !words.is_empty());
        Ok(list.map(|words| words.iter().map(text_of).collect()))
    }

    /// The variables that must go with the text.
    pub fn variables(&self, scope: &dyn Scope) -> Result<Vec<(String, String)>, Failure> {
        let values = self.values.iter().enumerate();
        values
            .map(|(position, value)| Ok((variable(position), text_of(&value.eval(scope)?))))
            .collect()
    }

    /// The command's arguments, if it needs no shell.
    pub fn words(&self, variables: &[(String, String)]) -> Option<Vec<String>> {
        let text = |piece: &Piece<usize>| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(position) => variables[*position].1.clone(),
        };
        let words = self.words.as_ref()?.iter();
        Some(words.map(|word| word.iter().map(text).collect()).collect())
    }
}
