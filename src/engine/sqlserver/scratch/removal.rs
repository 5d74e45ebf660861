//! Takes away all that a selftest made. It ends its runs as a user would, and kills nobody else's session.

use std::time::{Duration, Instant};

use super::{Bystander, Id, Venue, query};
use crate::engine::sqlserver::SqlServer;
use crate::engine::{Engine, Server, Steer, feed};
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(60);

/// The database in which a selftest worked.
#[derive(Clone, Copy)]
pub(super) enum Home<'a> {
    Made,
    Lent(&'a str),
    /// One that is gone, or was not named to this selftest.
    Elsewhere,
}

/// Whether the session's database is empty, or has nothing but what a selftest left.
pub(super) fn holds_only_ours(inside: &mut Bystander) -> Result<bool> {
    let schemas = inside.ask(query::SCHEMAS_IN_USE)?;
    let is_ours = |schema: &String| schema == "herd" || schema.starts_with("selftest");
    let is_marked = inside.ask(query::READ_MARKER)?.iter().any(|id| Id::parse(id).is_some());
    Ok(schemas.is_empty() || (is_marked && schemas.iter().all(is_ours) && !inside.finds(query::OTHER_RUNS)?))
}

/// A session that has been closed takes a moment to go, and until then its database and login are in use.
fn insist(mut attempt: impl FnMut() -> Result<()>) -> Result<()> {
    let started = Instant::now();
    loop {
        match attempt() {
            Err(_) if started.elapsed() < PATIENCE => std::thread::sleep(feed::INTERVAL),
            outcome => return outcome,
        }
    }
}

impl Venue {
    /// The database, or a lent one's marker, goes last. So a removal that is cut short can be taken up again.
    pub(super) fn remove(&mut self, id: &Id, home: Home) -> Result<()> {
        match home {
            Home::Made => self.end_runs(&id.to_string())?,
            Home::Lent(name) => {
                self.end_runs(name)?;
                self.session_in(name)?.run(&id.fill(query::DROP_USER))?;
            }
            Home::Elsewhere => {}
        }
        if self.ids(query::IDS_OF_JOBS)?.contains(id) {
            while self.keeper.finds(&id.fill(query::DELETE_A_JOB))? {}
        }
        if self.ids(query::IDS_OF_LOGINS)?.contains(id) {
            self.session_in("msdb")?.run(&id.fill(query::DROP_USER))?;
            insist(|| self.keeper.run(&id.fill(query::DROP_LOGIN)))?;
        }
        match home {
            Home::Made => {
                // Not every login may do this, and the history of a backup to nowhere does no harm.
                _ = self.keeper.run(&id.fill(query::FORGET_BACKUPS));
                insist(|| self.keeper.run(&id.fill(query::DROP_DATABASE)))
            }
            Home::Lent(name) => self.empty(name),
            Home::Elsewhere => Ok(()),
        }
    }

    /// Returns once there is no schedule, and no run has a worker or a job.
    fn end_runs(&self, database: &str) -> Result<()> {
        let engine = SqlServer::new(self.server.in_database(database))?;
        if !engine.is_installed()? {
            return Ok(());
        }
        let mut inside = self.session_in(database)?;
        if inside.finds(query::OTHER_RUNS)? {
            return Err(Error::Refused(format!(
                "somebody else has launched a run in {database}"
            )));
        }
        let has_jobs = engine.agent_obstacle()?.is_none();
        for schedule in engine.schedules()? {
            insist(|| engine.unschedule(&schedule.name))?;
        }
        insist(|| {
            let mut unsettled = engine.runs(u16::MAX.into(), false)?;
            unsettled.retain(|run| run.status.is_live() || run.workers > 0);
            for run in &unsettled {
                if run.status.is_live() {
                    engine.steer(run.id, &Steer::Abort)?;
                }
                engine.stand_in(run.id)?;
            }
            if has_jobs {
                for orphan in engine.own_orphans(None)? {
                    engine.delete_orphan(&orphan)?;
                }
            }
            if unsettled.is_empty() && !(has_jobs && inside.finds(query::OWN_JOBS)?) {
                Ok(())
            } else {
                Err(Error::Refused("its runs have not ended".into()))
            }
        })
    }

    fn empty(&self, database: &str) -> Result<()> {
        let engine = SqlServer::new(self.server.in_database(database))?;
        if engine.is_installed()? {
            engine.uninstall()?;
        }
        let mut inside = self.session_in(database)?;
        inside.ask(query::DROPS)?.iter().try_for_each(|drop| inside.run(drop))
    }
}
