//! Killing, steering, and what happens when the client goes away.

use sqlherd::engine::{Corrections, Engine, Retry, Steer};
use sqlherd::model::{AttemptId, RunId, TaskNo, Work};

use crate::lab::{ALL, Db, Host, Lab, Screen, until};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(ALL, None;
            a_kill_hits_only_the_attempt_asked_for,
            pause_resize_stop_and_abort,
            killing_the_client_loses_only_what_it_hosted,
            a_task_is_queued_once_however_many_ask,
        ),
        group!(&[Host::Sqlite, Host::Direct, Host::Agent], None; a_receipt_outlives_its_worker),
        group!(&[Host::Direct], None; a_host_that_is_leaving_sees_a_re_run_through, so_does_one_that_leaves_its_screen),
    ]
}

fn a_kill_hits_only_the_attempt_asked_for(lab: &Lab) {
    lab.plan(
        "parallel = 2",
        &[
            ("victim", "LOG HOLD LOG", ""),
            ("bystander", "HOLD LOG", ""),
            ("next", "LOG", ""),
            ("needs it", "LOG", "needs = ['victim']"),
        ],
    );
    let client = lab.launch(&["victim", "bystander"]);
    until("it has done something", || lab.ledger() == "victim");
    lab.call(&["kill", "1", "next"]).exits(2).says("not running");
    lab.call(&["kill", "1", "*"]).exits(2).says("--yes");
    lab.call(&["kill", "1", "victim"]).exits(0).says("may have committed");
    lab.awaits("next", "succeeded");
    lab.awaits("needs it", "skipped");

    let retry = lab.start(&["retry", "1", "victim", "--yes"]);
    until("it runs again", || lab.ledger() == "next victim victim");
    let stale = Steer::Kill(vec![AttemptId {
        task: TaskNo(1),
        number: 1,
    }]);
    assert_eq!(lab.engine().steer(RunId(1), &stale).unwrap().tasks, 0);
    ["victim", "bystander"].into_iter().for_each(|task| lab.release(task));
    assert_eq!(client.finish().exits(0).report().each("attempts"), "2 1 1 1");
    retry.finish().exits(0);
    let attempts = lab.log("SELECT status, CASE WHEN killed_by IS NULL THEN 0 ELSE 1 END, CASE WHEN rerun_by IS NULL THEN 0 ELSE 1 END FROM herd.attempt WHERE task_no = 1 ORDER BY attempt_no");
    assert_eq!(attempts, [["killed", "1", "0"], ["succeeded", "0", "1"]]);
}

/// A worker that is slow to go, which keeps the host there after the run's end.
fn straggler(lab: &Lab) -> Db {
    let straggler = Db::connect(&lab.name);
    straggler.run(
        "BEGIN TRANSACTION; \
         INSERT herd.worker (run_id, lane, state, requested_at, purpose) \
         VALUES (1, 0, 'alive', SYSUTCDATETIME(), 'supervisor'); \
         DECLARE @lock nvarchar(255) = CONCAT(N'herd.worker.', CAST(SCOPE_IDENTITY() AS int)); \
         EXEC sys.sp_getapplock @Resource = @lock, @LockMode = 'Exclusive', @LockOwner = 'Session'; COMMIT",
    );
    straggler
}

fn plan_that_fails_once(lab: &Lab) {
    lab.plan("", &[("first", "HOLD", ""), ("flaky", "FAIL LOG", "needs = ['first']")]);
}

fn re_run_flaky(lab: &Lab, other: &dyn Engine) {
    lab.release("flaky");
    let failed = other.snapshot(RunId(1)).unwrap().task(TaskNo(2)).latest();
    let retry = Retry {
        tasks: vec![failed],
        ..Retry::default()
    };
    other.steer(RunId(1), &Steer::Retry(retry)).unwrap();
}

fn a_host_that_is_leaving_sees_a_re_run_through(lab: &Lab) {
    plan_that_fails_once(lab);
    let mut host = lab.launch(&["first"]);
    let (straggler, other) = (straggler(lab), lab.engine());
    lab.release("first");
    host.says("not yet");
    re_run_flaky(lab, other.as_ref());
    host.says("attempt 2");
    drop(straggler);
    assert_eq!(host.finish().exits(0).report().each("attempts"), "1 2");
    assert_eq!(lab.ledger(), "flaky");
}

fn so_does_one_that_leaves_its_screen(lab: &Lab) {
    plan_that_fails_once(lab);
    let mut screen = Screen::open(&lab.command(&["run", "plan.toml"]));
    screen.shows("1 running");
    let (straggler, other) = (straggler(lab), lab.engine());
    lab.release("first");
    screen.shows("FAILED").press("q");
    until("the screen has been left", || screen.was_sent("\x1b[?1049l"));
    re_run_flaky(lab, other.as_ref());
    screen.shows("attempt 2");
    drop(straggler);
    screen.exits(0);
    assert_eq!(lab.ledger(), "flaky");
}

fn pause_resize_stop_and_abort(lab: &Lab) {
    lab.plan(
        "parallel = 1",
        &["a", "b", "c", "d", "e"].map(|name| (name, "HOLD LOG", "")),
    );
    let client = lab.launch(&["a"]);
    lab.call(&["run", "plan.toml"]).exits(2).says("still live");
    lab.call(&["pause"]).exits(0);
    lab.call(&["resize", "1", "2"]).exits(0);
    let statuses = || {
        lab.log("SELECT status FROM herd.task WHERE run_id = 1 ORDER BY task_no")
            .concat()
            .join(" ")
    };
    lab.release("a");
    lab.awaits("a", "succeeded");
    lab.assert_msdb_is_clean();
    assert_eq!(statuses(), "succeeded pending pending pending pending");

    let resumed = lab.start(&["resume"]);
    ["b", "c"].into_iter().for_each(|task| lab.awaits(task, "running"));
    lab.call(&["stop", "1"]).exits(0);
    assert_eq!(statuses(), "succeeded running running skipped skipped");
    lab.release("b");
    lab.awaits("b", "succeeded");
    lab.call(&["abort"]).exits(2).says("--yes");
    lab.call(&["abort", "--yes"]).exits(0);
    assert_eq!(
        client.finish().exits(1).report().each("status"),
        "succeeded succeeded killed skipped skipped"
    );
    // It stays to the end only if it had to host the workers.
    assert!(matches!(
        (resumed.finish().code, lab.host),
        (Some(0), _) | (Some(1), Host::Sqlite | Host::Direct | Host::Local)
    ));
    lab.call(&["pause", "1"]).exits(2).says("already ended");
}

fn killing_the_client_loses_only_what_it_hosted(lab: &Lab) {
    lab.plan(
        "parallel = 2\non_failure = 'continue'",
        &[
            ("held", "HOLD LOG", ""),
            ("slow", "HOLD", "timeout = '8s'"),
            ("later", "LOG", ""),
        ],
    );
    drop(lab.launch(&["held", "slow"]));
    if lab.host == Host::Agent {
        lab.awaits("slow", "timed_out");
        lab.awaits("later", "succeeded");
        let watcher = lab.start(&["watch", "--json"]);
        lab.release("held");
        assert_eq!(
            watcher.finish().exits(1).report().each("status"),
            "succeeded timed_out succeeded"
        );
    } else {
        let report = lab.call(&["wait", "--json"]).exits(1).says("went away").report();
        assert_eq!(report.each("status"), "lost lost skipped");
        lab.release("held");
    }
    lab.release("slow");
    lab.call(&["retry", "--yes"]).exits(0);
    assert_eq!(lab.ledger(), "held later");
}

/// The log is kept locked while the task commits, so its worker dies without having recorded that.
fn a_receipt_outlives_its_worker(lab: &Lab) {
    lab.plan(
        "retries = 3",
        &[("once", lab.pick("SLEEP(3) LOG", "HOLD LOG"), "transaction = true")],
    );
    let client = lab.launch(&["once"]);
    let blocker = if lab.is_server() {
        Db::connect(&lab.name)
    } else {
        Db::sqlite(&lab.path("test.db.herd"))
    };
    let session = lab
        .is_server()
        .then(|| lab.db.number("SELECT session_id FROM herd.attempt"));
    blocker.run(lab.pick(
        "BEGIN IMMEDIATE",
        "BEGIN TRANSACTION; UPDATE herd.run SET change_no = change_no",
    ));
    session.inspect(|_| lab.release("once"));
    until("it has committed", || lab.ledger() == "once");
    assert_eq!(lab.log("SELECT status FROM herd.attempt"), [["running"]]);
    match session {
        Some(session) => {
            // A newcomer may be given the same id.
            let login_time = format!("SELECT login_time FROM sys.dm_exec_sessions WHERE session_id = {session}");
            let first = lab.db.column(&login_time).remove(0);
            lab.db.run(&format!("KILL {session}"));
            until("its session is gone", || !lab.db.column(&login_time).contains(&first));
        }
        None => drop(client),
    }
    blocker.run("ROLLBACK");
    let report = lab.call(&["wait", "--json"]).exits(0).report();
    assert_eq!(
        (
            report.each("attempts").as_str(),
            report.each("rows").as_str(),
            lab.ledger().as_str()
        ),
        ("1", "1", "once")
    );
}

fn a_task_is_queued_once_however_many_ask(lab: &Lab) {
    lab.plan("", &[("typo", "INSERT INTO legder VALUES ('typo')", "")]);
    lab.run(1);
    let (engine, run) = (lab.engine(), RunId(1));
    let sql = "INSERT INTO ledger VALUES ('one')\nGO\nINSERT INTO ledger VALUES ('two')";
    let script = sqlherd::sql::script::parse(sql, None, engine.dialect()).unwrap();
    let corrections = Corrections::of_work([TaskNo(1)], Work::Script(script.into()));
    let retry = Steer::Retry(Retry {
        additions: Vec::new(),
        tasks: vec![AttemptId {
            task: TaskNo(1),
            number: 1,
        }],
        corrections,
        via: None,
    });
    let queued: u32 = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| engine.steer(run, &retry).unwrap().tasks))
            .map(|asker| asker.join().unwrap())
    })
    .iter()
    .sum();
    lab.awaits("typo", "succeeded");
    assert_eq!(
        (queued, engine.steer(run, &retry).unwrap().tasks, lab.ledger().as_str()),
        (1, 0, "one two")
    );
    let detail = engine.detail(run, TaskNo(1)).unwrap();
    assert!(
        detail.text.contains("GO") && detail.earlier_texts == [(1, "INSERT INTO legder VALUES ('typo')".to_owned())],
        "{detail:?}"
    );
    until("its host has left", || engine.hosted().is_empty());
}
