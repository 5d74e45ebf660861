//! What only SQL Server has: procedures, databases, Agent's jobs, permissions and the T-SQL interface.

use sqlherd::connect::Server;

use crate::lab::repository;
use crate::lab::{AGENT, Db, Lab, Running, SERVER, SERVERS, until};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(SERVERS, None; procedures_and_uncaught_tasks_report_their_own_outcome, a_worker_cannot_be_started_twice),
        group!(AGENT, None;
            tasks_and_scripts_run_in_the_database_that_they_name,
            jobs_are_followed_and_never_changed,
            a_job_is_stopped_on_kill_and_outlives_its_worker,
            clean_deletes_only_our_own_orphans,
            a_restored_copy_touches_nothing_of_the_original,
            t_sql_can_launch_wait_and_copy,
            a_plain_login_gains_no_rights, a_role_has_only_its_entries,
            a_watcher_reads_a_run,
            first_use_asks_and_half_a_launch_starts_nothing,
        ),
    ]
}

fn procedures_and_uncaught_tasks_report_their_own_outcome(lab: &Lab) {
    crate::cutting::numbers(lab, 10);
    lab.db.run(
        "CREATE PROCEDURE dbo.[Check it] @column nvarchar(40), @code int, @day date = NULL AS INSERT ledger VALUES (CONCAT(@column, YEAR(@day))); RETURN @code;\nGO\n\
         CREATE PROCEDURE dbo.ranged @lo int, @hi int AS INSERT ledger VALUES (CONCAT(@lo, '-', @hi));\nGO\n\
         CREATE PROCEDURE dbo.purge @n int, @done bigint OUTPUT AS DELETE TOP (@n) FROM numbers; SET @done = @@ROWCOUNT;\nGO\n\
         CREATE PROCEDURE dbo.IndexOptimize AS RAISERROR ('first database', 16, 1); INSERT ledger VALUES ('went on'); RETURN 0;",
    );
    lab.write(
        "plan.toml",
        r#"parallel = 2
        on_failure = "continue"
        task = [
            { name = "ok", proc = "dbo.[Check it]", args = { column = "it's", code = 0, day = 2026-03-01 } },
            { name = "code", proc = "dbo.[Check it]", args = { "@column" = "b", code = 5 } },
            { name = "ranged", proc = "dbo.ranged", split = { table = "dbo.numbers", key = "n", parts = 2 } },
            { proc = "dbo.purge", args = { n = "@batch", done = "@rows" }, repeat = { batch = 4 }, needs = ["ranged"] },
            { proc = "dbo.IndexOptimize" },
            { name = "uncaught code", proc = "dbo.[Check it]", args = { column = "c", code = 7 }, catch = false },
            { name = "uncaught", sql = "INSERT ledger VALUES ('d'), ('e')", catch = false },
        ]"#,
    );
    let report = lab.run(1);
    assert_eq!(
        report.each("status"),
        "succeeded failed succeeded succeeded succeeded failed failed succeeded"
    );
    [
        ("code", "returned 5"),
        ("dbo.IndexOptimize", "first database"),
        ("uncaught code", "returned 7"),
    ]
    .iter()
    .for_each(|(name, words)| report.fails(name, words));
    assert_eq!(lab.ledger(), "1-5 6-10 b c d e it's2026 went on");
    assert!(report.task("dbo.purge")["rows"] == 10 && report.task("uncaught")["rows"] == 2);
    let shared = "SELECT COUNT(*) FROM herd.attempt a JOIN herd.attempt b ON b.worker_id = a.worker_id AND b.task_no <> a.task_no WHERE a.task_no > 5";
    assert_eq!(lab.db.number(shared), 0, "an uncaught task has a worker to itself");
}

fn a_worker_cannot_be_started_twice(lab: &Lab) {
    lab.plan("parallel = 1", &[("held", "HOLD LOG", ""), ("next", "LOG", "")]);
    let client = lab.launch(&["held"]);
    let worker = lab.db.number("SELECT worker_id FROM herd.attempt");
    lab.db.run(&format!("EXEC herd.work @worker_id = {worker}"));
    assert_eq!(lab.ledger(), "");
    lab.release("held");
    assert_eq!(client.finish().exits(0).report().each("attempts"), "1 1");
    assert_eq!(lab.ledger(), "held next");
}

fn tasks_and_scripts_run_in_the_database_that_they_name(lab: &Lab) {
    let name = format!("{}_b", lab.name);
    let other = Db::create(&name);
    other.run("CREATE TABLE ledger (name nvarchar(400))");
    let script = format!(
        "USE [{name}]\nGO\nSET DATEFIRST 3\nGO\nINSERT ledger VALUES (CONCAT('script', @@DATEFIRST))\nGO\nUSE [{}]\nGO\nLOG",
        lab.name
    );
    let each = format!(
        "database = '{{{{db}}}}'\ntransaction = true\nfor_each = {{ values = [{{ db = '{name}' }}, {{ db = '{}' }}] }}",
        lab.name
    );
    let tasks = [
        ("each", "LOG", &*each),
        ("script", &script, ""),
        ("fails", "SELECT 1 / 0", &format!("database = '{name}'")),
        ("nowhere", "LOG", "database = 'no such database'"),
        ("home", "LOG", ""),
    ];
    lab.plan("parallel = 1\non_failure = 'continue'", &tasks);
    assert_eq!(
        lab.run(1).each("status"),
        "succeeded succeeded succeeded failed failed succeeded"
    );
    assert_eq!(
        (
            lab.ledger().as_str(),
            other.column("SELECT name FROM ledger ORDER BY 1").join(" ").as_str()
        ),
        ("each home script", "each script3")
    );
    Running::start(lab.bare(&["runs", "-d", &name, "--connection", &std::env::var(SERVER).unwrap()]))
        .finish()
        .exits(0)
        .says(&lab.name);
}

const HOLD: &str = "WHILE NOT EXISTS (SELECT 1 FROM released) WAITFOR DELAY '00:00:00.050'";

fn job_plan(lab: &Lab, jobs: &[(&str, &str)]) {
    let task =
        |(name, more): &(&str, &str)| format!("[[task]]\nname = '{name}'\njob = '{} {name}'\n{more}\n", lab.name);
    lab.write(
        "plan.toml",
        format!(
            "parallel = 3\non_failure = 'continue'\n{}",
            jobs.iter().map(task).collect::<String>()
        ),
    );
}

fn jobs_are_followed_and_never_changed(lab: &Lab) {
    let job = |name: &str| format!("{} {name}", lab.name);
    lab.add_job(
        &job("good"),
        &["INSERT ledger VALUES ('one')", "INSERT ledger VALUES ('two')"],
    );
    lab.add_job(&job("bad"), &["SELECT 1", "SELECT 1 / 0"]);
    lab.add_job(&job("quiet"), &["INSERT ledger VALUES ('trouble')"]);
    lab.add_job(&job("busy"), &["INSERT ledger VALUES ('busy')", HOLD]);
    lab.db.run(&format!("EXEC msdb.dbo.sp_add_job @job_name = N'{}', @enabled = 0, @description = N'{}'; EXEC msdb.dbo.sp_start_job @job_name = N'{}';", job("off"), lab.name, job("busy")));
    until("the busy job runs", || lab.ledger() == "busy");
    job_plan(
        lab,
        &[
            ("good", ""),
            ("bad", ""),
            ("quiet", "fail_if = \"SELECT name FROM ledger WHERE name = 'trouble'\""),
            ("busy", ""),
            ("off", ""),
            ("absent", ""),
        ],
    );
    let report = lab.run(1);
    assert!(
        report.task("good")["status"] == "succeeded" && report.task("bad")["error"]["number"] == 8134,
        "{}",
        report.0
    );
    [
        ("bad", "step 2"),
        ("quiet", "trouble"),
        ("busy", "already running"),
        ("off", "disabled"),
        ("absent", "does not exist"),
    ]
    .iter()
    .for_each(|(name, words)| report.fails(name, words));
    lab.call(&["retry", "1", "bad", "good", "--again"])
        .exits(1)
        .says("succeeded  good (attempt 2");
    assert_eq!(lab.ledger(), "busy one one trouble two two");
    assert_eq!(
        lab.db.number(&format!(
            "SELECT COUNT(*) FROM msdb.dbo.sysjobs_view WHERE name LIKE '{}%'",
            lab.name
        )),
        5
    );
}

fn a_job_is_stopped_on_kill_and_outlives_its_worker(lab: &Lab) {
    for name in ["killed", "slow", "bereft"] {
        lab.add_job(
            &format!("{} {name}", lab.name),
            &[&format!(
                "INSERT ledger VALUES ('{name}'); {HOLD}; INSERT ledger VALUES ('{name} ended')"
            )],
        );
    }
    job_plan(lab, &[("killed", ""), ("slow", "timeout = '10s'"), ("bereft", "")]);
    let client = lab.launch(&[]);
    until("all three jobs run", || {
        lab.ledger() == "bereft killed slow"
            && lab
                .db
                .number("SELECT COUNT(*) FROM herd.attempt WHERE is_job_started = 1")
                == 3
    });
    lab.db.run(&format!(
        "KILL {}",
        lab.db.number("SELECT session_id FROM herd.attempt WHERE task_no = 3")
    ));
    lab.call(&["kill", "1", "killed"]).exits(0);
    lab.awaits("killed", "killed");
    lab.awaits("slow", "timed_out");
    lab.awaits("bereft", "running");
    lab.release("all");
    assert_eq!(
        client.finish().exits(1).report().each("status"),
        "killed timed_out succeeded"
    );
    assert_eq!(lab.ledger(), "bereft bereft ended killed slow");
}

/// Leaves a run with a dead supervisor and a dead worker, and nobody attached.
pub fn strand_a_run(lab: &Lab) {
    lab.named_plan("stranded.toml", "", &[("stranded", "HANG", "")]);
    lab.call(&["run", "stranded.toml", "--detach"]).exits(0);
    lab.awaits("stranded", "running");
    strand(lab, lab.db.number("SELECT MAX(run_id) FROM herd.run"));
    let engine = lab.engine();
    until("both jobs are orphans", || {
        engine.server().unwrap().orphans().unwrap().len() == 2
    });
}

/// Kills a run's supervisor and then its one worker, which the supervisor would otherwise clear away.
pub fn strand(lab: &Lab, run: i64) {
    for lane in 0..=1 {
        let alive = format!(
            "SELECT session_id FROM herd.open_worker WHERE run_id = {run} AND lane = {lane} AND is_lock_free = 0"
        );
        // A KILL may come too late or be missed.
        until("its session has gone", || {
            let sessions = lab.db.column(&alive);
            sessions
                .iter()
                .for_each(|session| _ = lab.db.try_rows(&format!("KILL {session}")));
            sessions.is_empty()
        });
    }
}

fn clean_deletes_only_our_own_orphans(lab: &Lab) {
    lab.plan("", &[("live", "HOLD", "")]);
    let impostor = format!("sqlherd run 1 worker 1 {}", lab.name);
    lab.add_job(&impostor, &["SELECT 1"]);
    strand_a_run(lab);
    lab.call(&["run", "plan.toml", "--detach"]).exits(0).says("2\n");
    lab.awaits("live", "running");
    let listed = lab.call(&["clean"]).exits(2).says("run 1 supervisor").says("--yes");
    assert!(
        listed.stdout.matches("sqlherd run ").count() == 2 && lab.jobs().len() == 5,
        "{}",
        listed.stdout
    );
    lab.call(&["doctor"]).exits(0).says("2 jobs left in msdb");
    lab.call(&["clean", "--yes"]).exits(0).says("Deleted 2 jobs");
    lab.awaits("stranded", "lost");
    lab.release("live");
    lab.call(&["wait", "2"]).exits(0);
    assert_eq!(lab.jobs(), [impostor.as_str()]);
    lab.db
        .run(&format!("EXEC msdb.dbo.sp_delete_job @job_name = N'{impostor}'"));
}

/// The copy holds the live run's rows, with its job names and session ids, as a restored backup would.
fn a_restored_copy_touches_nothing_of_the_original(lab: &Lab) {
    lab.plan(
        "parallel = 1\non_failure = 'continue'",
        &[("live", "HOLD LOG", ""), ("next", "LOG", "")],
    );
    let client = lab.launch(&["live"]);
    let copy = Lab::new(lab.host);
    copy.call(&["install"]).exits(0);
    for table in ["run", "task", "task_work", "worker", "attempt"] {
        let columns = lab
            .db
            .column(&format!(
                "SELECT name FROM sys.columns WHERE object_id = OBJECT_ID('herd.{table}')"
            ))
            .join(", ");
        let identity = |state| {
            if matches!(table, "run" | "worker") {
                format!("SET IDENTITY_INSERT herd.{table} {state};")
            } else {
                String::new()
            }
        };
        copy.db.run(&format!(
            "{} INSERT herd.{table} ({columns}) SELECT {columns} FROM [{}].herd.{table}; {}",
            identity("ON"),
            lab.name,
            identity("OFF")
        ));
    }
    copy.call(&["abort", "1"]).exits(0);
    copy.call(&["clean", "--yes"]).exits(0).says("no orphaned jobs");
    assert_eq!(
        copy.call(&["wait", "--json"]).exits(1).report().each("status"),
        "killed skipped"
    );
    assert_eq!(lab.jobs().len(), 2);
    lab.release("live");
    client.finish().exits(0);
    assert_eq!((lab.ledger().as_str(), copy.ledger().as_str()), ("live next", ""));
}

fn t_sql_can_launch_wait_and_copy(lab: &Lab) {
    lab.call(&["install"]).exits(0);
    lab.db.run("CREATE PROCEDURE dbo.picky AS IF NOT EXISTS (SELECT 1 FROM released) RETURN 3; INSERT ledger VALUES ('picky');");
    let launch = "DECLARE @r int; EXEC herd.create_run @name = N'from T-SQL', @chunk = 1, @run_id = @r OUTPUT;
        EXEC herd.add_task @run_id = @r, @procedure = N'dbo.picky', @lock = N'one';
        EXEC herd.add_task @run_id = @r, @name = N'after', @sql = N'INSERT ledger VALUES (''after'')', @fail_if = N'SELECT 1 WHERE 1 = 0';
        EXEC herd.add_need @run_id = @r, @task = N'after', @needs = N'dbo.*';
        EXEC herd.start_run @run_id = @r; EXEC herd.wait_run @run_id = @r;";
    let raised = lab.db.try_rows(launch).unwrap_err();
    assert!(
        raised.contains("2 of 2 tasks did not succeed") && raised.contains("returned 3"),
        "{raised}"
    );
    assert_eq!(
        lab.db
            .rows("SELECT chunk, name, letter, status FROM herd.status_log ORDER BY task_no"),
        [["1", "dbo.picky", "F", "failed"], ["2", "after", "NULL", "skipped"]]
    );
    lab.release("picky");
    lab.db.run("DECLARE @r int; EXEC herd.copy_run @from_run_id = 1, @run_id = @r OUTPUT; EXEC herd.start_run @run_id = @r; EXEC herd.wait_run @run_id = @r;");
    assert_eq!(
        (
            lab.call(&["status", "--json"]).exits(0).report().0["run"]["id"].as_i64(),
            lab.ledger().as_str()
        ),
        (Some(2), "after picky")
    );

    let from_data = [
        (
            "range",
            "SELECT 1 FROM ledger WHERE {{range}}",
            "split = { table = 'ledger', key = 'name', parts = 1 }",
        ),
        (
            "row",
            "SELECT @name",
            "for_each = { query = 'SELECT name FROM ledger' }",
        ),
    ];
    for (run, task) in (3..).zip(from_data) {
        lab.plan("", &[task]);
        lab.run(0);
        let copy = format!("DECLARE @r int; EXEC herd.copy_run @from_run_id = {run}, @run_id = @r OUTPUT;");
        assert!(lab.db.try_rows(&copy).unwrap_err().contains("stale"));
    }
    let twice = "DECLARE @r int; EXEC herd.create_run @name = N'x', @run_id = @r OUTPUT; EXEC herd.add_task @r, N'a', N'SELECT 1'; EXEC herd.add_task @r, N'A', N'SELECT 1'; EXEC herd.start_run @r;";
    assert!(lab.db.try_rows(twice).unwrap_err().contains("Two tasks are named"));
}

fn a_plain_login_gains_no_rights(lab: &Lab) {
    let (login, password) = (format!("{}_op", lab.name), "Pä55;\"word'");
    lab.plan(
        "parallel = 1\non_failure = 'continue'",
        &[("theirs", "HOLD", ""), ("next", "HOLD", "")],
    );
    let client = lab.launch(&["theirs"]);
    lab.db.run(&format!("CREATE LOGIN {login} WITH PASSWORD = N'{}'\nGO\nCREATE USER {login} FOR LOGIN {login}\nGO\nALTER ROLE herd_operator ADD MEMBER {login}", password.replace('\'', "''")));
    let admin = Server::from_connection_string(&std::env::var(SERVER).unwrap()).unwrap();
    let operator = Db::on(
        Server {
            database: Some(lab.name.clone()),
            user: Some(login.clone()),
            password: Some(password.to_owned().into()),
            ..admin
        },
        false,
    );
    assert_eq!(
        operator.column("SELECT status FROM herd.status_log ORDER BY task_no"),
        ["running", "pending"]
    );

    // The procedures' own checks are what is tested here, and `a_role_has_only_its_entries` proves that the role
    // has not been given these.
    lab.grant_unless_chained(&format!(
        "GRANT INSERT, UPDATE, DELETE, EXECUTE ON SCHEMA::herd TO {login}"
    ));
    let call = |args: &[&str]| {
        let mut command = lab.command(args);
        command.args(["-U", &login]).env("SQLCMDPASSWORD", password);
        Running::start(command).finish()
    };
    call(&["doctor"])
        .exits(0)
        .says("GRANT ALTER ANY CONNECTION")
        .says("ALTER ROLE SQLAgentUserRole");
    call(&["stop"]).exits(2).says("launched no run");
    call(&["resize", "1", "3"])
        .exits(3)
        .says("Only that login or a sysadmin");
    call(&["kill", "1", "theirs"]).exits(0);
    lab.awaits("theirs", "killed");
    call(&["retry", "1", "--via", "direct"])
        .exits(3)
        .says("Only that login or a sysadmin");
    lab.release("next");
    assert_eq!(client.finish().exits(1).report().task("theirs")["killed_by"], login);

    // With no right to Agent or to KILL, its own run goes direct, and a timeout closes the connection.
    lab.named_plan("own.toml", "timeout = '1s'", &[("own", "HANG", "")]);
    let mut own = lab.bare(&["run", "own.toml", "-d", &lab.name, "-U", &login]);
    own.env("SQLHERD_CONNECTION", std::env::var(SERVER).unwrap())
        .env("SQLCMDPASSWORD", password);
    Running::start(own)
        .finish()
        .exits(1)
        .says("may not create Agent jobs")
        .says("timed_out");
    lab.call(&["retry", "2"]).exits(3).says(&format!("must run as {login}"));
    drop(operator);
    lab.db.run(&format!(
        "REVOKE INSERT, UPDATE, DELETE, EXECUTE ON SCHEMA::herd FROM {login}\nGO\nDROP USER {login}"
    ));
    until("its sessions have gone", || {
        lab.db.try_rows(&format!("DROP LOGIN {login}")).is_ok()
    });
}

/// The name and text of each object in these folders of `sql/sqlserver`.
fn objects_in(folders: &[&str]) -> Vec<(String, String)> {
    let files = folders
        .iter()
        .flat_map(|folder| std::fs::read_dir(repository("sql/sqlserver").join(folder)).unwrap());
    let read = |path: std::path::PathBuf| {
        (
            path.file_stem().unwrap().to_str().unwrap().to_owned(),
            std::fs::read_to_string(&path).unwrap(),
        )
    };
    files.map(|file| read(file.unwrap().path())).collect()
}

/// A call of a procedure, with NULL for each parameter.
fn call_with_nulls(name: &str, definition: &str) -> String {
    let header = definition.split("\nAS\n").next().unwrap();
    let parameters = header
        .lines()
        .filter_map(|line| line.strip_prefix("    @")?.split(' ').next());
    format!(
        "EXEC herd.{name} {}",
        parameters
            .map(|name| format!("@{name} = NULL"))
            .collect::<Vec<_>>()
            .join(", ")
    )
}

fn a_role_has_only_its_entries(lab: &Lab) {
    const ENTRIES: [&str; 2] = ["work", "supervise"];
    lab.call(&["install"]).exits(0);
    let operator = lab.member("herd_operator");
    let watcher = lab.member("herd_watcher");
    // The error must name the object itself, and not one that it goes on to use.
    let is_refused = |db: &Db, sql: &str, object: &str| {
        let error = db.try_rows(sql).expect_err(sql);
        assert!(error.contains("permission") && error.contains(object), "{sql}: {error}");
    };
    for (table, _) in objects_in(&["tables"]) {
        is_refused(&operator.db, &format!("DELETE herd.{table} WHERE 1 = 0"), &table);
    }
    is_refused(&operator.db, "UPDATE herd.task_work SET sql_text = 'mine'", "task_work");
    is_refused(&operator.db, "SELECT value FROM herd.secret", "secret");
    for (name, definition) in objects_in(&["state", "worker", "supervisor", "rules", "walk", "guard"]) {
        if definition.contains("CREATE PROCEDURE") && !ENTRIES.contains(&name.as_str()) {
            is_refused(&operator.db, &call_with_nulls(&name, &definition), &name);
        }
    }
    for (name, definition) in objects_in(&["api"]) {
        is_refused(&watcher.db, &call_with_nulls(&name, &definition), &name);
    }
}

fn a_watcher_reads_a_run(lab: &Lab) {
    lab.plan("", &[("a", "LOG", "")]);
    lab.run(0);
    let watcher = lab.member("herd_watcher");
    lab.grant_unless_chained("GRANT EXECUTE ON herd.lock_run_for_reading TO herd_watcher");
    watcher.call(&["status", "1"]).exits(0).says("1 succeeded");
    watcher.call(&["retry", "1", "--again"]).exits(3);
}

fn first_use_asks_and_half_a_launch_starts_nothing(lab: &Lab) {
    lab.plan("", &[("a", "LOG", "")]);
    lab.call(&["run", "plan.toml", "--via", "agent"])
        .exits(2)
        .says("Install it in")
        .says("--yes");
    assert!(!lab.engine().is_installed().unwrap());
    lab.db.run(
        &Running::start(lab.bare(&["install", "--print"]))
            .finish()
            .exits(0)
            .stdout,
    );

    lab.write(
        "many.csv",
        format!("n\n{}", (0..200_000).map(|n| format!("{n}\n")).collect::<String>()),
    );
    lab.named_plan(
        "many.toml",
        "name = 'plan'",
        &[("t", "LOG", "for_each = { csv = 'many.csv' }")],
    );
    let client = lab.start(&["run", "many.toml"]);
    until("some tasks are stored", || {
        lab.db.number("SELECT COUNT(*) FROM herd.run WHERE task_count > 0") == 1
    });
    drop(client);
    lab.call(&["runs"]).exits(0).says("no runs");
    lab.run(0);
    assert_eq!(lab.ledger(), "a");
}
