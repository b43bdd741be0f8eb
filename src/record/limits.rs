//! The sizes past which flowrun refuses, each with the words that name it.

const MIB: usize = 1024 * 1024;

pub struct Limit {
    pub most: usize,
    name: &'static str,
}

impl std::fmt::Display for Limit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the limit of {}", self.name)
    }
}

const fn limit(most: usize, name: &'static str) -> Limit {
    Limit { most, name }
}

pub const FILE: Limit = limit(16 * MIB, "16 MiB for a process file");
pub const NODES: Limit = limit(1_000_000, "1,000,000 nodes once aliases are expanded");
pub const EXPANDED: Limit = limit(64 * MIB, "64 MiB of text once aliases are expanded");
pub const DEPTH: Limit = limit(64, "64 levels of blocks and calls");
pub const EXPRESSION: Limit = limit(4096, "4 KiB for an expression");
pub const ITEMS: Limit = limit(1_000_000, "1,000,000 items in a loop");
pub const OUTPUTS: Limit = limit(16 * MIB, "16 MiB for a step's outputs");
pub const STDOUT: Limit = limit(16 * MIB, "16 MiB for a stdout that an expression reads");
/// Linux counts the closing NUL, and for a variable its name too.
pub const ARGUMENT: Limit =
    limit(128 * 1024 - 1, "128 KiB for one argument or environment variable");

/// How much of a stdout is kept though no expression reads it, in case an edit makes one do so.
pub const UNREAD_STDOUT: usize = 2 * MIB;
