//! Hosts a run on this program's connections: one for each worker, and one that holds the
//! supervisor's lock as the sign that the run has a host.

use std::collections::{HashMap, HashSet};

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use tiberius::error::Error as Tds;
use tokio::task::JoinHandle;

use super::pool::Pool;
use super::session::{Call, Patience, Session, server_error};
use super::{AGENT_REFUSED, log_query};
use crate::connect;
use crate::engine::feed;
use crate::engine::record::Record;
use crate::error::{Error, Result};
use crate::model::{RunId, SqlError};
use crate::sql::lexer;

#[derive(Clone)]
pub struct Hosts {
    pool: Arc<Pool>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// Held by whoever wakes a run and by a host that is about to leave, so that no run is woken as its host goes.
    door: Mutex<()>,
    runs: Mutex<HashSet<RunId>>,
}

impl Hosts {
    pub fn new(pool: Arc<Pool>) -> Self {
        Self { pool, shared: Arc::default() }
    }

    pub fn hold(&self) -> MutexGuard<'_, ()> {
        self.shared.door.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn runs(&self) -> MutexGuard<'_, HashSet<RunId>> {
        self.shared.runs.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn hosted(&self) -> Vec<RunId> {
        self.runs().iter().copied().collect()
    }

    /// The caller has [`Hosts::hold`].
    pub fn start(&self, run: RunId) -> Result<()> {
        if !self.runs().contains(&run) {
            let (exits, exited) = mpsc::channel();
            let control = Some((self.pool.take()?, false));
            let host = Host {
                hosts: self.clone(),
                run,
                control,
                workers: HashMap::new(),
                exits,
                exited,
                unreported: Vec::new(),
            };
            self.runs().insert(run);
            std::thread::spawn(move || host.serve());
        }
        Ok(())
    }
}

/// How a worker's connection ended.
struct Exit {
    worker: i32,
    outcome: &'static str,
    error: Option<SqlError>,
}

struct Host {
    hosts: Hosts,
    run: RunId,
    /// Its own connection, and whether that has the supervisor's lock.
    control: Option<(Session, bool)>,
    /// Every worker that it has opened, since an id is used once; with its task while that lives.
    workers: HashMap<i32, Option<JoinHandle<()>>>,
    exits: mpsc::Sender<Exit>,
    exited: mpsc::Receiver<Exit>,
    unreported: Vec<Exit>,
}

impl Host {
    fn serve(mut self) {
        let hosts = self.hosts.clone();
        loop {
            if !self.round() {
                let _nobody_wakes_it = hosts.hold();
                if !self.round() {
                    self.workers.values().flatten().for_each(JoinHandle::abort);
                    self.control = None;
                    hosts.runs().remove(&self.run);
                    return;
                }
            }
            self.unreported.extend(self.exited.recv_timeout(feed::INTERVAL));
        }
    }

    /// Whether the run may still need this host. After a lost connection it may.
    fn round(&mut self) -> bool {
        let pool = self.hosts.pool.clone();
        self.unreported.extend(self.exited.try_iter());

        let control = self.control.take().map_or_else(|| pool.take().map(|session| (session, false)), Ok);
        let Ok((mut session, mut has_lock)) = control else { return true };
        match pool.runtime.block_on(Patience::Poll.bound(self.supervise(&mut session, &mut has_lock))) {
            Ok(is_needed) => {
                self.control = Some((session, has_lock));
                is_needed
            }
            Err(_) => true,
        }
    }

    async fn supervise(&mut self, session: &mut Session, has_lock: &mut bool) -> Result<bool> {
        while let Some(Exit { worker, outcome, error }) = self.unreported.last() {
            let report = Call::new("herd.report_exit")
                .with("@run_id", self.run.0)
                .with("@worker_id", *worker)
                .with("@outcome", *outcome);
            let (number, message) = error.clone().map_or((None, None), |error| (error.number, Some(error.message)));
            session.call(&report.maybe("@error_number", number).maybe("@error_message", message)).await?;
            self.workers.insert(*worker, None);
            self.unreported.pop();
        }

        let attend = Call::new("herd.attend")
            .with("@run_id", self.run.0)
            .with("@is_host", true)
            .with("@keeps_lock", !*has_lock)
            .out("@has_lock");
        match session.call(&attend).await {
            Err(Error::Server(error)) if error.number == Some(AGENT_REFUSED) && *has_lock => {}
            answer => *has_lock = answer?.output("@has_lock") == 1,
        }
        let mut duties = session.call(&Call::new("herd.read_duties").with("@run_id", self.run.0)).await?.rows;
        let needs_host = duties.pop().map_or(Ok(false), |row| row.flag("needs_host"))?;
        for duty in &duties {
            let worker = duty.number("worker_id")?;
            if duty.flag("is_killed")? {
                self.close(worker);
            } else if *has_lock && !self.workers.contains_key(&worker) {
                let task =
                    self.hosts.pool.runtime.spawn(work(self.hosts.pool.server.clone(), worker, self.exits.clone()));
                self.workers.insert(worker, Some(task));
            }
        }
        Ok(needs_host)
    }

    /// Closing its connection is a kill that needs no permission.
    fn close(&mut self, worker: i32) {
        if let Some(task) = self.workers.get_mut(&worker).and_then(Option::take) {
            task.abort();
            self.unreported.push(Exit {
                worker,
                outcome: "cancelled",
                error: Some(SqlError::plain("The program that hosted it closed its connection.")),
            });
        }
    }
}

async fn work(server: connect::Server, worker: i32, exits: mpsc::Sender<Exit>) {
    let sql = lexer::substitute(log_query("work"), &[("herd_worker_id", &worker.to_string())]);
    let (outcome, error) = match connect::open(&server, "sqlherd worker").await {
        Ok(client) => match Session(client).drain(&sql).await {
            Ok(()) => ("succeeded", None),
            Err(Tds::Server(token)) => ("failed", Some(server_error(&token))),
            Err(lost) => ("cancelled", Some(SqlError::plain(sentence(&lost.into())))),
        },
        Err(error) => ("cancelled", Some(SqlError::plain(sentence(&error)))),
    };
    _ = exits.send(Exit { worker, outcome, error });
}

fn sentence(error: &Error) -> String {
    format!("Its host says: {error}")
}
