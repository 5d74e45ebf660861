//! `sqlherd pause`, `resume`, `stop`, `abort` and `resize`

use std::sync::Arc;

use super::console::say;
use super::context::{Context, Purpose};
use super::{correction, follow};
use crate::actions::rerun::{self, Request};
use crate::actions::steer;
use crate::engine::{Engine, Steer, feed};
use crate::error::{Exit, Result};
use crate::model::Run;
use crate::text;

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The run's number [default: the latest; to change one, your own latest]
    pub run: Option<i32>,
}

#[derive(Debug, clap::Args)]
pub struct ResumeArgs {
    #[command(flatten)]
    pub which: Which,
    #[command(flatten)]
    correction: correction::Args,
}

#[derive(Debug, clap::Args)]
pub struct ResizeArgs {
    /// The run's number
    pub run: i32,
    /// How many tasks may run at once
    #[arg(value_name = "N", value_parser = super::workers())]
    pub workers: u32,
}

pub fn resume(context: &Context, args: &ResumeArgs) -> Result<Exit> {
    let engine = context.engine_with_runs(Purpose::Change)?;
    let run = context.run_to_change(engine.as_ref(), args.which.run, true)?;
    let snapshot = engine.snapshot(run)?;
    let request = Request {
        basis: args.correction.basis(),
        ..Request::default()
    };
    let prepared = rerun::prepare(engine.as_ref(), &snapshot, &request)?;
    let before = snapshot.run.clone();
    drop(snapshot);
    correction::confirm(context, &prepared)?;
    prepared.notices.iter().for_each(say);
    let reply = rerun::resume(engine.as_ref(), run, prepared.retry.corrections, context.via)?;
    say(format_args!("Run {run} goes on."));
    see_through(context, &engine, &before, reply.notice)
}

pub fn run(context: &Context, named: Option<i32>, mut order: Steer) -> Result<Exit> {
    let engine = context.engine_with_runs(Purpose::Change)?;
    let run = context.run_to_change(engine.as_ref(), named, true)?;
    let before = engine.state(run)?;
    if order == Steer::Abort && named.is_none() && before.status.is_live() {
        context.confirm(&format!(
            "Abort run {run} ({}), killing {}?",
            before.name,
            text::count(before.busy, "running task")
        ))?;
    }
    let reply = steer::give(engine.as_ref(), run, &mut order)?;
    let running = text::count(before.busy, "running task");
    say(match order {
        Steer::Pause => {
            format!(
                "Run {run} is paused; {running} will finish. To go on: {}",
                context.command("resume", run)
            )
        }
        Steer::Stop => format!(
            "Run {run} is stopped: {} skipped, and {running} left to finish.",
            text::count(before.pending, "task")
        ),
        Steer::Abort => format!(
            "Run {run} is aborted: {} skipped, and {running} being killed.",
            text::count(before.pending, "task")
        ),
        Steer::Resize(workers) => format!("Run {run} now runs at most {} at a time.", text::count(workers, "task")),
        _ => format!("Run {run} goes on."),
    });
    see_through(context, &engine, &before, reply.notice)
}

/// Workers that are this program's own need it to stay.
fn see_through(context: &Context, engine: &Arc<dyn Engine>, before: &Run, notice: Option<String>) -> Result<Exit> {
    if engine.hosted().contains(&before.id) {
        return follow::again(context, engine, before, notice.into_iter().collect());
    }
    feed::close_dead_attempts(engine.as_ref(), before.id)?;
    Ok(Exit::Success)
}
