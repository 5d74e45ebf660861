//! Resolves names and globs to tasks.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use wildmatch::WildMatch;

use super::draft::Draft;
use super::entry::Entry;
use super::row::Row;
use super::template;
use crate::error::Result;
use crate::model::{Gate, TaskNo};
use crate::{limits, text};

/// One task's one need.
pub struct Pattern {
    task: usize,
    /// Which of its entry's `needs` this is.
    need: usize,
    /// In lower case.
    text: String,
}

/// A test for names, in which `*` and `?` are wild and letter case is ignored.
pub fn matches(glob: &str) -> impl Fn(&str) -> bool + use<> {
    let glob = WildMatch::new(&text::fold(glob));
    move |name| glob.matches(&text::fold(name))
}

pub fn patterns(entry: &Entry, row: &Row, task: usize, entries: &[Arc<Entry>]) -> Result<Vec<Pattern>> {
    let pattern = |(need, written): (usize, &super::source::Located<String>)| {
        let text = template::label(&written.value, row).or_else(|unknown| {
            // Placeholders that this row cannot fill may be another entry's name, as written.
            let names_entry = entry.for_each.is_none() || entries.iter().any(|other| other.name.value == written.value);
            if names_entry { Ok(written.value.clone()) } else { Err(written.place.mistake(unknown)) }
        })?;
        Ok(Pattern { task, need, text: text::fold(text.trim()) })
    };
    entry.needs.iter().enumerate().map(pattern).collect()
}

/// Checks that names are unique, and turns the patterns into the draft's gates.
pub fn resolve(draft: &mut Draft, patterns: Vec<Pattern>, entries: &[Arc<Entry>]) -> Result<()> {
    let mut by_name = BTreeMap::new();
    for (index, task) in draft.spec.tasks.iter().enumerate() {
        if let Some(first) = by_name.insert(text::fold(&task.name), index) {
            let line = draft.entry(first).name.place.line();
            return Err(draft
                .entry(index)
                .name
                .place
                .mistake(format!("duplicate name: there is already a task `{}`, from line {line}", task.name)));
        }
    }
    let is_many = |entry: &Entry| entry.for_each.is_some() || entry.split.is_some();
    let mut by_entry: HashMap<String, Vec<usize>> = entries
        .iter()
        .filter(|entry| is_many(entry))
        .map(|entry| (text::fold(&entry.name.value), Vec::new()))
        .collect();
    for index in (0..draft.spec.tasks.len()).filter(|&index| is_many(draft.entry(index))) {
        by_entry.entry(text::fold(&draft.entry(index).name.value)).or_default().push(index);
    }
    let (mut gates, mut known, mut links) = (Vec::<Gate>::new(), HashMap::new(), 0);
    for Pattern { task, need, text } in patterns {
        let entry = draft.entry(task);
        let written = &entry.needs[need];
        let is_glob = written.value.contains(['*', '?']) && !by_name.contains_key(&text);
        // A glob leaves out its own entry's tasks, so its gate is that entry's alone.
        let key = (text, is_glob.then_some(std::ptr::from_ref(entry)));
        if !known.contains_key(&key) {
            let text = &key.0;
            let prefix =
                if is_glob { text.split(['*', '?']).next().unwrap_or_default().to_owned() } else { format!("{text} ") };
            let near = by_name.range(prefix.clone()..).take_while(|(name, _)| name.starts_with(&prefix));
            let glob = WildMatch::new(text);
            let is_range_of =
                |name: &str, index: usize| draft.spec.tasks[index].is_range && !name[prefix.len()..].contains(' ');
            let is_match = |name: &str, index| {
                if is_glob {
                    glob.matches(name) && !std::ptr::eq(draft.entry(index), entry)
                } else {
                    is_range_of(name, index)
                }
            };
            let mut members: Vec<usize> =
                near.filter(|&(name, &index)| is_match(name, index)).map(|(_, &index)| index).collect();
            members.extend(by_name.get(text).into_iter().chain(by_entry.get(text).into_iter().flatten()));
            members.sort_unstable();
            members.dedup();
            // An entry that was allowed to make no tasks leaves nothing to wait for.
            let names_entry = || {
                by_entry.contains_key(text)
                    || (is_glob && by_entry.iter().any(|(name, tasks)| tasks.is_empty() && glob.matches(name)))
            };
            if members.is_empty() && !names_entry() {
                return Err(written.place.mistake(format!("no task is named `{text}`")));
            }
            links += members.len();
            if links > limits::NEEDS {
                return Err(written
                    .place
                    .mistake(format!("the plan's `needs` match over {} tasks in all", text::number(limits::NEEDS))));
            }
            known.insert(key.clone(), gates.len());
            gates.push(Gate { members: members.into_iter().map(TaskNo::at).collect(), waiters: Vec::new() });
        }
        let waiters = &mut gates[known[&key]].waiters;
        if waiters.last() != Some(&TaskNo::at(task)) {
            waiters.push(TaskNo::at(task));
        }
    }
    gates.retain(|gate| !gate.members.is_empty());
    draft.spec.needs.gates = gates;
    let Some(cycle) = draft.spec.needs.cycle() else { return Ok(()) };
    let names: Vec<_> =
        cycle.iter().chain(&cycle[..1]).take(12).map(|no| format!("`{}`", draft.spec.tasks[no.index()].name)).collect();
    Err(draft.entry(cycle[0].index()).needs[0]
        .place
        .mistake(format!("these tasks form a cycle: {}", names.join(" needs "))))
}
