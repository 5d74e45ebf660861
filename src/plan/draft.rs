//! A plan's tasks before launch, while they can still be left out or run wider.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use super::entry::{Body, Entry};
use super::needs;
use crate::engine::UsualTimes;
use crate::error::{Error, Result};
use crate::model::{RunSpec, Script, TaskNo, TaskSpec};
use crate::sql::{agent_step, effects};
use crate::text;

#[derive(Debug, Clone)]
pub struct Draft {
    /// In plan order, and until [`Draft::arrange`] also started in that order.
    pub spec: RunSpec,
    /// What the launcher should be told.
    pub notices: Vec<String>,
    pub usual: UsualTimes,
    origins: Vec<Origin>,
    is_longest_first: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Origin {
    pub entry: Arc<Entry>,
    pub rows: Option<u64>,
}

impl Draft {
    pub(super) fn new(spec: RunSpec, is_longest_first: bool) -> Self {
        Self { spec, notices: Vec::new(), usual: UsualTimes::new(), origins: Vec::new(), is_longest_first }
    }

    pub(super) fn push(&mut self, task: TaskSpec, origin: Origin) {
        self.spec.tasks.push(TaskSpec { position: self.spec.tasks.len() as u32 + 1, ..task });
        self.origins.push(origin);
    }

    pub(super) fn entry(&self, task: usize) -> &Entry {
        &self.origins[task].entry
    }

    /// How many rows a range had at launch.
    pub fn rows(&self, task: usize) -> Option<u64> {
        self.origins[task].rows
    }

    /// Sets how many run at once, which under `chunk` is the size of a chunk.
    pub fn resize(&mut self, workers: u32) {
        self.spec.parallel = workers;
        self.spec.chunk = self.spec.chunk.and(Some(workers));
    }

    pub(super) fn keep_only(&mut self, globs: &[String]) -> Result<()> {
        let mut kept = vec![globs.is_empty(); self.spec.tasks.len()];
        for glob in globs {
            let matches = needs::matches(glob);
            let is_wanted =
                |&index: &usize| matches(&self.spec.tasks[index].name) || matches(&self.entry(index).name.value);
            let wanted: Vec<_> = (0..kept.len()).filter(is_wanted).collect();
            if wanted.is_empty() {
                let names = text::list(self.spec.tasks.iter().map(|task| &task.name), 5);
                return Err(Error::usage(format!("`--only {glob}` matches no task. The tasks are: {names}")));
            }
            wanted.into_iter().for_each(|index| kept[index] = true);
        }
        self.keep(&kept);
        Ok(())
    }

    /// Leaves out the tasks that are not marked. Their dependents still wait for what they waited for.
    pub fn keep(&mut self, kept: &[bool]) {
        if kept.iter().all(|&kept| kept) {
            return;
        }
        let is_kept = |no: &TaskNo| kept[no.index()];
        if self
            .spec
            .needs
            .gates
            .iter()
            .any(|gate| !gate.members.iter().all(is_kept) && gate.waiters.iter().any(is_kept))
        {
            self.notices.push("Some tasks need others that were left out, and will run without them.".into());
        }
        self.spec.needs.bridge(|no| !is_kept(&no));
        let mut numbers = vec![None; kept.len()];
        (0..kept.len())
            .filter(|&index| kept[index])
            .enumerate()
            .for_each(|(new, old)| numbers[old] = Some(TaskNo::at(new)));
        self.spec.needs.gates.retain_mut(|gate| {
            for side in [&mut gate.members, &mut gate.waiters] {
                *side = side.iter().filter_map(|no| numbers[no.index()]).collect();
            }
            !gate.members.is_empty() && !gate.waiters.is_empty()
        });
        let all = std::mem::take(&mut self.spec.tasks).into_iter().zip(std::mem::take(&mut self.origins));
        all.zip(kept).filter(|(_, kept)| **kept).for_each(|((task, origin), _)| self.push(task, origin));
    }

    /// Decides the order of starting, and with it the chunks.
    pub fn arrange(&mut self) -> Result<()> {
        self.set_order(Vec::from_iter(0..self.spec.tasks.len()));
        self.check_chunks()?;
        if self.is_longest_first {
            let mut order = Vec::from_iter(0..self.spec.tasks.len());
            // A task that has never been timed may be the longest.
            order.sort_by_cached_key(|&index| {
                Reverse(self.usual.get(&self.spec.tasks[index].name).copied().unwrap_or(Duration::MAX))
            });
            self.set_order(order);
            if self.check_chunks().is_err() {
                self.set_order(Vec::from_iter(0..self.spec.tasks.len()));
                self.notices.push("Longest first would put a task no later than the chunk of one that it needs, so the listed order is kept.".into());
            }
        }
        Ok(())
    }

    /// Each script once, however many rows run it.
    fn scripts(&self) -> impl Iterator<Item = &Script> {
        let alike = self.origins.chunk_by(|a, b| Arc::ptr_eq(&a.entry, &b.entry));
        alike.filter_map(|same| match &same[0].entry.body.value {
            Body::Fixed(work) => work.script().map(Arc::as_ref),
            _ => None,
        })
    }

    pub fn has_scripts(&self) -> bool {
        self.scripts().next().is_some()
    }

    /// Refuses a script that only direct connections can run.
    pub fn check_for_agent(&self) -> Result<()> {
        self.scripts().try_for_each(|script| agent_step::write(script).map(drop)).map_err(Error::Usage)
    }

    pub(super) fn check_log_survives(&self, name: &str) -> Result<()> {
        match self.scripts().find_map(|script| effects::ends_database(script, name)) {
            Some(place) => Err(Error::usage(format!(
                "{place}: this would take away the database {name}, which holds the run's own log. Connect to another with -d."
            ))),
            None => Ok(()),
        }
    }

    fn set_order(&mut self, order: Vec<usize>) {
        (1..).zip(order).for_each(|(position, index)| self.spec.tasks[index].position = position);
    }

    pub(super) fn check_chunks(&self) -> Result<()> {
        let task = |no: &TaskNo| &self.spec.tasks[no.index()];
        let chunk = |no: &&TaskNo| self.spec.chunk_of(task(no));
        for gate in &self.spec.needs.gates {
            let (Some(needed), Some(waiter)) =
                (gate.members.iter().max_by_key(chunk), gate.waiters.iter().min_by_key(chunk))
            else {
                continue;
            };
            if let Some((own, other)) = chunk(&waiter).zip(chunk(&needed)).filter(|(own, other)| own <= other) {
                return Err(self.entry(waiter.index()).needs[0].place.mistake(format!(
                    "`{}` is in chunk {own} and needs `{}` in chunk {other}. Under `chunk`, what a task needs must lie in an earlier chunk.",
                    task(waiter).name,
                    task(needed).name
                )));
            }
        }
        Ok(())
    }
}
