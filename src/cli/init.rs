//! `sqlherd init`

use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::console::{self, say};
use super::context::{self, Context};
use crate::actions::starter;
use crate::error::{Error, Exit, Result};
use crate::{plan, shell, text};

const HEAD: &str = include_str!("../../assets/starter/head.toml");
const TASKS: &str = include_str!("../../assets/starter/tasks.toml");
const SCHEMA_FILE: &str = "sqlherd.schema.json";

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  sqlherd init\n  sqlherd init 'dbo.Check*' --output checks.toml -S db1 -d Sales")]
pub struct Args {
    /// Make a task of each procedure whose name matches, with * or % as the wildcard
    pattern: Option<String>,
    /// The file to write, which must not exist
    #[arg(long, short, value_name = "FILE", default_value = "plan.toml")]
    output: PathBuf,
    /// Only print the JSON Schema of plans, which is otherwise written beside the plan for editors
    #[arg(long)]
    schema: bool,
}

pub fn run(context: &Context, args: Args) -> Result<Exit> {
    if args.schema {
        return console::print(|out| writeln!(out, "{}", plan::json_schema())).map(|()| Exit::Success);
    }
    let (path, pattern) = match args.pattern {
        Some(file) if file.ends_with(".toml") => (file.into(), None),
        pattern => (args.output, pattern),
    };
    if path.exists() {
        return Err(Error::usage(format!(
            "{} is already there. Name another file with --output.",
            path.display()
        )));
    }
    let tasks = pattern.map_or_else(|| Ok(TASKS.to_owned()), |pattern| procedures(context, &pattern))?;
    create(&path, &format!("#:schema ./{SCHEMA_FILE}\n{HEAD}\n{tasks}"))
        .map_err(|error| Error::usage(format!("cannot write {}: {error}", path.display())))?;
    // One that is already there serves as well.
    _ = create(&path.with_file_name(SCHEMA_FILE), &plan::json_schema());
    say(format_args!("Wrote {}.", path.display()));
    say(format_args!(
        "To see what it would do: sqlherd run {} --dry-run{}",
        shell::argument(&path.to_string_lossy()),
        context.fleet.args.again()
    ));
    Ok(Exit::Success)
}

fn create(path: &Path, text: &str) -> std::io::Result<()> {
    std::fs::File::create_new(path)?.write_all(text.as_bytes())
}

fn procedures(context: &Context, pattern: &str) -> Result<String> {
    let engine = context.engine()?;
    let server = context::server(engine.as_ref(), "a pattern of procedures")?;
    let tasks = starter::tasks(engine.as_ref(), server, pattern)?;
    say(format_args!("Found {}.", text::count(tasks.len(), "procedure")));
    let unfilled = tasks.iter().filter(|task| task.needs_values).count();
    if unfilled > 0 {
        let tasks = text::count(unfilled, "task");
        say(format_args!(
            "The plan will not run until you fill in the `args` of {tasks}."
        ));
    }
    Ok(tasks.iter().map(|task| &task.toml).join("\n"))
}
