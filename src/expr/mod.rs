//! Expressions (CEL), the templates that hold them, and scripts that take them as data.

mod comparisons;
mod expression;
mod functions;
mod glob;
mod json;
mod names;
mod plain;
mod quoting;
mod script;
mod template;
mod value;

pub use expression::{Expression, Mistake, Scope};
pub use json::parse_json;
pub use names::{Name, RESULT, Read};
pub use script::Script;
pub use template::{Dynamic, Piece, Template};
pub use value::{Bound, size_of, text_of, type_of};
