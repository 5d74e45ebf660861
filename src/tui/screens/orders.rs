//! The keys that change a run. Each confirmation names its target and what follows, and carries
//! the attempts as they were when it was asked.

use super::RunView;
use crate::engine::{Retry, Steer};
use crate::model::{AttemptId, RunStatus, Status, TaskKind, TaskNo, Work};
use crate::sql::Dialect;
use crate::tui::app::Next;
use crate::tui::event::{Effect, Order};
use crate::tui::keys::Action;
use crate::{limits, plan, text};

const NAMES_SHOWN: usize = 6;

impl RunView {
    pub(super) fn order(&mut self, action: Action) -> Next {
        let run = self.snapshot.run.clone();
        let (running, pending) = (text::count(run.busy, "running task"), text::count(run.pending, "pending task"));
        match action {
            Action::Kill => self.kill(),
            Action::Rerun => self.rerun_among(self.targets()),
            Action::RerunChunk => match self.selected_chunk() {
                Some(chunk) => self.rerun_among(self.rows.chunk(&self.snapshot, chunk).to_vec()),
                None => Next::Say("This run has no chunks.".into()),
            },
            Action::RerunFailed if self.has_unsuccessful() => self.rerun(self.snapshot.unsuccessful(), None),
            Action::RerunFailed => Next::Say("Nothing has failed.".into()),
            Action::Skip => self.skip(),
            Action::Edit => {
                match self.selected().map(|no| self.snapshot.task(no)).filter(|task| task.status.has_ended()) {
                    Some(task) => self.edit(task.latest()),
                    None => Next::Say("Only a task that has ended can be corrected.".into()),
                }
            }
            Action::Copy => match self
                .selected()
                .and_then(|no| Some((&self.snapshot.task(no).name, self.snapshot.latest(no)?.error.as_ref()?)))
            {
                Some((name, error)) => {
                    Next::Do(Effect::Copy(text::lines(&format!("{name}: {error}")).collect::<Vec<_>>().join("\n")))
                }
                None => Next::Say("This task has no error to copy.".into()),
            },
            Action::Export => Next::Do(Effect::Give(Order::Export(Box::new(self.snapshot.clone())))),
            _ if !run.status.is_live() => Next::Say("The run has ended.".into()),
            Action::Pause => Next::Do(self.steer(Steer::Pause)),
            Action::Resume if run.is_out_of_window() => Next::ask(
                format!("Resume run {} outside its window?", run.id),
                [Some(format!("Its stop_after starts again now, for {pending}."))],
                self.steer(Steer::Resume(None)),
            ),
            Action::Resume if run.status == RunStatus::Paused => Next::Do(self.steer(Steer::Resume(None))),
            Action::Workers(more) => {
                // Shown at once, so that several presses add up.
                self.snapshot.run.parallel =
                    run.parallel.saturating_add_signed(more).clamp(1, run.chunk.unwrap_or(limits::WORKERS));
                Next::Do(self.steer(Steer::Resize(self.snapshot.run.parallel)))
            }
            Action::Stop => Next::ask(
                format!("Stop run {} ({})?", run.id, run.name),
                [Some(format!("{pending} will be skipped, and {running} left to finish."))],
                self.steer(Steer::Stop),
            ),
            Action::Abort => {
                let killed = (run.busy > 0)
                    .then(|| format!("Open transactions are rolled back: {}.", self.names(self.snapshot.busy())));
                Next::ask(
                    format!("Abort run {} ({})?", run.id, run.name),
                    [Some(format!("{pending} will be skipped, and {running} killed.")), killed],
                    self.steer(Steer::Abort),
                )
            }
            _ => Next::Say("The run is not paused.".into()),
        }
    }

    fn steer(&self, order: Steer) -> Effect {
        Effect::Give(Order::Steer(self.snapshot.run.id, order))
    }

    fn names(&self, tasks: impl IntoIterator<Item = TaskNo>) -> String {
        text::list(tasks.into_iter().map(|no| &self.snapshot.task(no).name), NAMES_SHOWN)
    }

    /// A sentence that lists these tasks, unless there are none.
    fn about(&self, what: &str, tasks: impl IntoIterator<Item = TaskNo>) -> Option<String> {
        Some(self.names(tasks)).filter(|names| !names.is_empty()).map(|names| format!("{what}: {names}."))
    }

    /// The question that names one task, or counts several; and the line that then lists them.
    fn question(&self, verb: &str, tasks: &[TaskNo]) -> (String, Option<String>) {
        match tasks {
            [only] => (format!("{verb} {}?", self.snapshot.task(*only).name), None),
            _ => (
                format!("{verb} {}?", text::count(tasks.len(), "task")),
                Some(format!("{}.", self.names(tasks.iter().copied()))),
            ),
        }
    }

    fn having(&self, tasks: &[TaskNo], wanted: impl Fn(Status) -> bool) -> Vec<TaskNo> {
        tasks.iter().copied().filter(|&no| wanted(self.snapshot.task(no).status)).collect()
    }

    fn doomed(&self, tasks: &[TaskNo]) -> Option<String> {
        self.about("These will be skipped, because they need it", self.snapshot.doomed_by(tasks, &self.needs))
    }

    fn kill(&mut self) -> Next {
        let tasks = self.having(&self.targets(), |status| status == Status::Running);
        let Some(first) = tasks.first().and_then(|&no| self.snapshot.latest(no)) else {
            return Next::Say("Only a running task can be killed.".into());
        };
        let (question, listed) = self.question("Kill", &tasks);
        let session = text::maybe(first.session.map(|session| format!(", in session {session}")));
        let which = listed.unwrap_or_else(|| {
            format!(
                "Attempt {}, running for {}{session}.",
                first.id.number,
                text::span(first.elapsed(self.snapshot.run.now))
            )
        });
        let rollback = match tasks
            .iter()
            .map(|&no| self.snapshot.task(no))
            .all(|task| task.is_transaction && !task.is_repeat)
        {
            true => "All its work is rolled back, which can take as long as the work did.",
            false => {
                "An open transaction is rolled back, which can take as long as the work did. What it has committed stays."
            }
        };
        self.follows = false;
        Next::ask(
            question,
            [Some(which), Some(rollback.into()), self.doomed(&tasks)],
            self.steer(Steer::Kill(self.snapshot.as_seen(tasks))),
        )
    }

    fn skip(&self) -> Next {
        let tasks = self.having(&self.targets(), |status| status == Status::Pending);
        if tasks.is_empty() {
            return Next::Say("Only a pending task can be skipped.".into());
        }
        let (question, listed) = self.question("Skip", &tasks);
        Next::ask(
            question,
            [listed, self.doomed(&tasks), Some("The run will not count as succeeded unless this is re-run.".into())],
            self.steer(Steer::Skip(tasks)),
        )
    }

    /// Of several tasks only those that did not succeed, unless all did.
    fn rerun_among(&self, tasks: Vec<TaskNo>) -> Next {
        let unsuccessful = self.having(&tasks, |status| status.has_ended() && status != Status::Succeeded);
        match if unsuccessful.is_empty() { self.having(&tasks, Status::has_ended) } else { unsuccessful } {
            none if none.is_empty() => Next::Say("Only a task that has ended can be re-run.".into()),
            tasks => self.rerun(tasks, None),
        }
    }

    fn rerun(&self, tasks: Vec<TaskNo>, correction: Option<Work>) -> Next {
        let released = self.snapshot.released_by(&tasks, &self.needs);
        let (question, listed) =
            self.question(if correction.is_some() { "Run the corrected SQL of" } else { "Re-run" }, &tasks);
        let unmet = tasks
            .iter()
            .take(NAMES_SHOWN)
            .flat_map(|&no| self.needs.of(no))
            .filter(|no| !tasks.contains(no) && !released.contains(no));
        let unmet = self.having(&unmet.collect::<Vec<_>>(), |status| status.has_ended() && status != Status::Succeeded);
        let consequences = [
            listed,
            correction
                .as_ref()
                .map(|_| "The old SQL stays with its attempts, and the plan's file is not changed.".into()),
            self.about(
                "Succeeded already, and will run a second time",
                self.having(&tasks, |status| status == Status::Succeeded),
            ),
            self.about(
                "Cut short, and may have committed part or all of the work",
                tasks.iter().copied().filter(|&no| self.snapshot.may_have_committed(no)),
            ),
            self.about("Skipped because of it, and will now run too", released.iter().copied()),
            self.about("It will be skipped again, until these succeed", unmet),
            (self.snapshot.run.status == RunStatus::Paused)
                .then(|| "The run is paused, so it waits until that is resumed.".into()),
        ];
        let tasks = self.snapshot.as_seen(tasks.into_iter().chain(released));
        Next::ask(question, consequences, self.steer(Steer::Retry(Retry { tasks, correction, via: None })))
    }

    pub(super) fn edit(&mut self, id: AttemptId) -> Next {
        match self.detail.as_ref().filter(|(known, _)| *known == id) {
            Some((_, detail)) if detail.kind == TaskKind::Job => Next::Say("A job has no SQL here to correct.".into()),
            Some((_, detail)) => Next::Do(Effect::Edit(id, self.drafts.get(&id).unwrap_or(&detail.text).clone())),
            None => {
                self.to_edit = Some(id);
                Next::Say("Fetching its SQL…".into())
            }
        }
    }

    pub fn corrected(&mut self, id: AttemptId, sql: String, dialect: Dialect) -> Next {
        let Some((_, detail)) = self.detail.as_ref().filter(|(known, _)| known.task == id.task) else {
            self.drafts.insert(id, sql);
            return Next::Say(
                "Not run, because another task has been selected meanwhile. e opens your text again.".into(),
            );
        };
        if detail.text.trim() == sql.trim() {
            self.drafts.remove(&id);
            return Next::Say("The SQL is unchanged, so nothing was done. r re-runs it as it is.".into());
        }
        let work = plan::correction(&sql, self.snapshot.task(id.task), detail, dialect);
        self.drafts.insert(id, sql);
        match work {
            Ok(work) if self.snapshot.task(id.task).latest() == id => self.rerun(vec![id.task], Some(work)),
            Ok(_) => Next::Say("Somebody has re-run this task meanwhile, so nothing was done.".into()),
            Err(refusal) => Next::Say(format!("Not run: {refusal}. e opens your text again.")),
        }
    }
}
