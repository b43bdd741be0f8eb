//! A process file once it has been checked.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;

use super::{Fingerprint, Input, Order, Setting, Traced};
use crate::expr::{Dynamic, Expression, Script, Template};
use crate::record::{NodeKind, OnFailure, Slot};

pub type Fields = Vec<(String, Dynamic)>;
/// A call's inputs. Each has a fingerprint of its own, since it reaches other steps of the child.
pub type With = IndexMap<String, Traced<Dynamic>>;
pub type Texts = Vec<(String, Template)>;

#[derive(Debug)]
pub struct Process {
    /// Relative to the run's directory if it lies inside it.
    pub file: String,
    pub name: String,
    pub description: String,
    pub inputs: IndexMap<String, Input>,
    pub env: Traced<Texts>,
    pub secrets: Vec<String>,
    pub defaults: Defaults,
    pub escalate: bool,
    pub timeout: Option<Setting<Duration>>,
    pub lock: Option<Template>,
    pub steps: Block,
    pub finally: Option<Block>,
    pub outputs: Traced<Fields>,
    /// The steps whose whole stdout must be kept.
    pub stdout_read: HashSet<String>,
    /// The steps that are read from outside the block that they stand in.
    pub read_from_outside: HashSet<String>,
    pub(super) places: Places,
    /// Its levels of blocks and calls, counting its own steps as one.
    pub(super) depth: usize,
    /// Whether it or a child has `wait_for`.
    pub(super) waits: bool,
}

#[derive(Debug, Default)]
pub struct Defaults {
    pub retry: Option<Retry>,
    pub timeout: Option<Setting<Duration>>,
    pub on_failure: Option<OnFailure>,
    pub shell: Traced<Option<Vec<String>>>,
    pub working_dir: Traced<Option<Template>>,
    pub launcher: Option<Vec<Template>>,
}

#[derive(Debug, Default)]
pub struct Block {
    pub steps: Vec<Step>,
    pub order: Rc<Order>,
}

#[derive(Debug)]
pub struct Step {
    pub id: String,
    pub action: Action,
    /// Of the action and the keys that shape it, but not of the steps inside it.
    pub fingerprint: Fingerprint,
    pub condition: Option<Box<Traced<Expression>>>,
    pub iteration: Option<Box<Iteration>>,
    pub keep_going: bool,
    pub surroundings: Traced<Surroundings>,
    pub timeout: Option<Setting<Duration>>,
    pub retry: Option<Box<Retry>>,
    pub on_failure: Option<OnFailure>,
    pub handlers: Vec<(Slot, Block)>,
    pub secret: bool,
    pub restartable: bool,
    pub rerun_on_restart: bool,
    pub creates: Vec<Template>,
    pub undoes: Option<Vec<String>>,
    pub asynchronous: Option<Asynchronous>,
}

/// What a step passes on to everything inside it.
#[derive(Debug, Default)]
pub struct Surroundings {
    pub env: Texts,
    pub working_dir: Option<Template>,
}

#[derive(Debug)]
pub enum Action {
    Run(Box<Program>),
    Call { child: Rc<Process>, with: With },
    Block { block: Block, outputs: Fields },
    Set(Fields),
    Fail(Template),
    Cancel(Template),
    Sleep(Setting<Duration>),
    WaitFor(String),
    Http(Box<Http>),
}

#[derive(Debug)]
pub struct Program {
    pub command: Command,
    pub stdin: Option<Dynamic>,
    pub launcher: Option<Vec<Template>>,
    pub ok_exit_codes: Vec<i32>,
    pub interactive: bool,
}

#[derive(Debug)]
pub enum Command {
    /// `shell` is the step's own bash or sh, with its options.
    Script { script: Script, shell: Option<Vec<String>> },
    /// A program and its arguments. A script for another `shell` is the last of them.
    Words(Vec<Template>),
}

#[derive(Debug)]
pub struct Http {
    pub url: Template,
    pub method: Option<Template>,
    pub query: Fields,
    pub headers: Texts,
    pub body: Option<Body>,
    pub ok_status: Option<Vec<i32>>,
}

#[derive(Debug)]
pub enum Body {
    Json(Dynamic),
    Form(Fields),
    Text(Template),
}

#[derive(Debug)]
pub enum Iteration {
    Each { items: Traced<Dynamic>, concurrency: Option<Setting<u32>> },
    Repeat(Repeat),
}

#[derive(Debug)]
pub struct Repeat {
    pub until: Traced<Expression>,
    pub interval: Option<Setting<Duration>>,
    pub max: Setting<u32>,
}

#[derive(Debug, Default)]
pub struct Retry {
    pub count: Option<Setting<u32>>,
    pub interval: Option<Setting<Duration>>,
    pub backoff: Option<Setting<f64>>,
    pub max_interval: Option<Setting<Duration>>,
    pub jitter: Option<Setting<f64>>,
    pub when: Option<Expression>,
    pub resume: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Asynchronous {
    Whole,
    /// The first attempt runs at once.
    Feedback,
}

impl Action {
    pub fn kind(&self) -> NodeKind {
        match self {
            Self::Run(_) => NodeKind::Program,
            Self::Call { .. } => NodeKind::Call,
            Self::Block { .. } => NodeKind::Block,
            Self::Set(_) => NodeKind::Set,
            Self::Fail(_) => NodeKind::Fail,
            Self::Cancel(_) => NodeKind::Cancel,
            Self::Sleep(_) => NodeKind::Sleep,
            Self::WaitFor(_) => NodeKind::Wait,
            Self::Http(_) => NodeKind::Http,
        }
    }
}

impl Step {
    /// The kind of the node at the step's own key.
    pub fn kind(&self) -> NodeKind {
        match self.iteration.as_deref() {
            Some(Iteration::Each { .. }) => NodeKind::Each,
            Some(Iteration::Repeat(_)) => NodeKind::Repeat,
            None => self.action.kind(),
        }
    }

    pub fn pipes_in_default_shell(&self) -> bool {
        let Action::Run(program) = &self.action else { return false };
        matches!(&program.command, Command::Script { script, shell: None } if script.has_pipeline)
    }

    /// Whether its next iteration keeps what had finished.
    pub fn resumes(&self) -> bool {
        self.retry.as_ref().is_some_and(|retry| retry.resume)
    }

    /// Its steps in that slot, in this file.
    pub fn block(&self, slot: Slot) -> Option<&Block> {
        match (&self.action, slot) {
            (Action::Block { block, .. }, Slot::Body) => Some(block),
            _ => self.handlers.iter().find(|(own, _)| *own == slot).map(|(_, block)| block),
        }
    }
}

impl Iteration {
    /// How many items there are, if the file itself says.
    pub fn written_length(&self) -> Option<usize> {
        let Self::Each { items, .. } = self else { return None };
        match &items.value {
            Dynamic::Literal(list) => list.as_array().map(Vec::len),
            Dynamic::List(list) => Some(list.len()),
            _ => None,
        }
    }
}

impl Process {
    pub fn block(&self, slot: Slot) -> Option<&Block> {
        match slot {
            Slot::Body => Some(&self.steps),
            Slot::Finally => self.finally.as_ref(),
            Slot::Catch | Slot::OnCancel => None,
        }
    }
}

/// Where a step stands in its file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    /// The step that it is inside, by its number among the places.
    pub owner: Option<usize>,
    pub slot: Slot,
    pub position: usize,
}

pub(super) type Places = IndexMap<String, Place>;
