//! Leaving a run safely, and saying how it stands.

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::console::{self, say};
use super::context::Context;
use super::follow::{patiently, see_out, to_the_end};
use crate::actions::hosting;
use crate::engine::{Engine, Since, feed};
use crate::error::{Exit, Result};
use crate::model::{Changes, RunId, RunStatus, Snapshot};
use crate::report::morning::NextStep;
use crate::report::{json, plain};

/// How long an ended run's jobs and connections are given to be cleared away.
pub const TIDY_PATIENCE: Duration = Duration::from_secs(15);
const BAD_ROWS_SHOWN: usize = 20;

pub fn leave(engine: &dyn Engine) {
    hosting::leave(engine, TIDY_PATIENCE, |run| {
        say(format_args!(
            "Aborting run {run}, which cannot go on without this program."
        ));
    });
}

/// Leaves, says how the run stands and what can be done next, and gives its exit status.
pub fn conclude(context: &Context, engine: &dyn Engine, snapshot: Snapshot) -> Result<Exit> {
    let mut snapshot = see_out(engine, snapshot).inspect_err(|_| leave(engine))?;
    let id = snapshot.run.id;
    let was_active = snapshot.run.is_active();
    let asked = Instant::now();
    let is_hosted = engine.hosted().contains(&id);
    leave(engine);
    let mut pace = feed::Pace::default();
    // A script that goes on to look at msdb should find it clean.
    while (is_hosted || !was_active)
        && let Ok(changes) = feed::poll(engine, id, Since::Change(snapshot.run.change))
    {
        snapshot.apply(changes);
        if snapshot.run.workers == 0
            || snapshot.run.is_active()
            || !snapshot.run.is_mine
            || asked.elapsed() > TIDY_PATIENCE
        {
            break;
        }
        pace.wait();
    }
    let bad_rows = feed::bad_rows(engine, &snapshot)?;
    plain::bad_rows(&snapshot, &bad_rows, BAD_ROWS_SHOWN)
        .iter()
        .for_each(say);
    say(plain::summary(&snapshot));
    let exit = match snapshot.run.status {
        RunStatus::Succeeded => Exit::Success,
        RunStatus::Failed if !(was_active && is_hosted) => Exit::TasksFailed,
        RunStatus::Paused if snapshot.run.is_out_of_window() => Exit::WindowClosed,
        RunStatus::Failed | RunStatus::Paused | RunStatus::Running => Exit::Interrupted,
    };
    if let Some(NextStep { purpose, command }) = NextStep::of(&snapshot, |verb| context.command(verb, id)) {
        let purpose = match snapshot.run.status {
            RunStatus::Running => "It goes on without this program. To come back",
            _ => purpose,
        };
        say(format_args!("{purpose}: {command}"));
    }
    if context.json {
        console::print(|out| json::run(out, &snapshot, &bad_rows))?;
    }
    Ok(exit)
}

/// Returns once Agent has the run in hand, so that this program is no longer needed.
pub fn detach(context: &Context, engine: &Arc<dyn Engine>, run: RunId, notices: Vec<String>) -> Result<Exit> {
    notices.into_iter().for_each(say);
    let mut pace = feed::Pace::default();
    loop {
        let Changes {
            run: state,
            is_supervised,
            ..
        } = patiently(|| feed::poll(engine.as_ref(), run, Since::Now))?;
        if !state.is_active() {
            let exit = conclude(context, engine.as_ref(), feed::attach(engine.as_ref(), run)?)?;
            return Ok(if state.started_at == state.ended_at && exit == Exit::TasksFailed {
                Exit::ServerRefused
            } else {
                exit
            });
        }
        if state.via != crate::model::Via::Agent {
            return to_the_end(
                context,
                engine,
                run,
                vec![format!(
                    "Run {run} is on direct connections, which Agent cannot take over while they work."
                )],
            );
        }
        if is_supervised && state.awaits_worker_since.is_none_or(|_| state.busy > 0) {
            break;
        }
        pace.wait();
    }
    say(format_args!(
        "Agent is running it. To watch: {}",
        context.command("watch", run)
    ));
    let snapshot = context.json.then(|| engine.snapshot(run)).transpose()?;
    console::print(|out| {
        if let Some(snapshot) = snapshot {
            json::run(out, &snapshot, &[])
        } else {
            writeln!(out, "{run}")
        }
    })?;
    Ok(Exit::Success)
}
