//! Every key of a process file. The checks and the JSON Schema both come from these tables.

use Shape::*;

use super::InputType;
use crate::record::OnFailure;

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// The actions that a step's key is for. Empty means all of them.
    pub actions: &'static [&'static str],
    /// For a key that must be given: a value to suggest when it is not.
    pub required: Option<&'static str>,
    /// Keys beside it, one of which it needs.
    pub needs: &'static [&'static str],
    /// Keys that cannot stand beside it.
    pub excludes: &'static [&'static str],
    pub doc: &'static str,
}

/// What a key takes. Numbers and flags may be quoted.
pub enum Shape {
    /// Any single value, even an empty one.
    Text,
    /// Text without expressions.
    Fixed,
    /// That shape, unless it is empty.
    Filled(&'static Shape),
    /// An id, or the name of an input or a signal.
    Name,
    Variable,
    Address,
    Flag,
    Duration,
    Count,
    Positive,
    Rounds,
    ExitCode,
    Status,
    /// A number from 1 up.
    Factor,
    /// A number from 0 to 1.
    Share,
    /// That shape, or text with an expression that gives it.
    Computed(&'static Shape),
    /// One expression, and no text around it.
    Expression,
    Any,
    Steps,
    Choice(&'static [&'static str]),
    List(&'static Shape),
    /// A map whose keys the user chooses: the shape of those, and of their values.
    Named(&'static Shape, &'static Shape),
    Keys(&'static [Key]),
    Either(&'static [Shape]),
}

const fn key(name: &'static str, shape: Shape, doc: &'static str) -> Key {
    Key { name, shape, actions: &[], required: None, needs: &[], excludes: &[], doc }
}

impl Key {
    const fn only(self, actions: &'static [&'static str]) -> Self {
        Self { actions, ..self }
    }

    const fn required(self, example: &'static str) -> Self {
        Self { required: Some(example), ..self }
    }

    const fn needs(self, needs: &'static [&'static str]) -> Self {
        Self { needs, ..self }
    }

    const fn excludes(self, excludes: &'static [&'static str]) -> Self {
        Self { excludes, ..self }
    }
}

pub const ACTIONS: &[&str] =
    &["run", "call", "steps", "parallel", "set", "fail", "cancel", "sleep", "wait_for", "http"];

const TEXTS: Shape = List(&Text);
const VALUES: Shape = Named(&Text, &Any);
const VARIABLES: Shape = Named(&Variable, &Text);
const CONDITION: Shape = Filled(&Text);
const DURATION: Shape = Computed(&Duration);
const SHELL: Shape = Filled(&List(&Fixed));
const RETRIES: Shape = Either(&[Computed(&Count), Filled(&Keys(RETRY))]);
const BEHAVIOUR: Shape = Choice(OnFailure::NAMES);

#[rustfmt::skip]
pub const PROCESS: &[Key] = &[
    key("name", Fixed, "What runs of this process are listed as. The file's stem by default."),
    key("description", Text, "What the process is for."),
    key("inputs", Named(&Name, &Keys(INPUT)), "Values that `--set` or a caller's `with` gives."),
    key("env", VARIABLES, "Variables for every program of this process and its children."),
    key("secrets", List(&Variable), "Environment variables that must be set, and are never shown or stored."),
    key("defaults", Keys(DEFAULTS), "Keys for this file's `run` and `http` steps that lack their own."),
    key("escalate", Flag, "With false, a failure stays here as an incident, and the caller waits."),
    key("timeout", DURATION, "Bounds one execution of the process."),
    key("lock", Text, "A name that one runner at a time may hold in a state directory."),
    key("steps", Steps, "What the process does, in order.").required("[{id: hello, run: echo hello}]"),
    key("finally", Steps, "Steps that run however the process ended."),
    key("outputs", VALUES, "What the process gives its caller, or prints with `--json`."),
];

#[rustfmt::skip]
pub const INPUT: &[Key] = &[
    key("type", Choice(InputType::NAMES), "What text is converted to. `string` by default."),
    key("default", Any, "Its value if none is given. Without one the input is required."),
    key("choices", List(&Any), "The values that it may have."),
    key("description", Text, "Shown by `flowrun run FILE --help`."),
];

#[rustfmt::skip]
pub const DEFAULTS: &[Key] = &[
    key("retry", RETRIES, "How a failed step is tried again."),
    key("timeout", DURATION, "Bounds one attempt."),
    key("on_failure", BEHAVIOUR, "What a failure means once retries are used up. Not for handlers."),
    key("shell", SHELL, "The interpreter for scripts, such as [python3, -c]."),
    key("working_dir", Text, "Where programs start."),
    key("launcher", TEXTS, "A command put in front of each program, such as [srun, --mem=4G]."),
];

#[rustfmt::skip]
pub const STEP: &[Key] = &[
    key("id", Name, "The step's name: letters, digits, `_` and `-`, unique in its file.").required("NAME"),
    key("description", Text, "What the step is for."),
    key("run", Either(&[Filled(&Text), Filled(&TEXTS)]), "A shell script, or a program and its arguments as a list."),
    key("call", Filled(&Fixed), "A process file to run as a child, relative to this file."),
    key("with", VALUES, "The child's inputs.").only(&["call"]),
    key("steps", Steps, "A block whose steps run in order."),
    key("parallel", Steps, "A block whose steps start together."),
    key("outputs", VALUES, "What the block gives later steps.").only(&["steps", "parallel"]),
    key("set", VALUES, "Computes outputs, and starts no program."),
    key("fail", Text, "Fails with this message."),
    key("cancel", Text, "Cancels the process that it stands in, with this message."),
    key("sleep", DURATION, "Waits. A restart waits only the rest."),
    key("wait_for", Name, "Waits for `flowrun signal RUN NAME`."),
    key("http", Keys(HTTP), "Calls a web service."),
    key("if", CONDITION, "A condition. If it is false, the step is skipped."),
    key("needs", List(&Name), "The siblings to wait for, in place of all the steps above."),
    key("for_each", Either(&[Expression, List(&Any)]), "A list. The step is done once for each `item`."),
    key("concurrency", Computed(&Positive), "How many items of `for_each` are done at a time. 1 by default.").needs(&["for_each"]),
    key("repeat", Keys(REPEAT), "Does the step in rounds until a condition holds.").excludes(&["for_each"]),
    key("keep_going", Flag, "After a failure, still do what does not depend on it.").needs(&["for_each", "steps", "parallel"]),
    key("env", VARIABLES, "Variables for this step and all inside it."),
    key("working_dir", Text, "Where its programs start.").only(&["run", "call", "steps", "parallel"]),
    key("stdin", Any, "What the program reads. Nothing by default.").only(&["run"]),
    key("shell", SHELL, "The script's interpreter, such as [python3, -c].").only(&["run"]),
    key("launcher", TEXTS, "A command put in front of the program, such as [srun, --mem=4G].").only(&["run"]),
    key("ok_exit_codes", Filled(&List(&ExitCode)), "The exit codes that mean success. [0] by default.").only(&["run"]),
    key("interactive", Flag, "Lends the program the terminal, for a prompt.").only(&["run"]),
    key("secret", Flag, "Its stdout and outputs are secrets: never shown or stored.").only(&["run", "http", "set"]),
    key("timeout", DURATION, "Bounds one attempt."),
    key("retry", RETRIES, "How a failure is tried again. A number is the count."),
    key("on_failure", BEHAVIOUR, "What a failure means once retries and `catch` are used up."),
    key("catch", Steps, "Steps that run after the last retry. If they succeed, the run goes on."),
    key("on_cancel", Steps, "Steps that run if the child is cancelled. The run then goes on.").only(&["call"]),
    key("finally", Steps, "Steps that run however this one ended."),
    key("restartable", Flag, "With false, a restart does not repeat the step unasked."),
    key("rerun_on_restart", Flag, "Set-up that runs again whenever a restart re-enters its block."),
    key("creates", TEXTS, "Files that it makes. If one is gone, a restart does the step again."),
    key("undoes", List(&Name), "On a handler's step: the steps whose work it undoes."),
    key("async", Either(&[Flag, Filled(&Keys(ASYNC))]), "Leaves the step to the scheduler."),
];

#[rustfmt::skip]
pub const RETRY: &[Key] = &[
    key("count", Computed(&Count), "Retries after the first failure."),
    key("attempts", Computed(&Positive), "Executions in all, in place of `count`.").excludes(&["count"]),
    key("interval", DURATION, "From a failure to the next attempt. 1s by default."),
    key("backoff", Computed(&Factor), "Multiplies the interval each time. 1 by default."),
    key("max_interval", DURATION, "The longest that the interval grows."),
    key("jitter", Computed(&Share), "Each wait varies by up to this share, from 0 to 1."),
    key("when", CONDITION, "A condition on `error`. Only failures that meet it are retried."),
    key("resume", Flag, "For calls and blocks: the next iteration keeps what had finished."),
];

#[rustfmt::skip]
pub const REPEAT: &[Key] = &[
    key("until", CONDITION, "A condition on `result`, tested after each round.").required("result.stdout == 'done'"),
    key("interval", DURATION, "The pause between rounds. 0 by default."),
    key("max", Computed(&Rounds), "The step fails after this many rounds.").required("100"),
];

#[rustfmt::skip]
pub const ASYNC: &[Key] = &[
    key("feedback", Flag, "The first attempt runs at once, and only retries are left to the scheduler."),
];

#[rustfmt::skip]
pub const HTTP: &[Key] = &[
    key("url", Address, "The address. A value inside a longer one is escaped.").required("https://…"),
    key("method", Text, "GET by default, or POST if there is a body."),
    key("query", VALUES, "Parameters to add to the address. A list repeats its parameter."),
    key("headers", Named(&Text, &Text), "Request headers."),
    key("json", Any, "A body to send as JSON."),
    key("form", VALUES, "A body to send as a form. A list repeats its field.").excludes(&["json"]),
    key("body", Text, "A body of text. A value inside a longer form or JSON is escaped.").excludes(&["json", "form"]),
    key("ok_status", List(&Status), "The statuses that mean success. Any 2xx by default."),
];
