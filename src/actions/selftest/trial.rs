//! A trial is one run, with what is done around it and the checks on how it came out. `sql/selftest/README.md`
//! describes its file.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::plan::Options;

macro_rules! sources {
    ($($name:ident)+) => {
        &[$(include_str!(concat!("../../../sql/selftest/", stringify!($name), ".toml")),)+]
    };
}

/// The text of every trial.
pub const TRIALS: &[&str] = sources! {
    outcomes compile_errors doomed sessions cursors kills rollback losses steering splits escalation giving_way
    blocker readers jobs schedule owners plain_login language dbcc backup collation
};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    #[serde(default)]
    pub needs_agent: bool,
    /// Whether the plain login launches it, and is the application.
    #[serde(default)]
    pub is_plain: bool,
    /// Whether a schedule's job launches it.
    #[serde(default)]
    pub is_scheduled: bool,
    #[serde(default)]
    pub setup: String,
    #[serde(default, rename = "need")]
    pub needs: Vec<Need>,
    #[serde(default)]
    pub before: Vec<Step>,
    pub plan: toml::Table,
    #[serde(default)]
    pub steps: Vec<Step>,
    #[serde(rename = "check")]
    pub checks: Vec<Check>,
}

/// Something that the server or login must be able to do. It is tried without sqlherd's help.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Need {
    pub steps: Vec<Step>,
    /// Why the checks are skipped, if a step fails.
    pub or: String,
}

#[derive(Debug, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Step {
    Sql(String),
    /// SQL on a second session, which may keep a transaction open.
    Application(String),
    /// A query that must return a row now.
    Holds(String),
    /// A query that must return a row in the end.
    Until(String),
    Running(String),
    Ended(String),
    Kill(String),
    Retry(String),
    Pause,
    Resume,
    KillBlocker,
    Clean,
    /// It may be refused.
    LaunchAgain,
    End,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: String,
    /// By a glob of their names.
    #[serde(default, rename = "task")]
    pub tasks: BTreeMap<String, Expected>,
    /// How often the ledger has each name.
    #[serde(default)]
    pub logged: BTreeMap<String, usize>,
    /// A query that must return a row.
    pub holds: Option<String>,
    /// The outcome of the schedule's job.
    pub job: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expected {
    /// The status of each attempt, or of a task that has none.
    pub ends: Option<String>,
    pub error: Option<i32>,
    pub rows: Option<i64>,
    /// Words of its error or note.
    pub says: Option<String>,
    pub prints: Option<String>,
}

impl Trial {
    pub fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| Error::usage(format!("a trial is not valid: {error}")))
    }

    /// Writes its plan under this name, and gives the options that launch it.
    pub(super) fn write_plan(&self, folder: &Path, name: &str) -> Result<Options> {
        let path = folder.join(format!("{name}.toml"));
        std::fs::write(&path, format!("on_failure = 'continue'\n{}", self.plan))?;
        Ok(Options {
            paths: vec![path],
            ..Options::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::plan::Plan;
    use crate::sql::Dialect;

    #[test]
    fn every_plan_loads_even_where_its_trial_is_skipped() {
        let folder = tempfile::tempdir().unwrap();
        for text in TRIALS {
            let options = Trial::parse(text).unwrap().write_plan(folder.path(), "trial").unwrap();
            Plan::load(&options, Dialect::TSql).expect(text);
        }
    }

    #[test]
    fn every_check_has_a_name_of_its_own_and_expects_something() {
        let checks = TRIALS
            .iter()
            .flat_map(|text| Trial::parse(text).unwrap().checks)
            .collect_vec();
        assert!(checks.iter().map(|check| &check.name).all_unique());
        for Check {
            name,
            tasks,
            logged,
            holds,
            job,
        } in checks
        {
            assert!(
                !tasks.is_empty() || !logged.is_empty() || holds.or(job).is_some(),
                "{name}"
            );
        }
    }
}
