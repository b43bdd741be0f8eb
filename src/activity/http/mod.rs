//! The `http` action.

mod body;
mod client;
mod media_type;
mod redirect;
mod reply;
mod request;

use std::time::Duration;

pub use client::Client;
pub use request::Request;

use crate::record::{Failure, FailureKind};

pub const TIMEOUT: Duration = Duration::from_secs(60);

/// Whether trying again could help. `in_doubt` says that an earlier request with the same
/// idempotency key may still be at work, which a service tells by answering 409.
pub fn is_transient(failure: &Failure, in_doubt: bool) -> bool {
    let by_status = match failure.status {
        None | Some(408 | 429 | 500..) => true,
        Some(409) => in_doubt,
        Some(_) => false,
    };
    failure.kind == FailureKind::Timeout || failure.kind == FailureKind::Http && by_status
}
