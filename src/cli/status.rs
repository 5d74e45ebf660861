//! `sqlherd status` and `runs`

use super::console::{self, say};
use super::context::{self, Context, Purpose};
use super::watch;
use crate::engine::{Engine, feed};
use crate::error::{Error, Exit, Result};
use crate::report::{csv, json, plain};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  sqlherd status 7 --json\n  sqlherd status --csv > log.csv\n  sqlherd status 7 \
                  --task 'backfill 03*'\n  sqlherd status --classic"
)]
pub struct Args {
    #[command(flatten)]
    what: watch::Args,
    /// Print CSV
    #[arg(long)]
    csv: bool,
    /// Print each attempt of the tasks that match, with the SQL that it ran
    #[arg(long, value_name = "GLOB", conflicts_with_all = ["csv", "classic"])]
    task: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    /// How many to list, besides those that are live
    #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
    limit: u32,
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    if args.csv && context.json {
        return Err(Error::usage("give --csv or --json, not both"));
    }
    if let Some(table) = &args.what.classic {
        let engine = context.engine()?;
        let log = context::server(engine.as_ref(), "--classic")?.classic_log(table)?;
        if log.rows.is_empty() {
            console::say("The status table has no rows.");
        }
        console::print(|out| match (context.json, args.csv) {
            (true, _) => json::classic(out, &log),
            (_, true) => csv::classic(out, &log),
            _ => plain::classic(out, &log),
        })?;
    } else {
        let engine = context.engine_with_runs(Purpose::Read)?;
        let snapshot = feed::attach(engine.as_ref(), context::run_to_read(engine.as_ref(), args.what.run)?)?;
        if let Some(name) = &args.task {
            let detail = |no| engine.detail(snapshot.run.id, no).map(|detail| (no, detail));
            let tasks = context::tasks_named(&snapshot, name)?
                .0
                .into_iter()
                .map(detail)
                .collect::<Result<Vec<_>>>()?;
            console::print(|out| {
                if context.json {
                    json::attempts(out, &snapshot, &tasks)
                } else {
                    plain::attempts(out, &snapshot, &tasks)
                }
            })?;
            return Ok(Exit::Success);
        }
        let bad_rows = feed::bad_rows(engine.as_ref(), &snapshot)?;
        console::print(|out| match (context.json, args.csv) {
            (true, _) => json::run(out, &snapshot, &bad_rows),
            (_, true) => csv::run(out, &snapshot),
            _ => plain::run(out, &snapshot, &bad_rows),
        })?;
    }
    Ok(Exit::Success)
}

pub fn list(context: &Context, args: &ListArgs) -> Result<Exit> {
    list_in(context, context.engine_with_runs(Purpose::Read)?.as_ref(), args.limit)
}

pub fn list_in(context: &Context, engine: &dyn Engine, limit: u32) -> Result<Exit> {
    let runs = feed::runs(engine, limit)?;
    if runs.is_empty() {
        say(context::no_runs(engine)?);
    }
    if context.json || !runs.is_empty() {
        console::print(|out| {
            if context.json {
                json::runs(out, &runs)
            } else {
                plain::runs(out, &runs)
            }
        })?;
    }
    Ok(Exit::Success)
}
