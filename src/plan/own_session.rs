//! Decides which tasks get a session of their own, from their text and that of the procedures that they call.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::engine::Catalog;
use crate::error::Result;
use crate::model::{TaskSpec, Work};
use crate::sql::name::ObjectName;
use crate::sql::{Dialect, effects, lexer, shape};

/// A procedure's database, unless that is the connection's, and its name in lower case.
type Procedure = (Option<String>, String);

/// Without a `catalog`, only the tasks' own text is read.
pub fn assign(tasks: &mut [TaskSpec], catalog: Option<&dyn Catalog>) -> Result<()> {
    let mut callers = Vec::new();
    for (index, task) in tasks.iter_mut().enumerate() {
        task.has_own_session = task.policy.messages || !task.policy.catch || effects::is_unshareable(&task.work);
        if let (Work::Sql(sql) | Work::Call(sql), false) = (&task.work, task.has_own_session) {
            callers.extend(
                shape::calls(sql)
                    .iter()
                    .flat_map(|name| meant_by(name, task.database.as_deref()))
                    .map(|called| (index, called)),
            );
        }
    }
    let Some(catalog) = catalog else { return Ok(()) };
    let unshareable = unshareable(catalog, callers.iter().map(|(_, called)| called.clone()).collect())?;
    for (index, _) in callers.iter().filter(|(_, called)| unshareable.contains(called)) {
        tasks[*index].has_own_session = true;
    }
    Ok(())
}

/// A name that starts with `sp_` may also mean a procedure in `master`.
fn meant_by(name: &ObjectName, from_database: Option<&str>) -> Vec<Procedure> {
    let (database, name) = (name.without_database().0.or(from_database), name.last().to_lowercase());
    let databases = [database].into_iter().chain(name.starts_with("sp_").then_some(Some("master")));
    databases.map(|database| (database.map(str::to_owned), name.clone())).collect()
}

/// Those that need a session of their own, or call one that does. One that cannot be read may.
fn unshareable(catalog: &dyn Catalog, called: BTreeSet<Procedure>) -> Result<BTreeSet<Procedure>> {
    let (mut seen, mut unread) = (called.clone(), called);
    let (mut culprits, mut callers_of) = (Vec::new(), HashMap::<Procedure, Vec<Procedure>>::new());
    while !unread.is_empty() {
        let mut by_database = BTreeMap::<_, Vec<_>>::new();
        for (database, name) in std::mem::take(&mut unread) {
            by_database.entry(database).or_default().push(name);
        }
        for (database, names) in by_database {
            for (name, definition) in catalog.definitions(database.as_deref(), &names)? {
                let this = (database.clone(), name.to_lowercase());
                let Some(text) =
                    definition.filter(|text| !effects::needs_own_session(lexer::code(text, Dialect::TSql)))
                else {
                    culprits.push(this);
                    continue;
                };
                for callee in shape::executed_in(&text).flat_map(|name| meant_by(&name, database.as_deref())) {
                    callers_of.entry(callee.clone()).or_default().push(this.clone());
                    unread.extend(seen.insert(callee.clone()).then_some(callee));
                }
            }
        }
    }
    let mut found = BTreeSet::new();
    while let Some(culprit) = culprits.pop() {
        culprits.extend(callers_of.remove(&culprit).unwrap_or_default());
        found.insert(culprit);
    }
    Ok(found)
}
