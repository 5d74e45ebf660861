//! `sqlherd selftest`

use super::console::{self, say};
use super::context::{Context, no_connection};
use crate::actions::selftest::{self, TRIALS, Venue, Verdict};
use crate::error::{Error, Exit, Result};
use crate::model::Via;
use crate::report::selftest as report;
use crate::{plan, signal};

pub fn run(context: &Context) -> Result<Exit> {
    let hosts = match context.via {
        _ if context.is_local() => return Err(Error::usage("selftest checks one server, on Agent and direct")),
        Some(via) => vec![via],
        None => vec![Via::Agent, Via::Direct],
    };
    let server = context.fleet.home_server()?.ok_or_else(no_connection)?;
    let lent = context.fleet.args.named_database();
    let lent = lent.filter(|name| !plan::is_system_database(name));
    let mut venue = Venue::survey(&server, lent)?;
    let place = lent.map_or("a scratch database".into(), |name| format!("tables in {name}"));
    context.confirm(&format!(
        "This makes {place}, a login and some Agent jobs on {}, and removes them within minutes. Go on?",
        server.address
    ))?;

    signal::catch()?;
    for (id, removed) in venue.sweep()? {
        match removed {
            Ok(()) => say(format_args!("Removed {id}, which an earlier selftest left.")),
            Err(error) => say(format_args!("{id} is left from an earlier selftest: {error}")),
        }
    }
    let about = venue.about()?;
    say("Checking. Ctrl+C ends it, and still cleans up.");
    let tell = |played: usize, all: usize| {
        if played.is_multiple_of(5) || played == all {
            say(format_args!("{played} of {all} trials are done."));
        }
    };
    let conclusion = selftest::run(venue, TRIALS, &hosts, &tell)?;
    if let Some((id, error)) = &conclusion.leftover {
        say(format_args!(
            "{id} could not be removed: {error}. The next selftest will try again."
        ));
    }

    let outcomes = conclusion.outcomes?;
    console::print(|out| {
        if context.json {
            report::json(out, &about, &outcomes)
        } else {
            report::plain(out, &about, &outcomes)
        }
    })?;
    let has = |verdict| outcomes.iter().any(|outcome| outcome.verdict == verdict);
    Ok(if signal::is_raised() {
        Exit::Interrupted
    } else if has(Verdict::Failed) {
        Exit::TasksFailed
    } else if conclusion.leftover.is_some() || !has(Verdict::Passed) {
        Exit::ServerRefused
    } else {
        Exit::Success
    })
}
