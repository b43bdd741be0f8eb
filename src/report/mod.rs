//! All that users see: progress as it happens, and stored runs as text, JSON and reports.

mod advice;
mod commands;
pub mod github;
mod graph;
pub mod incidents;
mod items;
pub mod json;
pub mod junit;
pub mod logs;
mod paint;
pub mod plan;
pub mod status;
pub mod summary;
pub mod tables;
mod tree;
mod watch;

pub use advice::{Advice, wait_of};
pub use commands::Commands;
pub use graph::mermaid;
pub use items::Items;
pub use paint::readable;
pub use tree::{Entry, Tree, nodes_of, seen, tally};
pub use watch::{Look, watch};
