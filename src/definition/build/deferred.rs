//! What is noted on the way through a file, and checked once all of its steps are known.

use super::site::Site;
use crate::expr::{Expression, Mistake, Type};
use crate::record::NodeKind;

/// An expression, to be checked once every step of the file is known.
pub struct Typing {
    pub at: usize,
    pub expression: Expression,
    pub site: Site,
    pub wanted: Wanted,
}

pub enum Wanted {
    Anything,
    Condition,
    /// With what to say if it is not one.
    Int(Mistake),
    /// The list of the step in hand.
    Items,
}

/// What others need to know of a step.
#[derive(Clone, Default)]
pub struct Outline {
    pub kind: NodeKind,
    pub action: NodeKind,
    /// Whether its file gives it `on_failure: continue`.
    pub continues: bool,
    pub has_catch: bool,
    pub has_finally: bool,
    pub item: Type,
}

/// A place where a step is named, in an expression or in `undoes`.
pub struct Mention {
    pub at: usize,
    pub id: String,
    pub field: Option<String>,
    pub reader: Option<usize>,
    pub after_body: bool,
}

/// A name in a step's `needs` that is none of its siblings.
pub struct Stray {
    pub at: usize,
    pub id: String,
    pub step: usize,
}
