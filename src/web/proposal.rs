//! A restart that is first shown and then confirmed, with proof that both are the same plan.

use std::path::Path;

use anyhow::Result;
use sha2::{Digest, Sha256};

use super::fields::Fields;
use crate::definition::Definition;
use crate::engine::{Line, Restart, RestartRequest};
use crate::record::wording::{hex, listed};
use crate::record::{Run, Values};
use crate::store::Store;

/// The options of `flowrun restart` that the console offers, as fields of the same names.
pub const OPTIONS: [&str; 4] = ["skip", "from", "pinned", "force"];

pub struct Proposal {
    pub restart: Restart,
    pub lines: Vec<Line>,
    /// Changes with the run, its files, the options and the plan.
    pub fingerprint: String,
    /// Why the plan cannot be carried out here, if a secret is missing.
    pub lack: Option<String>,
}

impl Proposal {
    /// A skipped step's `outputs` are typed in below the plan, and so are no part of the
    /// fingerprint.
    pub fn new(store: &Store, run: Run, fields: &Fields, outputs: Values) -> Result<Self> {
        let paths = |name| fields.all(name).map(String::from).collect::<Vec<_>>();
        let (from, skip) = (paths("from"), paths("skip"));
        let (pinned, force) = (fields.get("pinned").is_some(), fields.get("force").is_some());
        Restart::check_status(&run, !from.is_empty())?;
        // The files are read here and only here, so that what is hashed is what will run.
        let (stored, dir) = (store.bundle(&run)?, run.home.dir_beside(store.dir()));
        let definition = match pinned {
            true => Definition::stored(&stored)?,
            false => Definition::read(&dir, Path::new(&stored.root), Some(&stored))?,
        };
        let (files, lack) = (&definition.bundle, lack(&definition));
        let mut hash = Sha256::new();
        hash.update(serde_json::to_vec(&(run.number, run.updated, files, &from, &skip, force))?);
        let definition = Some(definition);
        let request = RestartRequest {
            from,
            skip,
            outputs,
            pinned,
            force,
            definition,
            set: Values::new(),
            dir: None,
        };
        let restart = Restart::plan(store, run, request)?;
        let lines = restart.lines(store, true);
        hash.update(serde_json::to_vec(&(&restart.changes, &lines))?);
        let fingerprint = hex(&hash.finalize()[..16]);
        Ok(Self { restart, lines, fingerprint, lack })
    }
}

fn lack(definition: &Definition) -> Option<String> {
    let missing: Vec<_> =
        definition.secrets().into_iter().filter(|name| std::env::var(name).is_err()).collect();
    let hint =
        "start `flowrun serve` with it in its environment, or restart from a shell that has it";
    (!missing.is_empty()).then(|| format!("missing secret: {}; {hint}", listed(&missing, 20)))
}
