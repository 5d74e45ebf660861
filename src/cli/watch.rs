//! `sqlherd` alone, `watch` and `wait`

use std::collections::HashMap;
use std::time::Duration;

use super::console::say;
use super::context::{self, Context, Purpose};
use super::parting;
use super::{follow, status};
use crate::engine::Engine;
use crate::error::{Error, Exit, Result};
use crate::model::{ClassicStatus, Liveness};
use crate::plan::DEFAULT_STATUS_TABLE;
use crate::sql::name::ObjectName;
use crate::tui;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  sqlherd watch\n  sqlherd watch 7\n  sqlherd watch --classic")]
#[group(skip)]
pub struct Args {
    /// The run's number [default: the latest]
    pub run: Option<i32>,
    /// Show a classic status table instead [default: dbo.AsyncProcessStatusLog]
    #[arg(
        long,
        value_name = "TABLE",
        num_args = 0..=1,
        default_missing_value = DEFAULT_STATUS_TABLE,
        value_parser = ObjectName::parse,
        conflicts_with = "run"
    )]
    pub classic: Option<ObjectName>,
}

pub fn home(context: &Context) -> Result<Exit> {
    if !context.has_screen {
        return match context.maybe_engine_with_runs(Purpose::Read)? {
            Some(engine) => status::list_in(context, engine.as_ref(), 20),
            None => Err(Error::usage(
                "the home screen needs a terminal. `sqlherd --help` lists the commands, \
                 and `sqlherd demo` shows the product.",
            )),
        };
    }
    let tui::Parting { engine, snapshot } = tui::run(context.maybe_engine_with_runs(Purpose::Read)?, tui::Start::Home)?;
    match (engine, snapshot) {
        (Some(engine), Some(snapshot)) => parting::conclude(context, engine.as_ref(), snapshot).map(drop)?,
        (engine, _) => engine.iter().for_each(|engine| parting::leave(engine.as_ref())),
    }
    Ok(Exit::Success)
}

pub fn run(context: &Context, args: &Args) -> Result<Exit> {
    if let Some(table) = &args.classic {
        let engine = context.engine()?;
        context::server(engine.as_ref(), "--classic")?.classic_log(table)?;
        return if context.has_screen {
            follow::on_screen(&engine, tui::Start::Classic(table.clone()))
                .inspect(|_| parting::leave(engine.as_ref()))
                .map(|_| Exit::Success)
        } else {
            classic_in_lines(engine.as_ref(), table)
        };
    }
    let engine = context.engine_with_runs(Purpose::Read)?;
    let run = context::run_to_read(engine.as_ref(), args.run)?;
    engine.state(run)?;
    // Leaving the screen is how watching ends, and claims nothing about the run.
    follow::to_the_end(context, &engine, run, Vec::new()).map(|exit| {
        if exit == Exit::Interrupted && context.has_screen && !crate::signal::is_raised() {
            Exit::Success
        } else {
            exit
        }
    })
}

pub fn wait(context: &Context, named: Option<i32>) -> Result<Exit> {
    let engine = context.engine_with_runs(Purpose::Read)?;
    let run = context::run_to_read(engine.as_ref(), named)?;
    let last = follow::in_lines(engine.as_ref(), run, None)?;
    parting::conclude(context, engine.as_ref(), last)
}

/// Prints each change until nothing has been running for longer than the classic driver sleeps.
fn classic_in_lines(engine: &dyn Engine, table: &ObjectName) -> Result<Exit> {
    const QUIET_SECONDS: u32 = 5;
    let server = context::server(engine, "--classic")?;
    let mut said = HashMap::new();
    let mut quiet = 0;
    loop {
        let log = server.classic_log(table)?;
        for row in &log.rows {
            let (letter, word) = row.label();
            let line = format!("{letter} {word:9}  {}  {}", row.procedure, row.remark());
            if said.insert(row.procedure.clone(), line.clone()).as_ref() != Some(&line) {
                say(line.trim_end());
            }
        }
        let is_running = log
            .rows
            .iter()
            .any(|row| matches!(&row.status, ClassicStatus::Running(liveness) if *liveness != Liveness::Dead));
        quiet = if is_running { 0 } else { quiet + 1 };
        if quiet > QUIET_SECONDS {
            return Ok(if log.rows.iter().all(|row| row.status == ClassicStatus::Succeeded) {
                Exit::Success
            } else {
                Exit::TasksFailed
            });
        }
        std::thread::sleep(Duration::from_secs(1));
    }
}
