//! Reads a plan file, or makes a plan of some scripts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::entry::{Context, Defaults, Entry};
use super::format::{PlanFile, StatusTable};
use super::source::Source;
use super::{DEFAULT_PARALLEL, DEFAULT_STATUS_TABLE, Options, Plan, check, duration};
use crate::error::{Error, Result};
use crate::sql::Dialect;
use crate::sql::name::ObjectName;
use crate::sql::script::Variables;
use crate::{connect, limits, text};

impl Plan {
    pub fn load(options: &Options, dialect: Dialect) -> Result<Self> {
        let environment =
            std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let environment = environment
            .filter(|(name, _)| !connect::SECRET_VARIABLES.iter().any(|secret| name.eq_ignore_ascii_case(secret)));
        let variables = Variables::new(environment.chain(options.variables.iter().cloned()));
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
                let context = context(source, Path::new(""), Defaults::default());
                let scripts = paths.iter().map(|path| scripts_at(path)).collect::<Result<Vec<_>>>()?.concat();
                let entries =
                    scripts.iter().map(|path| Entry::of_script(&context, path).map(Arc::new)).collect::<Result<_>>()?;
                Self::assemble(
                    &context,
                    text::list(paths.iter().map(|path| stem(path)), 3),
                    PlanFile::default(),
                    entries,
                )
            }
        }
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

/// A script, or the scripts in a folder by name.
fn scripts_at(path: &Path) -> Result<Vec<PathBuf>> {
    let refuse = |why: String| Error::usage(format!("{}: {why}", path.display()));
    if !path.is_dir() {
        let is_script = has_extension(path, "sql");
        return if is_script {
            Ok(vec![path.to_owned()])
        } else {
            Err(refuse("give one plan, or any number of .sql files and folders".into()))
        };
    }
    let listed = std::fs::read_dir(path)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>());
    let mut scripts = listed.map_err(|error| refuse(error.to_string()))?;
    scripts.retain(|script| has_extension(script, "sql") && !script.is_dir());
    scripts.sort_by_cached_key(|script| script.to_string_lossy().to_lowercase());
    if scripts.is_empty() { Err(refuse("this folder has no .sql files".into())) } else { Ok(scripts) }
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

fn stem(path: &Path) -> String {
    let whole = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    whole.file_stem().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}
