//! The remedies for a refused restart. Each is planned in its turn, so that it is sure to be accepted.

use super::Restart;
use crate::engine::plan::{Refusal, Request};
use crate::record::Key;
use crate::store::Store;

/// Past this many, a command is too long to be of use.
const MOST_PATHS: usize = 12;

/// Flags that get a refused restart accepted.
pub struct RemedyFlags {
    pub flags: Vec<String>,
    pub meaning: &'static str,
    /// Whether it runs a `restartable: false` step again.
    pub repeats_unsafe_work: bool,
}

impl Restart {
    pub fn remedies(&self, store: &Store) -> Vec<RemedyFlags> {
        let remedy = |flag: &str, meaning| RemedyFlags {
            flags: vec![flag.into()],
            meaning,
            repeats_unsafe_work: false,
        };
        let is_about_edits = |refusal: &Refusal| {
            !matches!(
                refusal,
                Refusal::Unrestartable(_) | Refusal::MaybeUndone { .. } | Refusal::Relisted(_)
            )
        };
        let pinning_helps =
            self.changed_inputs.is_empty() && self.plan.refusals.iter().all(is_about_edits);
        let pinned = pinning_helps.then(|| remedy("--pinned", "go on with the files as they were"));
        let forced = RemedyFlags {
            repeats_unsafe_work: self
                .plan
                .refusals
                .iter()
                .any(|it| matches!(it, Refusal::Unrestartable(_))),
            ..remedy("--force", "go on all the same, keeping finished results")
        };
        self.remedy_by_paths(store).into_iter().chain(pinned).chain([forced]).collect()
    }

    /// Meets the refusals one at a time, since one `--from` may settle many, or bring up another.
    fn remedy_by_paths(&self, store: &Store) -> Option<RemedyFlags> {
        let (mut from, mut skip) = (Vec::new(), Vec::new());
        let mut refusals = self.plan.refusals.clone();
        while let Some(first) = refusals.first() {
            match (refusals.iter().find(|refusal| !refusal.redo().is_empty()), first) {
                (Some(refusal), _) => from.extend_from_slice(refusal.redo()),
                (None, Refusal::Unrestartable(step)) => skip.push(step.clone()),
                (None, _) => return None,
            }
            if from.len() + skip.len() > MOST_PATHS || from.contains(&Key::root()) {
                return None;
            }
            let mut named = from.iter().chain(&skip);
            named.try_for_each(|key| self.locate_one("", &key.path()).map(drop)).ok()?;
            let request = Request {
                from: [&self.request.from[..], &from].concat(),
                skip: [&self.request.skip[..], &skip].concat(),
                ..self.request.clone()
            };
            let plan = self.plan_for(store, &request);
            self.check_indexes(&request, &plan).ok()?;
            self.check_skips(store, &request).ok()?;
            refusals = plan.refusals;
        }
        let meaning = match (from.is_empty(), skip.is_empty()) {
            (true, _) => "it was done by hand (--output NAME=VALUE supplies its outputs)",
            (_, true) => "do that work again, with all that depends on it",
            _ => "do that work again, but for what is not safe to repeat",
        };
        let paths =
            from.iter().map(|key| ("--from", key)).chain(skip.iter().map(|key| ("--skip", key)));
        Some(RemedyFlags {
            flags: paths.flat_map(|(flag, key)| [flag.into(), key.path()]).collect(),
            meaning,
            repeats_unsafe_work: false,
        })
    }
}
