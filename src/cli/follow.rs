//! Staying with a run to its end, on the screen or in plain lines.

use std::sync::Arc;
use std::time::{Duration, Instant};

use chrono::{DateTime, NaiveDate, Utc};

use super::console::{quote, say};
use super::context::Context;
use super::parting::{TIDY_PATIENCE, conclude, leave};
use crate::actions::hosting;
use crate::engine::{Engine, Since, feed};
use crate::error::{Error, Exit, Result};
use crate::model::{Attempt, Progress, Run, RunId, Snapshot};
use crate::report::{clock, progress};
use crate::{signal, text, tui};

/// How long a lost connection is tried again before giving up.
pub const RECONNECT_PATIENCE: Duration = Duration::from_secs(300);

/// How often a figure that keeps changing is said again.
const FIGURE_INTERVAL: Duration = Duration::from_secs(10);

/// Watches a run that this program has just set going.
pub fn to_the_end(context: &Context, engine: &Arc<dyn Engine>, run: RunId, notices: Vec<String>) -> Result<Exit> {
    watch(context, engine, run, notices, None)
}

/// The same for a run that it has set going again, as it stood `before`. Attempts that had ended are not told again.
pub fn again(context: &Context, engine: &Arc<dyn Engine>, before: &Run, notices: Vec<String>) -> Result<Exit> {
    watch(context, engine, before.id, notices, Some(before.now))
}

fn watch(
    context: &Context,
    engine: &Arc<dyn Engine>,
    run: RunId,
    notices: Vec<String>,
    since: Option<DateTime<Utc>>,
) -> Result<Exit> {
    notices.iter().for_each(say);
    let last = if context.has_screen {
        let start = tui::Start::Run {
            run,
            notices,
            hint: None,
        };
        on_screen(engine, start)?
    } else {
        in_lines(engine.as_ref(), run, since)
            .map(Some)
            .inspect_err(|_| leave(engine.as_ref()))?
    };
    let last = match last {
        Some(snapshot) if snapshot.run.id == run => snapshot,
        _ => feed::attach(engine.as_ref(), run)?,
    };
    conclude(context, engine.as_ref(), last)
}

/// Gives the run that was showing at the end. A database that the user switched to is left here.
pub fn on_screen(engine: &Arc<dyn Engine>, start: tui::Start) -> Result<Option<Snapshot>> {
    let parting = tui::run(Some(engine.clone()), start)?;
    let other = parting.engine.filter(|last| !Arc::ptr_eq(last, engine));
    other.inspect(|other| leave(other.as_ref()));
    Ok(parting.snapshot)
}

/// Prints progress until the run ends, its window closes, or a signal comes. It leaves out what ended before `since`.
pub fn in_lines(engine: &dyn Engine, run: RunId, since: Option<DateTime<Utc>>) -> Result<Snapshot> {
    signal::catch()?;
    let mut snapshot = patiently(|| feed::attach(engine, run))?;
    let mut started: Vec<_> = snapshot
        .tasks()
        .iter()
        .flat_map(|task| snapshot.attempts(task.no))
        .filter(|attempt| attempt.ended_at.zip(since).is_none_or(|(end, since)| end > since))
        .collect();
    started.sort_by_key(|attempt| attempt.ended_at.unwrap_or(attempt.started_at));
    let mut teller = Teller::default();
    // Of a run that was already under way, only the last lines matter.
    started
        .iter()
        .skip(started.len().saturating_sub(20))
        .for_each(|attempt| teller.tell(&snapshot, attempt, None));
    tell_while_live(engine, &mut teller, &mut snapshot)?;
    Ok(snapshot)
}

fn tell_while_live(engine: &dyn Engine, teller: &mut Teller, snapshot: &mut Snapshot) -> Result<()> {
    let mut figures = Figures::default();
    let mut pace = feed::Pace::default();
    while snapshot.run.status.is_live() && !snapshot.run.is_out_of_window() && !signal::is_raised() {
        pace.wait();
        tell_news(engine, teller, snapshot)?;
        if snapshot.run.status.is_live() {
            figures.tell(teller, snapshot);
        }
    }
    Ok(())
}

/// Stays with a run that has come to rest until this program has let go of it. Until then it is given the work of
/// anybody's re-run, which its exit would cut short.
pub fn see_out(engine: &dyn Engine, mut snapshot: Snapshot) -> Result<Snapshot> {
    let run = snapshot.run.id;
    let mut teller = Teller::default();
    let mut rests_since = Instant::now();
    while !snapshot.run.is_active()
        && !signal::is_raised()
        && rests_since.elapsed() < TIDY_PATIENCE
        && !hosting::lets_go_within(engine, run, feed::INTERVAL)
    {
        tell_news(engine, &mut teller, &mut snapshot)?;
        if snapshot.run.is_active() {
            signal::catch()?;
            say(format_args!(
                "Run {run} has been started again. This program still hosts it, and so stays."
            ));
            tell_while_live(engine, &mut teller, &mut snapshot)?;
            rests_since = Instant::now();
        }
    }
    Ok(snapshot)
}

/// What has been said of why a run is held and how far its walks have come.
#[derive(Default)]
struct Figures {
    remark: Option<String>,
    said_at: Option<Instant>,
}

impl Figures {
    fn tell(&mut self, teller: &mut Teller, snapshot: &Snapshot) {
        let is_due = self.said_at.is_none_or(|at| at.elapsed() > FIGURE_INTERVAL);
        let words = |remark: &Option<String>| remark.as_ref().map(|text| text.replace(char::is_numeric, ""));
        let remark = snapshot.run.remark();
        if remark != self.remark && (is_due || words(&remark) != words(&self.remark)) {
            say(remark
                .as_deref()
                .map_or_else(|| "The run goes on.".into(), text::sentence));
            self.remark = remark;
            self.said_at = Some(Instant::now());
        }
        let is_moving = |(_, progress): &(_, &Progress)| progress.rows_a_second(snapshot.run.now).is_some();
        for (task, walked) in snapshot.walks().filter(is_moving).filter(|_| is_due) {
            teller.say_at(snapshot.run.now, progress::walk(snapshot, task, walked));
            self.said_at = Some(Instant::now());
        }
    }
}

fn tell_news(engine: &dyn Engine, teller: &mut Teller, snapshot: &mut Snapshot) -> Result<()> {
    let changes = patiently(|| feed::poll(engine, snapshot.run.id, Since::Change(snapshot.run.change)))?;
    let with_known = |attempt: &Attempt| (attempt.clone(), snapshot.attempt(attempt.id).cloned());
    let mut news: Vec<_> = changes.attempts.iter().map(with_known).collect();
    news.sort_by_key(|(attempt, _)| {
        (
            attempt.ended_at.unwrap_or(attempt.started_at),
            attempt.ended_at.is_none(),
        )
    });
    snapshot.apply(changes);
    news.iter()
        .for_each(|(attempt, known)| teller.tell(snapshot, attempt, known.as_ref()));
    Ok(())
}

/// Progress lines have only the time of day, so the date is said before the first of each day.
#[derive(Default)]
struct Teller {
    day: Option<NaiveDate>,
}

impl Teller {
    fn say_at(&mut self, at: DateTime<Utc>, lines: Vec<String>) {
        let day = clock::local(at).date();
        if self.day.replace(day) != Some(day) {
            say(day);
        }
        lines.iter().for_each(say);
    }

    /// Says what is new of an attempt: its start, then its messages, then its end.
    fn tell(&mut self, snapshot: &Snapshot, attempt: &Attempt, known: Option<&Attempt>) {
        let has_moved = known.is_none_or(|known| known.status != attempt.status);
        let has_new_note = attempt.note.is_some() && known.is_some_and(|known| known.note != attempt.note);
        let is_start = has_moved && attempt.ended_at.is_none();
        let at = attempt.ended_at.unwrap_or(attempt.started_at);
        if is_start {
            self.say_at(at, progress::attempt(snapshot, attempt));
        }
        progress::new_messages(snapshot, attempt, known).iter().for_each(quote);
        if !is_start && (has_moved || has_new_note) {
            self.say_at(at, progress::attempt(snapshot, attempt));
        }
    }
}

/// Tries again while the server cannot be reached, as during a restart or a failover.
pub fn patiently<T>(mut ask: impl FnMut() -> Result<T>) -> Result<T> {
    let mut lost_at = None::<Instant>;
    loop {
        match ask().inspect_err(|error| tracing::warn!(%error, "a poll failed")) {
            Ok(answer) => {
                lost_at.inspect(|_| say("Connected again."));
                return Ok(answer);
            }
            Err(error) if signal::is_raised() || lost_at.is_some_and(|at| at.elapsed() > RECONNECT_PATIENCE) => {
                return Err(error);
            }
            Err(error @ Error::Unreachable(_)) if lost_at.is_none() => {
                say(format_args!("{} Trying again.", text::sentence(&error.to_string())));
                lost_at = Some(Instant::now());
            }
            // A server that is starting refuses logins for a while.
            Err(Error::Unreachable(_) | Error::Refused(_) | Error::Server(_)) if lost_at.is_some() => {
                std::thread::sleep(Duration::from_secs(1))
            }
            Err(error) => return Err(error),
        }
    }
}
