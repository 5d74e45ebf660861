//! Launching a trial as a schedule's job does.

use chrono::{Datelike, Days, NaiveTime, Utc, WeekdaySet};

use crate::actions::jobs::{self, Agent, Progress, Pursuit};
use crate::actions::schedule;
use crate::engine::Engine;
use crate::error::{Error, Result};
use crate::model::Timetable;
use crate::model::jobs::JobStatus;
use crate::plan::Options;

/// One start of a schedule's job.
pub struct Start {
    agent: Agent,
    pursuit: Pursuit,
}

impl Start {
    /// Schedules the plan and starts its job. That is disabled first, so that it never starts by itself after a crash.
    pub fn of(engine: &dyn Engine, options: &Options) -> Result<Self> {
        let server = engine
            .server()
            .ok_or_else(|| Error::usage("a schedule needs a server"))?;
        let plan = schedule::prepare(engine, server, options)?;
        let days_away = Timetable {
            days: WeekdaySet::single((Utc::now() + Days::new(3)).weekday()),
            at: NaiveTime::MIN,
            every: None,
        };
        server.schedule(&plan, &days_away, false)?;
        let schedules = server.schedules()?;
        let agent = server.agent();
        let name = &schedule::find(engine, &schedules, options)?.job;
        let job = jobs::find(std::slice::from_ref(&agent), name)?.job;
        agent.enable(&job, false)?;
        let pursuit = agent.start(&job, None)?;
        Ok(Self { agent, pursuit })
    }

    /// `None` while the job runs.
    pub fn outcome(&mut self) -> Result<Option<JobStatus>> {
        Ok(match self.agent.pursue(&mut self.pursuit)? {
            Progress::Ended(run) => Some(run.status),
            Progress::Requested | Progress::Running(_) => None,
        })
    }
}
