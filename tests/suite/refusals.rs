//! A plan that would not do what it seems to say is refused, and looking at a plan changes nothing.

use crate::cutting::numbers;
use crate::lab::{AGENT, ENGINES, Lab, SQLITE};
use crate::{Group, group};

pub fn groups() -> Vec<Group> {
    vec![
        group!(ENGINES, None; a_split_that_would_miss_its_rows_is_refused, looking_commits_nothing),
        group!(AGENT, None; a_procedure_gets_values_and_gives_its_count, ends_miss_no_row_of_a_varchar_key),
        group!(SQLITE, None;
            a_repeat_of_several_statements_gives_its_count,
            a_placeholder_in_a_script_is_refused,
            a_quote_that_is_not_closed_is_refused,
            short_statements_are_timed_out,
        ),
    ]
}

#[track_caller]
fn refused(lab: &Lab, words: &str) {
    lab.call(&["run", "plan.toml", "--dry-run"])
        .exits(2)
        .says("plan.toml, line")
        .says(words);
}

fn ends_miss_no_row_of_a_varchar_key(lab: &Lab) {
    lab.db.run(
        "CREATE TABLE parts (code varchar(9) COLLATE SQL_Latin1_General_CP1_CI_AS NOT NULL PRIMARY KEY, hits int)",
    );
    lab.db.run("INSERT parts VALUES ('a-c', 0), ('ab', 0)");
    let split = format!("split = {{ table = '{}.dbo.parts' }}", lab.name);
    let plan = |range: &str| {
        lab.plan(
            "",
            &[(
                "fill",
                &format!("UPDATE parts SET hits = hits + 1 WHERE {range}"),
                &split,
            )],
        );
    };
    plan("code BETWEEN @lo AND @hi");
    // Where the server puts a collation of its own in place of that one, both types sort alike.
    let sorts_two_ways = "SELECT 1 FROM sys.columns WHERE name = 'code' AND collation_name LIKE 'SQL[_]%'";
    if !lab.db.rows(sorts_two_ways).is_empty() {
        refused(lab, "would not be compared as `code` is sorted");
        plan("{{range}}");
    }
    lab.run(0);
    assert_eq!(lab.hits("parts"), "1:2");
}

fn a_split_that_would_miss_its_rows_is_refused(lab: &Lab) {
    numbers(lab, 100);
    let split = "split = { table = 'numbers', key = 'n', parts = 4";
    let narrowed = format!("{split}, where = 'n % 10 = 0' }}");
    lab.plan(
        "",
        &[("t", "DELETE FROM numbers WHERE n BETWEEN @lo AND @hi", &narrowed)],
    );
    refused(lab, "cannot carry the split's `where`");
    lab.plan(
        "",
        &[(
            "t",
            "UPDATE numbers SET n = n + 500 WHERE {{range}}",
            &format!("{split} }}"),
        )],
    );
    refused(lab, "changes n");
    lab.plan(
        "",
        &[(
            "t",
            "INSERT INTO numbers SELECT n + 500 FROM numbers WHERE {{range}}",
            &format!("{split} }}"),
        )],
    );
    refused(lab, "adds rows to numbers");
    lab.plan(
        "",
        &[(
            "t",
            "DELETE FROM numbers WHERE n = 1 OR n > 50 AND {{range}}",
            &format!("{split} }}"),
        )],
    );
    refused(lab, "(a OR b) AND {{range}}");
    if lab.is_server() {
        lab.plan(
            "",
            &[("t", "DELETE TOP (10) numbers WHERE {{range}}", &format!("{split} }}"))],
        );
        refused(lab, "may leave rows of its range undone");
        lab.db.run("CREATE PROCEDURE dbo.Shift @lo int, @hi int AS UPDATE dbo.numbers SET n += 500 WHERE n BETWEEN @lo AND @hi");
        lab.write("plan.toml", format!("[[task]]\nproc = 'dbo.Shift'\n{split} }}"));
        refused(lab, "changes n");
    }
}

fn looking_commits_nothing(lab: &Lab) {
    numbers(lab, 10);
    let empties = lab.pick("DELETE FROM numbers RETURNING n", "DELETE numbers OUTPUT deleted.n");
    lab.plan(&format!("wait_while = '{empties}'"), &[("t", "LOG", "")]);
    refused(lab, "may only read");
    let looks_with = |query: &str| {
        lab.plan("", &[("t", "LOG", &format!("for_each = {{ query = \"{query}\" }}"))]);
        lab.call(&["run", "plan.toml", "--dry-run"])
    };
    looks_with(empties).exits(2).says("may only read");
    if lab.is_server() {
        looks_with("EXEC ('DELETE numbers'); SELECT 1 AS n")
            .exits(2)
            .says("it has EXEC");
        let split =
            "split = { table = 'numbers', key = 'n', parts = 2, where = '1 = 1); DELETE numbers WHERE (1 = 1' }";
        lab.plan("", &[("t", "SELECT 1 FROM numbers WHERE {{range}}", split)]);
        refused(lab, "it has DELETE");
        // No word of this one gives it away.
        lab.db
            .run("CREATE PROCEDURE dbo.takes AS DELETE numbers OUTPUT deleted.n");
        looks_with("dbo.takes").exits(0).says("10 tasks");
    }
    assert_eq!(lab.db.number("SELECT COUNT(*) FROM numbers"), 10);
}

fn a_procedure_gets_values_and_gives_its_count(lab: &Lab) {
    let rows = "for_each = { values = [{ column = 'DOB' }] }";
    let plan = |more: &str| lab.write("plan.toml", format!("[[task]]\nproc = 'dbo.p'\n{more}"));
    plan(&format!("args = {{ column = '@column' }}\n{rows}"));
    lab.call(&["run", "plan.toml", "--dry-run"])
        .exits(0)
        .says("@column = N'DOB'");
    for (more, words) in [
        (format!("args = {{ column = '@colum' }}\n{rows}"), "no column `colum`"),
        ("args = { table = 'Sales_{{year}}' }".into(), "has no `for_each`"),
        ("args = { size = '@batch' }".into(), "no `split` or `repeat`"),
        ("args = { size = '@batch' }\nrepeat = {}".into(), "done = \"@rows\""),
    ] {
        plan(&more);
        refused(lab, words);
    }
}

fn a_repeat_of_several_statements_gives_its_count(lab: &Lab) {
    numbers(lab, 95);
    let work = "DELETE FROM numbers WHERE n IN (SELECT n FROM numbers LIMIT @batch);";
    lab.plan(
        "",
        &[("t", &format!("{work} DELETE FROM released"), "repeat = { batch = 10 }")],
    );
    refused(lab, "SELECT changes() AS rows");
    lab.plan(
        "",
        &[(
            "t",
            &format!("LOG {work} SELECT changes() AS rows;"),
            "repeat = { batch = 10 }",
        )],
    );
    assert_eq!(lab.run(0).task("t")["rows"], 95);
    assert_eq!(
        ["numbers", "ledger"].map(|table| lab.db.number(&format!("SELECT COUNT(*) FROM {table}"))),
        [0, 11]
    );
}

fn a_placeholder_in_a_script_is_refused(lab: &Lab) {
    let script = "-- {{name}}\nINSERT INTO ledger VALUES ('{{name}}')";
    lab.script_plan("", &[("a", script, "for_each = { values = [{ name = 'x' }] }")]);
    refused(lab, "a.sql, line 2");
    lab.write(
        "plan.toml",
        "[[task]]\nfile = '{{name}}.sql'\nfor_each = { values = [{ name = 'a' }] }",
    );
    refused(lab, "a task for each file");
}

fn a_quote_that_is_not_closed_is_refused(lab: &Lab) {
    lab.plan(
        "",
        &[(
            "t {{id}}",
            "INSERT INTO ledger VALUES (@name)",
            "for_each = { csv = 'rows.csv' }",
        )],
    );
    for rest in [
        "2,\"Big Al\n3,third\n4,fourth\n",
        "2,\"Big Al\n3,\"third\"\n",
        "2,\"Big\" Al\n",
    ] {
        lab.write("rows.csv", format!("id,name\n1,first\n{rest}"));
        lab.call(&["run", "plan.toml"])
            .exits(2)
            .says("rows.csv, line 3")
            .says("quote is not closed");
    }
    lab.write("rows.csv", "id,name\n1,6\" nail\n2,\"Big \"\"Al\"\"\n\"\n");
    lab.run(0);
    assert_eq!(lab.ledger(), "6\" nail Big \"Al\"");
}

fn short_statements_are_timed_out(lab: &Lab) {
    lab.plan("timeout = '200ms'", &[("rounds", "LOG\nGO 1000000", "")]);
    assert_eq!(lab.run(1).each("status"), "timed_out");
    assert!(lab.db.number("SELECT COUNT(*) FROM ledger") < 1_000_000);
}
