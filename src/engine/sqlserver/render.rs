//! Writes a task as the T-SQL that `herd.run_sql` runs.

use crate::model::{Batch, Binding, TaskSpec, Value, Work};
use crate::sql::quote::{self, Quoted};
use crate::sql::{Dialect, lexer, shape};
use crate::text;

/// The batch to run, and the script as it was written if that differs.
pub fn work(work: &Work) -> (Option<String>, Option<String>) {
    match work {
        Work::Sql(sql) | Work::Call(sql) => (Some(sql.to_string()), None),
        Work::Script(script) => (Some(script.batches.iter().map(batch).collect()), Some(script.source.clone())),
        Work::Job(_) => (None, None),
    }
}

/// A statement that runs `sql` in a scope of its own, so that its `USE` and `SET` end with it.
fn scoped(sql: &str) -> String {
    format!("EXEC ({});\n", quote::pieces(sql))
}

fn batch(batch: &Batch) -> String {
    let once = scoped(&batch.sql);
    let all = match batch.times {
        1 => once,
        times => format!("DECLARE @done int = 0; WHILE @done < {times} BEGIN {once} SET @done += 1; END;"),
    };
    if batch.prelude.is_empty() && batch.times == 1 { all } else { scoped(&format!("{}{all}", batch.prelude)) }
}

/// A query of the user's or ours, run in another database or at least in a scope of its own.
pub fn in_database(sql: &str, database: Option<&str>) -> Result<String, String> {
    let prelude =
        database.map(|name| Quoted::new(name, Dialect::TSql).map(|name| format!("USE {name}; "))).transpose()?;
    Ok(batch(&Batch { prelude: prelude.unwrap_or_default(), sql: sql.to_owned(), times: 1 }))
}

/// The batch that calls `@herd_sql` with its parameters and sets `@herd_rows`, if the task has parameters.
pub fn binding(task: &TaskSpec) -> Option<String> {
    let (mut before, mut after, mut parameters, mut arguments) =
        (String::new(), String::new(), Vec::new(), String::new());
    let mut pass = |name: &str, sql_type: &str, argument: &str| {
        parameters.push(format!("@{name} {sql_type}"));
        arguments += &format!(", @{name} = {argument}");
    };
    for (index, Binding { name, value }) in task.bindings.iter().enumerate() {
        let (sql_type, mut argument) = (sql_type(value), quote::value(value, Dialect::TSql));
        if quote::needs_pieces(&value.to_string()) {
            before += &format!("DECLARE @herd_{index} {sql_type} = {argument}; ");
            argument = format!("@herd_{index}");
        }
        pass(name, sql_type, &argument);
    }
    // The text may be corrected later, so a name keeps the spelling that it has now.
    let spelt = |name: &'static str| {
        shape::variables(task.work.text(), Dialect::TSql)
            .into_iter()
            .find(|used| used.eq_ignore_ascii_case(name))
            .unwrap_or(name)
    };
    let (repeat, is_call) = (task.policy.repeat.as_ref(), matches!(task.work, Work::Call(_)));
    if repeat.is_some_and(|repeat| repeat.batch.is_some()) {
        pass(spelt("batch"), "int", "@herd_batch");
    }
    match repeat {
        Some(repeat) if repeat.sets_rows => pass(spelt("rows"), "bigint OUTPUT", "@herd_rows OUTPUT"),
        Some(_) if is_call => {
            before += "SET @herd_sql += NCHAR(10) + N'SET @herd_rows = ROWCOUNT_BIG();'; ";
            pass("herd_rows", "bigint OUTPUT", "@herd_rows OUTPUT");
        }
        // A procedure's last count is as likely to be its RETURN's as its work's.
        None if is_call => {}
        _ => after += " SET @herd_rows = ROWCOUNT_BIG();",
    }
    if is_call {
        before += "DECLARE @herd_code int; ";
        pass("return_code", "int OUTPUT", "@herd_code OUTPUT");
        after += " IF @herd_code <> 0 RAISERROR (N'The procedure returned %d.', 16, 1, @herd_code);";
    }
    (!parameters.is_empty()).then(|| {
        format!(
            "{before}EXEC sys.sp_executesql @herd_sql, {}{arguments};{after}",
            quote::pieces(&parameters.join(", "))
        )
    })
}

fn sql_type(value: &Value) -> &str {
    match value {
        Value::Bool(_) => "bit",
        Value::Integer(number) if i32::try_from(*number).is_ok() => "int",
        Value::Integer(_) => "bigint",
        Value::Real(_) => "float",
        Value::Text(text) if text::utf16_len(text) > 4000 => "nvarchar(max)",
        Value::Text(_) | Value::Null => "nvarchar(4000)",
        Value::Typed { sql_type, .. } => sql_type,
    }
}

/// A batch that raises an error if the query returns a row: with the row's values, where its columns can be counted.
pub fn check(query: &str) -> String {
    let Some(columns) = shape::column_count(query) else {
        let message = quote::pieces(&format!("Its fail_if returned a row: {}", text::clip(query.trim(), 300)));
        return format!("{query}\nIF @@ROWCOUNT > 0 RAISERROR (N'%s', 16, 1, {message});");
    };
    let last = lexer::code(query, Dialect::TSql).filter(|token| !token.is(";")).last().map_or(0, |token| token.end());
    let each = |format: &dyn Fn(usize) -> String, between| (1..=columns).map(format).collect::<Vec<_>>().join(between);
    format!(
        "DECLARE {}; DECLARE herd_found CURSOR LOCAL FAST_FORWARD FOR {};\nOPEN herd_found; FETCH NEXT FROM herd_found INTO {};\n\
         IF @@FETCH_STATUS = 0 BEGIN SET @herd_1 = CONCAT(N'Its fail_if returned: ', {}); RAISERROR (N'%s', 16, 1, @herd_1); END;",
        each(&|n| format!("@herd_{n} nvarchar(max)"), ", "),
        &query[..last],
        each(&|n| format!("@herd_{n}"), ", "),
        each(&|n| format!("COALESCE(@herd_{n}, N'NULL')"), ", N', ', "),
    )
}
