//! Plays one trial on one host, by the paths that the commands take.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::scheduled;
use super::trial::{Check, Step, Trial};
use super::verdict::{differences, nameless};
use crate::actions::launch::{self, Choices};
use crate::actions::{rerun, steer};
use crate::connect;
use crate::engine::sqlserver::Bystander;
use crate::engine::{Engine, Retry, Schema, Since, Steer, feed};
use crate::error::Error;
use crate::model::jobs::JobStatus;
use crate::model::{RunId, SessionMark, Snapshot, Status, TaskNo, Via};
use crate::sql::lexer;
use crate::{signal, text};

/// For one step.
const PATIENCE: Duration = Duration::from_secs(75);
const POLL: Duration = Duration::from_millis(100);

/// Why a trial did not come to its checks.
pub enum Halt {
    /// The server or login cannot do it.
    Unable(String),
    /// The server said no to a statement.
    Denied(String),
    /// A query that must return a row found none.
    Unmet,
    Broken(String),
    Interrupted,
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        match error {
            Error::Server(_) => Self::Denied(nameless(&error)),
            _ => Self::Broken(nameless(&error)),
        }
    }
}

impl Halt {
    fn during(self, what: &str) -> Self {
        match self {
            Self::Denied(why) | Self::Broken(why) => Self::Broken(format!("it broke off at {what}: {why}")),
            Self::Unmet => Self::Broken(format!("it broke off at {what}: the query found nothing")),
            other => other,
        }
    }
}

type Played<T = ()> = Result<T, Halt>;

/// A login, and an engine that has it.
pub struct Launcher {
    pub server: connect::Server,
    pub engine: Arc<dyn Engine>,
    /// Why its runs cannot go through Agent.
    pub agent_obstacle: Option<String>,
}

pub struct Stage<'a> {
    pub trial: &'a Trial,
    pub launcher: &'a Launcher,
    pub via: Via,
    /// The trial's schema, which is its plan's name too.
    pub schema: &'a str,
    /// A session of the login that runs the selftest.
    pub observer: Bystander,
    /// A session of the launcher.
    pub application: Option<Bystander>,
    pub run: RunId,
}

impl Stage<'_> {
    /// Gives the differences that each check found.
    pub fn play(mut self, common: &str) -> Played<Vec<Vec<String>>> {
        let trial = self.trial;
        let mut batches = [common, &trial.setup].into_iter().flat_map(|sql| sql.split("\nGO\n"));
        let set_up = batches.try_for_each(|batch| self.observer.run(batch));
        set_up.map_err(|error| Halt::from(error).during("its set-up"))?;
        for need in &trial.needs {
            match need.steps.iter().try_for_each(|step| self.take(step)) {
                Err(Halt::Unmet) => return Err(Halt::Unable(need.or.clone())),
                Err(Halt::Denied(why)) => return Err(Halt::Unable(format!("{} ({why})", need.or))),
                tried => tried.map_err(|halt| halt.during("a probe"))?,
            }
        }
        self.take_all(&trial.before)?;
        let start = self.begin().map_err(|halt| halt.during("its launch"))?;
        self.take_all(&trial.steps)?;
        self.take(&Step::End).map_err(|halt| halt.during("the run's end"))?;
        self.application = None;
        let job = start.map(|mut start| patiently(|| Ok(start.outcome()?)));
        let job = job.transpose().map_err(|halt| halt.during("its job's end"))?;
        self.judge(job).map_err(|halt| halt.during("its checks"))
    }

    fn engine(&self) -> &dyn Engine {
        self.launcher.engine.as_ref()
    }

    /// Sets its run going, and gives the start of the job that has done so.
    fn begin(&mut self) -> Played<Option<scheduled::Start>> {
        if !self.trial.is_scheduled {
            self.run = self.launch()?;
            return Ok(None);
        }
        let folder = tempfile::tempdir().map_err(Error::from)?;
        let options = self.trial.write_plan(folder.path(), self.schema)?;
        let start = scheduled::Start::of(self.engine(), &options)?;
        self.run = patiently(|| Ok(self.engine().runs_of_plan(self.schema)?.first().map(|run| run.id)))?;
        Ok(Some(start))
    }

    fn launch(&self) -> Result<RunId, Error> {
        let folder = tempfile::tempdir()?;
        let options = self.trial.write_plan(folder.path(), self.schema)?;
        let choices = Choices {
            via: Some(self.via),
            ..Choices::default()
        };
        let draft = launch::prepare(Some(self.engine()), &options, &choices)?;
        launch::start(self.engine(), &draft.spec, &choices, Schema::Current).map(|(run, _)| run)
    }

    fn judge(&mut self, job: Option<JobStatus>) -> Played<Vec<Vec<String>>> {
        let snapshot = self.engine().snapshot(self.run)?;
        let ledger = self.observer.ask(&format!("SELECT name FROM {}.ledger", self.schema))?;
        let checks = &self.trial.checks;
        let mut judge = |check: &Check| {
            let mut found = differences(check, &snapshot, &ledger);
            if let Some(sql) = &check.holds
                && !self.finds(sql)?
            {
                found.push("the data is not as it should be".into());
            }
            let outcome = text::maybe(job);
            let wanted = check.job.as_ref().filter(|wanted| **wanted != outcome);
            found.extend(wanted.map(|wanted| format!("the job's outcome is `{outcome}`, not `{wanted}`")));
            Ok(found)
        };
        checks.iter().map(&mut judge).collect()
    }

    fn take_all(&mut self, steps: &[Step]) -> Played {
        (1..).zip(steps).try_for_each(|(number, step)| {
            let taken = self.take(step);
            taken.map_err(|halt| halt.during(&format!("step {number}, `{}`", step.into_str())))
        })
    }

    fn take(&mut self, step: &Step) -> Played {
        match step {
            _ if signal::is_raised() => Err(Halt::Interrupted),
            Step::Sql(sql) => self.finds(sql).map(drop),
            Step::Application(sql) => Ok(self.application()?.run(sql)?),
            Step::Holds(sql) => self.finds(sql)?.then_some(()).ok_or(Halt::Unmet),
            Step::Until(sql) => self.wait(|stage, _| Ok(stage.finds(sql)?.then_some(()))),
            Step::Running(name) => self.awaits(name, |status| status == Status::Running),
            Step::Ended(name) => self.awaits(name, Status::has_ended),
            Step::Kill(name) => {
                let snapshot = self.engine().snapshot(self.run)?;
                self.give(Steer::Kill(snapshot.as_seen([number_of(&snapshot, name)?])))
            }
            Step::Retry(name) => self.retry(name),
            Step::Pause => self.give(Steer::Pause),
            Step::Resume => self.give(Steer::Resume(Some(self.via))),
            Step::KillBlocker => {
                let mark = self.wait(|stage, _| stage.application_as_blocker())?;
                Ok(steer::kill_blocker(self.engine(), self.run, &mark).map(drop)?)
            }
            Step::Clean => self.clean(),
            Step::LaunchAgain => match self.launch() {
                Ok(_) | Err(Error::Usage(_)) => Ok(()),
                Err(error) => Err(error.into()),
            },
            Step::End => self.wait(|_, snapshot| Ok((!snapshot.run.status.is_live()).then_some(()))),
        }
    }

    fn finds(&mut self, sql: &str) -> Played<bool> {
        let sql = lexer::substitute(sql, &[("@run", &self.run.to_string())]);
        Ok(self.observer.finds(&sql)?)
    }

    fn application(&mut self) -> Played<&mut Bystander> {
        let open = || Bystander::open(&self.launcher.server);
        let application = self.application.take().map_or_else(open, Ok)?;
        Ok(self.application.insert(application))
    }

    /// No other session is ever taken for the blocker. The application is open before the look and answers after it,
    /// so its id cannot have been another's then.
    fn application_as_blocker(&mut self) -> Played<Option<SessionMark>> {
        self.application()?;
        let chains = self.engine().sight(self.run)?.chains;
        let own = self.application()?.ask("SELECT @@SPID")?.concat();
        let mut heads = chains.iter().filter_map(|chain| chain.links.first()?.who.mark.clone());
        Ok(heads.find(|mark| mark.session.to_string() == own))
    }

    fn give(&self, mut order: Steer) -> Played {
        Ok(steer::give(self.engine(), self.run, &mut order).map(drop)?)
    }

    fn retry(&self, name: &str) -> Played {
        let snapshot = self.engine().snapshot(self.run)?;
        let (needs, chosen) = (self.engine().needs(self.run)?, vec![number_of(&snapshot, name)?]);
        let request = rerun::Request::of(&snapshot, &needs, chosen, rerun::Basis::AsLaunched);
        self.give(Steer::Retry(Retry {
            via: Some(self.via),
            ..rerun::prepare(self.engine(), &snapshot, &request)?.retry
        }))
    }

    fn clean(&self) -> Played {
        for server in self.engine().server().iter() {
            for orphan in server.orphans()?.iter().filter(|orphan| !orphan.is_classic) {
                server.delete_orphan(orphan)?;
            }
        }
        Ok(())
    }

    fn awaits(&mut self, name: &str, is_awaited: fn(Status) -> bool) -> Played {
        self.wait(|_, snapshot| Ok(is_awaited(snapshot.task(number_of(snapshot, name)?).status).then_some(())))
    }

    /// Follows the run as a watcher does, until `look` gives something.
    fn wait<T>(&mut self, look: impl Fn(&mut Self, &Snapshot) -> Played<Option<T>>) -> Played<T> {
        let mut snapshot = self.engine().snapshot(self.run)?;
        patiently(|| {
            snapshot.apply(feed::poll(self.engine(), self.run, Since::Change(snapshot.run.change))?);
            match look(self, &snapshot)? {
                None if !snapshot.run.status.is_live() => Err(Halt::Broken(ended_early(&snapshot))),
                found => Ok(found),
            }
        })
    }
}

/// Looks until there is something.
fn patiently<T>(mut look: impl FnMut() -> Played<Option<T>>) -> Played<T> {
    let started = Instant::now();
    loop {
        match look()? {
            Some(found) => return Ok(found),
            None if signal::is_raised() => return Err(Halt::Interrupted),
            None if started.elapsed() > PATIENCE => return Err(Halt::Broken("it did not come in time".into())),
            None => std::thread::sleep(POLL),
        }
    }
}

fn number_of(snapshot: &Snapshot, name: &str) -> Played<TaskNo> {
    let task = snapshot.tasks().iter().find(|task| task.name == name);
    task.map(|task| task.no)
        .ok_or_else(|| Halt::Broken(format!("there is no task `{name}`")))
}

fn ended_early(snapshot: &Snapshot) -> String {
    let mut attempts = snapshot.tasks().iter().flat_map(|task| snapshot.attempts(task.no));
    match attempts.find_map(|attempt| attempt.error.clone()) {
        Some(error) => format!("the run had ended ({})", nameless(&Error::Server(error))),
        None => "the run had ended".into(),
    }
}
