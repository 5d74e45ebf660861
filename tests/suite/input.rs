//! Bad input is refused with its cause before anything runs, and files as people save them just work.

use std::process::Stdio;

use crate::lab::{Db, Lab, Running, SQLITE};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(SQLITE, None;
            a_wrong_plan_is_refused_at_its_line,
            files_are_read_as_windows_saves_them,
            input_past_a_limit_is_refused,
            a_locked_or_foreign_file_is_a_clear_error,
            a_closed_pipe_is_no_panic,
            init_writes_a_plan_that_runs,
            the_demo_finds_the_bad_rows,
            leaving_a_task_out_keeps_the_order_of_the_rest,
        ),
        #[cfg(target_os = "linux")]
        group!(&[crate::lab::Host::Sqlite, crate::lab::Host::Direct], None; millions_of_rows_do_not_grow_the_client),
    ]
}

fn a_wrong_plan_is_refused_at_its_line(lab: &Lab) {
    let first = "[[task]]\nname = 'a'\nsql = \"INSERT INTO ledger VALUES ('a')\"\n";
    let second = "[[task]]\nname = 'b'\nsql = 'SELECT 1'\n";
    for (plan, line, words) in [
        (format!("paralel = 2\n{first}"), 1, "unknown key `paralel`"),
        (format!("{first}{second}retrys = 1"), 7, "unknown key `retrys`"),
        (
            format!("{first}{}", first.replace("'a'\n", "'A'\n")),
            5,
            "duplicate name",
        ),
        (
            format!("{first}needs = ['b']\n{second}needs = ['a']"),
            4,
            "cycle: `a` needs `b` needs `a`",
        ),
        (format!("{first}{second}needs = ['c*']"), 7, "no task is named `c*`"),
        (format!("{first}{second}timeout = 90"), 7, "ambiguous"),
        (format!("{first}retry_delay = 'soon'"), 4, "not a duration"),
        (format!("parallel = 0\n{first}"), 1, "from 1 to 256"),
        (format!("parallel = 2\nchunk = 2\n{first}"), 2, "not both"),
        (
            format!("on_failure = 'halt'\n{first}"),
            1,
            "`stop`, `continue`, `abort`",
        ),
        (format!("{first}[[task]]\nname = 'b'"), 4, "one of `sql`"),
        (format!("{first}file = 'x.sql'"), 4, "not both"),
        (format!("{first}[[task]]\nfile = 'missing.sql'"), 5, "missing.sql"),
        (format!("{first}[[task]]\nproc = 'dbo.p'"), 5, "needs SQL Server"),
        (
            format!("{first}for_each = {{ query = 'SELECT name FROM ledger' }}"),
            4,
            "no rows",
        ),
        (
            format!("{first}for_each = {{ query = 'SELECT x FROM nowhere' }}"),
            4,
            "no such table",
        ),
        (
            format!("{first}split = {{ table = 'ledger', key = 'name', parts = 2 }}"),
            4,
            "ranges would overlap",
        ),
        (format!("{first}repeat = {{}}"), 4, "count is not the work's"),
        (format!("wait_while = 'SELEC'\n{first}"), 1, "`wait_while` failed"),
        (
            "[[task]]\nsql = \"SELECT '{{c}}'\"\nfor_each = { values = [{ c = 1 }] }".into(),
            2,
            "inside quotes",
        ),
        ("[[task]]\nfile = \"C:\\scripts\\x.sql\"".into(), 2, "single quotes"),
        ("# nothing".into(), 1, "no tasks"),
    ] {
        lab.write("plan.toml", &plan);
        lab.call(&["run", "plan.toml"])
            .exits(2)
            .says(&format!("plan.toml, line {line}:"))
            .says(words)
            .says(plan.lines().nth(line - 1).unwrap());
    }
    assert!(lab.ledger().is_empty() && !lab.path("test.db.herd").exists());
}

fn files_are_read_as_windows_saves_them(lab: &Lab) {
    let plan = "[[task]]\nname = 'é {{Column}}'\nsql = 'SELECT {{column}}, @Größe'\nfor_each = { csv = 'sub folder\\rëgles.csv' }\n";
    let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}")
            .encode_utf16()
            .flat_map(order)
            .collect::<Vec<_>>()
    };
    let dry = || lab.call(&["run", "plan.toml", "--dry-run"]);
    let csv = "column,größe\nDOB,1\n\"a,b\",é\n";
    lab.write("plan.toml", plan);
    lab.write("sub folder/rëgles.csv", csv);
    let clean = dry().exits(0).says("SELECT `a,b`, @Größe").says("@Größe = 'é'").stdout;
    for variant in [
        format!("\u{feff}{}", csv.replace('\n', "\r\n")).into_bytes(),
        utf16(
            &csv.replace("n,g", "n\tg")
                .replace("B,1", "B\t1")
                .replace("\",é", "\"\té"),
            u16::to_le_bytes,
        ),
        ",column,gro\u{308}ße\n,DOB,1\n,\"a,b\",é\n".into(),
        "sep=;\nCOLUMN ; Größe;;\n;;;\n\nDOB;1;;\na,b;é;;\n;;;\n".into(),
    ] {
        lab.write("sub folder/rëgles.csv", variant);
        assert_eq!(dry().exits(0).stdout, clean);
    }
    for variant in [
        utf16(&plan.replace('\n', "\r\n"), u16::to_le_bytes),
        utf16(plan, u16::to_be_bytes),
        format!("\u{feff}{plan}").into_bytes(),
    ] {
        lab.write("plan.toml", variant);
        assert_eq!(dry().exits(0).stdout, clean);
    }

    lab.write("sub folder/rëgles.csv", "Rules for March\ncolumn,größe\nDOB,1");
    dry().exits(2).says("header must be the first line");
    lab.write("sub folder/rëgles.csv", b"column,gr\xf6\xdfe\nDOB,1\n\"a,b\",\xe9\n");
    dry().exits(2).says("rëgles.csv, line 1").says("encoding");
    lab.write("plan.toml", format!("{plan}encoding = 'windows-1252'"));
    assert_eq!(dry().exits(0).stdout, clean);
    lab.write("ansi.sql", b"SELECT 1;\r\nINSERT INTO ledger VALUES ('caf\xe9')");
    lab.call(&["run", "ansi.sql"])
        .exits(2)
        .says("ansi.sql, line 2")
        .says("--encoding");
    lab.call(&["run", "ansi.sql", "--encoding", "windows-1252"]).exits(0);
    assert_eq!(lab.ledger(), "café");
}

fn input_past_a_limit_is_refused(lab: &Lab) {
    lab.plan(
        "",
        &[(
            "t",
            "LOG",
            "for_each = { query = 'WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n' }",
        )],
    );
    lab.call(&["run", "plan.toml"])
        .exits(2)
        .says("limit of 1,000,000 tasks");
    std::fs::File::create(lab.path("huge.sql"))
        .unwrap()
        .set_len(40 << 20)
        .unwrap();
    lab.call(&["run", "huge.sql"]).exits(2).says("limit of 16 MB");
    lab.write(
        "doubling.sql",
        format!(":setvar a xxxxxxxx\n{}SELECT 1", ":setvar a $(a)$(a)\n".repeat(60)),
    );
    lab.call(&["run", "doubling.sql"]).exits(2).says("over 16 MB");
    lab.write("go.sql", "SELECT 1\nGO 1000001");
    lab.call(&["run", "go.sql"])
        .exits(2)
        .says("line 2")
        .says("1 to 1000000");
    lab.call(&["run", "go.sql", "--parallel", "257"]).exits(2).says("256");
    lab.write("secret.sql", "SELECT '$(SQLCMDPASSWORD)'");
    let mut command = lab.command(&["run", "secret.sql", "--dry-run"]);
    command.env("SQLCMDPASSWORD", "hunter2");
    Running::start(command).finish().exits(2).says("not defined");
}

fn a_locked_or_foreign_file_is_a_clear_error(lab: &Lab) {
    lab.plan("", &[("a", "LOG", "")]);
    let other = Db::sqlite(&lab.path("test.db"));
    other.run("BEGIN IMMEDIATE");
    lab.call(&["run", "plan.toml"])
        .exits(3)
        .says("test.db")
        .says("locked by another program");
    other.run("ROLLBACK");
    lab.call(&["run", "plan.toml", "--detach"]).exits(2).says("no Agent");
    let on = |file: &str| Running::start(lab.bare(&["run", "plan.toml", "--sqlite", file])).finish();
    on("plan.toml").exits(3).says("not a database");
    on("no folder/x.db").exits(3).says("cannot be opened");

    // A file format that SQLite may read and not write is read-only even to root.
    Db::sqlite(&lab.path("frozen.db")).run("PRAGMA journal_mode = DELETE; CREATE TABLE ledger (name)");
    let mut bytes = std::fs::read(lab.path("frozen.db")).unwrap();
    bytes[18] = 3;
    lab.write("frozen.db", bytes);
    assert!(on("frozen.db").stderr.replace('-', "").contains("readonly"));
    assert_eq!(lab.ledger(), "");
}

fn a_closed_pipe_is_no_panic(lab: &Lab) {
    lab.plan("", &[("t", "SELECT @i", "for_each = { query = 'WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 300) SELECT i FROM n' }")]);
    for args in [
        &["run", "plan.toml", "--json"][..],
        &["status"],
        &["status", "--csv"],
        &["report"],
        &["run", "plan.toml", "--dry-run"],
        &["completions", "powershell"],
        &["install", "--print"],
    ] {
        let mut child = lab
            .command(args)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        drop((child.stdout.take(), child.stderr.take()));
        assert_eq!(child.wait().unwrap().code(), Some(0), "{args:?}");
    }
}

fn init_writes_a_plan_that_runs(lab: &Lab) {
    lab.call(&["init"]).exits(0);
    assert_eq!(lab.run(0).each("name"), "first second");
    assert!(
        std::fs::read_to_string(lab.path("sqlherd.schema.json"))
            .unwrap()
            .contains("\"stop_after\"")
    );
    lab.write("plan.toml", "mine");
    lab.call(&["init"]).exits(2).says("plan.toml is already there");
    assert_eq!(std::fs::read_to_string(lab.path("plan.toml")).unwrap(), "mine");
    ["bash", "zsh", "fish", "powershell"]
        .iter()
        .for_each(|shell| drop(lab.call(&["completions", shell]).exits(0).says("in-chunk")));
}

/// The counts follow from how `customers.sql` spoils its 20,000 rows.
fn the_demo_finds_the_bad_rows(lab: &Lab) {
    let outcome = Running::start(lab.bare(&["demo", "--json"])).finish().exits(0);
    assert_eq!(
        (
            outcome.report().each("rows").as_str(),
            outcome.report().each("chunk").as_str()
        ),
        ("40 25 50 80 32 20 10", "1 1 1 2 2 2 3")
    );
    outcome.says("BirthDate = '1961-02-30'");
}

fn leaving_a_task_out_keeps_the_order_of_the_rest(lab: &Lab) {
    lab.plan(
        "",
        &[
            ("a", "FAIL", ""),
            ("b", "LOG", "needs = ['a']"),
            ("c", "LOG", "needs = ['b']"),
        ],
    );
    assert_eq!(
        lab.call(&["run", "plan.toml", "--only", "a", "--only", "c", "--json"])
            .exits(1)
            .says("left out")
            .report()
            .each("status"),
        "failed skipped"
    );
    lab.call(&["run", "plan.toml", "--only", "z*"])
        .exits(2)
        .says("matches no task");
}

#[cfg(target_os = "linux")]
fn millions_of_rows_do_not_grow_the_client(lab: &Lab) {
    crate::cutting::numbers(lab, 1500);
    lab.plan(
        "",
        &[
            (
                "flood",
                "SELECT a.n, 'some forty characters of text for each row' FROM numbers a, numbers b",
                "",
            ),
            ("held", "HOLD", ""),
        ],
    );
    let client = lab.launch(&["held"]);
    lab.awaits("flood", "succeeded");
    let status = std::fs::read_to_string(format!("/proc/{}/status", client.id())).unwrap();
    let peak: u32 = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap()
        .trim()
        .trim_end_matches(" kB")
        .parse()
        .unwrap();
    lab.release("held");
    assert_eq!(client.finish().exits(0).report().task("flood")["rows"], 2_250_000);
    assert!(peak < 80_000, "the client reached {peak} kB");
}
