//! The stack and the descriptors that flowrun may use.

use nix::sys::resource::{Resource, getrlimit, setrlimit};

/// Reading and walking a process recurse once for each level. At the limit on nesting that takes
/// about 2 MiB, and up to 16 MiB in a build without optimisation.
pub const STACK: usize = if cfg!(debug_assertions) { 32 << 20 } else { 6 << 20 };

/// Works on a stack of `STACK` bytes, which is a new one if `ulimit -s` allows less.
pub fn with_deep_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK, STACK, work)
}

/// Raises the limit on descriptors towards `wanted`, and gives the limit that then holds.
pub fn allow_descriptors(wanted: u64) -> u64 {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE).unwrap_or((1024, 1024));
    let limit = wanted.clamp(soft, hard);
    let is_raised = limit > soft && setrlimit(Resource::RLIMIT_NOFILE, limit, hard).is_ok();
    if is_raised { limit } else { soft }
}
