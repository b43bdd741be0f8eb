//! Where in a run the walk is, and all that the place has from the steps around it.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use super::recent::Recent;
use crate::definition::{Process, Step};
use crate::engine::base_scope::Variable;
use crate::engine::journal::Journal;
use crate::engine::outcome::Outcome;
use crate::engine::stop::{Stop, StopTrigger};
use crate::engine::{Runner, Runtime};
use crate::record::{Failure, Key, Payload, Reason};

#[derive(Clone)]
pub struct Context<'a> {
    pub runner: &'a Runner<'a>,
    pub instance: Rc<Instance<'a>>,
    pub stop: Stop,
    /// On top of the runner's own. Later ones win.
    pub env: Rc<Vec<(String, Variable)>>,
    pub dir: Rc<Path>,
    /// Set if a `working_dir` could not be worked out, so that `dir` is the one outside it.
    pub why_no_dir: Option<Rc<str>>,
    /// Whether a step of this file chose `dir`, so that the file's default does not apply.
    pub dir_is_chosen: bool,
    /// The innermost item or round in this file.
    pub turn: Option<Rc<Turn<'a>>>,
    /// The innermost index, in whichever file.
    pub index: Option<usize>,
    pub attempt: u32,
    /// Of the innermost call or block that has been tried again, for the history.
    pub iteration: u32,
    pub error: Option<Reason>,
    /// Set once the block or loop just around has had a failure, and starts nothing new.
    pub closed: Rc<Cell<bool>>,
    /// The nodes whose handlers this is in.
    pub handling: Rc<Vec<Key>>,
    pub in_cleanup: bool,
}

/// One execution of one process file.
pub struct Instance<'a> {
    pub key: Key,
    pub process: &'a Process,
    pub id: u64,
    pub iteration: u32,
    /// It has the inputs.
    pub payload: Rc<Payload>,
    /// Fired by a `cancel` step.
    pub cancel: Rc<StopTrigger>,
    pub recent: Recent,
}

pub struct Turn<'a> {
    pub id: &'a str,
    /// The loop's own key.
    pub key: Key,
    pub index: usize,
    /// It has the list, if the loop is a `for_each`.
    pub items: Option<Rc<Payload>>,
    pub outer: Option<Rc<Turn<'a>>>,
}

impl<'a> Context<'a> {
    pub fn root(runner: &'a Runner<'a>) -> Self {
        let key = Key::root();
        let instance = Instance::new(&runner.journal, &key, &runner.definition.root, &key);
        Self {
            runner,
            stop: runner
                .journal
                .runtime
                .stop()
                .and(&runner.cancelled)
                .and(&runner.aborted)
                .and(&runner.stuck)
                .and(&instance.cancel),
            instance,
            env: Rc::default(),
            dir: runner.run.home.dir.as_path().into(),
            why_no_dir: None,
            dir_is_chosen: false,
            turn: None,
            index: None,
            attempt: 1,
            iteration: 1,
            error: None,
            closed: Rc::default(),
            handling: Rc::default(),
            in_cleanup: false,
        }
    }

    /// Inside the child of the call at `key`.
    pub fn in_child(&self, key: &Key, child: &'a Process) -> Self {
        let instance = Instance::new(self.journal(), &key.body(), child, key);
        Self {
            stop: self.stop.and(&instance.cancel),
            instance,
            dir_is_chosen: false,
            turn: None,
            error: None,
            ..self.clone()
        }
    }

    pub fn in_turn(
        &self,
        step: &'a Step,
        key: &Key,
        index: usize,
        items: Option<Rc<Payload>>,
    ) -> Self {
        let (key, outer) = (key.clone(), self.turn.clone());
        let turn = Some(Rc::new(Turn { id: &step.id, key, index, items, outer }));
        Self { turn, index: Some(index), ..self.clone() }
    }

    pub fn stopped_by(&self, trigger: &Rc<StopTrigger>) -> Self {
        Self { stop: self.stop.and(trigger), ..self.clone() }
    }

    pub fn turns(&self) -> impl Iterator<Item = &Turn<'a>> {
        std::iter::successors(self.turn.as_deref(), |turn| turn.outer.as_deref())
    }

    pub fn journal(&self) -> &'a Journal<'a> {
        &self.runner.journal
    }

    pub fn runtime(&self) -> &'a Runtime {
        self.runner.journal.runtime
    }

    pub fn failed(&self, key: &Key, failure: Failure) -> Outcome {
        Outcome::Failed(self.journal().reason(key, failure))
    }
}

impl<'a> Instance<'a> {
    /// `owner` is the node whose nonce names the instance: a call's stays through its iterations.
    fn new(journal: &Journal, key: &Key, process: &'a Process, owner: &Key) -> Rc<Self> {
        let owner = journal.node(owner);
        Rc::new(Self {
            key: key.clone(),
            process,
            id: owner.nonce(),
            iteration: owner.attempts().max(1),
            payload: journal.payload(key),
            cancel: StopTrigger::sparing_cleanup(),
            recent: Recent::default(),
        })
    }
}
