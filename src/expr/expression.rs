//! One CEL expression: parsed once, and evaluated against only what it reads.

use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{ExecutionError, IdedExpr};
use serde_json::Value;

use super::functions::{ENV, ROOT};
use super::names::{self, Found, Read, position};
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

/// Something wrong in a process file's text.
#[derive(Debug)]
pub struct Mistake {
    pub message: String,
    pub help: String,
    /// The piece of the text to point at.
    pub near: String,
}

impl Mistake {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), near: String::new() }
    }

    pub fn near(self, near: &str) -> Self {
        let near = near.into();
        Self { near, ..self }
    }
}

#[derive(Debug)]
pub struct Expression {
    source: String,
    tree: IdedExpr,
    found: Found,
}

impl Expression {
    pub fn parse(source: &str, is_input: &dyn Fn(&str) -> bool) -> Result<Self, Mistake> {
        let source = source.trim();
        if source.len() > limits::EXPRESSION.most {
            let message = format!("this expression is past {}", limits::EXPRESSION);
            return Err(Mistake::new(message, "split it over `set` steps"));
        }
        if source.is_empty() {
            let help = "write `$${{` for a literal `${{`";
            return Err(Mistake::new("expression syntax: it is empty", help));
        }
        let parsed = ENV
            .parser()
            .enable_ident_escape_syntax(true)
            .parse(&names::quote_hyphens(source, is_input));
        let mut tree = parsed.map_err(|errors| syntax(source, &errors).near(source))?;
        let found = names::extract(&mut tree, source).map_err(|mistake| mistake.near(source))?;
        let source = source.into();
        Ok(Self { source, tree, found })
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn reads(&self) -> &[Read] {
        &self.found.reads
    }

    /// Each read that is tested against a literal with `==` or `!=`, with that literal.
    pub fn comparisons(&self) -> impl Iterator<Item = (&Read, &Value)> {
        self.found.comparisons.iter().map(|(read, literal)| (&self.found.reads[*read], literal))
    }

    pub fn eval(&self, scope: &dyn Scope) -> Result<Value, Failure> {
        let bound: Vec<_> = self.found.reads.iter().map(|read| scope.read(read)).collect();
        let values = bound.iter().map(|value| Some(&*value.as_ref().ok()?.0));
        let variables = Variables(values.collect());
        let result = ROOT.with(|root| {
            let mut context = root.new_inner_scope();
            context.set_variable_resolver(&variables);
            context.resolve(&self.tree)
        });
        let value = result.map_err(|error| match &error {
            ExecutionError::UndeclaredReference(name) => {
                let missing = position(name).and_then(|at| bound[at].as_ref().err());
                missing.cloned().unwrap_or_else(|| error.to_string())
            }
            ExecutionError::NoSuchKey(_) => {
                let remarks = self.found.reads.iter().filter_map(|read| scope.remark(read));
                remarks.fold(reworded(&error), |why, remark| format!("{why}; {remark}"))
            }
            _ => reworded(&error),
        });
        value.and_then(|value| from_cel(&value)).map_err(|why| {
            let is_limit = why.contains(&limits::ITEMS.to_string());
            let kind = if is_limit { FailureKind::Limit } else { FailureKind::Expression };
            Failure::new(kind, format!("cannot work out `{}`: {why}", excerpt(&self.source, 120)))
        })
    }

    /// Evaluates a value that is to stand in text.
    pub fn text(&self, scope: &dyn Scope) -> Result<String, Failure> {
        self.eval(scope).map(|value| text_of(&value))
    }

    /// Evaluates a condition. Text is no boolean, since `"false"` would have to count as true.
    pub fn holds(&self, scope: &dyn Scope) -> Result<bool, Failure> {
        let value = self.eval(scope)?;
        value.as_bool().ok_or_else(|| {
            Failure::expression(format!(
                "the condition `{}` gives {}, not a boolean; compare it, as in `… == 'yes'`",
                excerpt(&self.source, 120),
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
    use cel::Value::{Float, Int};
    let convert = "convert with int(), double() or string(); what a program outputs is text";
    match error {
        NoSuchKey(key) => format!("there is no `{key}`; has(…) tests for what may be missing"),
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
            "`{}` does not take {}; {convert}",
            overload.function().trim_matches('_'),
            overload.argument_types().join(" and ")
        ),
        UnsupportedBinaryOperator(operator, left, right) => {
            let verbs =
                [("sub", "subtract"), ("mul", "multiply"), ("div", "divide"), ("rem", "divide")];
            let verb =
                verbs.iter().find(|(short, _)| short == operator).map_or(*operator, |verb| verb.1);
            let help = match (left, right) {
                (Int(_), Float(_)) | (Float(_), Int(_)) => {
                    "write 2.0 for 2, or convert with double()"
                }
                _ => convert,
            };
            format!("cannot {verb} {} and {}; {help}", left.type_of(), right.type_of())
        }
        ValuesNotComparable(left, right) => {
            format!("cannot compare {} and {}; {convert}", left.type_of(), right.type_of())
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
