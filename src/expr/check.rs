//! Works out an expression's type, and finds the tests in it that cannot do what they say.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators::*};

use super::functions::IN_ORDER;
use super::names::position;
use super::operators::{CONVERT, PREFIX};
use super::types::{Choices, Type};
use super::{Mistake, Name, Read};
use crate::record::wording::suggestion;

pub struct Checker<'a> {
    source: &'a str,
    reads: &'a [Read],
    type_of: &'a dyn Fn(&Read) -> Type,
    /// The variables of the macros around the node in hand.
    locals: Vec<(&'a str, Type)>,
}

fn literal_text(node: &IdedExpr) -> Option<&str> {
    match &node.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

impl<'a> Checker<'a> {
    pub fn new(source: &'a str, reads: &'a [Read], type_of: &'a dyn Fn(&Read) -> Type) -> Self {
        Self { source, reads, type_of, locals: Vec::new() }
    }

    pub fn infer(&mut self, node: &'a IdedExpr) -> Result<Type, Mistake> {
        Ok(match &node.expr {
            Expr::Literal(LiteralValue::Boolean(_)) => Type::Bool,
            Expr::Literal(LiteralValue::Int(_) | LiteralValue::UInt(_)) => Type::Int,
            Expr::Literal(LiteralValue::Double(_)) => Type::Float,
            Expr::Literal(LiteralValue::String(_)) => Type::Text,
            Expr::Ident(name) => match self.read(node) {
                Some(read) => (self.type_of)(read),
                None => {
                    let local = self.locals.iter().rfind(|(own, _)| own == name);
                    local.map(|(_, local)| local.clone()).unwrap_or_default()
                }
            },
            Expr::Select(select) => {
                let whole = self.infer(&select.operand)?;
                if select.test { Type::Bool } else { whole.field(Some(&select.field)) }
            }
            Expr::List(list) if list.optional_indices.is_empty() => {
                Type::list(Type::common(self.infer_all(&list.elements)?))
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.infer(&entry.value)?;
                    }
                }
                Type::map(Type::Unknown)
            }
            Expr::Call(call) => self.call(call)?,
            Expr::Comprehension(macro_call) => self.comprehension(macro_call)?,
            _ => Type::Unknown,
        })
    }

    /// Checks something that must be a boolean.
    pub fn condition(&mut self, node: &'a IdedExpr) -> Result<(), Mistake> {
        let found = self.infer(node)?;
        let Some(what) = found.described().filter(|_| found != Type::Bool) else { return Ok(()) };
        let shown = self.shown(node);
        let help = match found {
            Type::Text | Type::Choice(_) if self.is_input(node) => {
                format!("give the input `type: bool`, or compare it: `{shown} == 'true'`")
            }
            Type::Text | Type::Choice(_) => format!("compare it, as in `{shown} == 'true'`"),
            Type::Int | Type::Float => format!("compare it, as in `{shown} != 0`"),
            _ => format!("compare its size, as in `size({shown}) > 0`"),
        };
        Err(Mistake::new(format!("`{shown}` is {what}, not a boolean"), help))
    }

    fn infer_all(&mut self, nodes: &'a [IdedExpr]) -> Result<Vec<Type>, Mistake> {
        nodes.iter().map(|node| self.infer(node)).collect()
    }

    fn call(&mut self, call: &'a CallExpr) -> Result<Type, Mistake> {
        let name = call.func_name.as_str();
        let name =
            name.strip_prefix(PREFIX).filter(|rest| rest.starts_with(['_', '@'])).unwrap_or(name);
        match (name, &call.args[..]) {
            (LOGICAL_AND | LOGICAL_OR | LOGICAL_NOT, operands) => {
                operands.iter().try_for_each(|operand| self.condition(operand))?;
                return Ok(Type::Bool);
            }
            (CONDITIONAL, [condition, branches @ ..]) => {
                self.condition(condition)?;
                return Ok(Type::common(self.infer_all(branches)?));
            }
            _ => {}
        }
        let target = call.target.as_deref().map(|target| self.infer(target)).transpose()?;
        let types = self.infer_all(&call.args)?;
        Ok(match (name, &call.args[..], &types[..]) {
            (EQUALS | NOT_EQUALS, [left, right], [left_type, right_type]) => {
                self.equality(name, (left, left_type), (right, right_type))?;
                self.equality(name, (right, right_type), (left, left_type))?;
                Type::Bool
            }
            (IN, [value, whole], [value_type, whole_type]) => {
                self.membership((value, value_type), (whole, whole_type))?;
                Type::Bool
            }
            (
                LESS | LESS_EQUALS | GREATER | GREATER_EQUALS,
                [left, right],
                [left_type, right_type],
            ) => {
                self.same_type("be compared with", (left, left_type), (right, right_type))?;
                Type::Bool
            }
            (ADD | SUBSTRACT | MULTIPLY | DIVIDE | MODULO | NEGATE, _, operands) => {
                match operands {
                    [Type::Int, Type::Float] | [Type::Float, Type::Int] => Type::Float,
                    [Type::Choice(_), _] => Type::Text,
                    _ => Type::common(operands.iter().cloned()),
                }
            }
            (INDEX, [_, index], [whole, _]) => whole.field(literal_text(index)),
            (IN_ORDER, _, [whole]) => Type::list(whole.element()),
            ("sort" | "distinct", ..) => target.unwrap_or_default(),
            ("size" | "int", ..) => Type::Int,
            ("double", ..) => Type::Float,
            ("bool" | "contains" | "startsWith" | "endsWith" | "matches", ..) => Type::Bool,
            ("string" | "to_json" | "trim" | "join" | "replace" | "format" | "substring", ..)
            | ("lowerAscii" | "upperAscii", ..) => Type::Text,
            ("lines" | "glob" | "split", ..) => Type::list(Type::Text),
            ("range", ..) => Type::list(Type::Int),
            _ => Type::Unknown,
        })
    }

    fn comprehension(&mut self, macro_call: &'a ComprehensionExpr) -> Result<Type, Mistake> {
        let element = self.infer(&macro_call.iter_range)?.element();
        let start = self.infer(&macro_call.accu_init)?;
        let outer = self.locals.len();
        self.locals.push((&macro_call.iter_var, element));
        self.locals.push((&macro_call.accu_var, start.clone()));
        let step = self.infer(&macro_call.loop_step)?;
        self.locals.push((&macro_call.accu_var, Type::common([start, step])));
        let result = self.infer(&macro_call.result);
        self.locals.truncate(outer);
        result
    }

    fn equality(&self, operator: &str, left: Typed, right: Typed) -> Result<(), Mistake> {
        if matches!(left.0.expr, Expr::Literal(_)) && !matches!(right.0.expr, Expr::Literal(_)) {
            return Ok(());
        }
        self.same_type("equal", left, right)?;
        match (left.1, literal_text(right.0)) {
            (Type::Choice(choices), Some(text)) => self.choice(left.0, choices, text, operator),
            _ => Ok(()),
        }
    }

    fn membership(&self, value: Typed, whole: Typed) -> Result<(), Mistake> {
        self.same_type("be in", value, (whole.0, &whole.1.element()))?;
        let written = match &whole.0.expr {
            Expr::List(list) => &list.elements[..],
            _ => &[],
        };
        if let Type::Choice(choices) = value.1 {
            let mut texts = written.iter().filter_map(literal_text);
            // Beside values that can occur, one that cannot is only thorough.
            let operator = if written.len() > 1 { NOT_EQUALS } else { EQUALS };
            texts.try_for_each(|text| self.choice(value.0, choices, text, operator))?;
        }
        match (whole.1.element(), literal_text(value.0)) {
            (Type::Choice(choices), Some(text)) => self.choice(whole.0, &choices, text, EQUALS),
            _ => Ok(()),
        }
    }

    fn same_type(&self, verb: &str, left: Typed, right: Typed) -> Result<(), Mistake> {
        let Some(kinds) = left.1.described().zip(right.1.described()).filter(|(a, b)| a != b)
        else {
            return Ok(());
        };
        let (first, second) = (self.shown(left.0), self.shown(right.0));
        let text = if kinds.0 == "text" { &first } else { &second };
        let help = match kinds {
            _ if self.is_input(left.0) => format!(
                "its type is {}; give the input another `type`, or change the value's quotes",
                match left.1 {
                    Type::Bool => "bool",
                    Type::Int => "int",
                    Type::Float => "float",
                    Type::List(_) => "list",
                    Type::Map(_) => "map",
                    _ => "string",
                }
            ),
            ("text", "a boolean") | ("a boolean", "text") => {
                "compare text with text: write 'true' or 'false', in quotes".into()
            }
            ("text", "a number") if !text.starts_with(['\'', '"']) => {
                format!("write `int({text})`, or put the number in quotes")
            }
            _ => CONVERT.into(),
        };
        let message = format!(
            "`{first}` can never {verb} {second}: one is {}, the other {}",
            kinds.0, kinds.1
        );
        Err(Mistake::new(message, help))
    }

    fn choice(
        &self,
        node: &IdedExpr,
        choices: &Choices,
        text: &str,
        operator: &str,
    ) -> Result<(), Mistake> {
        let is_named =
            |value| ['\'', '"'].iter().any(|q| self.source.contains(&format!("{q}{value}{q}")));
        let help = match choices.ruled_out.iter().find(|out| out.value == text) {
            Some(out) if out.may_be_denied && operator == NOT_EQUALS => return Ok(()),
            Some(out) if out.instead.is_some_and(is_named) => return Ok(()),
            Some(out) => out.help.clone(),
            None if choices.valid.iter().any(|valid| valid == text) => return Ok(()),
            None => suggestion(text, choices.valid.iter().map(String::as_str)),
        };
        Err(Mistake::new(format!("`{}` can never equal {text:?}", self.shown(node)), help))
    }

    fn read(&self, node: &IdedExpr) -> Option<&'a Read> {
        let Expr::Ident(name) = &node.expr else { return None };
        self.reads.get(position(name)?)
    }

    fn is_input(&self, node: &IdedExpr) -> bool {
        self.read(node).is_some_and(|read| read.name == Name::Inputs)
    }

    /// Enough of a part of the expression to recognise it by.
    fn shown(&self, node: &IdedExpr) -> String {
        match &node.expr {
            Expr::Ident(name) => self.read(node).map_or(name.clone(), Read::to_string),
            Expr::Select(select) => format!("{}.{}", self.shown(&select.operand), select.field),
            Expr::Literal(LiteralValue::Boolean(flag)) => flag.inner().to_string(),
            Expr::Literal(LiteralValue::Int(whole)) => whole.inner().to_string(),
            Expr::Literal(LiteralValue::Double(number)) => number.inner().to_string(),
            Expr::Literal(LiteralValue::String(text)) => format!("{:?}", text.inner()),
            Expr::Call(call) if call.func_name.starts_with(char::is_alphabetic) => {
                format!("{}(…)", call.func_name)
            }
            Expr::List(_) => "[…]".into(),
            _ => "…".into(),
        }
    }
}

type Typed<'a> = (&'a IdedExpr, &'a Type);
