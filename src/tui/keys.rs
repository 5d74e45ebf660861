//! The one table of keys, from which come dispatch, the footer, the help and the manual.

use crossterm::event::KeyCode::{self, Char};
use crossterm::event::{KeyEvent, KeyModifiers};

use super::app::{App, Screen};
use super::screens::RunView;
use crate::model::{RunStatus, Status};
use crate::sql::Dialect;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Action {
    Move(isize),
    Page(isize),
    Open,
    Back,
    Help,
    Quit,
    Orphans,
    Mark,
    MarkAll,
    Workers(i32),
    Kill,
    Rerun,
    RerunChunk,
    RerunFailed,
    Edit,
    Skip,
    Pause,
    Resume,
    Stop,
    Abort,
    Copy,
    Export,
    Timeline,
    Filter,
    Show,
    Sort,
    Fold,
    FoldAll,
    Follow,
    NextProblem,
    Delete,
    DeleteAll,
    MarkFailed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    Run,
    Home,
    Preview,
    Orphans,
    Classic,
    Everywhere,
}

pub(super) struct Binding {
    pub scope: Scope,
    pub label: &'static str,
    keys: &'static [(KeyCode, Action)],
    /// Its word in the footer, if it is shown there.
    pub short: &'static str,
    pub about: &'static str,
    /// Whether the footer offers it just now. A key that does not apply says why when pressed.
    pub applies: fn(&App) -> bool,
}

const fn key(
    scope: Scope,
    label: &'static str,
    keys: &'static [(KeyCode, Action)],
    short: &'static str,
    about: &'static str,
    applies: fn(&App) -> bool,
) -> Binding {
    Binding { scope, label, keys, short, about, applies }
}

fn always(_: &App) -> bool {
    true
}

fn in_run(app: &App, test: impl Fn(&RunView) -> bool) -> bool {
    app.run().is_some_and(test)
}

fn targets(app: &App, test: fn(Status) -> bool) -> bool {
    in_run(app, |view| view.targets().iter().any(|&no| test(view.snapshot.task(no).status)))
}

fn is_live(app: &App) -> bool {
    in_run(app, |view| view.snapshot.run.status.is_live())
}

fn classic(app: &App, test: fn(&crate::model::ClassicStatus) -> bool) -> bool {
    matches!(&app.screen, Screen::Classic(view) if view.selected().is_some_and(|row| test(&row.status)))
}

fn has_orphans(app: &App) -> bool {
    matches!(&app.screen, Screen::Orphans(list, _) if list.orphans.as_ref().is_some_and(|orphans| !orphans.is_empty()))
}

const WORKERS: &[(KeyCode, Action)] =
    &[(Char('+'), Action::Workers(1)), (Char('='), Action::Workers(1)), (Char('-'), Action::Workers(-1))];

#[rustfmt::skip]
pub(super) const BINDINGS: &[Binding] = {
    use Action::*;
    use KeyCode::{Down, End, Enter, Esc, PageDown, PageUp, Up};
    use Scope::{Classic, Everywhere, Preview, Run};
    &[
        key(Run, "x", &[(Char('x'), Kill)], "kill", "Kill the selected or marked tasks", |app| targets(app, |status| status == Status::Running)),
        key(Run, "r", &[(Char('r'), Rerun)], "re-run", "Re-run the selected or marked tasks", |app| targets(app, Status::has_ended)),
        key(Run, "R", &[(Char('R'), RerunFailed)], "all failed", "Re-run all that did not succeed", |app| in_run(app, RunView::has_unsuccessful)),
        key(Run, "C", &[(Char('C'), RerunChunk)], "chunk", "Re-run the selected task's chunk", |app| targets(app, Status::went_wrong) && in_run(app, |view| view.snapshot.run.chunk.is_some())),
        key(Run, "e", &[(Char('e'), Edit)], "edit", "Correct a task's SQL in $EDITOR, and re-run it", |app| targets(app, Status::went_wrong)),
        key(Run, "s", &[(Char('s'), Skip)], "skip", "Skip the selected or marked pending tasks", |app| targets(app, |status| status == Status::Pending)),
        key(Run, "u", &[(Char('u'), Resume)], "resume", "Resume a paused run", |app| in_run(app, |view| view.snapshot.run.status == RunStatus::Paused)),
        key(Run, "Enter", &[(Enter, Open)], "detail", "Show or leave the task's detail; fold a chunk", |app| in_run(app, |view| !view.is_in_detail())),
        key(Run, "t", &[(Char('t'), Timeline)], "timeline", "Show or leave the timeline", always),
        key(Run, "p", &[(Char('p'), Pause)], "pause", "Pause: start no more for now", |app| in_run(app, |view| view.snapshot.run.status == RunStatus::Running)),
        key(Run, "+ -", WORKERS, "workers", "Run more or fewer at once", is_live),
        key(Run, "n", &[(Char('n'), NextProblem)], "next problem", "Go to the next failed, blocked or overdue task", |app| in_run(app, RunView::has_problem)),
        key(Run, "S", &[(Char('S'), Stop)], "stop", "Stop: let running tasks end, and skip the rest", is_live),
        key(Run, "A", &[(Char('A'), Abort)], "abort", "Abort: kill running tasks, and skip the rest", is_live),
        key(Run, "y", &[(Char('y'), Copy)], "copy", "Copy the task's error", |app| targets(app, Status::went_wrong)),
        key(Run, "/", &[(Char('/'), Filter)], "filter", "Filter by text in the name or error", always),
        key(Run, "v", &[(Char('v'), Show)], "view", "Filter by status: problems, running, pending, succeeded", always),
        key(Run, "o", &[(Char('o'), Sort)], "sort", "Sort by status, elapsed time, latest start or name", always),
        key(Run, "Space", &[(Char(' '), Mark)], "mark", "Mark a task or chunk, to act on several", always),
        key(Run, "a", &[(Char('a'), MarkAll)], "", "Mark all that are shown, or none", always),
        key(Run, "z Z", &[(Char('z'), Fold), (Char('Z'), FoldAll)], "fold", "Fold or unfold this chunk; all chunks", |app| in_run(app, |view| view.snapshot.run.chunk.is_some())),
        key(Run, "f", &[(Char('f'), Follow)], "follow", "Follow what is running", |app| is_live(app) && in_run(app, |view| !view.follows)),
        key(Run, "w", &[(Char('w'), Export)], "export", "Write the log to a CSV file in this folder", always),
        key(Scope::Home, "Enter", &[(Enter, Open)], "open", "Preview the plan, or open the run", always),
        key(Preview, "Enter", &[(Enter, Open)], "launch", "Launch the ticked tasks", always),
        key(Preview, "Space", &[(Char(' '), Mark)], "tick", "Tick or untick a task", always),
        key(Preview, "a", &[(Char('a'), MarkAll)], "all", "Tick all, or none", always),
        key(Preview, "+ -", WORKERS, "at once", "Run more or fewer at once", always),
        key(Scope::Orphans, "d", &[(Char('d'), Delete)], "delete", "Delete the selected job", has_orphans),
        key(Scope::Orphans, "D", &[(Char('D'), DeleteAll)], "delete all", "Delete all the jobs listed", has_orphans),
        key(Classic, "x", &[(Char('x'), Kill)], "stop job", "Stop the job behind a live row", |app| classic(app, |status| status.live_job().is_some())),
        key(Classic, "F", &[(Char('F'), MarkFailed)], "mark failed", "Mark a dead row F, so that the driver ends", |app| classic(app, |status| status.may_be_marked_failed())),
        key(Classic, "r", &[(Char('r'), Rerun)], "re-run", "Re-run the procedure in a new job", |app| classic(app, |status| status.may_be_rerun())),
        key(Everywhere, "↑ ↓ k j", &[(Up, Move(-1)), (Char('k'), Move(-1)), (Down, Move(1)), (Char('j'), Move(1))], "", "Move or scroll, as the mouse wheel does", always),
        key(Everywhere, "PgUp PgDn", &[(PageUp, Page(-1)), (PageDown, Page(1))], "", "Move by a page", always),
        key(Everywhere, "g G", &[(Char('g'), Move(isize::MIN)), (KeyCode::Home, Move(isize::MIN)), (Char('G'), Move(isize::MAX)), (End, Move(isize::MAX))], "", "Go to the top or bottom, as Home and End do", always),
        key(Everywhere, "c", &[(Char('c'), Orphans)], "clean", "List orphaned Agent jobs, to delete them", |app| app.dialect() == Dialect::TSql && !matches!(app.screen, Screen::Orphans(..))),
        key(Everywhere, "Esc", &[(Esc, Back)], "back", "Clear marks and filters, or go back", |app| !matches!(app.screen, Screen::Home(_))),
        key(Everywhere, "?", &[(Char('?'), Help)], "help", "Show the keys", always),
        key(Everywhere, "q", &[(Char('q'), Quit)], "quit", "Quit, as Ctrl+C does. An Agent run goes on", always),
    ]
};

impl Scope {
    pub fn title(self) -> &'static str {
        match self {
            Self::Run => "A run",
            Self::Home => "Home",
            Self::Preview => "A plan",
            Self::Orphans => "Orphans",
            Self::Classic => "Classic",
            Self::Everywhere => "Everywhere",
        }
    }
}

/// The bindings of the screen that is showing.
pub(super) fn bindings(app: &App) -> impl Iterator<Item = &'static Binding> + use<> {
    let scope = match app.screen {
        Screen::Run(_) => Scope::Run,
        Screen::Home(_) => Scope::Home,
        Screen::Preview(_) => Scope::Preview,
        Screen::Orphans(..) => Scope::Orphans,
        Screen::Classic(_) => Scope::Classic,
        Screen::Connect(_) | Screen::Opening { .. } => Scope::Everywhere,
    };
    BINDINGS.iter().filter(move |binding| binding.scope == scope || binding.scope == Scope::Everywhere)
}

/// Ctrl or Alt alone. Both together are how AltGr types characters on Windows.
pub(super) fn is_chord(key: KeyEvent) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL) != key.modifiers.contains(KeyModifiers::ALT)
}

pub(super) fn action(app: &App, key: KeyEvent) -> Option<Action> {
    bindings(app)
        .flat_map(|binding| binding.keys)
        .find(|(code, _)| *code == key.code && !is_chord(key))
        .map(|&(_, action)| action)
}

/// The manual's table of keys.
pub fn markdown() -> String {
    let rows = BINDINGS.iter().map(|binding| {
        format!("| {} | `{}` | {} |\n", binding.scope.title(), binding.label.replace(' ', "` `"), binding.about)
    });
    format!("| Where | Key | Does |\n| --- | --- | --- |\n{}", rows.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_key_has_two_meanings_on_one_screen() {
        for scope in BINDINGS.iter().map(|binding| binding.scope) {
            let keys: Vec<_> = BINDINGS
                .iter()
                .filter(|binding| [scope, Scope::Everywhere].contains(&binding.scope))
                .flat_map(|binding| binding.keys)
                .map(|(code, _)| code)
                .collect();
            assert_eq!(keys.iter().collect::<std::collections::HashSet<_>>().len(), keys.len(), "{scope:?}");
        }
    }
}
