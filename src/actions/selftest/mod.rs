//! Checking the manual's promises on a server: each trial of `sql/selftest`, on Agent and direct.

mod scheduled;
mod stage;
mod trial;
mod verdict;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use itertools::Itertools;

use self::stage::{Halt, Launcher, Stage};
pub use self::trial::{TRIALS, Trial};
use self::verdict::nameless;
pub use self::verdict::{Outcome, Verdict};
use super::hosting;
use crate::connect::{self, Target};
use crate::engine::sqlserver::Bystander;
use crate::engine::sqlserver::scratch::Scratch;
pub use crate::engine::sqlserver::scratch::Venue;
use crate::engine::{self, Engine};
use crate::error::Result;
use crate::model::{RunId, Via};
use crate::signal;

const COMMON: &str = include_str!("../../../sql/selftest/common.sql");
/// How many trials are played at once.
const LANES: usize = 3;
/// How long a run on this program's connections is given to end.
const PARTING: Duration = Duration::from_secs(30);

pub struct Conclusion {
    /// After Ctrl+C, only those that had come out.
    pub outcomes: Result<Vec<Outcome>>,
    /// The name of what could not be removed, and why.
    pub leftover: Option<(String, crate::error::Error)>,
}

/// Makes the scratch database, plays these trials on these hosts, and removes it again.
/// `tell` hears how many of how many have been played.
pub fn run(venue: Venue, trials: &[&str], hosts: &[Via], tell: &(dyn Fn(usize, usize) + Sync)) -> Result<Conclusion> {
    let mut scratch = venue.settle()?;
    let outcomes = Company::gather(&mut scratch).and_then(|company| company.play_all(trials, hosts, tell));
    let id = scratch.id.to_string();
    let leftover = scratch.remove().err().map(|error| (id, error));
    Ok(Conclusion { outcomes, leftover })
}

/// Those who launch the trials, or the reason why they cannot.
struct Company {
    id: String,
    own: Launcher,
    plain: Result<Launcher, String>,
}

/// `more` is asked for an obstacle to Agent if the login has none of its own.
fn launcher(server: connect::Server, more: impl FnOnce() -> Option<String>) -> Result<Launcher> {
    let engine = engine::open(Target::Server(Box::new(server.clone())))?;
    Ok(Launcher {
        agent_obstacle: agent_obstacle(engine.as_ref()).or_else(more),
        server,
        engine,
    })
}

fn agent_obstacle(engine: &dyn Engine) -> Option<String> {
    let obstacle = engine.server()?.agent_obstacle();
    obstacle.unwrap_or_else(|error| Some(nameless(&error)))
}

impl Company {
    fn gather(scratch: &mut Scratch) -> Result<Self> {
        let own = launcher(scratch.server(), || {
            let error = scratch.try_agent().err()?;
            Some(format!("Agent did not start a job ({})", nameless(&error)))
        })?;
        own.engine.install()?;
        let plain = match scratch.add_login() {
            Ok(Some(server)) => Ok(launcher(server, || own.agent_obstacle.clone())?),
            Ok(None) => Err("this server takes no SQL logins".into()),
            Err(error) => Err(format!("no plain login could be made ({})", nameless(&error))),
        };
        Ok(Self {
            id: scratch.id.to_string(),
            own,
            plain,
        })
    }

    fn play_all(&self, trials: &[&str], hosts: &[Via], tell: &(dyn Fn(usize, usize) + Sync)) -> Result<Vec<Outcome>> {
        let mut bill = Vec::new();
        for (number, (text, &via)) in trials.iter().cartesian_product(hosts).enumerate() {
            let schema = format!("selftest_{number}");
            let trial = Trial::parse(&self.localize(text, &schema))?;
            bill.extend((via == Via::Agent || !trial.needs_agent).then_some((trial, via, schema)));
        }
        let (taken, played) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let lane = || {
            let mut outcomes = Vec::new();
            let next = || Some(taken.fetch_add(1, Ordering::Relaxed)).filter(|&turn| turn < bill.len());
            while let Some(turn) = next().filter(|_| !signal::is_raised()) {
                let (trial, via, schema) = &bill[turn];
                outcomes.push((turn, outcomes_of(trial, *via, self.play(trial, *via, schema))));
                tell(played.fetch_add(1, Ordering::Relaxed) + 1, bill.len());
            }
            outcomes
        };
        let lanes = std::thread::scope(|scope| [(); LANES].map(|()| scope.spawn(lane)).map(|lane| lane.join()));
        // Their connections would keep the database in use.
        for launcher in self.plain.iter().chain([&self.own]) {
            hosting::leave(launcher.engine.as_ref(), PARTING, drop);
        }
        let all = lanes
            .into_iter()
            .flat_map(|lane| lane.unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok(all
            .sorted_by_key(|(turn, _)| *turn)
            .flat_map(|(_, outcomes)| outcomes)
            .collect())
    }

    /// Puts in the trial's own schema, and the selftest's id.
    fn localize(&self, text: &str, schema: &str) -> String {
        let parts = text.split("selftest_id").map(|part| part.replace("selftest", schema));
        parts.collect_vec().join(&self.id)
    }

    fn play(&self, trial: &Trial, via: Via, schema: &str) -> Result<Vec<Vec<String>>, Halt> {
        let launcher = if trial.is_plain {
            self.plain.as_ref().map_err(|why| Halt::Unable(why.clone()))?
        } else {
            &self.own
        };
        if let (Via::Agent, Some(why)) = (via, &launcher.agent_obstacle) {
            return Err(Halt::Unable(why.clone()));
        }
        let stage = Stage {
            trial,
            launcher,
            via,
            schema,
            observer: Bystander::open(&self.own.server)?,
            application: None,
            run: RunId(0),
        };
        stage.play(&self.localize(COMMON, schema))
    }
}

fn outcomes_of(trial: &Trial, via: Via, played: Result<Vec<Vec<String>>, Halt>) -> Vec<Outcome> {
    let outcome = |(index, check): (usize, &trial::Check)| {
        let (verdict, detail) = match &played {
            Ok(differences) if differences[index].is_empty() => (Verdict::Passed, String::new()),
            Ok(differences) => (Verdict::Failed, differences[index].join("; ")),
            Err(Halt::Unable(why)) => (Verdict::Skipped, why.clone()),
            Err(Halt::Denied(why) | Halt::Broken(why)) => (Verdict::Failed, why.clone()),
            Err(Halt::Unmet) => (Verdict::Failed, "a query found nothing".into()),
            Err(Halt::Interrupted) => return None,
        };
        let name = format!("{via}: {}", check.name);
        Some(Outcome { name, verdict, detail })
    };
    trial.checks.iter().enumerate().filter_map(outcome).collect()
}
