//! From YAML to a checked model. Whatever can be known to be wrong is found here, before a run.

mod build;
mod diagnostic;
mod fingerprint;
mod input;
mod keys;
mod load;
mod model;
mod order;
mod place;
mod schema;
mod setting;
mod yaml;

pub use diagnostic::Invalid;
pub use fingerprint::{Fingerprint, Traced};
pub use input::{Input, InputType};
pub use load::{Bundle, Definition, PIPED, read_values};
pub use model::*;
pub use order::Order;
pub use place::{CALLS_OWN, Located, written_id};
pub use schema::schema;
pub use setting::Setting;
