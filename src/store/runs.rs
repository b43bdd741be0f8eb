//! Runs, and what belongs to each as a whole: its files and history.

use anyhow::{Context, Result};
use rusqlite::{Row, named_params, params};
use sha2::{Digest, Sha256};

use super::columns::{Json, json, name, text};
use super::{Awaited, Claim, Store};
use crate::definition::{Bundle, Definition};
use crate::record::wording::{hex, listed, nearest};
use crate::record::{
    Failure, Home, Key, Node, Note, Options, Payload, Problem, Run, RunStatus, Time,
};

const COLUMNS: &str =
    "number, id, process, status, fate, created, updated, wake, error, definition, home, options";

pub struct NewRun<'a> {
    pub id: &'a str,
    pub process: &'a str,
    pub bundle: &'a Bundle,
    pub home: Home,
    pub options: Options,
    /// Whether it is left to the scheduler.
    pub detached: bool,
    pub root: Node,
    pub payload: Payload,
}

#[derive(Default)]
pub struct Filter {
    pub status: Option<RunStatus>,
    pub process: Option<String>,
    /// Only runs with a lower number, for the next page.
    pub before: Option<i64>,
    pub limit: usize,
}

pub fn digest(text: &str) -> String {
    hex(&Sha256::digest(text)[..16])
}

fn read(row: &Row) -> Result<Run> {
    Ok(Run {
        number: row.get(0)?,
        id: row.get(1)?,
        process: row.get(2)?,
        status: name(text(row, 3)?)?,
        final_status: row.get_ref(4)?.as_str_or_null()?.map(name).transpose()?,
        crashed: false,
        created: row.get(5)?,
        updated: row.get(6)?,
        wake: row.get(7)?,
        error: json(row, 8)?,
        definition: row.get(9)?,
        home: json(row, 10)?,
        options: json(row, 11)?,
    })
}

impl Run {
    /// As it stands given that no one runs it.
    fn unattended(mut self) -> Self {
        self.crashed = self.status == RunStatus::Running;
        let status = if self.crashed { RunStatus::Interrupted } else { self.status };
        if self.crashed && self.final_status.is_none() {
            self.error = Some(Failure::runner_died().into());
        }
        self.status = self.final_status.unwrap_or(status);
        self
    }
}

impl Store {
    /// Gives nothing if the id is in use. The run is claimed before anyone else can see it, and is
    /// not stored if `admit` fails.
    pub fn create(
        &self,
        new: NewRun,
        admit: impl FnOnce(&Run) -> Result<()>,
    ) -> Result<Option<(Run, Claim)>> {
        if new.detached {
            return self.insert(new, admit);
        }
        // Its runner commits again before it acts, and that sync takes this along. Going without
        // one here saves a sync of start-up, which is 3% of a one-step run even on a fast disk.
        self.db.pragma_update(None, "synchronous", "NORMAL")?;
        let created = self.insert(new, admit);
        self.db.pragma_update(None, "synchronous", "FULL")?;
        created
    }

    fn insert(
        &self,
        new: NewRun,
        admit: impl FnOnce(&Run) -> Result<()>,
    ) -> Result<Option<(Run, Claim)>> {
        self.write(|| {
            if self.one("SELECT 1 FROM runs WHERE id = ?", [new.id], |_| Ok(()))?.is_some() {
                return Ok(None);
            }
            let (now, definition) = (Time::now(), self.insert_bundle(new.bundle)?);
            let status = if new.detached { RunStatus::Waiting } else { RunStatus::Running };
            let wake = new.detached.then_some(now);
            let sql = format!(
                "INSERT INTO runs
                     (id, process, status, created, updated, wake, definition, home, options)
                 VALUES (?1, ?2, ?3, ?4, ?4, ?5, ?6, ?7, ?8) RETURNING {COLUMNS}"
            );
            let (home, options) = (Json(&new.home), Json(&new.options));
            let values = (new.id, new.process, status.name(), now, wake, definition, home, options);
            let run = self.one(&sql, values, read)?;
            let run = run.context("the new run was not stored")?;
            admit(&run)?;
            self.write_payload(run.number, new.root.number(), &new.payload)?;
            self.write_node(run.number, &Key::root(), new.root)?;
            let claim = self.claim(run.number)?.context("the new run's lock is held")?;
            Ok(Some((run, claim)))
        })
    }

    /// `cancel` and `signal` write to a run without claiming it, and what they wrote stands: its
    /// final status, and that it is due if that is news to its runner, or one of the `awaited` signals has come.
    pub(super) fn write_run(&self, run: &Run, awaited: &[Awaited]) -> Result<usize> {
        self.execute(
            "UPDATE runs SET
                 fate = coalesce(fate, :fate),
                 status = iif(:status = 'running', :status, coalesce(fate, :fate, :status)),
                 wake = iif(
                     EXISTS (
                         SELECT 1 FROM signals, json_each(:awaited)
                         WHERE run = :number AND name = value ->> 'name'
                             AND coalesce(wait = value ->> 'wait', TRUE)
                     ) OR fate IS NOT NULL AND :fate IS NULL,
                     :updated,
                     :wake
                 ),
                 updated = :updated, error = :error, home = :home, options = :options,
                 process = :process
             WHERE number = :number",
            named_params! {
                ":number": run.number,
                ":status": run.status.name(),
                ":fate": run.final_status.map(RunStatus::name),
                ":updated": run.updated,
                ":wake": run.wake,
                ":error": run.error.as_ref().map(Json),
                ":home": Json(&run.home),
                ":options": Json(&run.options),
                ":process": run.process,
                ":awaited": Json(awaited),
            },
        )
    }

    pub(super) fn write_note(&self, run: i64, text: &str) -> Result<usize> {
        self.execute("INSERT INTO notes VALUES (?, ?, ?)", params![run, Time::now(), text])
    }

    pub(super) fn insert_bundle(&self, bundle: &Bundle) -> Result<String> {
        let text = serde_json::to_string(bundle)?;
        let digest = digest(&text);
        self.execute("INSERT OR IGNORE INTO definitions VALUES (?, ?)", [&digest, &text])?;
        Ok(digest)
    }

    pub fn declare_secrets(&self, definition: &Definition) -> Result<()> {
        let declare = |name| self.execute("INSERT OR IGNORE INTO secret_names VALUES (?)", [name]);
        definition.secrets().into_iter().try_for_each(|name| declare(name).map(drop))
    }

    /// The names that any run has declared under `secrets`.
    pub fn secret_names(&self) -> Result<Vec<String>> {
        self.all("SELECT name FROM secret_names", [], |row| Ok(row.get(0)?))
    }

    pub fn bundle(&self, run: &Run) -> Result<Bundle> {
        let bundle = self.one(
            "SELECT bundle FROM definitions WHERE digest = ?",
            [&run.definition],
            |row| json(row, 0),
        )?;
        bundle.context("the run's stored files are missing")
    }

    fn stored(&self, number: i64) -> Result<Option<Run>> {
        self.one(&format!("SELECT {COLUMNS} FROM runs WHERE number = ?"), [number], read)
    }

    /// The run as its claimant finds it. Gives nothing if it has been pruned.
    pub fn claimed(&self, number: i64, _: &Claim) -> Result<Option<Run>> {
        Ok(self.stored(number)?.map(Run::unattended))
    }

    pub fn run(&self, number: i64) -> Result<Option<Run>> {
        self.stored(number)?.map(|run| self.seen(run)).transpose()
    }

    fn seen(&self, run: Run) -> Result<Run> {
        if run.status != RunStatus::Running {
            return Ok(run.unattended());
        }
        if self.has_runner(run.number)? {
            return Ok(run);
        }
        // Its runner may have ended in good order since the row was read.
        Ok(self.stored(run.number)?.unwrap_or(run).unattended())
    }

    pub fn with_id(&self, id: &str) -> Result<Option<Run>> {
        let run = self.one(&format!("SELECT {COLUMNS} FROM runs WHERE id = ?"), [id], read)?;
        run.map(|run| self.seen(run)).transpose()
    }

    /// Finds a run by its id, a unique start of it, or `last`.
    pub fn find(&self, name: &str) -> Result<Run> {
        let recent = |limit| self.runs(&Filter { limit, ..Filter::default() });
        let exact = if name == "last" { recent(1)?.pop() } else { self.with_id(name)? };
        if let Some(run) = exact {
            return Ok(run);
        }
        let sql = format!(
            "SELECT {COLUMNS} FROM runs WHERE id > ?1 AND id < ?1 || x'7f' AND ?1 != '' LIMIT 6"
        );
        let mut runs = self.all(&sql, [name], read)?;
        let problem = match &runs[..] {
            [_] => return self.seen(runs.remove(0)),
            [] => {
                let problem =
                    Problem::usage(format!("there is no run `{name}` in {}", self.dir.display()));
                match nearest(name, recent(200)?.iter().map(|run| run.id.as_str())) {
                    Some(id) => problem.hint(format!("did you mean `{id}`?")),
                    None => problem.hint("`flowrun status` lists the runs"),
                }
            }
            several => {
                let ids: Vec<_> = several.iter().map(|run| &run.id).collect();
                Problem::usage(format!(
                    "`{name}` is ambiguous: it starts several ids, such as {}",
                    listed(&ids, 6)
                ))
                .hint("give more of the id")
            }
        };
        Err(problem.into())
    }

    /// The newest runs first.
    pub fn runs(&self, filter: &Filter) -> Result<Vec<Run>> {
        let before = filter.before.unwrap_or(i64::MAX);
        let select = |status: Option<RunStatus>, limit: usize| {
            let by_status = if status.is_some() { "status = ?2" } else { "?2 IS NULL" };
            let by_process = if filter.process.is_some() { "process = ?3" } else { "?3 IS NULL" };
            let sql = format!(
                "SELECT {COLUMNS} FROM runs WHERE number < ?1 AND {by_status} AND {by_process} \
                 ORDER BY number DESC LIMIT ?4"
            );
            let limit = i64::try_from(limit).unwrap_or(-1);
            self.all(
                &sql,
                params![before, status.map(RunStatus::name), filter.process, limit],
                read,
            )
        };
        // A row that says `running` may mean something else, so all of those are looked at.
        let mut runs = match filter.status {
            Some(RunStatus::Running) => Vec::new(),
            status => select(status, filter.limit)?,
        };
        if filter.status.is_some() {
            runs.extend(select(Some(RunStatus::Running), usize::MAX)?);
        }
        let mut runs: Vec<_> = runs.into_iter().map(|run| self.seen(run)).collect::<Result<_>>()?;
        runs.retain(|run| filter.status.is_none_or(|status| run.status == status));
        runs.sort_by_key(|run| -run.number);
        runs.dedup_by_key(|run| run.number);
        runs.truncate(filter.limit);
        Ok(runs)
    }

    /// The runs that a scheduler should look at by `now`, the longest due first, each with when it
    /// last changed.
    pub fn due(&self, now: Time, limit: usize) -> Result<Vec<(i64, Time)>> {
        let select = |sql, limit: usize| {
            self.all(sql, params![now, limit as i64], |row| Ok((row.get(0)?, row.get(1)?)))
        };
        let mut due = select(
            "SELECT number, updated FROM runs WHERE wake <= ? ORDER BY wake LIMIT ?",
            limit,
        )?;
        // These were parked before the clock was set back.
        due.extend(select(
            "SELECT number, updated FROM runs INDEXED BY parked_runs_by_update
             WHERE updated > ?1 AND wake > ?1 ORDER BY updated LIMIT ?2",
            limit - due.len(),
        )?);
        Ok(due)
    }

    pub fn notes(&self, run: i64) -> Result<Vec<Note>> {
        self.all("SELECT at, text FROM notes WHERE run = ? ORDER BY rowid", [run], |row| {
            Ok(Note { at: row.get(0)?, text: row.get(1)? })
        })
    }
}
