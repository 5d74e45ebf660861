//! Runs a script's batches on a task's connection.

use super::database::Session;
use crate::model::{Script, SqlError, line_breaks};
use crate::sql::variables::Secrets;
use crate::sql::{Dialect, lexer};
use crate::text;

pub struct Ran {
    /// The last statement's count.
    pub rows: i64,
    pub note: Option<String>,
}

pub fn run(session: &Session, script: &Script) -> Result<Ran, SqlError> {
    let secrets =
        Secrets::from_environment(script.secret_names()).map_err(|why| SqlError::plain(text::sentence(&why)))?;
    let (mut rows, mut ignored) = (0, 0);
    for batch in &script.layout.batches {
        let sql = secrets.fill(script, batch);
        for _ in 0..batch.times {
            let mut done = 0;
            match session.execute_noting(&sql, &[], |statement| done += length_through(&sql[done..], statement)) {
                Ok(count) => rows = count,
                Err(_) if batch.ignores_errors && !session.is_killed() => ignored += 1,
                Err(error) => {
                    let mut rest = lexer::code(&sql[done..], Dialect::Sqlite).filter(|token| !token.is(";"));
                    let start = done + rest.next().map_or(0, |first| first.at);
                    let (file, line) = script.source_of(batch.line + line_breaks(&sql[..start]));
                    let (file, line) = (file.map(str::to_owned), Some(line as i32));
                    return Err(SqlError { message: secrets.hide(&error.message), file, line, ..error });
                }
            }
        }
    }
    Ok(Ran { rows, note: Script::note_of_ignored(ignored) })
}

/// How far into `sql` a statement of it ends.
fn length_through(sql: &str, statement: &rusqlite::Statement) -> usize {
    statement.expanded_sql().and_then(|text| Some(sql.find(&text)? + text.len())).unwrap_or(0)
}
