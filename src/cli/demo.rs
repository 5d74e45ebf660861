//! `sqlherd demo`: validates a generated table on the embedded engine, in a folder that is then deleted.

use std::io::Write;

use super::console::{self, say};
use super::context::Context;
use super::follow;
use super::parting;
use crate::connect::Target;
use crate::engine::{self, Engine};
use crate::error::{Exit, Result};
use crate::model::{RunStatus, Snapshot, Status, Value};
use crate::plan::{Options, Plan};
use crate::report::{json, plain};
use crate::sql::Dialect;
use crate::{text, tui};

const HANGS: &str = "RefreshMailingList";

pub fn run(context: &Context) -> Result<Exit> {
    let folder = tempfile::Builder::new().prefix("sqlherd-demo-").tempdir()?;
    let database = folder.path().join("demo.db");
    let plan = folder.path().join("validate-customers.toml");
    rusqlite::Connection::open(&database)?.execute_batch(include_str!("../../assets/demo/customers.sql"))?;
    let (pace, drills) = if context.has_screen {
        ("parallel = 6", include_str!("../../assets/demo/drills.toml"))
    } else {
        ("chunk = 3", "")
    };
    let rules = include_str!("../../assets/demo/rules.toml");
    std::fs::write(&plan, format!("{pace}\non_failure = 'continue'\n{drills}\n{rules}"))?;

    let engine = engine::open(Target::Sqlite(database))?;
    engine.install()?;
    let draft = Plan::load(
        &Options {
            paths: vec![plan],
            ..Options::default()
        },
        Dialect::Sqlite,
    )?
    .expand(Some(engine.as_ref()), &[])?;
    let (run, _) = engine.launch(&draft.spec, None)?;
    if context.has_screen {
        let start = tui::Start::Run {
            run,
            notices: Vec::new(),
            hint: Some(hint),
        };
        follow::on_screen(&engine, start)?;
    } else {
        say("Validating a generated customer table with seven rules, in chunks of three.");
        follow::in_lines(engine.as_ref(), run, None)?;
    }
    parting::leave(engine.as_ref());

    let snapshot = engine::feed::attach(engine.as_ref(), run)?;
    let findings = findings(engine.as_ref())?;
    say(plain::summary(&snapshot));
    if context.json {
        findings.iter().for_each(say);
    }
    console::print(|out| {
        if context.json {
            json::run(out, &snapshot, &[])
        } else {
            findings.iter().try_for_each(|line| writeln!(out, "{line}"))
        }
    })?;
    say("To do this on a server: sqlherd init, then sqlherd run plan.toml -S SERVER -d DATABASE");
    Ok(if context.has_screen || snapshot.run.status == RunStatus::Succeeded {
        Exit::Success
    } else {
        Exit::TasksFailed
    })
}

fn findings(engine: &dyn Engine) -> Result<Vec<String>> {
    let line = |row: &Vec<Value>| match &row[..] {
        [rule, Value::Integer(count), example] => Some(format!(
            "{:20} {:>14}   such as {example}",
            rule.to_string(),
            text::count(*count, "bad row")
        )),
        _ => None,
    };
    Ok(engine
        .rows(include_str!("../../assets/demo/findings.sql"), None)?
        .rows
        .iter()
        .filter_map(line)
        .collect())
}

/// What to try next.
fn hint(snapshot: &Snapshot) -> &'static str {
    let hanging = snapshot.tasks().iter().find(|task| task.name == HANGS);
    let hangs = hanging.is_some_and(|task| task.status == Status::Running && task.attempts == 1);
    let has_failures = snapshot.counts().sum(Status::went_wrong) > 0;
    match snapshot.run.status {
        RunStatus::Succeeded => "All done. t shows the timeline; q quits and prints what the rules found.",
        _ if hangs && snapshot.run.pending == 0 => "RefreshMailingList hangs. Select it, press x to kill it, then y.",
        _ if !hangs && has_failures => "They will work this time. r re-runs the selected task or group, and R all.",
        _ => "120 imports run, and seven rules check a table. Try E, t, V or Enter.",
    }
}
