//! How steps and runs stand, by the names that users and the state file know.

use serde::{Deserialize, Serialize};

/// Defines an enum whose variants each have one name, used for display, parsing and JSON.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $($(#[$doc])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            pub const NAMES: &[&str] = &[$($text),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)*
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                match text {
                    $($text => Ok(Self::$variant),)*
                    _ => Err(format!("`{text}` is not one of {}", Self::NAMES.join(", "))),
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.name())
            }
        }
    };
}
pub(crate) use named;

named! {
    #[derive(Default)]
    Status {
        /// Reopened, and not started again yet.
        #[default]
        Pending = "pending",
        Running = "running",
        Waiting = "waiting",
        Succeeded = "succeeded",
        Skipped = "skipped",
        Recovered = "recovered",
        Discarded = "discarded",
        Cancelled = "cancelled",
        Failed = "failed",
        Interrupted = "interrupted",
    }
}

named! {
    RunStatus {
        Running = "running",
        Waiting = "waiting",
        Succeeded = "succeeded",
        Failed = "failed",
        Interrupted = "interrupted",
        Cancelled = "cancelled",
        Aborted = "aborted",
    }
}

named! {
    OnFailure {
        Fail = "fail",
        Continue = "continue",
        Abort = "abort",
    }
}

impl Status {
    /// Whether a restart leaves the step alone.
    pub fn is_finished(self) -> bool {
        use Status::*;
        matches!(self, Succeeded | Skipped | Recovered | Discarded | Cancelled)
    }
}

impl RunStatus {
    pub fn is_for_good(self) -> bool {
        matches!(self, Self::Succeeded | Self::Cancelled | Self::Aborted)
    }
}
