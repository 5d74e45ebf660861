//! `sqlherd retry`

use std::collections::BTreeSet;

use super::console::say;
use super::context::{self, Context, Purpose};
use super::parting;
use super::run::Hosting;
use super::{correction, follow};
use crate::actions::rerun::{self, Request};
use crate::actions::steer;
use crate::engine::{Retry, Steer, feed};
use crate::error::{Error, Exit, Result};
use crate::model::{Snapshot, Status, TaskNo};
use crate::text;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  sqlherd retry                      all that did not succeed in your latest run
  sqlherd retry 7 'dbo.Check*'       some tasks of run 7, and those skipped because of them
  sqlherd retry 7 --as-launched      with the SQL that was launched, though the plan has changed
  sqlherd retry 7 --in-chunk 2 --again")]
pub struct Args {
    /// The run's number [default: your latest], then names or globs of tasks [default: all]
    #[arg(value_name = "RUN|TASK")]
    words: Vec<String>,
    /// Only the tasks of this chunk
    #[arg(long, value_name = "N")]
    in_chunk: Option<u32>,
    /// Re-run tasks that succeeded too, in this run or a later one
    #[arg(long)]
    again: bool,
    #[command(flatten)]
    correction: correction::Args,
    #[command(flatten)]
    hosting: Hosting,
}

pub fn run(context: &Context, mut args: Args) -> Result<Exit> {
    let engine = context.engine_with_runs(Purpose::Change)?;
    let via = args.hosting.via(context)?;
    let named = args.words.first().and_then(|first| first.parse().ok());
    args.words.drain(..usize::from(named.is_some()));
    let run = context.run_to_change(engine.as_ref(), named, false)?;
    let snapshot = feed::attach(engine.as_ref(), run)?;
    let chosen = choose(&snapshot, &args)?;
    let mut notices = Vec::new();
    if chosen.is_empty() {
        say(format_args!("Nothing in run {run} needs to be re-run."));
    } else {
        let partial = chosen
            .iter()
            .filter(|&&no| snapshot.may_have_committed(no))
            .map(|&no| &snapshot.task(no).name);
        notices.extend(
            Some(text::list(partial, 5))
                .filter(|names| !names.is_empty())
                .map(|names| format!("These were cut short, and may have committed part of their work: {names}.")),
        );
        let request = Request::of(&snapshot, &engine.needs(run)?, chosen, args.correction.basis());
        let request = Request {
            is_again: args.again,
            ..request
        };
        let prepared = rerun::prepare(engine.as_ref(), &snapshot, &request)?;
        correction::confirm(context, &prepared)?;
        notices.extend(prepared.notices);
        let reply = steer::give(engine.as_ref(), run, &mut Steer::Retry(Retry { via, ..prepared.retry }))?;
        say(match reply.tasks {
            0 => format!("Somebody else has just re-run those tasks of run {run}."),
            count => format!("Re-running {} of run {run}.", text::count(count, "task")),
        });
        notices.extend(reply.notice);
    }
    if snapshot.run.status == crate::model::RunStatus::Paused && !snapshot.run.is_out_of_window() {
        notices.push(format!(
            "The run is paused, so nothing starts until `{}`.",
            context.command("resume", run)
        ));
    }
    let before = snapshot.run.clone();
    drop(snapshot);
    if args.hosting.detach {
        parting::detach(context, &engine, run, notices)
    } else {
        follow::again(context, &engine, &before, notices)
    }
}

fn choose(snapshot: &Snapshot, args: &Args) -> Result<Vec<TaskNo>> {
    let status = |no: &TaskNo| snapshot.task(*no).status;
    let mut chosen: BTreeSet<_> = snapshot
        .tasks()
        .iter()
        .map(|task| task.no)
        .filter(|_| args.words.is_empty())
        .collect();
    for name in &args.words {
        let (tasks, is_glob) = context::tasks_named(snapshot, name)?;
        match tasks.first().map(status).filter(|_| !is_glob) {
            Some(Status::Succeeded) if !args.again && snapshot.task(tasks[0]).is_done() => {
                return Err(Error::usage(format!(
                    "`{name}` succeeded. To run it a second time, add --again."
                )));
            }
            Some(unended) if !unended.has_ended() => {
                return Err(Error::usage(format!(
                    "`{name}` is {unended}, so it cannot be re-run yet"
                )));
            }
            _ => chosen.extend(tasks),
        }
    }
    if let Some(chunk) = args.in_chunk {
        let members: BTreeSet<_> = snapshot.in_chunk(chunk).into_iter().collect();
        if members.is_empty() {
            return Err(Error::usage(format!("run {} has no chunk {chunk}", snapshot.run.id)));
        }
        chosen.retain(|no| members.contains(no));
    }
    Ok(chosen
        .into_iter()
        .filter(|no| status(no).has_ended() && (args.again || !snapshot.task(*no).is_done()))
        .collect())
}
