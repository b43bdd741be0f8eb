//! A shell script whose values travel beside it, in variables, and never in its text.

mod commands;
mod place;
mod plain;
mod scan;
mod words;

use std::collections::HashSet;
use std::sync::Arc;

use place::{ARGUMENTS, HOLE, Hazard, Quoting};
use scan::Scanner;
use serde_json::Value;
use words::is_name_char;

use super::{Expression, Mistake, Piece, Scope};
use crate::record::Failure;

#[derive(Debug)]
pub struct Script {
    /// What the shell runs.
    pub text: Arc<str>,
    /// Its source less its comments, which is what an edit must change to change what it does.
    pub essence: String,
    /// Whether a quote is left open.
    pub ends_in_quote: bool,
    pub has_pipeline: bool,
    values: Vec<ScriptValue>,
    /// The variables whose text it evaluates, as in arithmetic.
    evaluated: HashSet<String>,
    /// Its words, if it is one plain command, with values by their position.
    words: Option<Vec<Vec<Piece<usize>>>>,
}

#[derive(Debug)]
struct ScriptValue {
    expression: Expression,
    /// Why only an int may stand here.
    hazard: Option<Hazard>,
    in_format: bool,
    /// Whether it may get into a variable that it evaluates.
    is_evaluated: bool,
}

/// A script with its values worked out.
pub enum Filled {
    /// The script is one value, and that is a list: a program and its arguments.
    List(Vec<String>),
    Text {
        /// What must be in the shell's environment.
        variables: Vec<(String, String)>,
        /// The command's arguments, if it needs no shell.
        words: Option<Vec<String>>,
    },
}

fn variable(position: usize) -> String {
    format!("FLOWRUN_VALUE_{position}")
}

/// Exactly one word when bare, in double quotes and in a here-document.
fn word(position: usize) -> String {
    format!("${{{0}+\"${0}\"}}", variable(position))
}

impl Hazard {
    fn mistake(self, source: &str) -> Mistake {
        let subject = if self.takes_int { "text" } else { "a value" };
        let message = format!("{subject} cannot be kept as data in {}", self.what);
        Mistake::new(message, self.help).near(source.trim())
    }
}

impl Script {
    /// `compile` reports its own mistakes, and gives nothing for an expression that has one.
    pub fn parse(
        pieces: &[Piece<&str>],
        compile: &mut dyn FnMut(&str) -> Option<Expression>,
    ) -> Result<Self, Vec<Mistake>> {
        let holed = pieces.iter().map(|piece| match piece {
            Piece::Text(literal) => literal.replace(HOLE, ""),
            Piece::Value(_) => HOLE.into(),
        });
        let scan = Scanner::scan(&holed.collect::<String>());
        let (mut places, mut essence) = (scan.places.into_iter(), scan.uncommented);
        let (mut text, mut values, mut mistakes) = (String::new(), Vec::new(), Vec::new());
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
            };
            let reference = match place.hazard {
                None => word(values.len()),
                // dash takes no quotes in arithmetic, and an int needs none.
                Some(hazard) if hazard.takes_int => format!("${{{}}}", variable(values.len())),
                Some(hazard) => {
                    mistakes.push(hazard.mistake(source));
                    continue;
                }
            };
            // A backslash before the value must not escape the `$` that takes its place.
            match (place.escaped, place.quoting) {
                (false, _) => {}
                (true, Quoting::Bare) => text.truncate(text.len() - 1),
                (true, _) => text.push('\\'),
            }
            text.extend([open, &reference, close]);
            essence += &format!("{HOLE}{}", source.trim());
            values.extend(compile(source).map(|expression| ScriptValue {
                expression,
                hazard: place.hazard,
                in_format: place.in_format,
                is_evaluated: scan.evaluated.contains(ARGUMENTS)
                    || place.flows_to.iter().any(|name| scan.evaluated.contains(name)),
            }));
        }
        if !mistakes.is_empty() {
            return Err(mistakes);
        }
        Ok(Self {
            text: text.into(),
            words: plain::words(pieces),
            ends_in_quote: scan.ends_in_quote,
            has_pipeline: scan.has_pipeline,
            evaluated: scan.evaluated,
            essence,
            values,
        })
    }

    /// The values that stand where only an int is safe, each with what to say if it is not one.
    pub fn ints(&self) -> impl Iterator<Item = (&Expression, Mistake)> {
        self.values.iter().filter_map(|value| {
            Some((&value.expression, value.hazard?.mistake(value.expression.source())))
        })
    }

    pub fn fill(&self, scope: &dyn Scope) -> Result<Filled, Failure> {
        let mut variables = Vec::new();
        for (position, own) in self.values.iter().enumerate() {
            let value = own.expression.eval(scope)?;
            if let Value::Array(words) = &value
                && !words.is_empty()
                && self.text.trim() == word(0)
            {
                let words = words.iter().map(|word| own.expression.as_text(word));
                return words.collect::<Result<_, _>>().map(Filled::List);
            }
            variables.push((variable(position), own.text(&value)?));
        }
        let text = |piece: &Piece<usize>| match piece {
            Piece::Text(text) => text.clone(),
            Piece::Value(position) => variables[*position].1.clone(),
        };
        let word = |word: &Vec<_>| word.iter().map(text).collect();
        let words = self.words.as_ref().map(|words| words.iter().map(word).collect());
        Ok(Filled::Text { variables, words })
    }

    /// Fails if the script would run a command that is in this variable's text.
    pub fn check_variable(&self, name: &str, text: &str) -> Result<(), Failure> {
        if self.evaluated.contains(name) || self.evaluated.contains(ARGUMENTS) {
            check_inert(name, text)
        } else {
            Ok(())
        }
    }
}

/// Where bash evaluates text, it runs the commands in a subscript, as in `a[$(command)]`.
fn check_inert(name: &str, text: &str) -> Result<(), Failure> {
    let has_command = |(at, _)| ["$(", "${", "`"].iter().any(|start| text[at..].contains(start));
    // The first subscript is enough, since what follows it holds all of the others.
    let first = text.match_indices('[').find(|(at, _)| text[..*at].ends_with(is_name_char));
    if !first.is_some_and(has_command) {
        return Ok(());
    }
    Err(Failure::expression(format!(
        "`{name}` may reach a place where the script evaluates text, such as arithmetic, and bash \
         would run a command that is in it; if it is a number, write `int(…)` around it"
    )))
}

impl ScriptValue {
    fn text(&self, value: &Value) -> Result<String, Failure> {
        let (text, source) = (self.expression.as_text(value)?, self.expression.source());
        if let Some(hazard) = self.hazard
            && text.parse::<i64>().is_err()
        {
            let Mistake { message, help, .. } = hazard.mistake(source);
            return Err(Failure::expression(format!("`{source}`: {message}; {help}")));
        }
        if self.is_evaluated {
            check_inert(source, &text)?;
        }
        if !self.in_format {
            return Ok(text);
        }
        // `\055` is a `-` that starts no option.
        Ok(text.replace('\\', r"\\").replace('%', "%%").replace('-', r"\055"))
    }
}
