//! Releases and skips the tasks that need others.

use super::state::Change;
use crate::engine::record::Record;
use crate::error::Result;
use crate::model::TaskNo;

impl Change<'_> {
    /// Counts a task's success towards its gates, and releases the waiters of each that opens.
    pub fn open_gates(&self, task: TaskNo) -> Result<()> {
        let gates = self.rows("count_success", &[(":task", &task.0)], |row| {
            Ok((row.number::<i32>("gate_no")?, row.number::<i32>("unmet")?))
        })?;
        for (gate, _) in gates.into_iter().filter(|&(_, unmet)| unmet == 0) {
            self.run("release_waiters", &[(":gate", &gate)])?;
        }
        Ok(())
    }

    /// Skips the pending tasks that need this one, directly or not; with `None`, those that need any that did not succeed.
    pub fn skip_dependents(&self, task: Option<TaskNo>) -> Result<()> {
        let (mut spans, mut skipped) = (vec![task.map_or((1, i32::MAX), |task| (task.0, task.0))], 0);
        while let Some((first, last)) = spans.pop() {
            for gate in
                self.rows("break_gates", &[(":first", &first), (":last", &last)], |row| row.number::<i32>("gate_no"))?
            {
                let waiters = self.rows("skip_waiters", &[(":gate", &gate)], |row| {
                    Ok((row.number::<i32>("task_no")?, row.flag("is_needed")?))
                })?;
                skipped += waiters.len() as i64;
                spans.extend(waiters.into_iter().filter(|&(_, is_needed)| is_needed).map(|(task, _)| (task, task)));
            }
        }
        self.shift_counts(-skipped, 0, 0)
    }

    /// Works out afresh what each task waits for, and skips those whose needs cannot be met.
    pub fn recount_gates(&self) -> Result<()> {
        self.run("recount_gates", &[])?;
        self.run("recount_waiters", &[])?;
        self.skip_dependents(None)
    }
}
