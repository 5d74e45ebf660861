//! How tasks are started, and how they end by themselves.

mod morning;

use crate::lab::{ALL, Lab, until};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    let own = group!(ALL, None;
        a_chunk_waits_for_the_one_before,
        each_error_fails_only_its_own_task,
        a_failure_stops_the_run_and_retry_finishes_it,
        needs_order_tasks_and_skip_them,
        abort_on_failure_kills_what_runs,
        only_what_is_safe_to_repeat_is_retried,
        a_task_inherits_nothing,
        a_lock_holds_across_runs_and_takes_no_worker,
        the_window_pauses_and_wait_while_holds,
    );
    [own].into_iter().chain(morning::groups()).collect()
}

fn a_chunk_waits_for_the_one_before(lab: &Lab) {
    lab.plan(
        "chunk = 2",
        &[
            ("a", "HOLD LOG", ""),
            ("b", "LOG", ""),
            ("c", "LOG", ""),
            ("d", "LOG", ""),
            ("e", "LOG", ""),
        ],
    );
    let client = lab.launch(&["a"]);
    lab.awaits("b", "succeeded");
    assert_eq!(
        lab.call(&["status", "--json"]).exits(0).report().each("status"),
        "running succeeded pending pending pending"
    );
    lab.release("a");

    let report = client.finish().exits(0).report();
    assert_eq!(
        (report.each("chunk").as_str(), lab.ledger().as_str()),
        ("1 1 2 2 3", "a b c d e")
    );
    assert!(
        report.span("a").1 <= report.span("c").0 && report.span("c").1.max(report.span("d").1) <= report.span("e").0
    );
    assert_eq!(report.most_at_once(), 2);
    let (run, task) = (&report.0["run"], report.task("e"));
    assert!(
        run["id"] == 1
            && run["name"] == "plan"
            && run["status"] == "succeeded"
            && run["parallel"] == 2
            && run["elapsed_seconds"].is_f64(),
        "{run}"
    );
    assert!(
        task["attempts"] == 1
            && task["rows"] == 1
            && task["error"].is_null()
            && task["ended_at"].as_str() <= run["ended_at"].as_str(),
        "{task}"
    );
    assert!(lab.jobs().is_empty(), "`run` returned before msdb was clean");
}

fn each_error_fails_only_its_own_task(lab: &Lab) {
    let tasks = [
        ("syntax", "SELECT FROM WHERE", ""),
        ("table", "SELECT * FROM no_such_table", ""),
        (
            "procedure",
            lab.pick("SELECT no_such_function()", "EXEC dbo.no_such_procedure"),
            "",
        ),
        (
            "arithmetic",
            lab.pick("SELECT abs(-9223372036854775807 - 1)", "SELECT 1 / 0"),
            "",
        ),
        ("open", "BEGIN TRANSACTION; LOG", ""),
        (
            "check",
            "LOG",
            "transaction = true\nfail_if = \"SELECT 'found', name FROM ledger WHERE name = 'check'\"",
        ),
        (
            "any check",
            "SELECT 1",
            "fail_if = \"SELECT * FROM released UNION ALL SELECT 'x'\"",
        ),
        ("commit", "LOG COMMIT", "transaction = true"),
        (
            "fine",
            "LOG",
            "fail_if = \"SELECT name FROM ledger WHERE name = 'nobody'\"",
        ),
    ];
    lab.plan("parallel = 2\non_failure = 'continue'", &tasks);
    let report = lab.run(1);
    assert_eq!(
        report.each("status"),
        "failed failed failed failed failed failed failed failed succeeded"
    );
    let numbers = ["syntax", "table", "procedure", "arithmetic", "open"]
        .map(|name| report.task(name)["error"]["number"].as_i64().unwrap_or(0));
    if lab.is_server() {
        assert!(matches!(numbers, [102 | 156, 208, 2812, 8134, 266]), "{numbers:?}");
    } else {
        [
            ("syntax", "syntax error"),
            ("procedure", "no_such_function"),
            ("arithmetic", "overflow"),
        ]
        .iter()
        .for_each(|(name, words)| report.fails(name, words));
    }
    [
        ("table", "no_such_table"),
        ("open", "transaction open"),
        ("check", "found, check"),
        ("any check", "fail_if"),
    ]
    .iter()
    .for_each(|(name, words)| report.fails(name, words));
    assert_eq!(lab.ledger(), "fine");
}

fn a_failure_stops_the_run_and_retry_finishes_it(lab: &Lab) {
    lab.plan(
        "chunk = 1",
        &[("a", "LOG", ""), ("b", "FAIL LOG", ""), ("c", "LOG", "")],
    );
    assert_eq!(lab.run(1).each("status"), "succeeded failed skipped");
    lab.call(&["retry", "1", "a"]).exits(2).says("--again");
    lab.release("b");
    let retried = lab.call(&["retry", "1", "b", "--json"]).exits(0).says("(attempt 2");
    assert!(!retried.stderr.contains("F failed"), "{}", retried.stderr);
    let report = retried.report();
    assert_eq!(
        (report.each("attempts").as_str(), lab.ledger().as_str()),
        ("1 2 1", "a b c")
    );
    lab.call(&["retry", "--in-chunk", "3", "--again"]).exits(0);
    assert_eq!(lab.ledger(), "a b c c");
}

fn needs_order_tasks_and_skip_them(lab: &Lab) {
    let tasks = [
        ("last", "LOG", "needs = ['middle']"),
        ("middle", "LOG", "needs = ['load *']"),
        ("load a", "LOG", ""),
        ("load b", "FAIL LOG", ""),
        ("other", "FAIL LOG", ""),
        ("both", "LOG", "needs = ['LOAD B', 'other']"),
    ];
    lab.plan("parallel = 2\non_failure = 'continue'", &tasks);
    assert_eq!(
        lab.run(1).each("status"),
        "skipped skipped succeeded failed failed skipped"
    );
    lab.release("load b");
    let report = lab.call(&["retry", "load b", "--json"]).exits(1).report();
    assert_eq!(
        report.each("status"),
        "succeeded succeeded succeeded succeeded failed skipped"
    );
    assert!(report.span("load b").1 <= report.span("middle").0 && report.span("middle").1 <= report.span("last").0);
    lab.release("other");
    lab.call(&["retry"]).exits(0);
    assert_eq!(lab.ledger(), "both last load a load b middle other");
}

fn abort_on_failure_kills_what_runs(lab: &Lab) {
    lab.plan(
        "parallel = 2\non_failure = 'abort'",
        &[
            ("hangs", "HANG", ""),
            ("fails", "HOLD SELECT * FROM no_such_table", ""),
            ("later", "LOG", ""),
        ],
    );
    let client = lab.launch(&["hangs", "fails"]);
    lab.release("fails");
    assert_eq!(
        client.finish().exits(1).report().each("status"),
        "killed failed skipped"
    );
}

fn only_what_is_safe_to_repeat_is_retried(lab: &Lab) {
    let tasks = [
        ("fails", "LOG FAIL", "retry_delay = '300ms'"),
        ("partial", "LOG HANG", "timeout = '3s'\nlock = 'db'"),
        ("atomic", "LOG HANG", "timeout = '1s'\ntransaction = true\nlock = 'db'"),
    ];
    lab.plan("parallel = 2\non_failure = 'continue'\nretries = 1", &tasks);
    let report = lab.run(1);
    assert_eq!(
        (report.each("status").as_str(), report.each("attempts").as_str()),
        ("failed timed_out timed_out", "2 1 2")
    );
    assert_eq!(lab.ledger(), "fails fails partial");
    assert!(
        report.task("partial")["note"]
            .as_str()
            .unwrap()
            .contains("may have committed")
    );
    let delay = lab.pick_for_log(
        "b.started_at - a.ended_at",
        "DATEDIFF(millisecond, a.ended_at, b.started_at)",
    );
    let delay = lab.log(&format!("SELECT {delay} FROM herd.attempt a JOIN herd.attempt b ON b.task_no = 1 AND b.attempt_no = 2 WHERE a.task_no = 1 AND a.attempt_no = 1"));
    assert!(delay[0][0].parse::<i64>().unwrap() >= 299, "{delay:?}");
}

fn a_task_inherits_nothing(lab: &Lab) {
    let (litter, look) = lab.pick(
        ("CREATE TEMP TABLE t (a); PRAGMA foreign_keys = OFF; PRAGMA query_only = ON;", "INSERT INTO ledger SELECT count(*) FROM sqlite_temp_schema"),
        (
            "CREATE TABLE #t (a int); DECLARE c CURSOR FOR SELECT 1; OPEN c; SET XACT_ABORT, NOCOUNT ON; SET LOCK_TIMEOUT 5; USE master;",
            // ANSI_WARNINGS, ANSI_PADDING, ANSI_NULLS, ARITHABORT, QUOTED_IDENTIFIER, ANSI_NULL_DFLT_ON and CONCAT_NULL_YIELDS_NULL.
            "INSERT ledger SELECT CONCAT(@@OPTIONS - 5496 + @@LOCK_TIMEOUT + 1, OBJECT_ID('tempdb..#t'))",
        ),
    );
    lab.plan(
        "parallel = 1",
        &[
            ("first", look, ""),
            ("litter", litter, ""),
            ("again", litter, ""),
            ("look", look, ""),
        ],
    );
    lab.run(0);
    assert_eq!(lab.ledger(), "0 0");
}

fn a_lock_holds_across_runs_and_takes_no_worker(lab: &Lab) {
    lab.plan("", &[("holder", "HOLD LOG", "lock = 'Orders'")]);
    lab.named_plan(
        "other.toml",
        "parallel = 1",
        &[
            ("waiter", "LOG", "lock = 'orders'\ntimeout = '2s'"),
            ("free", "SLEEP(2.5) LOG", ""),
        ],
    );
    let first = lab.launch(&["holder"]);
    let mut second = lab.start(&["run", "other.toml", "--json"]);
    second.says("succeeded  free");
    assert_eq!(lab.ledger(), "free");
    lab.call(&["pause"]).exits(2).says("several live runs");
    lab.release("holder");
    let (first, second) = (first.finish().exits(0).report(), second.finish().exits(0).report());
    assert!(first.span("holder").1 <= second.span("waiter").0);
}

fn the_window_pauses_and_wait_while_holds(lab: &Lab) {
    let settings = "parallel = 1\nstop_after = '15s'\nwait_while = \"SELECT 1 WHERE NOT EXISTS (SELECT 1 FROM released WHERE name = 'replica')\"";
    lab.plan(settings, &[("a", "HOLD LOG", ""), ("b", "LOG", "")]);
    let mut client = lab.launch(&[]);
    client.says("wait_while returns a row");
    assert_eq!(lab.log("SELECT COUNT(*) FROM herd.attempt"), [["0"]]);
    lab.release("replica");
    lab.awaits("a", "running");
    until("the window closes", || {
        lab.log("SELECT status FROM herd.run") == [["paused"]]
    });
    lab.release("a");
    assert_eq!(
        client
            .finish()
            .exits(4)
            .says("sqlherd resume 1")
            .report()
            .each("status"),
        "succeeded pending"
    );
    assert!(lab.jobs().is_empty(), "a run that has paused and drained holds no jobs");
    lab.call(&["resume"]).exits(0);
    lab.call(&["wait"]).exits(0);
    assert_eq!(lab.ledger(), "a b");
}
