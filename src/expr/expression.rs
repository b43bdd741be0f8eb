//! One CEL expression: parsed once, and evaluated against only what it reads.

use std::rc::Rc;

use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{ExecutionError, IdedExpr};
use serde_json::Value;

use super::Mistake;
use super::Type;
use super::check::Checker;
use super::functions::{ENV, ROOT, is_past_limit};
use super::lexical::{Quoted, quote_hyphens};
use super::names::{self, Read, position};
use super::operators::{CONVERT, PREFIX};
use super::value::{Bound, from_cel, text_of, type_of};
use crate::record::wording::excerpt;
use crate::record::{Failure, FailureKind, limits};

/// Where expressions get their values.
pub trait Scope {
    /// The error says why there is no such value. It counts only if the value turns out to be
    /// needed.
    fn read(&self, read: &Read) -> Result<Bound, String>;

    /// What may explain why a value lacks a key.
    fn remark(&self, _: &Read) -> Option<String> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Expression(Rc<Parsed>);

#[derive(Debug)]
struct Parsed {
    source: String,
    tree: IdedExpr,
    reads: Vec<Read>,
    /// By a field such as `n-1`: the reading in which that is a subtraction.
    fallbacks: Vec<(String, Expression)>,
}

/// Each doubtful hyphen doubles the readings of an expression.
const MOST_DOUBTS: usize = 4;

impl Expression {
    /// `inputs` are the names of the file's inputs, which may hold hyphens.
    pub fn parse(source: &str, inputs: &[String]) -> Result<Self, Mistake> {
        let source = source.trim();
        if source.len() > limits::EXPRESSION.most {
            let message = format!("this expression is past {}", limits::EXPRESSION);
            return Err(Mistake::new(message, "split it over `set` steps"));
        }
        if source.is_empty() {
            let help = "write `$${{` for a literal `${{`";
            return Err(Mistake::new("expression syntax: it is empty", help));
        }
        Self::reading(source, inputs, &[]).map_err(|mistake| mistake.near(source))
    }

    fn reading(source: &str, inputs: &[String], subtractions: &[String]) -> Result<Self, Mistake> {
        let Quoted { text, mut doubtful } = quote_hyphens(source, inputs, subtractions);
        doubtful.sort();
        doubtful.dedup();
        if doubtful.len() + subtractions.len() > MOST_DOUBTS {
            let help = "write `a.n - 1` with spaces, and a name as `a['sha-256']`";
            return Err(Mistake::new("too many hyphens here may be a minus or not", help));
        }
        let parsed = ENV.parser().enable_ident_escape_syntax(true).parse(&text);
        let mut tree = parsed.map_err(|errors| syntax(source, &errors))?;
        let reads = names::extract(&mut tree, source)?;
        let fallback = |name: String| {
            let subtractions = [subtractions, std::slice::from_ref(&name)].concat();
            Some((name, Self::reading(source, inputs, &subtractions).ok()?))
        };
        let fallbacks = doubtful.into_iter().filter_map(fallback).collect();
        Ok(Self(Rc::new(Parsed { source: source.into(), tree, reads, fallbacks })))
    }

    pub fn source(&self) -> &str {
        &self.0.source
    }

    pub fn reads(&self) -> &[Read] {
        &self.0.reads
    }

    /// Its type, given those of what it reads. A test that cannot do what it says is a mistake.
    pub fn check(&self, type_of: &dyn Fn(&Read) -> Type) -> Result<Type, Mistake> {
        Checker::new(self.source(), self.reads(), type_of).infer(&self.0.tree)
    }

    pub fn check_condition(&self, type_of: &dyn Fn(&Read) -> Type) -> Result<(), Mistake> {
        Checker::new(self.source(), self.reads(), type_of).condition(&self.0.tree)
    }

    pub fn eval(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        let bound: Vec<_> = self.reads().iter().map(|read| scope.read(read)).collect();
        let values = bound.iter().map(|bound| Some(&*bound.as_ref().ok()?.value));
        let variables = Variables(values.collect());
        let result = ROOT.with(|root| {
            let mut context = root.new_inner_scope();
            context.set_variable_resolver(&variables);
            context.resolve(&self.0.tree)
        });
        let or_garbled = |why: String| {
            let garbled = bound.iter().position(|it| it.as_ref().is_ok_and(|it| it.is_garbled));
            garbled.map_or(why, |at| {
                format!(
                    "`{}` holds bytes that are not UTF-8, which no expression can keep as they \
                     are; leave them in a file, or encode them, as with base64",
                    self.reads()[at]
                )
            })
        };
        let is_limit = result.as_ref().is_err_and(is_past_limit);
        let why = match result.map(|value| from_cel(&value)) {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(why)) => or_garbled(why),
            Err(ExecutionError::UndeclaredReference(name)) => {
                let missing = position(&name).and_then(|at| bound[at].as_ref().err());
                missing.cloned().unwrap_or_else(|| format!("`{name}` is not known here"))
            }
            Err(ExecutionError::NoSuchKey(key)) => {
                let fallback = self.0.fallbacks.iter().find(|(name, _)| *name == *key);
                let why = match fallback.map(|(_, subtraction)| subtraction.eval(scope)) {
                    Some(Ok(value)) => return Ok(value),
                    Some(Err(_)) => {
                        format!("there is no `{key}`, and it fails as a subtraction too")
                    }
                    None => format!("there is no `{key}`; has(…) tests for what may be missing"),
                };
                let remarks = self.reads().iter().filter_map(|read| scope.remark(read));
                remarks.fold(why, |why, remark| format!("{why}; {remark}"))
            }
            Err(error) => or_garbled(reworded(&error)),
        };
        let kind = if is_limit { FailureKind::Limit } else { FailureKind::Expression };
        Err(Failure::new(kind, format!("cannot work out `{}`: {why}", excerpt(self.source(), 120))))
    }

    /// Evaluates a value that is to stand in text.
    pub fn text(&self, scope: &dyn Scope) -> Result<String, Failure> {
        self.as_text(&self.eval(scope)?)
    }

    /// What it gave, or a part of that, as text. Null has no text, since the word `null` would be
    /// taken for a tag or a path.
    pub fn as_text(&self, value: &Value) -> Result<String, Failure> {
        if !value.is_null() {
            return Ok(text_of(value));
        }
        let source = excerpt(self.source(), 120);
        Err(Failure::expression(format!(
            "`{source}` gives null, which is no text; give it a value or a default, write \
             `to_json({source})` for the word, or skip the step with `if: {source} != null`"
        )))
    }

    /// Evaluates a condition. Text is no boolean, since `"false"` would have to count as true.
    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, Failure> {
        let value = self.eval(scope)?;
        value.as_bool().ok_or_else(|| {
            Failure::expression(format!(
                "the condition `{}` gives {}, not a boolean; compare it, as in `… == 'yes'`",
                excerpt(self.source(), 120),
                type_of(&value)
            ))
        })
    }
}

struct Variables<'a>(Vec<Option<&'a dyn Val>>);

impl VariableResolver for Variables<'_> {
    fn resolve<'b>(&'b self, name: &str) -> Option<CowVal<'b, 'b>> {
        Some(CowVal::Borrowed((*self.0.get(position(name)?)?)?))
    }
}

/// CEL's own syntax errors list every token that its grammar would take.
fn syntax(source: &str, errors: &cel::ParseErrors) -> Mistake {
    let said = errors.errors.first().map_or("", |error| &error.msg);
    if errors.errors.iter().any(|error| error.msg.contains("Recursion limit")) {
        let message = "this expression is past the limit of 96 levels of brackets and operators";
        return Mistake::new(message, "split it over `set` steps");
    }
    let found = said.split(" expecting ").next().unwrap_or(said);
    let found = found.split_once('\'').and_then(|(_, rest)| rest.rsplit_once('\''));
    let token = found.map(|(token, _)| token.trim());
    // A string that is only left open runs to the end.
    let is_escape = token.is_some_and(|token| {
        token.starts_with(['\'', '"']) && token.contains('\\') && !source.ends_with(token)
    });
    let what = match token {
        _ if is_escape => "a backslash starts an escape that CEL does not have".into(),
        _ if said.contains("<EOF>'") => "it ends too soon".into(),
        Some(token) if token.starts_with(['\'', '"']) => "a quote is not closed".into(),
        Some(token) => format!("`{token}` is out of place"),
        None => said.to_owned(),
    };
    let words: Vec<_> = source.split_whitespace().collect();
    let help = if is_escape {
        r"double the backslash, or write a raw string, as in r'\d+'"
    } else if words.contains(&"=") {
        "compare with `==`"
    } else if words.iter().any(|word| matches!(*word, "and" | "or" | "not")) {
        "write `&&`, `||` and `!`"
    } else {
        "expressions are CEL, as in `inputs.n > 1 && steps.a.stdout == 'yes'`"
    };
    let message = format!("expression syntax in `{}`: {what}", excerpt(source, 80));
    Mistake::new(message, help)
}

/// Names types and not values, which may be huge, or secret in a form that no mask would match.
fn reworded(error: &ExecutionError) -> String {
    use ExecutionError::*;
    match error {
        FunctionError { function, message } if function.starts_with(PREFIX) => message.clone(),
        FunctionError { function, message } if matches!(&**function, "int" | "uint" | "double") => {
            format!("{function}(): {message}; if there is space around the number, use .trim()")
        }
        UnexpectedType { got, want } => {
            format!("expected {want}, and found {got}; convert it, as in `list.map(x, {want}(x))`")
        }
        FunctionError { function, message } => format!("{function}(): {message}"),
        NoSuchOverload(overload)
            if overload.argument_types().iter().any(|kind| kind == "null_type") =>
        {
            "a value is null, as a field of `error` is where it does not apply; \
             test `!= null` first"
                .into()
        }
        NoSuchOverload(overload) => format!(
            "`{}` does not take {}; {CONVERT}",
            overload.function().trim_matches('_'),
            overload.argument_types().join(" and ")
        ),
        UnsupportedBinaryOperator(_, left, right) => {
            format!("`%` takes two ints, not {} and {}; {CONVERT}", left.type_of(), right.type_of())
        }
        ValuesNotComparable(left, right) => {
            format!("cannot compare {} and {}; {CONVERT}", left.type_of(), right.type_of())
        }
        UnsupportedIndex(index, target) => {
            format!("cannot index {} by {}", target.type_of(), index.type_of())
        }
        UnsupportedTargetType { target } | NotSupportedAsMethod { target, .. } => {
            format!("that does not work on {}", target.type_of())
        }
        UnsupportedKeyType(key) => format!("{} cannot be a key", key.type_of()),
        DuplicateKey(_) => "a key is given twice".into(),
        IndexOutOfBounds(_) => "the index is outside the list".into(),
        DivisionByZero(_) | RemainderByZero(_) => "division by zero".into(),
        Overflow(..) => "the number is too large".into(),
        other => other.to_string(),
    }
}
