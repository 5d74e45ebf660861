//! SQL Server. The run lives in the `herd` schema, whose procedures in `sql/sqlserver` hold all its
//! rules; this side stores plans, passes on orders, and hosts workers where Agent does not.

mod activity;
mod bad_rows;
mod bystander;
mod catalog;
mod changes;
mod classic;
mod classic_jobs;
mod doctor;
mod host;
pub mod jobs;
mod keys;
pub mod local;
mod loggers;
mod mail;
mod messages;
mod pool;
mod render;
mod schedule;
pub mod schema;
pub mod scratch;
mod script;
mod session;
mod steer;
mod store;
mod values;
mod walk;
mod worker;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use self::bystander::Bystander;
use self::host::Hosts;
pub use self::messages::collector as message_collector;
use self::pool::Pool;
use self::session::{Call, Patience};
use super::record::{self, Record};
use super::{ClassicOrder, Engine, Finding, Found, Reply, Schema, Server, Since, Steer, no_such_run};
use crate::connect;
use crate::engine::queries::sqlserver_log as log_query;
use crate::engine::queries::sqlserver_server as server_query;
use crate::error::{Error, Result};
use crate::model::{
    BadRow, Changes, ClassicLog, JobId, Needs, Origin, Orphan, Recipe, Run, RunId, RunSpec, Schedule, SessionMark,
    Sight, Site, TaskDetail, TaskNo, Timetable, Via, Waited,
};
use crate::plan::{Reach, StoredPlan};
use crate::sql::Dialect;
use crate::sql::name::ObjectName;
use crate::text::Fold;

/// What `sp_start_job` and `sp_stop_job` send the client when Agent refuses, whatever T-SQL does about it.
const AGENT_REFUSED: i32 = 22022;

pub struct SqlServer {
    pool: Arc<Pool>,
    hosts: Hosts,
    is_checked: AtomicBool,
}

impl SqlServer {
    pub fn new(server: connect::Server) -> Result<Self> {
        let pool = Arc::new(Pool::new(server)?);
        Ok(Self {
            hosts: Hosts::new(pool.clone()),
            pool,
            is_checked: AtomicBool::new(false),
        })
    }

    /// The pool, once the schema is known to be there.
    fn log(&self) -> Result<&Pool> {
        if self.is_checked.load(Ordering::Relaxed) || self.is_installed()? {
            Ok(&self.pool)
        } else {
            Err(Error::NotInstalled(self.place()))
        }
    }

    fn run(&self, run: RunId) -> Result<Run> {
        let rows = self.log()?.rows(log_query::RUN, &[&run.0])?;
        record::run(rows.first().ok_or_else(|| no_such_run(run, &self.place()))?)
    }

    fn own_orphans(&self, only: Option<&JobId>) -> Result<Vec<Orphan>> {
        let mut call = Call::new("herd.list_orphans");
        if let Some(job) = only {
            call = call.with("@job_id", job.0.clone()).with("@deletes", true);
        }
        let orphan = |row: &tiberius::Row| {
            Ok(Orphan {
                job: JobId(row.text("job_id")?),
                name: row.text("name")?,
                is_classic: false,
                run: row.maybe_number("run_id")?.map(RunId),
                age: Duration::from_secs(row.number("age_seconds").unwrap_or(0)),
                error: row.maybe_text("error_message")?,
            })
        };
        self.pool.call(&call)?.rows.iter().map(orphan).collect()
    }
}

impl Engine for SqlServer {
    fn dialect(&self) -> Dialect {
        Dialect::TSql
    }

    fn place(&self) -> String {
        self.pool.place()
    }

    fn schema(&self) -> Result<Schema> {
        let row = self.pool.row(log_query::VERSION, &[])?;
        self.pool.name_database(row.text("database_name")?);
        let found = Schema::of_version(row.maybe_number("version")?, &self.place())?;
        self.is_checked.store(found.is_readable(), Ordering::Relaxed);
        if found != Schema::Current {
            return Ok(found);
        }
        let modules = self.pool.row(log_query::MODULES, &[])?;
        let is_stale = schema::are_modules_stale(&modules.text("module_hash")?, &modules.text("program_version")?);
        Ok(if is_stale {
            Schema::StaleModules
        } else {
            Schema::Current
        })
    }

    fn install(&self) -> Result<()> {
        self.schema()?;
        self.pool
            .change(async |session| session.batch(&schema::install_script()).await.map(drop))
    }

    fn uninstall(&self) -> Result<()> {
        self.log()?;
        if self.agent_obstacle()?.is_none() && !self.own_orphans(None)?.is_empty() {
            return Err(Error::Refused(
                "jobs of sqlherd are left in msdb, \
                                       and could not be found without the schema. Run `sqlherd clean` first."
                    .into(),
            ));
        }
        self.is_checked.store(false, Ordering::Relaxed);
        self.pool
            .change(async |session| session.batch(&schema::uninstall_script()).await.map(drop))
    }

    fn prunable(&self, age: Duration) -> Result<Vec<RunId>> {
        // A century keeps DATEADD within its range.
        let minutes = age.as_secs().div_ceil(60).min(100 * 365 * 24 * 60) as i32;
        self.log()?
            .rows(log_query::PRUNABLE, &[&minutes])?
            .iter()
            .map(|row| row.number("run_id").map(RunId))
            .collect()
    }

    fn prune(&self, run: RunId) -> Result<bool> {
        Ok(self
            .log()?
            .call(&Call::new("herd.prune_run").with("@run_id", run.0).out("@count"))?
            .output("@count")
            == 1)
    }

    fn doctor(&self, workers: u32) -> Result<Vec<Finding>> {
        self.examine(workers)
    }

    fn is_local(&self) -> bool {
        false
    }

    fn sites(&self, reach: &Reach) -> Result<Found> {
        if reach.databases.is_empty() {
            return Ok(Found::only(Site::default()));
        }
        let site = |name| Site {
            database: Some(name),
            is_chosen: true,
            ..Site::default()
        };
        let names = self
            .pool
            .read(Patience::Poll, async |session| local::databases(session, reach).await)?;
        Ok(Found::of(names.into_iter().map(site).collect(), &[], reach))
    }

    fn gives_scripts_to_agent(&self, via: Option<Via>) -> Result<bool> {
        let is_agent = if via.is_some() {
            via == Some(Via::Agent)
        } else {
            self.agent_obstacle()?.is_none()
        };
        if is_agent
            && self.schema()? == Schema::Current
            && self.pool.row(log_query::AGENT_VERDICT, &[])?.flag("goes_on")?
        {
            return Err(Error::usage(
                "this server's Agent goes on after a batch that fails, so scripts need `--via direct`",
            ));
        }
        Ok(is_agent)
    }

    fn launch(&self, spec: &RunSpec, via: Option<Via>) -> Result<(RunId, Reply)> {
        self.store_and_start(spec, via)
    }

    fn steer(&self, run: RunId, order: &Steer) -> Result<Reply> {
        self.give(run, order)
    }

    fn stand_in(&self, run: RunId) -> Result<bool> {
        if self.hosted().contains(&run) {
            return Ok(false);
        }
        match self.log()?.call(
            &Call::new("herd.stand_in_for_supervisor")
                .with("@run_id", run.0)
                .out("@awaits_outcome"),
        ) {
            Err(Error::Server(error)) if error.number == Some(AGENT_REFUSED) => Ok(true),
            answer => Ok(answer?.output("@awaits_outcome") == 1),
        }
    }

    fn hosted(&self) -> Vec<RunId> {
        self.hosts.hosted()
    }

    fn runs(&self, limit: u32, only_mine: bool) -> Result<Vec<Run>> {
        let limit = i32::try_from(limit).unwrap_or(i32::MAX);
        self.log()?
            .rows(log_query::RUNS, &[&limit, &only_mine])?
            .iter()
            .map(record::run)
            .collect()
    }

    fn runs_of_plan(&self, name: &str) -> Result<Vec<Run>> {
        self.log()?
            .rows(log_query::RUNS_OF_PLAN, &[&name])?
            .iter()
            .map(record::run)
            .collect()
    }

    fn origin(&self, run: RunId) -> Result<Option<Origin>> {
        record::from_json(&self.log()?.row(log_query::ORIGIN, &[&run.0])?, "origin")
    }

    fn entry_names(&self, run: RunId) -> Result<Vec<String>> {
        let rows = self.log()?.rows(log_query::ENTRY_NAMES, &[&run.0])?;
        record::entry_names(rows.first().ok_or_else(|| no_such_run(run, &self.place()))?)
    }

    fn recipes(&self, run: RunId, with_succeeded: bool) -> Result<HashMap<TaskNo, Recipe>> {
        self.log()?.read(Patience::Endless, async |session| {
            let mut recipes = HashMap::new();
            let take = |row| record::add_recipe(&mut recipes, &row);
            session
                .each(log_query::RECIPES, &[&run.0, &with_succeeded], take)
                .await?;
            Ok(recipes)
        })
    }

    fn changes(&self, run: RunId, since: Since) -> Result<Changes> {
        changes::read(self.log()?, run, since)?.ok_or_else(|| no_such_run(run, &self.place()))
    }

    fn bad_rows(&self, run: RunId) -> Result<Vec<BadRow>> {
        bad_rows::read(self.log()?, run, None)
    }

    fn needs(&self, run: RunId) -> Result<Needs> {
        self.log()?.read(Patience::Endless, async |session| {
            let mut links = Vec::new();
            session
                .each(log_query::LINKS, &[&run.0], |row| {
                    record::link(&row).map(|link| links.push(link))
                })
                .await?;
            Ok(Needs::from_links(links))
        })
    }

    fn detail(&self, run: RunId, task: TaskNo) -> Result<TaskDetail> {
        let [work, locks, texts] = self.log()?.results(log_query::DETAIL, &[&run.0, &task.0])?;
        let work = work.first().ok_or_else(|| no_such_run(run, &self.place()))?;
        let is_walk = work.flag("is_walk")?;
        let bad_rows = is_walk.then(|| bad_rows::read(&self.pool, run, Some(task)));
        Ok(TaskDetail {
            locks: locks.iter().map(record::lock).collect::<Result<_>>()?,
            earlier_texts: texts.iter().map(record::earlier_text).collect::<Result<_>>()?,
            is_walk,
            // Only a worker can read a walk's binding, which has no values yet.
            binding: work.maybe_text("binding")?.filter(|_| !is_walk),
            bad_rows: bad_rows.transpose()?.unwrap_or_default(),
            ..record::detail(work)?
        })
    }

    fn sight(&self, run: RunId) -> Result<Sight> {
        self.read_sight(run)
    }

    fn waits(&self, run: RunId) -> Result<Vec<Waited>> {
        self.read_waits(run)
    }

    fn kill_blocker(&self, run: RunId, mark: &SessionMark) -> Result<Option<String>> {
        self.kill_for_run(run, mark)
    }

    fn server(&self) -> Option<&dyn Server> {
        Some(self)
    }
}

impl Server for SqlServer {
    fn databases(&self) -> Result<Vec<String>> {
        let rows = self.pool.rows(catalog::query::OPEN_DATABASES, &[])?;
        let mut names = rows.iter().map(|row| row.text("name")).collect::<Result<Vec<_>>>()?;
        names.sort_by_cached_key(|name| name.folded());
        Ok(names)
    }

    fn in_database(&self, name: &str) -> Result<Arc<dyn Engine>> {
        Ok(Arc::new(Self::new(self.pool.server.in_database(name))?))
    }

    fn agent(&self) -> jobs::Agent {
        let Pool { runtime, server, .. } = &*self.pool;
        jobs::Agent::new(server.address.to_string(), runtime.clone(), server.clone())
    }

    fn other_databases(&self) -> Result<Vec<String>> {
        self.databases_with_runs()
    }

    fn procedures(&self) -> Result<Vec<(String, String)>> {
        self.pool
            .rows(catalog::query::PROCEDURES, &[])?
            .iter()
            .map(|row| Ok((row.text("schema_name")?, row.text("name")?)))
            .collect()
    }

    fn agent_obstacle(&self) -> Result<Option<String>> {
        if !self.facts()?.has_agent() {
            return Ok(Some("This edition of SQL Server has no Agent".into()));
        }
        let is_allowed = self.pool.rows_if_allowed(server_query::AGENT_RIGHTS)?.is_some();
        Ok((!is_allowed).then(|| "This login may not create Agent jobs (`sqlherd doctor` has the GRANT)".into()))
    }

    fn is_agent_stopped(&self) -> Result<bool> {
        Ok(self.is_agent_running(&self.facts()?)? == Some(false))
    }

    fn schedules(&self) -> Result<Vec<Schedule>> {
        self.read_schedules()
    }

    fn schedule(&self, plan: &StoredPlan, timetable: &Timetable, is_afresh: bool) -> Result<Option<RunId>> {
        self.save_schedule(plan, timetable, is_afresh)
    }

    fn unschedule(&self, name: &str) -> Result<()> {
        let remove = Call::new("herd.remove_schedule").with("@name", name.to_owned());
        self.log()?.call(&remove).map(drop)
    }

    fn orphans(&self) -> Result<Vec<Orphan>> {
        if !self.facts()?.has_agent() {
            return Ok(Vec::new());
        }
        let own = if self.is_installed()? {
            self.own_orphans(None)?
        } else {
            Vec::new()
        };
        Ok([own, classic_jobs::orphans(&self.pool)?].concat())
    }

    fn delete_orphan(&self, orphan: &Orphan) -> Result<bool> {
        if orphan.is_classic {
            classic_jobs::delete(&self.pool, &orphan.job)
        } else {
            Ok(!self.own_orphans(Some(&orphan.job))?.is_empty())
        }
    }

    fn classic_log(&self, table: &ObjectName) -> Result<ClassicLog> {
        classic::read(self, table)
    }

    fn steer_classic(&self, table: &ObjectName, procedure: &str, order: &ClassicOrder) -> Result<()> {
        classic::steer(self, table, procedure, order)
    }
}
