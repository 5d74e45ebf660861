//! The command line: one file for each verb or family of verbs.

mod clean;
mod console;
mod context;
mod correction;
mod demo;
mod follow;
mod init;
mod jobs;
mod kill;
mod log_file;
mod parting;
mod query;
mod report;
mod retry;
mod run;
mod schedule;
mod selftest;
mod setup;
mod status;
mod steer;
mod watch;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{CommandFactory, Parser, Subcommand};
use strum::VariantArray;

use self::context::Context;
use crate::connect::{self, ConnectionArgs};
use crate::engine::Steer;
use crate::error::{Error, Exit, Result};
use crate::model::Via;

const EXAMPLES: &str = "\
Examples:
  sqlherd demo                                     try it, with no server
  sqlherd init 'dbo.Check*' -S db1 -d Sales        write a plan for some procedures
  sqlherd run plan.toml -S db1 -d Sales            launch it and watch
  sqlherd run a.sql b.sql --parallel 8 --detach    run scripts, and leave them to Agent
  sqlherd report --html night.html                 see how the latest run went
  sqlherd retry 7                                  re-run what did not succeed in run 7
  sqlherd query 'SELECT …' --databases 'tenant_*'  ask many databases, with nothing installed

Exit status: 0 every task succeeded, 1 some did not, 2 a wrong call or plan, 3 the server could not
be reached or refused, 4 the run paused at its stop_after, 130 you left before it ended.";

/// Runs T-SQL in parallel as SQL Server Agent jobs, and lets you watch, kill, re-run and clean up.
///
/// With no command it opens the home screen: plans in this folder, and recent runs.
#[derive(Debug, Parser)]
#[command(name = "sqlherd", bin_name = "sqlherd", version, after_help = EXAMPLES, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    verb: Option<Verb>,
    /// Answer yes to confirmations
    #[arg(short, long, global = true, display_order = 100)]
    yes: bool,
    /// Print plain lines, even on a terminal
    #[arg(long, global = true, display_order = 100)]
    no_tui: bool,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// Add what the program itself does and meets to this file, for a bug report
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    log_file: Option<PathBuf>,
    /// What hosts the workers; `local` installs nothing, and keeps its runs here [default: agent where it runs]
    #[arg(
        long,
        global = true,
        hide_possible_values = true,
        value_name = "agent|direct|local",
        value_parser = via(),
        display_order = 100
    )]
    via: Option<Via>,
    #[command(flatten)]
    connection: ConnectionArgs,
}

#[derive(Debug, Subcommand)]
enum Verb {
    /// Show the whole product on an embedded database, with no set-up
    Demo,
    /// Launch a plan, some .sql files or one statement, and watch
    Run(Box<run::Args>),
    /// Ask many databases and servers one question, and merge their answers
    Query(query::Args),
    /// Have Agent start a plan every night, or list what is scheduled
    Schedule(schedule::Args),
    /// Attach to a run
    Watch(watch::Args),
    /// Print a run's status log
    Status(status::Args),
    /// Print a page on a run: its errors by cause, its slowest tasks and its waits
    Report(report::Args),
    /// List runs
    Runs(status::ListArgs),
    /// Block until a run ends, and exit with its outcome
    Wait(steer::Which),
    /// Kill running tasks
    Kill(kill::Args),
    /// Re-run what did not succeed, with the plan or scripts as they now are, and watch
    Retry(retry::Args),
    /// Start no more tasks for now
    Pause(steer::Which),
    /// Let a paused run go on, with a new window
    Resume(steer::ResumeArgs),
    /// Let running tasks end, and skip the rest
    Stop(steer::Which),
    /// Kill running tasks, and skip the rest
    Abort(steer::Which),
    /// Change how many tasks run at once
    Resize(steer::ResizeArgs),
    /// Show all of Agent's jobs, and start, stop, enable or disable one
    Jobs(jobs::Args),
    /// List orphaned Agent jobs, and delete them once confirmed
    Clean,
    /// Check a server, and this login's permissions on it
    Doctor(setup::DoctorArgs),
    /// Check sqlherd's promises on a server, in a scratch database
    #[command(
        after_help = "Examples:\n  sqlherd selftest -S db1\n  sqlherd selftest -S db1 -d AnEmptyDatabase --via direct"
    )]
    Selftest,
    /// Create or upgrade the herd schema
    Install(setup::InstallArgs),
    /// Remove the herd schema and all its history
    Uninstall,
    /// Delete old runs from the history
    Prune(setup::PruneArgs),
    /// Write a commented starter plan
    Init(init::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Examples:\n  sqlherd completions powershell >> $PROFILE\n  source <(sqlherd completions bash)"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let Cli {
        verb,
        yes,
        no_tui,
        json,
        log_file,
        via,
        connection,
    } = Cli::parse_from(connect::respell(std::env::args_os()));
    let context = Context::new(connection, via, yes, no_tui, json);
    let logging = log_file.map_or(Ok(()), |path| log_file::start(&path));
    let exit = logging.and_then(|()| dispatch(verb, &context)).unwrap_or_else(|error| {
        console::complain(&error);
        match &error {
            // These may quote what the user wrote.
            Error::Usage(_) | Error::Input(_) => tracing::error!("the call or a file was wrong"),
            error => tracing::error!(%error, "gave up"),
        }
        error.exit()
    });
    tracing::info!(?exit, "leaving");
    ExitCode::from(exit as u8)
}

fn dispatch(verb: Option<Verb>, context: &Context) -> Result<Exit> {
    let Some(verb) = verb else { return watch::home(context) };
    match verb {
        Verb::Demo => demo::run(context),
        Verb::Run(args) => run::run(context, *args),
        Verb::Query(args) => query::run(context, args),
        Verb::Schedule(args) => schedule::run(context, args),
        Verb::Watch(args) => watch::run(context, &args),
        Verb::Status(args) => status::run(context, &args),
        Verb::Report(args) => report::run(context, &args),
        Verb::Runs(args) => status::list(context, &args),
        Verb::Wait(which) => watch::wait(context, which.run),
        Verb::Kill(args) => kill::run(context, &args),
        Verb::Retry(args) => retry::run(context, args),
        Verb::Pause(which) => steer::run(context, which.run, Steer::Pause),
        Verb::Resume(args) => steer::resume(context, &args),
        Verb::Stop(which) => steer::run(context, which.run, Steer::Stop),
        Verb::Abort(which) => steer::run(context, which.run, Steer::Abort),
        Verb::Resize(args) => steer::run(context, Some(args.run), Steer::Resize(args.workers)),
        Verb::Jobs(args) => jobs::run(context, args),
        Verb::Clean => clean::run(context),
        Verb::Doctor(args) => setup::doctor(context, &args),
        Verb::Selftest => selftest::run(context),
        Verb::Install(args) => setup::install(context, &args),
        Verb::Uninstall => setup::uninstall(context),
        Verb::Prune(args) => setup::prune(context, &args),
        Verb::Init(args) => init::run(context, args),
        Verb::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "sqlherd", &mut script);
            console::print(|out| std::io::Write::write_all(out, &script)).map(|()| Exit::Success)
        }
    }
}

fn workers() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=i64::from(crate::limits::WORKERS))
}

fn via() -> impl TypedValueParser<Value = Via> {
    PossibleValuesParser::new(Via::VARIANTS.iter().map(Via::into_str)).try_map(|word| word.parse::<Via>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_verb_takes_the_connection_options_after_it() {
        Cli::command().debug_assert();
        let typed =
            ["sqlherd", "run", "-N", "plan.toml", "-S", "db", "-P", "-secret", "-C"].map(std::ffi::OsString::from);
        let parsed = format!("{:?}", Cli::parse_from(connect::respell(typed)));
        assert!(
            parsed.contains("plan.toml") && parsed.contains("Mandatory") && !parsed.contains("secret"),
            "{parsed}"
        );
    }
}
