//! Operators' requests to cancel the child of a call, and the calls under way that they can reach.

use std::cell::{Ref, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use super::stop::{StopRequest, StopTrigger};
use crate::record::Key;

#[derive(Default)]
pub struct ChildCancels {
    requested: RefCell<Vec<Key>>,
    under_way: RefCell<HashMap<Key, Rc<StopTrigger>>>,
}

impl ChildCancels {
    pub fn requested(&self) -> Ref<'_, Vec<Key>> {
        self.requested.borrow()
    }

    /// Takes the requests as the store now has them, and stops the calls under way that they name.
    /// Tells whether a new one names any other call.
    pub fn update(&self, requested: Vec<Key>) -> bool {
        let known = self.requested.replace(requested);
        let mut has_missed = false;
        for call in self.requested.borrow().iter() {
            match self.under_way.borrow().get(call) {
                Some(trigger) => trigger.fire(StopRequest::by_operator()),
                None => has_missed |= !known.contains(call),
            }
        }
        has_missed
    }

    /// Gives what stops the call's child on request, until `leave`.
    pub fn enter(&self, call: &Key) -> Rc<StopTrigger> {
        let trigger = StopTrigger::sparing_cleanup();
        if self.requested.borrow().contains(call) {
            trigger.fire(StopRequest::by_operator());
        }
        self.under_way.borrow_mut().insert(call.clone(), trigger.clone());
        trigger
    }

    pub fn leave(&self, call: &Key) {
        self.under_way.borrow_mut().remove(call);
    }

    /// The call has ended, so a request for it is spent, or has come too late.
    pub fn forget(&self, call: &Key) {
        self.requested.borrow_mut().retain(|own| own != call);
    }
}
