//! One connection, and the few shapes of request that are sent on it. Every reply is read to its
//! end, because that is where tiberius reports an error.

use std::time::Duration;

use futures_util::TryStreamExt;
use tiberius::error::Error as Tds;
use tiberius::{ColumnData, Command, CommandItem, IntoSql, Row, ToSql, TokenRow};

use crate::connect::Client;
use crate::error::{Error, Result};
use crate::model::SqlError;

/// The numbers that the schema's own procedures raise.
const WRONG_CALL: u32 = 51000;
const NOT_ALLOWED: u32 = 51003;

pub struct Session(pub Client);

/// How long a request may take before its connection is given up.
#[derive(Debug, Clone, Copy)]
pub enum Patience {
    /// A small read that will be made again.
    Poll,
    /// A small change that may have to wait its turn, such as making a database.
    Errand,
    /// Work that grows with the run, or is the user's own. TCP keepalive notices a dead peer.
    Endless,
}

impl Patience {
    pub async fn bound<T>(self, request: impl Future<Output = Result<T>>) -> Result<T> {
        let seconds = match self {
            Self::Endless => return request.await,
            Self::Poll => 30,
            Self::Errand => 60,
        };
        let silence = |_| Error::Unreachable(format!("the server did not answer within {seconds} s"));
        let answer = tokio::time::timeout(Duration::from_secs(seconds), request).await;
        answer.map_err(silence)?
    }
}

/// A call of a procedure, by name and with named parameters.
#[derive(Debug, Clone)]
pub struct Call {
    procedure: &'static str,
    inputs: Vec<(&'static str, ColumnData<'static>)>,
    outputs: Vec<&'static str>,
}

#[derive(Debug, Default)]
pub struct Answer {
    pub rows: Vec<Row>,
    outputs: Vec<(String, i32)>,
}

/// Lets a value that is already column data be bound.
struct Bound(ColumnData<'static>);

impl IntoSql<'static> for Bound {
    fn into_sql(self) -> ColumnData<'static> {
        self.0
    }
}

impl Call {
    pub fn new(procedure: &'static str) -> Self {
        Self {
            procedure,
            inputs: Vec::new(),
            outputs: Vec::new(),
        }
    }

    /// Waits for an application lock, which is then held until the session has ended.
    pub fn session_lock(name: String) -> Self {
        Self::new("sys.sp_getapplock")
            .with("@Resource", name)
            .with("@LockMode", "Exclusive")
            .with("@LockOwner", "Session")
            .with("@LockTimeout", -1)
    }

    pub fn with(mut self, name: &'static str, value: impl IntoSql<'static>) -> Self {
        self.inputs.push((name, value.into_sql()));
        self
    }

    /// `None` leaves the parameter at its default, since tiberius sends a NULL with no type.
    pub fn maybe(self, name: &'static str, value: Option<impl IntoSql<'static>>) -> Self {
        value.into_iter().fold(self, |call, value| call.with(name, value))
    }

    /// An output parameter, read as an `int`.
    pub fn out(mut self, name: &'static str) -> Self {
        self.outputs.push(name);
        self
    }
}

impl Answer {
    /// NULL reads as 0.
    pub fn output(&self, name: &str) -> i32 {
        self.outputs
            .iter()
            .find(|(known, _)| known == name)
            .map_or(0, |(_, value)| *value)
    }
}

impl Session {
    /// Sends a plain batch, whose temporary tables last. Gives the rows of each result.
    pub async fn batch(&mut self, sql: &str) -> Result<Vec<Vec<Row>>> {
        Ok(self.0.simple_query(sql).await?.into_results().await?)
    }

    /// Runs one of our queries, with `values` as its `@P1`, `@P2` and so on.
    pub async fn results(&mut self, sql: &str, values: &[&dyn ToSql]) -> Result<Vec<Vec<Row>>> {
        Ok(self.0.query(sql, values).await?.into_results().await?)
    }

    /// As [`Session::results`], without holding the rows.
    pub async fn each(
        &mut self,
        sql: &str,
        values: &[&dyn ToSql],
        mut take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.0.query(sql, values).await?.into_row_stream();
        while let Some(row) = rows.try_next().await? {
            take(row)?;
        }
        Ok(())
    }

    /// The columns of a batch's first result, even if that has no rows.
    pub async fn columns(&mut self, sql: &str) -> Result<Vec<tiberius::Column>> {
        let mut items = self.0.simple_query(sql).await?;
        let columns = items.columns().await?.unwrap_or_default().to_vec();
        items.try_for_each(async |_| Ok(())).await?;
        Ok(columns)
    }

    /// Runs a batch and drops its rows as they come. It returns only when the batch has ended, even after a value
    /// that cannot be decoded; but what the server said after that value is then not known.
    pub async fn drain(&mut self, sql: &str) -> tiberius::Result<()> {
        let drained = self.0.simple_query(sql).await?.try_for_each(async |_| Ok(())).await;
        if let Err(Tds::Encoding(_)) = drained {
            // Before it sends a request, tiberius skips the rest of the last reply without decoding it.
            self.0.simple_query(";").await?.into_results().await?;
        }
        drained
    }

    pub async fn call(&mut self, call: &Call) -> Result<Answer> {
        let mut rows = Vec::new();
        let keep = |row| {
            rows.push(row);
            Ok(())
        };
        let outputs = self.stream(call, keep).await?;
        Ok(Answer { rows, outputs })
    }

    pub async fn stream(&mut self, call: &Call, mut take: impl FnMut(Row) -> Result<()>) -> Result<Vec<(String, i32)>> {
        let mut command = Command::new(call.procedure);
        call.inputs
            .iter()
            .for_each(|(name, value)| command.bind_param(*name, Bound(value.clone())));
        call.outputs.iter().for_each(|name| command.bind_out_param(*name, 0));
        let mut items = command.exec(&mut self.0).await?;
        let mut outputs = Vec::new();
        while let Some(item) = items.try_next().await? {
            match item {
                CommandItem::Row(row) => take(row)?,
                CommandItem::ReturnValue(value) => outputs.extend(
                    super::values::integer(value.data()).map(|number| (value.name().to_owned(), number as i32)),
                ),
                _ => {}
            }
        }
        Ok(outputs)
    }

    /// Fills a temporary table.
    pub async fn load(&mut self, table: &str, rows: impl IntoIterator<Item = TokenRow<'_>>) -> Result<()> {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            let mut load = self.0.bulk_insert(table).await?;
            for row in rows {
                load.send(row).await?;
            }
            load.finalize().await?;
        }
        Ok(())
    }
}

pub fn no_row() -> Error {
    Error::Refused("the server sent no row where one was expected".into())
}

pub fn server_error(token: &tiberius::error::TokenError) -> SqlError {
    SqlError {
        number: Some(token.code() as i32),
        message: token.message().to_owned(),
        procedure: Some(token.procedure().to_owned()).filter(|name| !name.is_empty()),
        file: None,
        line: Some(token.line() as i32).filter(|&line| line > 0),
    }
}

impl From<Tds> for Error {
    fn from(error: Tds) -> Self {
        match error {
            Tds::Server(token) if token.code() == WRONG_CALL => Self::Usage(token.message().to_owned()),
            Tds::Server(token) if token.code() == NOT_ALLOWED => Self::Refused(token.message().to_owned()),
            Tds::Server(token) if token.class() >= 20 => {
                Self::Unreachable(format!("the server ended the connection: {}", token.message()))
            }
            Tds::Server(token) => Self::Server(server_error(&token)),
            lost @ (Tds::Io { .. } | Tds::Protocol(_)) => crate::connect::lost(&lost),
            Tds::Encoding(why) => Self::Usage(format!(
                "a result has varchar text that cannot be decoded ({why}). CAST that column AS nvarchar(max)."
            )),
            other => Self::Refused(other.to_string()),
        }
    }
}
