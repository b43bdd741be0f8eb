//! Where in a script a value stands, and what the shell would make of it there.

/// Stands for a value in the text that is scanned. No script holds one.
pub const HOLE: char = '\0';

/// Stands for `$1` and the like among the names of variables. Any value may become an argument.
pub const ARGUMENTS: &str = "@";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quoting {
    Bare,
    /// In double quotes or a here-document.
    Double,
    Single,
    /// In `$'…'`.
    Escapes,
    Comment,
}

/// A place where text does not stay data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hazard {
    pub what: &'static str,
    pub help: &'static str,
    /// Whether a value of type int does no harm there.
    pub takes_int: bool,
}

impl Hazard {
    const fn for_text(what: &'static str, help: &'static str) -> Self {
        Self { what, help, takes_int: true }
    }

    const fn for_all(what: &'static str, help: &'static str) -> Self {
        Self { what, help, takes_int: false }
    }

    const USE_ENV: &str = "pass it in `env`, and read the variable in the script";
    const USE_INT: &str = "for a number, write `int(…)` around it; for text, use another variable \
        or command, or take the risk by passing it in `env`";

    pub const ARITHMETIC: Self = Self::for_text(
        "arithmetic, where bash runs text as code",
        "write `int(…)` around it, or give the input `type: int`; text from `env` is run too",
    );
    pub const DESCRIPTOR: Self = Self::for_text(
        "the word after `>&` or `<&`, which bash expands twice",
        "for a file, write `> FILE 2>&1`; for a descriptor, write `int(…)` around it",
    );
    pub const NAME: Self = Self::for_text(
        "a variable's name or declaration, which bash evaluates",
        "write the name itself, and assign the value plainly: `name=VALUE` or `list=(VALUE)`",
    );
    pub const SPECIAL: Self = Self::for_text("a variable whose text bash evaluates", Self::USE_INT);
    pub const BUILTIN: Self =
        Self::for_text("an argument of a shell builtin that may evaluate it", Self::USE_INT);
    pub const TRAP: Self = Self::for_text(
        "a trap's action that is not in single quotes, since the shell reads that again",
        "write the action in one pair of single quotes: trap 'rm -r ${{ item }}' EXIT",
    );
    pub const FORMAT: Self = Self::for_text(
        "the format of `printf`",
        "write the format itself, with `%s` for the value, and give the value after it",
    );
    pub const SPLIT: Self = Self::for_text(
        "a bare `${…}` that replaces or assigns, whose result bash splits into words",
        "put double quotes around all of the `${…}`",
    );
    pub const RANGE: Self = Self::for_all("a range in braces", "use `seq`");
    pub const PARAMETER: Self = Self::for_all("a variable's name", Self::USE_ENV);
    pub const DELIMITER: Self = Self::for_all("a here-document's delimiter", "write a fixed word");
    pub const QUOTED_DOCUMENT: Self = Self::for_all("a quoted here-document", Self::USE_ENV);
    pub const NESTING: Self = Self::for_all("such deep nesting", Self::USE_ENV);
}

#[derive(Clone, Debug)]
pub struct Place {
    pub quoting: Quoting,
    /// Whether a backslash stands right before the value.
    pub escaped: bool,
    /// How many command substitutions and subshells are around it.
    pub level: usize,
    pub hazard: Option<Hazard>,
    /// Whether it is in the format of `printf`, where `%` and `\` must be doubled.
    pub in_format: bool,
    /// Whether it is in an expansion whose result is split, where words are split at all.
    pub may_split: bool,
    /// The script's variables that it is assigned to.
    pub assigned_to: Vec<String>,
    /// Those too, and the ones that are assigned what a command makes of it.
    pub flows_to: Vec<String>,
}
