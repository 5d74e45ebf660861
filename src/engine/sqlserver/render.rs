//! Writes a task as the T-SQL that `herd.run_sql` runs.

use itertools::Itertools;

use super::walk;
use crate::engine::record::to_json;
use crate::error::Result;
use crate::model::{Binding, RANGE_MARK, TaskSpec, Value, Work};
use crate::sql::quote::{self, Quoted};
use crate::sql::{Dialect, agent_step, lexer, shape, slot};
use crate::text;

/// A task's work in the columns of `herd.task_work` that have these names.
#[derive(Debug, Clone, Default)]
pub struct WorkTexts {
    pub sql_text: Option<String>,
    pub script_text: Option<String>,
    pub layout: Option<String>,
    pub agent_obstacle: Option<String>,
}

pub fn work(work: &Work) -> WorkTexts {
    match work {
        Work::Sql(sql) | Work::Call(sql) => WorkTexts {
            sql_text: Some(sql.to_string()),
            ..WorkTexts::default()
        },
        Work::Script(script) => {
            let (step, agent_obstacle) = match agent_step::write(script) {
                Ok(step) => (step, None),
                Err(why) => (format!("{OBSTRUCTED}\nGO\n"), Some(why)),
            };
            let script_text = Some(script.text.clone());
            let layout = Some(script.layout.json());
            WorkTexts {
                sql_text: Some(step),
                script_text,
                layout,
                agent_obstacle,
            }
        }
        Work::Job(_) => WorkTexts::default(),
    }
}

/// For `task_work.settings`. Most tasks have none.
pub fn settings(task: &TaskSpec) -> Result<Option<String>> {
    let Some(walked) = task.recipe.walk() else {
        return Ok(crate::engine::record::settings_json(&task.policy));
    };
    let mut settings = serde_json::json!(*task.policy);
    settings["walk"] = walk::settings(task, walked)?;
    Ok(to_json(&settings))
}

/// The step of a script that Agent cannot run, should a job ever be made for it.
const OBSTRUCTED: &str = "THROW 50000, N'This script needs --via direct.', 1;";

/// A query of the user's or ours, run in another database or at least in a scope of its own.
pub fn in_database(sql: &str, database: Option<&str>) -> Result<String, String> {
    let scoped = |sql: &str| format!("EXEC ({});\n", quote::pieces(sql));
    Ok(match database {
        Some(name) => scoped(&format!("USE {}; {}", Quoted::new(name, Dialect::TSql)?, scoped(sql))),
        None => scoped(sql),
    })
}

/// The batch that calls `@herd_sql` with its parameters and sets `@herd_rows`, if the task has parameters.
pub fn binding(task: &TaskSpec) -> Option<String> {
    let mut before = String::new();
    let mut after = String::new();
    let mut parameters = Vec::new();
    let mut arguments = String::new();
    let mut widenings = String::new();
    let mut pass = |name: &str, sql_type: &str, argument: &str| {
        parameters.push(format!("@{name} {sql_type}"));
        arguments += &format!(", @{name} = {argument}");
    };
    for (index, Binding { name, value }) in task.bindings.iter().enumerate() {
        let sql_type = sql_type(value);
        let mut argument = argument(value);
        let is_narrow = sql_type.starts_with("varchar");
        if quote::needs_pieces(&value.to_string()) {
            let held_as = if is_narrow { "nvarchar(max)" } else { sql_type };
            before += &format!("DECLARE @herd_{index} {held_as} = {argument}; ");
            argument = format!("@herd_{index}");
        }
        // A varchar parameter has the code page of the task's database, which may lack some of the value's characters.
        if is_narrow && !value.to_string().is_ascii() {
            let [narrow, wide] = [sql_type, "nvarchar(max)"].map(|it| quote::pieces(&format!("@{name} {it}")));
            widenings += &format!(
                "IF CAST(CAST({argument} AS varchar(max)) AS nvarchar(max)) COLLATE Latin1_General_BIN2 <> {argument} \
                 SET @herd_parameters = REPLACE(@herd_parameters, {narrow}, {wide}); "
            );
        }
        pass(name, sql_type, &argument);
    }
    for (name, sql_type, argument) in task.recipe.walk().iter().flat_map(|it| walk::parameters(task, it)) {
        pass(&name, &sql_type, &argument);
    }
    // The text may be corrected later, so a name keeps the spelling that it has now.
    let spelt = |name: &'static str| {
        shape::variables(task.work.text(), Dialect::TSql)
            .into_iter()
            .find(|used| used.eq_ignore_ascii_case(name))
            .unwrap_or(name)
    };
    let repeat = task.policy.repeat.as_ref();
    let is_call = matches!(task.work, Work::Call(_));
    if repeat.is_some_and(|repeat| repeat.batch.is_some()) {
        pass(spelt("batch"), "int", "@herd_batch");
    }
    match repeat {
        Some(repeat) if repeat.sets_rows => pass(spelt("rows"), "bigint OUTPUT", "@herd_rows OUTPUT"),
        // A procedure's last count is as likely to be its RETURN's as its work's.
        None if is_call => {}
        _ => after += " SET @herd_rows = ROWCOUNT_BIG();",
    }
    if is_call {
        before += "DECLARE @herd_code int; ";
        pass("return_code", "int OUTPUT", "@herd_code OUTPUT");
        after += " IF @herd_code <> 0 RAISERROR (N'The procedure returned %d.', 16, 1, @herd_code);";
    }
    if parameters.is_empty() {
        return None;
    }
    let mut parameters = quote::pieces(&parameters.join(", "));
    if !widenings.is_empty() {
        before += &format!("DECLARE @herd_parameters nvarchar(max) = {parameters}; {widenings}");
        parameters = "@herd_parameters".into();
    }
    Some(format!(
        "{before}EXEC sys.sp_executesql @herd_sql, {parameters}{arguments};{after}"
    ))
}

fn argument(value: &Value) -> String {
    match value {
        // Without an exponent it would be read as a decimal first, and could be rounded twice.
        Value::Real(number) => format!("{number:e}"),
        other => quote::value(other, Dialect::TSql),
    }
}

fn sql_type(value: &Value) -> &str {
    match value {
        Value::Bool(_) => "bit",
        Value::Integer(number) if i32::try_from(*number).is_ok() => "int",
        Value::Integer(_) => "bigint",
        Value::Real(_) => "float",
        Value::Text(text) if text::utf16_len(text) > 4000 || slot::is_in(text) => "nvarchar(max)",
        Value::Text(_) | Value::Null => "nvarchar(4000)",
        Value::Binary { hex } if hex.len() > 2 * 8000 => "varbinary(max)",
        Value::Binary { .. } => "varbinary(8000)",
        Value::Typed { sql_type, .. } | Value::TypedNull { null_of: sql_type } => sql_type,
    }
}

/// A batch that raises an error if the query returns a row: with the row's values, where its columns can be counted.
/// They are fetched only once a row has been seen, since FETCH INTO fails on a type such as xml or sql_variant.
pub fn check(query: &str) -> String {
    let message = quote::pieces(&format!(
        "Its fail_if returned a row: {}",
        text::clip(&query.trim().replace(RANGE_MARK, "…"), 300)
    ));
    let Some(columns) = shape::column_count(query) else {
        return format!("{query}\nIF @@ROWCOUNT > 0 RAISERROR (N'%s', 16, 1, {message});");
    };
    let last = lexer::code(query, Dialect::TSql)
        .filter(|token| !token.is(";"))
        .last()
        .map_or(0, |token| token.end());
    let each = |format: &dyn Fn(usize) -> String, between| (1..=columns).map(format).join(between);
    format!(
        "DECLARE {}; DECLARE herd_found CURSOR LOCAL FAST_FORWARD FOR {};\n\
         OPEN herd_found; FETCH NEXT FROM herd_found;\n\
         IF @@FETCH_STATUS = 0 BEGIN DECLARE @herd_said nvarchar(max) = {message};\n\
         BEGIN TRY CLOSE herd_found; OPEN herd_found; FETCH NEXT FROM herd_found INTO {};\n\
         IF @@FETCH_STATUS = 0 SET @herd_said = CONCAT(N'Its fail_if returned: ', {}); END TRY\n\
         BEGIN CATCH END CATCH;\n\
         RAISERROR (N'%s', 16, 1, @herd_said); END;",
        each(&|n| format!("@herd_{n} nvarchar(max)"), ", "),
        &query[..last],
        each(&|n| format!("@herd_{n}"), ", "),
        each(&|n| format!("COALESCE(@herd_{n}, N'NULL')"), ", N', ', "),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{as_written, with_values};

    /// As its detail has it, and as an earlier attempt's text does.
    fn written(work: Work, values: &[(&str, Value)]) -> String {
        let bind = |(name, value): &(&str, Value)| Binding {
            name: (*name).to_owned(),
            value: value.clone(),
        };
        let task = TaskSpec {
            bindings: values.iter().map(bind).collect(),
            ..TaskSpec::of_work(work)
        };
        let (text, binding) = (task.work.text(), binding(&task).unwrap());
        let written = with_values(text, Some(&binding));
        assert_eq!(as_written(&format!("{text}\n-- {binding}")), written);
        written
    }

    #[test]
    fn every_binding_reads_back_as_declarations() {
        let values = [
            ("n", Value::Integer(5)),
            ("price", Value::typed("decimal(18, 2)", "1.50")),
            ("odd", Value::Text("it's; (a, @b = 1\n-- @c = 2".into())),
            ("path", Value::Text("C:\\\nx".into())),
            ("narrow", Value::typed("varchar(8000)", "é")),
            ("none", Value::Null),
        ];
        let expected = "DECLARE @n int = 5;\n\
             DECLARE @price decimal(18, 2) = N'1.50';\n\
             DECLARE @odd nvarchar(4000) = N'it''s; (a, @b = 1\n-- @c = 2';\n\
             DECLARE @path nvarchar(4000) = (CAST(N'' AS nvarchar(max)) + N'C:\\' + N'\nx');\n\
             DECLARE @narrow varchar(8000) = N'é';\n\
             DECLARE @none nvarchar(4000) = NULL;\n\
             SELECT @n\n-- why";
        assert_eq!(written(Work::Sql("SELECT @n\n-- why".into()), &values), expected);
    }

    #[test]
    fn a_call_reads_back_without_its_return_code() {
        let call = Work::Call("EXEC @return_code = [dbo].[x] @a = 1;".into());
        assert_eq!(written(call, &[]), "EXEC [dbo].[x] @a = 1;");
    }
}
