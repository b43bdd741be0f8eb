//! The `run` action: work out what to start, commit that it starts, and judge how it ended.

use std::ffi::OsString;

use super::Context;
use super::attempt::ActiveAttempt;
use super::checkpoints::Workspace;
use super::supervise::{Launch, Ran};
use crate::activity::{Backend, Invocation, Line, ShellScript};
use crate::definition::{Command, Program};
use crate::engine::outcome::Outcome;
use crate::expr::{Filled, Template};
use crate::record::{Attempt, Failure, FailureKind, Trace, Transition};
use crate::store::Change;

type Variables = Vec<(String, String)>;

impl<'a> Context<'a> {
    pub(super) async fn program(
        &self,
        act: &mut ActiveAttempt<'a>,
        program: &'a Program,
    ) -> Result<Outcome, Failure> {
        let (runtime, journal, key) = (self.runtime(), self.journal(), act.key.clone());
        let (line, values) = self.line(program, act.step.secret)?;
        let mut launcher = self.launcher(program)?;
        let stdin = program.stdin.as_ref().map(|stdin| stdin.text(self)).transpose()?;
        let is_local = launcher.is_empty();
        let workspace = match self.workspace(&key, !is_local) {
            Ok(workspace) => workspace,
            Err(error) if is_local => {
                runtime.fail(error);
                return Ok(self.stop.stopped(&key).await);
            }
            // These are in the run's own directory, and no trouble of any other run.
            Err(error) => return Err(Failure::new(FailureKind::Spawn, format!("{error:#}"))),
        };
        let own =
            |name: &str| Some(self.env.iter().rfind(|(own, _)| own == name)?.1.text()?.into());
        let files = &workspace.files;
        let backend = Backend::prepare(&mut launcher, &files.name, &files.output, own, &self.dir);
        let given = self.env.iter().map(|(name, variable)| (name, variable.text()));
        let given = given.chain(values.iter().map(|(name, value)| (name, Some(&**value))));
        let given = given.map(|(name, value)| (name.clone().into(), value.map(OsString::from)));
        let invocation = Invocation {
            line,
            launcher,
            env: given
                .chain(self.variables(act, &workspace).map(|(name, value)| (name.into(), value)))
                .collect(),
            dir: self.dir.to_path_buf(),
            stdin,
            interactive: program.interactive,
        };

        let attempt = act.row.take().expect("a program's attempt is never carried on");
        let (row, marker) = (attempt.row, workspace.files.output.to_string_lossy().into());
        let trace = Trace { marker, job: backend.job_name(), group: None };
        journal.queue(Change::Attempt(Attempt { trace: Some(trace.clone()), ..attempt }));
        let had_acted = journal.node(&key).may_have_acted();
        journal.apply(&key, Transition::Act);
        runtime.commit().await;

        let checkpoint = workspace.checkpoint.clone();
        let unstarted = match self.stop.outcome(&key) {
            Some(stopped) => {
                workspace.discard();
                stopped
            }
            None => {
                match self
                    .supervise(act, invocation, Launch { workspace, row, trace, backend })
                    .await
                {
                    Err(failure) => self.failed(&key, failure),
                    Ok(ran) => {
                        let outcome = self.conclude(act, program, ran);
                        if outcome.is_done() && checkpoint.symlink_metadata().is_ok() {
                            runtime.remove_after_commit(checkpoint);
                        }
                        return Ok(outcome);
                    }
                }
            }
        };
        journal.apply(&key, Transition::TakeBackAct { had_acted });
        Ok(unstarted)
    }

    fn conclude(
        &self,
        act: &mut ActiveAttempt,
        program: &Program,
        Ran { exit, flaw, stderr }: Ran,
    ) -> Outcome {
        let with_stderr =
            |failure: &Failure| Failure { stderr: Some(stderr), ..failure.clone() }.into();
        let exit = match exit {
            Ok(exit) => exit,
            Err(Outcome::Interrupted(why)) => return Outcome::Interrupted(with_stderr(&why)),
            Err(stopped) => return stopped,
        };
        act.exit_code = exit.code();
        match exit.failure(&program.ok_exit_codes).or(flaw) {
            None => Outcome::Done,
            Some(failure) => {
                Outcome::Failed(with_stderr(&self.journal().reason(&act.key, failure)))
            }
        }
    }

    /// What to start, and the variables that carry a script's values.
    fn line(&self, program: &'a Program, is_secret: bool) -> Result<(Line, Variables), Failure> {
        let (script, shell) = match &program.command {
            Command::Script { script, shell } => (script, shell),
            Command::Words(words) => return Ok((Line::Words(self.texts(words)?), Vec::new())),
        };
        let (variables, words) = match script.fill(self)? {
            Filled::List(words) => return Ok((Line::Words(words), Vec::new())),
            Filled::Text { variables, words } => (variables, words),
        };
        for (name, variable) in self.env.iter() {
            script.check_variable(name, variable.text().unwrap_or_default())?;
        }
        let script =
            ShellScript { text: script.text.clone(), shell: shell.clone(), words, is_secret };
        Ok((Line::Script(script), variables))
    }

    fn texts(&self, templates: &[Template]) -> Result<Vec<String>, Failure> {
        templates.iter().map(|template| template.text(self)).collect()
    }

    fn launcher(&self, program: &Program) -> Result<Vec<String>, Failure> {
        match program.launcher.as_ref().or(self.instance.process.defaults.launcher.as_ref()) {
            Some(words) => self.texts(words),
            None => {
                let word = |word: &String| {
                    let word = self.journal().secrets.borrow().unseal(word).map(String::from);
                    let word = word.map_err(|name| format!("it needs the secret {name}"));
                    let template = word
                        .and_then(|word| Template::parse(&word).map_err(|mistake| mistake.message));
                    template
                        .map_err(|why| Failure::expression(format!("--launcher: {why}")))?
                        .text(self)
                };
                self.runner.run.options.launcher.iter().map(word).collect()
            }
        }
    }

    /// One with no value is unset, in case flowrun itself runs as a step.
    fn variables(
        &self,
        act: &ActiveAttempt,
        Workspace { files, checkpoint, .. }: &Workspace,
    ) -> [(&'static str, Option<OsString>); 12] {
        let text = |text: String| Some(OsString::from(text));
        [
            ("FLOWRUN_RUN_ID", text(self.runner.run.id.clone())),
            ("FLOWRUN_STEP", text(act.key.path())),
            ("FLOWRUN_ATTEMPT", text(self.attempt.to_string())),
            ("FLOWRUN_INSTANCE_ID", text(format!("{:016x}", self.instance.id))),
            ("FLOWRUN_INSTANCE_ITERATION", text(self.instance.iteration.to_string())),
            ("FLOWRUN_INDEX", self.index.map(|index| index.to_string().into())),
            ("FLOWRUN_RESTARTING", act.restarting.then(|| "1".into())),
            ("FLOWRUN_RESTARTABLE", text(u8::from(act.step.restartable).to_string())),
            ("FLOWRUN_IDEMPOTENCY_KEY", text(self.idempotency_key(&act.key))),
            ("FLOWRUN_OUTPUT", Some(files.output.clone().into())),
            ("FLOWRUN_CONTROL", Some(files.control.clone().into())),
            ("FLOWRUN_CHECKPOINT", Some(checkpoint.into())),
        ]
    }
}
