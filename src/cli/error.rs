//! The one place where an error is printed, and gets its exit code.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use console::style;

use crate::definition::Invalid;
use crate::record::{Problem, ProblemKind};

pub fn exit(result: Result<u8>) -> ExitCode {
    result.unwrap_or_else(|error| tell(&error)).into()
}

/// Prints the error, and gives its exit code.
pub fn tell(error: &anyhow::Error) -> u8 {
    // The reader of our output has seen enough, as `head` does.
    if error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    {
        return 0;
    }
    let label = |word: &str| style(format!("{word}:")).for_stderr().bold();
    let (text, code) = match (error.downcast_ref::<Invalid>(), error.downcast_ref::<Problem>()) {
        (Some(invalid), _) => (invalid.render(console::colors_enabled_stderr()), 2),
        (_, Some(problem)) => {
            let hints =
                problem.hints.iter().map(|hint| format!("\n{} {hint}", label("hint").cyan()));
            let code = match problem.kind {
                ProblemKind::Usage => 2,
                ProblemKind::Refused => 5,
                ProblemKind::State => 70,
            };
            (format!("{} {problem}{}", label("error").red(), hints.collect::<String>()), code)
        }
        (None, None) => (format!("{} {error:#}", label("error").red()), 70),
    };
    let _ = writeln!(io::stderr(), "{text}");
    code
}
