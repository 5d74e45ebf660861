//! The schema's version, and the history that it keeps.

use crate::lab::{Db, ENGINES, Lab, repository};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![group!(ENGINES, None; history_of_version_1_opens_whole, a_newer_schema_is_refused, nothing_removes_a_live_run)]
}

/// The fixtures are dumps of what version 1 stored, and are never regenerated.
fn history_of_version_1_opens_whole(lab: &Lab) {
    let read = |file: &str| {
        std::fs::read_to_string(repository(&format!(
            "tests/fixtures/history-v1/{}.{file}",
            lab.pick("sqlite", "sqlserver")
        )))
        .unwrap()
    };
    if lab.is_server() {
        lab.db.run(&read("sql"))
    } else {
        Db::sqlite(&lab.path("test.db.herd")).run(&read("sql"))
    }
    [lab.start(&["install"]), lab.start(&["install"])].into_iter().for_each(|install| drop(install.finish().exits(0)));

    let (opened, recorded) = (
        lab.call(&["status", "1", "--json"]).exits(0).report(),
        serde_json::from_str::<serde_json::Value>(&read("json")).unwrap(),
    );
    let pairs =
        opened.tasks().iter().zip(recorded["tasks"].as_array().unwrap()).chain([(&opened.0["run"], &recorded["run"])]);
    pairs.for_each(|(now, then)| {
        then.as_object().unwrap().iter().for_each(|(field, value)| assert_eq!(&now[field], value, "{field}"))
    });
    assert_eq!(opened.tasks().len(), recorded["tasks"].as_array().unwrap().len());

    lab.release("flaky");
    let args: &[&str] =
        lab.pick(&["retry", "1", "flaky", "--json"], &["retry", "1", "flaky", "--json", "--via", "agent"]);
    assert_eq!(lab.call(args).exits(1).report().each("attempts"), "1 3 1 1 1 1 1");
    assert_eq!(lab.ledger(), "after flaky");
}

fn a_newer_schema_is_refused(lab: &Lab) {
    lab.call(&["install"]).exits(0);
    if lab.is_server() {
        lab.db.run("UPDATE herd.schema_version SET version = 99")
    } else {
        Db::sqlite(&lab.path("test.db.herd")).run("PRAGMA user_version = 99")
    }
    lab.plan("", &[("a", "LOG", "")]);
    for args in [&["run", "plan.toml"][..], &["runs"], &["install"], &["uninstall", "--yes"]] {
        lab.call(args).exits(3).says("version 99");
    }
    assert_eq!(lab.ledger(), "");
}

fn nothing_removes_a_live_run(lab: &Lab) {
    lab.named_plan("old.toml", "transaction = true", &[("old", "LOG", "")]);
    lab.call(&["run", "old.toml"]).exits(0);
    lab.plan("", &[("live", "HOLD LOG", "")]);
    let client = lab.launch(&["live"]);
    lab.call(&["uninstall", "--yes"]).exits(3).says("live");
    lab.call(&["prune", "--yes"]).exits(0).says("No run");
    lab.call(&["prune", "--older-than", "0s"]).exits(2).says("--yes");
    lab.call(&["prune", "--older-than", "0s", "--yes"]).exits(0).says("Deleted 1 run");
    assert_eq!(lab.log("SELECT name FROM herd.run UNION ALL SELECT name FROM herd.task"), [["plan"], ["live"]]);
    if lab.is_server() {
        lab.db.run("UPDATE herd.schema_version SET version = 0");
        lab.call(&["install"]).exits(3).says("live run");
        lab.db.run("UPDATE herd.schema_version SET version = 1");
    }
    lab.release("live");
    client.finish().exits(0);
    if lab.is_server() {
        lab.db.run("UPDATE herd.schema_version SET version = 0");
        lab.call(&["install"]).exits(0);
    }
    lab.call(&["runs"]).exits(0).says("succeeded");
    lab.call(&["uninstall"]).exits(2).says("--yes");
    lab.call(&["uninstall", "--yes"]).exits(0);
    let leftovers = lab.pick(
        "SELECT count(*) FROM sqlite_schema WHERE name LIKE 'herd%'",
        "SELECT COUNT(*) FROM sys.schemas WHERE name = 'herd'",
    );
    assert!(lab.db.number(leftovers) == 0 && !lab.path("test.db.herd").exists());
    assert_eq!(lab.ledger(), "live old");
}
