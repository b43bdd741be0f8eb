//! Expressions (CEL), the templates that hold them, and scripts that take them as data.

mod check;
mod expression;
mod functions;
mod glob;
mod json;
mod lexical;
mod literal;
mod mistake;
mod names;
mod operators;
mod shell;
mod template;
mod types;
mod value;

pub use expression::{Expression, Scope};
pub use json::parse_json;
pub use mistake::Mistake;
pub use names::{Name, RESULT, Read};
pub use shell::{Filled, Script};
pub use template::{Dynamic, Piece, Template};
pub use types::{RuledOut, Type};
pub use value::{Bound, size_of, text_of, type_of};
