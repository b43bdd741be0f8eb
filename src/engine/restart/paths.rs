//! Checks the paths that `--from` and `--skip` name against the files and against the run.

use super::Restart;
use crate::engine::plan::{Plan, Request};
use crate::record::{Ending, Key, Node, Problem, Status, StepPath};
use crate::store::Store;

impl Restart {
    pub(super) fn locate(&self, flag: &str, paths: &[String]) -> Result<Vec<Key>, Problem> {
        paths.iter().map(|path| self.locate_one(flag, path)).collect()
    }

    pub(super) fn locate_one(&self, flag: &str, path: &str) -> Result<Key, Problem> {
        let wrong = |why: String| {
            let hint = format!("`flowrun status {}` shows the paths", self.run.id);
            Problem::usage(format!("{flag} {path}: {why}")).hint(hint)
        };
        let at = self.definition.root.locate(StepPath::typed(path).0).map_err(wrong)?;
        at.step().ok_or_else(|| wrong("that is not a step".into()))?;
        for key in at.key.ancestors().map(Key::from).chain([at.key.clone()]) {
            let (Some(index), Some(owner)) = (key.index(), key.ancestors().next()) else {
                continue;
            };
            let stored = self.nodes.0.get(owner).map(|owner| owner.total() as usize);
            let written = || {
                self.definition
                    .root
                    .locate(owner)
                    .ok()?
                    .step()?
                    .iteration
                    .as_ref()?
                    .written_length()
            };
            match stored.filter(|total| *total > 0).or_else(written) {
                Some(total) if index < total => {}
                Some(total) => return Err(wrong(format!("that loop has {total}, counted from 0"))),
                None => return Err(wrong("that loop has no items so far".into())),
            }
        }
        let is_closed = |node: &Node| {
            node.cancelled().is_some()
                || matches!(node.status(), Status::Cancelled | Status::Skipped)
        };
        if let Some((outer, _)) = self.nodes.around(&at.key).find(|(_, node)| is_closed(node)) {
            let outer = outer.path();
            let message = format!("{flag} {path}: {outer} was cancelled or skipped");
            return Err(Problem::refused(message).hint(format!("--from {outer} does it again")));
        }
        Ok(at.key)
    }

    /// An index means one item in the stored list, and maybe another in the one to come.
    pub(super) fn check_indexes(&self, request: &Request, plan: &Plan) -> Result<(), Problem> {
        for key in request.from.iter().chain(&request.skip) {
            let mut loops = self.nodes.around(key);
            if let Some((outer, _)) = loops.find(|(outer, node)| plan.relists(outer, node)) {
                let (path, outer) = (key.path(), outer.path());
                let message = format!(
                    "the list of {outer} has changed, so it is not sure which item {path} is"
                );
                return Err(Problem::refused(message)
                    .hint(format!("restart with the new list first, or name all of {outer}")));
            }
        }
        Ok(())
    }

    pub(super) fn check_skips(&self, store: &Store, request: &Request) -> Result<(), Problem> {
        if request.skip.is_empty() {
            return Ok(());
        }
        let unskipped = self.plan_for(store, &Request { skip: Vec::new(), ..request.clone() });
        for key in &request.skip {
            let path = key.path();
            // It may be skipped again, to supply an output that was forgotten.
            let own =
                self.nodes.get(key).filter(|node| !matches!(node.ending(), Some(Ending::Skipped)));
            let mut trail = own.into_iter().chain(self.nodes.around(key).map(|(_, outer)| outer));
            if let Some(node) = trail.find(|node| node.status().is_finished())
                && !unskipped.discards(key)
            {
                let message = format!(
                    "--skip {path}: only an unfinished step can be skipped, and this is {}",
                    node.status()
                );
                return Err(Problem::refused(message).hint("finished steps do not run again"));
            }
            let at = self.definition.root.locate(key.as_str());
            let is_secret = at.is_ok_and(|at| at.step().is_some_and(|step| step.secret));
            if is_secret && !request.outputs.is_empty() {
                return Err(Problem::usage(format!(
                    "--output would store the values of {path}, which is a secret step"
                )));
            }
        }
        Ok(())
    }
}
