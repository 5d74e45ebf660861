//! `sqlherd selftest`. Its checks are those of `sql/selftest`, so these tests run them too.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;
use sqlherd::actions::selftest::{self, TRIALS, Trial, Venue, Verdict};
use sqlherd::connect::Server;
use sqlherd::model::Via;

use crate::lab::{AGENT, Db, Lab, Running, SERVER, SQLITE, repository, until};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(SQLITE, None; every_check_has_a_spoiler),
        group!(AGENT, None;
            the_checks_pass_and_leave_nothing,
            each_check_fails_when_its_promise_is_broken,
            it_asks_and_spares_what_is_not_its_own,
            a_crash_is_cleared_by_the_next_and_ctrl_c_by_itself,
            a_named_database_is_left_empty,
        ),
    ]
}

/// Each selftest clears away what a crashed one left, so these tests take turns.
fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn command(lab: &Lab, more: &[&str]) -> Command {
    let mut command = lab.bare(&["selftest"]);
    command
        .args(more)
        .env("SQLHERD_CONNECTION", std::env::var(SERVER).unwrap());
    command
}

/// The databases, logins, users of msdb and jobs that selftests have on the server.
fn traces(database: &str) -> Vec<String> {
    Db::connect("msdb").column(&format!(
        "SELECT name FROM sys.databases WHERE name LIKE 'sqlherd_selftest%'; \
         SELECT name FROM sys.server_principals WHERE name LIKE 'sqlherd_selftest%'; \
         SELECT name FROM sys.database_principals WHERE name LIKE 'sqlherd_selftest%'; \
         SELECT name FROM msdb.dbo.sysjobs_view \
         WHERE description LIKE '%sqlherd_selftest%' OR description LIKE '%{database}%';"
    ))
}

/// Starts a selftest, and waits until it has a run on Agent.
fn under_way(lab: &Lab, more: &[&str], database: &str) -> Running {
    let client = Running::start(command(lab, &[&["--yes"], more].concat()));
    until("it has a run on Agent", || {
        traces(database).iter().any(|name| name.contains(" supervisor "))
    });
    client
}

fn the_checks_pass_and_leave_nothing(lab: &Lab) {
    let _turn = turn();
    let mut client = Running::start(command(lab, &["--yes", "--json"]));
    // It takes longer than one wait allows.
    (5..=40)
        .step_by(5)
        .for_each(|played| client.says(&format!("{played} of ")));
    let outcome = client.finish();
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    let checks = report["checks"].as_array().unwrap();
    let with = |verdict: &str| Vec::from_iter(checks.iter().filter(|check| check["verdict"] == verdict));
    assert!(with("failed").is_empty(), "{:#?}", with("failed"));
    for host in ["agent: ", "direct: "] {
        let is_there = |check: &&Value| check["name"].as_str().unwrap().starts_with(host);
        assert!(with("passed").into_iter().filter(is_there).count() >= 20, "{report:#}");
    }
    assert!(with("skipped").iter().all(|check| check["detail"] != ""));
    assert_eq!(with("passed").len() + with("skipped").len(), checks.len());

    let server = Server::from_connection_string(&std::env::var(SERVER).unwrap()).unwrap();
    for name in [&server.address.to_string(), "sqlherd_selftest", "Aa1-"] {
        assert!(!outcome.stdout.contains(name), "{name}");
    }
    outcome.exits(0);
    assert_eq!(traces(&lab.name), [""; 0]);
}

/// Each trial, with the promise of each of its checks broken.
fn spoilt_trials() -> Vec<String> {
    let text = std::fs::read_to_string(repository("tests/fixtures/spoilers.toml")).unwrap();
    let mut spoilers: BTreeMap<String, [String; 2]> = toml::from_str(&text).unwrap();
    let mut spoil = |trial: &&str| {
        let (play, checks) = trial.split_at(trial.find("[[check]]").unwrap());
        let mut play = play.to_owned();
        for check in Trial::parse(trial).unwrap().checks {
            let [old, new] = spoilers.remove(&check.name).expect(&check.name);
            assert_eq!(play.matches(&old).count(), 1, "{}", check.name);
            play = play.replace(&old, &new);
        }
        play + checks
    };
    let spoilt = TRIALS.iter().map(&mut spoil).collect();
    assert!(spoilers.is_empty(), "these are for no check: {spoilers:?}");
    spoilt
}

fn every_check_has_a_spoiler(_: &Lab) {
    for trial in spoilt_trials() {
        Trial::parse(&trial).unwrap();
    }
}

fn each_check_fails_when_its_promise_is_broken(_: &Lab) {
    let _turn = turn();
    let server = Server::from_connection_string(&std::env::var(SERVER).unwrap()).unwrap();
    let trials = spoilt_trials();
    let trials = Vec::from_iter(trials.iter().map(String::as_str));
    let conclusion = selftest::run(
        Venue::survey(&server, None).unwrap(),
        &trials,
        &[Via::Agent],
        &|_, _| {},
    )
    .unwrap();
    let mut outcomes = conclusion.outcomes.unwrap();
    outcomes.retain(|outcome| outcome.verdict != Verdict::Skipped);
    assert!(outcomes.len() >= 20 && conclusion.leftover.is_none());
    // It must be the check itself that objects.
    outcomes.retain(|outcome| outcome.verdict != Verdict::Failed || outcome.detail.starts_with("it broke off"));
    assert!(outcomes.is_empty(), "{outcomes:#?}");
}

fn it_asks_and_spares_what_is_not_its_own(lab: &Lab) {
    let _turn = turn();
    let call = |more: &[&str]| Running::start(command(lab, more)).finish();
    call(&[]).exits(2).says("a scratch database").says("--yes");
    call(&["--yes", "-d", &lab.name]).exits(2).says("is not empty");
    assert_eq!(traces(&lab.name), [""; 0]);
    assert!(!lab.engine().is_installed().unwrap());

    let name = "sqlherd_selftest_0123456789ab";
    let look_alike = Db::create(name);
    look_alike.run("CREATE TABLE mine (id int)");
    look_alike.disconnect();
    let server = Server::from_connection_string(&std::env::var(SERVER).unwrap()).unwrap();
    let at_work = Venue::survey(&server, None).unwrap().settle().unwrap();
    assert!(Venue::survey(&server, None).unwrap().sweep().unwrap().is_empty());
    assert_eq!(traces(&lab.name).len(), 2);
    at_work.remove().unwrap();
    assert_eq!(traces(&lab.name), [name]);
}

/// Crashes one selftest, and interrupts the next.
fn crash_and_interrupt(lab: &Lab, more: &[&str], database: &str) {
    drop(under_way(lab, more, database));
    let left = traces(database);
    let id = left.iter().find(|name| name.starts_with("sqlherd_selftest_")).unwrap();
    until("the crashed one's lock is free", || {
        let sql = format!("SELECT APPLOCK_TEST('public', '{id}', 'Exclusive', 'Session')");
        Db::connect("master").number(&sql) == 1
    });

    let mut next = Running::start(command(lab, &[&["--yes"], more].concat()));
    next.says(&format!("Removed {id}"));
    next.says("5 of ");
    assert!(
        Command::new("kill")
            .args(["-INT", &next.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    next.finish().exits(130).says("passed,");
    assert_eq!(traces(database), [""; 0]);
}

fn a_crash_is_cleared_by_the_next_and_ctrl_c_by_itself(lab: &Lab) {
    let _turn = turn();
    crash_and_interrupt(lab, &[], &lab.name);
}

fn a_named_database_is_left_empty(lab: &Lab) {
    let _turn = turn();
    lab.db.run("DROP TABLE ledger; DROP TABLE released;");
    let contents = || {
        lab.db.column(
            "SELECT name FROM sys.objects WHERE is_ms_shipped = 0 ORDER BY 1; SELECT name FROM sys.schemas ORDER BY 1; \
             SELECT name FROM sys.database_principals ORDER BY 1",
        )
    };
    let before = contents();
    crash_and_interrupt(lab, &["-d", &lab.name], &lab.name);
    assert_eq!(contents(), before);
}
