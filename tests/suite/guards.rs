//! The guards, and workers that follow throughput.

use crate::lab::{AGENT, AILMENTS, CONTROL, Db, Host, Lab, SERVERS, until};
use crate::walks::{DAWDLE, HIT, SPLIT, passes};
use crate::{Group, group};

const DIRECT: &[Host] = &[Host::Direct];

pub fn groups() -> Vec<Group> {
    vec![
        group!(DIRECT, None; a_transaction_and_a_repeat_give_way, a_key_that_keeps_giving_way_is_a_bad_row),
        group!(AGENT, None; a_guard_that_cannot_be_read_refuses_the_launch, a_walk_never_goes_unwatched),
        // These change the whole server, or need its processors to themselves.
        group!(SERVERS, Some(AILMENTS); lag_and_a_full_log_hold_the_work),
        group!(AGENT, Some(CONTROL); workers_are_added_while_they_pay),
    ]
}

/// Updates a row as the application would, and returns once it has. The work in its way would never end by itself.
fn use_row(lab: &Lab, id: i32) {
    Db::connect(&lab.name).run(&format!("UPDATE t SET v = v + 1 WHERE id = {id}"));
}

/// SQL that hangs, with its locks held, until the application has changed this row.
fn hangs_on(id: i32) -> String {
    format!("IF EXISTS (SELECT 1 FROM t WHERE id = {id} AND hits = 1 AND v = 1) HANG")
}

fn awaits_hang(lab: &Lab) {
    let sql = "SELECT COUNT(*) FROM sys.dm_exec_requests AS r JOIN herd.worker AS w ON w.session_id = r.session_id \
               WHERE w.state = 'alive' AND w.lane > 0 AND r.wait_type = 'WAITFOR' AND r.open_transaction_count > 0";
    until("a worker hangs in its transaction", || lab.db.number(sql) > 0);
}

fn a_transaction_and_a_repeat_give_way(lab: &Lab) {
    lab.table("t", 9_000);
    let whole = format!("UPDATE t SET hits = hits + 1 WHERE id <= 10; {}", hangs_on(5));
    let repeated = format!(
        "UPDATE TOP (@batch) t SET hits = 1 WHERE hits = 0; SET @rows = @@ROWCOUNT; INSERT ledger VALUES (@batch); {}",
        hangs_on(500)
    );
    let tasks = [
        ("whole", &*whole, "transaction = true\nmax_blocking = '200ms'"),
        ("repeat", &repeated, "repeat = { batch = 'auto' }\nneeds = ['whole']"),
    ];
    lab.plan("", &tasks);
    let client = lab.launch(&["whole"]);
    awaits_hang(lab);
    use_row(lab, 5);
    lab.awaits("repeat", "running");
    awaits_hang(lab);
    use_row(lab, 500);
    let outcome = client.finish().exits(0);
    outcome.says("It gave way to session ").says("(max_blocking)");
    let endings = lab
        .db
        .column("SELECT status FROM herd.attempt ORDER BY task_no, attempt_no");
    assert_eq!(endings, ["partial", "succeeded", "partial", "succeeded"]);
    assert_eq!(lab.hits("t"), "1:9000");
    let sizes = lab
        .db
        .rows("SELECT MIN(CAST(name AS int)), MAX(CAST(name AS int)) FROM ledger")
        .concat();
    let [least, most] = [0, 1].map(|at| sizes[at].parse::<u32>().unwrap());
    assert!(least <= 200 && (1_000..=4_000).contains(&most), "{sizes:?}");
}

fn a_key_that_keeps_giving_way_is_a_bad_row(lab: &Lab) {
    lab.table("t", 2);
    let sql = format!("{HIT} IF EXISTS (SELECT 1 FROM t WHERE {{{{range}}}} AND id = 2) HANG");
    lab.plan(
        "parallel = 1",
        &[("fill", &sql, &format!("{SPLIT}\nmax_blocking = '50ms'"))],
    );
    let mut client = lab.launch(&["fill"]);
    let application = Db::connect(&lab.name);
    while !client.has_exited() {
        application.run("UPDATE t SET v = v + 1 WHERE id = 2; WAITFOR DELAY '00:00:00.050';");
    }
    let report = client.finish().exits(1).report();
    report.fails("fill", "gave way ten times");
    assert!(report.0["bad_rows"][0]["key"]["id"] == 2 && lab.hits("t") == "0:1 1:1");
}

fn a_guard_that_cannot_be_read_refuses_the_launch(lab: &Lab) {
    lab.table("t", 10);
    lab.call(&["install"]).exits(0);
    let operator = lab.member("herd_operator");
    lab.db.run("GRANT SELECT, UPDATE ON t TO herd_operator");
    lab.plan("", &[("fill", HIT, &format!("{SPLIT}\nmax_lag = 'none'"))]);
    let refusal = operator.call(&["run", "plan.toml"]).exits(2).says("VIEW SERVER STATE");
    assert!(
        !refusal
            .says("max_blocking = \"none\"")
            .says("max_log_percent = \"none\"")
            .stderr
            .contains("max_lag")
    );
    lab.replace(
        "plan.toml",
        "max_lag",
        "max_blocking = 'none'\nmax_log_percent = 'none'\nmax_lag",
    );
    operator.call(&["run", "plan.toml", "--dry-run"]).exits(0);
}

/// With no client attached, the workers themselves bring back a supervisor.
fn a_walk_never_goes_unwatched(lab: &Lab) {
    lab.table("t", 200_000);
    let sql = format!("{HIT} {DAWDLE}");
    lab.plan("parallel = 1", &[("fill", &sql, SPLIT)]);
    lab.call(&["run", "plan.toml", "--detach"]).exits(0);
    passes(lab, 1);
    let supervisors = "FROM herd.open_worker WHERE lane = 0 AND state = 'alive' AND is_lock_free = 0";
    let first = lab.db.number(&format!("SELECT worker_id {supervisors}"));
    let session = lab.db.number(&format!("SELECT session_id {supervisors}"));
    lab.db.run(&format!("KILL {session}"));
    until("there is another", || {
        lab.db
            .number(&format!("SELECT COUNT(*) {supervisors} AND worker_id <> {first}"))
            == 1
    });
    lab.release("fill");
    lab.call(&["wait"]).exits(0);
    assert_eq!(lab.hits("t"), "1:200000");
}

/// Makes the server seem healthy again, however the test ends.
struct Ailment<'a>(&'a Lab);

impl Drop for Ailment<'_> {
    fn drop(&mut self) {
        self.0.control(&["lag", "0"]);
        self.0.control(&["log", "1"]);
    }
}

fn lag_and_a_full_log_hold_the_work(lab: &Lab) {
    lab.table("t", 2_000);
    lab.table("old", 2_000);
    let tasks = [
        ("fill", HIT, SPLIT),
        ("purge", "DELETE TOP (@batch) FROM old", "repeat = { batch = 'auto' }"),
        ("asks", "LOG", "transaction = true\nmax_lag = '40s'\ntimeout = '3s'"),
        ("lifted", "LOG", "transaction = true\nmax_lag = 'none'"),
    ];
    lab.plan("parallel = 3", &tasks);
    let _ailment = Ailment(lab);
    lab.control(&["lag", "45"]);
    lab.control(&["log", "91"]);
    let held = |words: &str| {
        until("they are held", || {
            lab.db.number(&format!(
                "SELECT COUNT(*) FROM herd.busy_attempt WHERE hold LIKE '%{words}%'"
            )) >= 2
        });
        assert_eq!([lab.hits("t"), lab.hits("old")], ["0:2000", "0:2000"]);
    };
    let mut client = lab.launch(&["fill", "purge", "asks"]);
    client.says("Held by max_lag: a replica is 45 s behind.");
    held("45 s");
    assert_eq!(lab.ledger(), "");

    lab.control(&["lag", "30"]);
    client.says("Held by max_log_percent: the log is at 91% of its present size");
    lab.awaits("lifted", "succeeded");
    held("91");

    lab.control(&["log", "80"]);
    client.finish().exits(0);
    assert_eq!(
        [lab.hits("t"), lab.hits("old"), lab.ledger()],
        ["1:2000", "", "asks lifted"]
    );
}

fn workers_are_added_while_they_pay(lab: &Lab) {
    lab.table("t", 900_000);
    // Once it is released, ranges take turns at one row, so that more workers bring nothing.
    let sql = format!("{HIT} UPDATE released SET name = name; SLEEP(0.3)");
    lab.plan("parallel = 'auto'\nmax_parallel = 5", &[("fill", &sql, SPLIT)]);
    let parallel = |run| {
        lab.db
            .number(&format!("SELECT parallel FROM herd.run WHERE run_id = {run}"))
    };
    let client = lab.launch(&["fill"]);
    until("it has all that it may", || parallel(1) == 5);
    lab.call(&["resize", "1", "1"]).exits(0);
    assert!(lab.call(&["status", "--json"]).report().0["run"]["max_parallel"].is_null());
    lab.call(&["stop"]).exits(0);
    client.finish().exits(1);

    lab.release("turns");
    let mut client = lab.start(&["run", "plan.toml", "--afresh"]);
    client.says("Run 2");
    until("it tries more", || parallel(2) > 2);
    until("it takes some back", || {
        lab.db
            .number("SELECT COUNT(rests_until) FROM herd.pace WHERE run_id = 2")
            == 1
            && parallel(2) < 5
    });
    lab.call(&["stop"]).exits(0);
    client.finish().exits(1);
}
