//! Finds where a read is compared with a literal, so that a test that can never hold is caught
//! early.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use serde_json::Value;

use super::names;

/// The position of the read and the literal, if the call is `==` or `!=` between two such.
pub fn of(call: &CallExpr) -> Option<(usize, Value)> {
    let is_test = [operators::EQUALS, operators::NOT_EQUALS].contains(&&*call.func_name);
    let [left, right] = &call.args[..] else { return None };
    is_test.then(|| pair(left, right).or_else(|| pair(right, left)))?
}

fn pair(read: &IdedExpr, literal: &IdedExpr) -> Option<(usize, Value)> {
    let (Expr::Ident(variable), Expr::Literal(literal)) = (&read.expr, &literal.expr) else {
        return None;
    };
    let value = match literal {
        LiteralValue::Boolean(flag) => Value::from(*flag.inner()),
        LiteralValue::Int(whole) => Value::from(*whole.inner()),
        LiteralValue::Double(number) => Value::from(*number.inner()),
        LiteralValue::String(text) => Value::from(text.inner()),
        _ => return None,
    };
    Some((names::position(variable)?, value))
}
