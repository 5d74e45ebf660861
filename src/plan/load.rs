//! Reads a plan file, or makes a plan of some scripts.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Context, Defaults, Entry};
use super::format::{PlanFile, StatusTable};
use super::script_list::{ScriptList, has_extension};
use super::source::Source;
use super::{DEFAULT_PARALLEL, DEFAULT_STATUS_TABLE, Options, Plan, check, duration, script_file};
use crate::error::{Error, Result};
use crate::sql::Dialect;
use crate::sql::name::ObjectName;
use crate::sql::variables::Variables;
use crate::{limits, text};

impl Plan {
    pub fn load(options: &Options, dialect: Dialect) -> Result<Self> {
        let variables = Variables::new(options.variables.iter().cloned());
        let context = |source, folder: &Path, defaults| Context {
            source,
            folder: folder.to_owned(),
            dialect,
            options,
            variables: &variables,
            defaults,
        };
        match &options.paths[..] {
            [path] if !path.is_dir() && !has_extension(path, "sql") => {
                let source = Source::read(path, options.encoding, limits::FILE_BYTES)?;
                let mut file: PlanFile = toml::from_str(&source.text).map_err(|error| toml_mistake(&source, &error))?;
                let context =
                    context(source.clone(), path.parent().unwrap_or(Path::new("")), Defaults::read(&source, &file)?);
                let entries = (1..)
                    .zip(std::mem::take(&mut file.task))
                    .map(|(number, entry)| Entry::read(&context, number, entry).map(Arc::new));
                let entries = entries.collect::<Result<Vec<_>>>()?;
                if entries.is_empty() {
                    return Err(source.line(1).mistake("this plan has no tasks. Each starts with a line `[[task]]`."));
                }
                Self::assemble(&context, stem(path), file, entries)
            }
            paths => {
                let source = Arc::new(Source { name: "the command line".into(), text: String::new() });
                Self::of_scripts(&context(source, Path::new(""), Defaults::default()), paths)
            }
        }
    }

    fn of_scripts(context: &Context, paths: &[PathBuf]) -> Result<Self> {
        let options = context.options;
        let mut list = ScriptList::read(paths, options.is_recursive)?;
        let read: Vec<_> = list.paths.iter().map(|path| Entry::of_script(context, path)).collect();

        // A file of a folder that another includes would run twice, and may not even read by itself.
        let included: HashSet<_> = read.iter().flatten().flat_map(|(_, includes)| includes).cloned().collect();
        let is_included = |path: &PathBuf| !paths.contains(path) && included.contains(&script_file::canonical(path));
        let (parts, wholes): (Vec<_>, Vec<_>) =
            list.paths.iter().cloned().zip(read).partition(|(path, _)| is_included(path));
        list.paths.retain(|path| !is_included(path));
        list.left_out.retain(|path| !is_included(path));
        let entries =
            wholes.into_iter().map(|(_, read)| read.map(|(entry, _)| Arc::new(entry))).collect::<Result<_>>()?;

        let name = text::list(paths.iter().map(|path| stem(path)), 3);
        let mut plan = Self::assemble(context, name, PlanFile::default(), entries)?;
        if list.is_sequence() && options.parallel.is_none() && options.chunk.is_none() {
            (plan.is_sequence, plan.parallel) = (true, 1);
            plan.notices.push("The scripts are numbered, so each waits for the one before to succeed. `--parallel N` runs them side by side.".into());
        }
        let mut tell = |what: &str, paths: Vec<PathBuf>| {
            let names = text::list(paths.iter().map(|path| path.display().to_string()), 10);
            plan.notices.extend((!paths.is_empty()).then(|| format!("{what}: {names}.")));
        };
        tell("These run only where a script includes them", parts.into_iter().map(|(path, _)| path).collect());
        tell("These are in subfolders, and are left out without `--recursive`", list.left_out);
        Ok(plan)
    }

    fn assemble(context: &Context, default_name: String, file: PlanFile, entries: Vec<Arc<Entry>>) -> Result<Self> {
        let Context { source, options, dialect, .. } = context;
        let name = match file.name.map(|name| source.locate(name)) {
            Some(name) => name.place.check(check::name(&name.value, "the plan's name", limits::NAME))?,
            None => text::clip(&default_name, limits::NAME / 2),
        };
        if let (Some(_), Some(chunk)) = (&file.parallel, &file.chunk) {
            return Err(source.at(chunk.span()).mistake("a plan has `parallel` or `chunk`, not both"));
        }
        let workers = |count| check::count(source, count, 1..=limits::WORKERS);
        let (parallel, chunk) = match (workers(&file.parallel)?, workers(&file.chunk)?) {
            in_plan if options.parallel.is_none() && options.chunk.is_none() => in_plan,
            _ => (options.parallel, options.chunk),
        };
        let table = |name: &str| ObjectName::parse(name);
        let status_table =
            match file.status_table.map(|table| source.locate(table)).map(|table| (table.value, table.place)) {
                Some((StatusTable::Used(false), _)) => None,
                Some((_, place)) if *dialect == Dialect::Sqlite => {
                    return Err(place.mistake("`status_table` needs SQL Server"));
                }
                Some((StatusTable::Named(name), place)) => Some((place.check(table(&name))?, Some(place))),
                _ => table(DEFAULT_STATUS_TABLE).ok().map(|table| (table, None)),
            };
        Ok(Self {
            name,
            dialect: *dialect,
            parallel: chunk.or(parallel).unwrap_or(DEFAULT_PARALLEL),
            chunk,
            on_failure: file.on_failure,
            order: file.order,
            stop_after: check::time(source, &file.stop_after, duration::parse_positive)?.flatten(),
            wait_while: file.wait_while.map(|query| source.locate(query)),
            status_table,
            entries,
            is_sequence: false,
            notices: Vec::new(),
        })
    }
}

/// Whether a file is worth offering as a plan: TOML with tasks in it.
pub fn is_plan(path: &Path) -> bool {
    let has_tasks = |source: Arc<Source>| {
        source.text.lines().any(|line| line.replace(' ', "").starts_with("[[task]]") || line.starts_with("task"))
    };
    has_extension(path, "toml") && Source::read(path, None, limits::FILE_BYTES).map_or(true, has_tasks)
}

fn toml_mistake(source: &Arc<Source>, error: &toml::de::Error) -> Error {
    let message = error.message().replace("unknown field", "unknown key");
    let hint = if message.contains("escape") { ". Put text with backslashes in 'single quotes'." } else { "" };
    source.at(error.span().unwrap_or_default()).mistake(format!("{message}{hint}"))
}

fn stem(path: &Path) -> String {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    whole.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
